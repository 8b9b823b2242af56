/* Checking the bindings and the params that the program gives to a kernel, or to an epilogue. */
#ifndef TWINQ_RUNTIME_KERNEL_ARGUMENTS_H
#define TWINQ_RUNTIME_KERNEL_ARGUMENTS_H

#include "runtime/kernel/kernel.h"
#include "runtime/memory/buffer.h"

twq_status kernel_check_device(const twq_kernel *kernel, const twq_device *device);

/* Checks the desc's params, and the range of each slot that the kernel uses. The other ranges are ignored. */
twq_status kernel_check_arguments(const twq_kernel *kernel, const twq_launch_desc *desc);

/* Like range_check, with a role such as "binding 2". */
twq_status range_check_numbered(const twq_device *device, twq_range range, const char *role, size_t number);

#endif
