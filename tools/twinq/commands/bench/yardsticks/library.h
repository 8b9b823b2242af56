/* The yardsticks' libraries are opened at run time, so that the command starts without them. */
#ifndef TWINQ_COMMAND_BENCH_YARDSTICKS_LIBRARY_H
#define TWINQ_COMMAND_BENCH_YARDSTICKS_LIBRARY_H

#include "commands/bench/harness.h"

/* Looks a function up, and stores it in the function pointer at `function`.
 * Skips the case if the library lacks it. */
void library_find(bench *b, void *library, const char *name, void *function);

#endif
