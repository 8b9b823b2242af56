/* Catching C++ exceptions. The shader compilers and some drivers are written in C++, and can let an exception
 * escape through their C interfaces. */
#ifndef TWINQ_BASE_EXCEPTIONS_H
#define TWINQ_BASE_EXCEPTIONS_H

#include <twinq.h>

typedef twq_status task_function(void *argument);

/* Runs the task and returns its status. If the task throws, returns an error instead. An exception skips the
 * rest of the task, so the task must keep whatever needs freeing in `argument`, for the caller to free. */
twq_status catch_exceptions(task_function *task, void *argument);

#endif
