/* Native CUDA kernels: their descs, and the interface that their arguments make. */
#ifndef TWINQ_RUNTIME_KERNEL_NATIVE_H
#define TWINQ_RUNTIME_KERNEL_NATIVE_H

#include "backend.h"

typedef struct native_source {
    twq_cuda_desc desc;
    bytes file;
    arena memory;
} native_source;

/* Reads and checks the desc's `cuda`, on any backend. `front` is the interface of the shader that it is a
 * variant of, or NULL. Free the source whatever the outcome. */
twq_status native_source_open(const twq_kernel_desc *desc, const shader_interface *front,
                              native_source *source);

/* Reads its file, and completes it as kernel_request.cuda must be. */
twq_status native_source_load(const twq_kernel_desc *desc, native_source *source);

void native_source_free(native_source *source);

/* Checks the arguments against the driver's, and builds the interface of a kernel with no shader in front. */
twq_status native_interface_build(const twq_cuda_desc *desc, const kernel_report *report, arena *memory,
                                  shader_interface *interface);

/* Checks the arguments against the driver's, and that a shader's interface supplies them. */
twq_status native_interface_check(const twq_cuda_desc *desc, const kernel_report *report,
                                  const shader_interface *front);

#endif
