/* Running code of compilers and drivers apart from the program's own settings.
 *
 * That code may recurse deeply, throw exceptions, or depend on the rounding mode and the locale. The
 * program's thread may have a small stack, and any settings. */
#ifndef TWINQ_BASE_OS_ISOLATE_H
#define TWINQ_BASE_OS_ISOLATE_H

#include "base/exceptions.h"

/* Runs the task on the calling thread, but on a large stack of its own, with the default floating-point mode,
 * the C locale and thread cancellation off, and under catch_exceptions. Threads that a driver starts during
 * the task inherit that floating-point mode. The calling thread's settings are restored afterwards. If the
 * process is nearly out of memory, this fails without starting the task. */
twq_status isolate(task_function *task, void *argument);

/* The same for a task that may run a compiler. It also fails once the process has begun to exit, because the
 * compilers' exit handlers may have run by then. */
twq_status isolate_compiler(task_function *task, void *argument);

/* Fails unless the process's resource limits leave room for `size` more bytes. Call it before code that would
 * abort if an allocation failed. */
twq_status require_free_memory(uint64_t size);

#endif
