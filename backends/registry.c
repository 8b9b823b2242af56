/* The one place that names the backends. */
#include "backend.h"

extern const backend cuda_backend;
extern const backend vulkan_backend;

const backend *backend_get(twq_backend which) {
    return which == TWQ_BACKEND_CUDA ? &cuda_backend : &vulkan_backend;
}
