/* Loading a kernel's code into the driver. The code may come from the cache or a package, or be compiled from
 * a shader, from CUDA source or from PTX. */
#ifndef TWINQ_CUDA_KERNEL_CODE_H
#define TWINQ_CUDA_KERNEL_CODE_H

#include "backends/cuda/objects.h"

/* Sets the kernel's `library`, `handle` and `function`; a shader's `dynamic_shared_bytes`; a native kernel's
 * `layout`, `variables` and `cooperative`; and the report's `binary`, `compiled` and `binary_bytes`. */
twq_status cuda_kernel_load(backend_kernel *kernel, const kernel_request *request, kernel_report *report);

#endif
