/* Reading a native kernel's twq_cuda_desc, and matching its arguments to the slots and params of a launch.
 *
 * Where a function takes `shader_side`, that is the interface of the shader that the native
 * kernel is a variant of. */
#ifndef TWINQ_RUNTIME_KERNEL_NATIVE_H
#define TWINQ_RUNTIME_KERNEL_NATIVE_H

#include "backend.h"

typedef struct native_source {
    twq_cuda_desc desc; /* a copy of the program's, which these functions complete */
    bytes file;         /* the contents of desc.path, if it was read */
    arena memory;
} native_source;

/* Copies and checks the kernel desc's native part into a zeroed source. It reads no file, and runs on every
 * device, so that a faulty variant is refused even where it would not be used. `shader_side` is NULL if there
 * is no shader. Free the source whatever the outcome. */
twq_status native_source_open(const twq_kernel_desc *desc, const shader_interface *shader_side,
                              native_source *source);

/* Reads the kernel's file if it has no code in memory, and completes source->desc as
 * kernel_request requires. */
twq_status native_source_load(const twq_kernel_desc *desc, native_source *source);

void native_source_free(native_source *source);

/* For a native kernel with no shader: checks the described arguments against those that the driver reported,
 * and builds the slots and params of its interface from them. */
twq_status native_interface_build(const twq_cuda_desc *desc, const kernel_report *report, arena *memory,
                                  shader_interface *interface);

/* For a variant of a shader: checks the described arguments against those that the driver reported, and that
 * a launch of the shader supplies them all. */
twq_status native_interface_check(const twq_cuda_desc *desc, const kernel_report *report,
                                  const shader_interface *shader_side);

#endif
