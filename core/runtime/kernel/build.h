/* The parts of creating a kernel, which kernel.c puts together. */
#ifndef TWINQ_RUNTIME_KERNEL_BUILD_H
#define TWINQ_RUNTIME_KERNEL_BUILD_H

#include "runtime/kernel/kernel.h"
#include "runtime/kernel/native.h"
#include "runtime/kernel/shader.h"

/* The state that is needed only while a kernel is being created. */
typedef struct kernel_build {
    twq_kernel *kernel;
    const builtin_request *request;
    shader_source source;
    loaded_shader shader;
    native_source native;
} kernel_build;

/* ---- binary.c ---- */

/* Has the backend create the kernel. `binary` is code from the cache or from a package, and may be empty. */
twq_status create_backend_object(twq_kernel *kernel, kernel_request request, bytes binary);

/* Offers the backend the cached binary or, failing that, the package's code, and caches whatever it compiles.
 * The cache comes first so that packaged code that the driver cannot load is replaced only once. */
twq_status create_through_cache(twq_kernel *kernel, kernel_request request, bytes packaged);

/* Like device_require, for the features that a device lacks only if it has no compiler. */
twq_status require_compiler(const twq_device *device, twq_features features);

/* ---- from_shader.c ---- */

/* Creates the backend's kernel from the shader that has been loaded. */
twq_status create_from_shader(kernel_build *build);

#endif
