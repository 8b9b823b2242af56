/* How the process ends.
 *
 * Drivers and compilers register exit handlers as they are used, and exit runs the newest handler first. So
 * they shut down before a handler or a C++ global that the program set up earlier gets to destroy its
 * objects. The library therefore follows the exit in two stages:
 *
 * 1. The exit begins, before any handler has run. From here on nothing is compiled.
 * 2. The drivers' handlers are next. From here on no driver is called. */
#ifndef TWINQ_BASE_OS_PROCESS_H
#define TWINQ_BASE_OS_PROCESS_H

#include <stdbool.h>

/* The first stage is seen only if the thread that calls exit has called this, or has loaded the library.
 * Otherwise it comes together with the second. */
void process_watch_thread(void);

/* Call this just after a driver has registered exit handlers. `prepare` then runs at each of the two stages,
 * while the drivers still work, but not in a forked child. */
void process_precede_drivers(void (*prepare)(void));

bool process_is_exiting(void);
bool process_has_left_drivers(void);

/* Call this just after starting a driver whose exit handlers, when run in a forked child, would tear down
 * what the parent is using. A child then ends before it gets to them. */
void process_shield_from_children(void);

typedef int thread_id;
thread_id process_current_thread(void);
bool process_has_thread(thread_id thread);

#endif
