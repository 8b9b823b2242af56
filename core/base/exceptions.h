/* The shader compilers are written in C++, and let exceptions out through their C interfaces. */
#ifndef TWINQ_BASE_EXCEPTIONS_H
#define TWINQ_BASE_EXCEPTIONS_H

#include <twinq.h>

typedef twq_status task_function(void *argument);

/* Gives the task's status, or turns an exception that it throws into one. An exception skips the rest of the
 * task, so whatever must be freed belongs in the argument. */
twq_status catch_exceptions(task_function *task, void *argument);

#endif
