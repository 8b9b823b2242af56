/* Shows what is running on one line of standard error, if that is a terminal. */
#ifndef TWINQ_COMMAND_PROGRESS_H
#define TWINQ_COMMAND_PROGRESS_H

void print_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Call this before printing anything else. */
void erase_progress(void);

#endif
