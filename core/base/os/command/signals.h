/* The signals that can end the command while it writes a file. */
#ifndef TWINQ_BASE_OS_COMMAND_SIGNALS_H
#define TWINQ_BASE_OS_COMMAND_SIGNALS_H

/* Ctrl-C and similar signals that arrive after signals_delay take effect in signals_deliver. The two calls
 * come in pairs, which do not nest. */
void signals_delay(void);
void signals_deliver(void);

/* Makes writing past the limit on a file's size an ordinary error, like a full disk. */
void signals_ignore_file_size_limit(void);

/* Ends the process quietly, as a write to a closed pipe does. Returns if the process ignores that signal. */
void signals_raise_broken_pipe(void);

#endif
