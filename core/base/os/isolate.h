/* Running compilers and starting drivers so that the calling thread's settings do not matter. */
#ifndef TWINQ_BASE_OS_ISOLATE_H
#define TWINQ_BASE_OS_ISOLATE_H

#include "base/exceptions.h"

/* Runs the task on the calling thread, but on a large stack of its own, with the default floating-point mode
 * and the C locale, and under catch_exceptions. Threads that a driver starts meanwhile inherit that mode. The
 * thread's settings are as before when this returns. If the process is nearly out of memory, the task is not
 * started. */
twq_status isolate(task_function *task, void *argument);

/* The same for a task that may compile. It is refused once the process has begun to exit, because the
 * compilers' own exit handlers may have run. */
twq_status isolate_compiler(task_function *task, void *argument);

/* Fails unless the process's limits leave room for this many more bytes. It guards code that would abort if
 * an allocation failed. */
twq_status require_free_memory(uint64_t size);

#endif
