/* The `__constant__` and `__device__` variables of a native kernel's code.
 *
 * The kernel has a buffer over each, which its launches declare as a range that they use. The program gets
 * other buffers over the same addresses, so its commands on those are ordered with the launches as any others
 * are. Only the program's buffers hold a reference to the kernel, which avoids a cycle. */
#ifndef TWINQ_RUNTIME_KERNEL_VARIABLE_H
#define TWINQ_RUNTIME_KERNEL_VARIABLE_H

#include "runtime/queue/operation.h"

/* These create the kernel's own buffers from its report, and release them. */
twq_status variables_open(twq_kernel *kernel);
void variables_close(twq_kernel *kernel);

/* Declares that a launch of the kernel reads its constants, and reads and writes its other variables. */
twq_status variables_use(operation *work, const twq_kernel *kernel);

/* Creates a buffer over one variable, for the program. */
twq_status variable_get_buffer(twq_kernel *kernel, const char *name, twq_buffer **buffer);

#endif
