/* The life of the process: how it starts, forks and ends.
 *
 * Drivers and compilers register exit handlers when they are first used, and exit runs the newest handler
 * first. So they shut down before an older handler of the program, or the destructor of one of its C++
 * globals, gets to destroy twinq's objects. The library therefore follows the exit in two stages:
 *
 * 1. The exit has begun, and no handler has run yet. From here on nothing is compiled.
 * 2. The drivers' handlers are about to run. From here on no driver is called. */
#ifndef TWINQ_BASE_OS_PROCESS_H
#define TWINQ_BASE_OS_PROCESS_H

#include <stdbool.h>

/* Marks a function that runs when the library is loaded. */
#define RUNS_AT_LOAD __attribute__((constructor))

/* The system's number for the calling process. It is never 0. */
long process_id(void);

/* GPU drivers do not work in a forked child. Call process_watch_forks before using one. In any child that is
 * forked after that, process_is_forked_child returns true. */
void process_watch_forks(void);
bool process_is_forked_child(void);

/* Call this just after starting a driver whose exit handlers, if they ran in a forked child, would tear down
 * what the parent is using. A child that calls exit then ends before it reaches those handlers. */
void process_shield_from_children(void);

/* Makes the first stage of the exit visible if it is the calling thread that calls exit. The
 * thread that loads the library is watched from the start. If an unwatched thread calls exit,
 * both stages come together. */
void process_watch_thread(void);

/* Call this just after a driver may have registered exit handlers, to put the second stage
 * ahead of them. `prepare` runs at each of the two stages, while the drivers still work. It
 * does not run in a forked child. */
void process_precede_drivers(void (*prepare)(void));

/* Whether the exit has reached its first stage. */
bool process_is_exiting(void);

/* Whether the exit has reached its second stage. */
bool process_drivers_have_shut_down(void);

#endif
