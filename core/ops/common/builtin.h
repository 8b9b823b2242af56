#ifndef TWINQ_OPS_COMMON_BUILTIN_H
#define TWINQ_OPS_COMMON_BUILTIN_H

#include "runtime/kernel/kernel.h"

/* Finds the device's kernel with the request's label, or builds it. It lives as long as the device. */
twq_status kernel_get_builtin(twq_device *device, const builtin_request *request, twq_kernel **kernel);

#endif
