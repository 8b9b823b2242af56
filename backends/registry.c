/* The one place that names the backends and the kernel sets. */
#include "backend.h"
#include "ops/common/kernel_set.h"

extern const backend cuda_backend;
extern const backend vulkan_backend;

extern const kernel_set cubin_kernel_set;
extern const kernel_set shader_kernel_set;

const backend *backend_get(twq_backend which) {
    return which == TWQ_BACKEND_CUDA ? &cuda_backend : &vulkan_backend;
}

/* Cubins come first: they are faster than the shaders, and need no compiler at run time. */
const kernel_set *const kernel_sets[] = {
#if TWINQ_WITH_CUDA
    &cubin_kernel_set,
#endif
    &shader_kernel_set,
    NULL,
};
