/* The kernel set for devices that run cubins. */
#include "ops/common/kernel_set.h"

#include "cuda/common/cubin.h"

static bool runs_on(const twq_device *device) {
    return cubin_architecture(device) != 0 &&
           (cubin_is_imported(device) || (device->info.features & TWQ_FEATURE_CUDA_KERNELS));
}

extern const struct gemm_planner gemm_cuda_planner;
extern const struct attention_planner attention_cuda_planner;
extern const struct convolution_planner convolution_cuda_planner;
extern const struct sort_planner sort_cuda_planner;

/* Reduce, scan and select are as fast from their shaders. */
const kernel_set cubin_kernel_set = {
    .id = TWQ_KERNEL_SET_CUDA,
    .runs_on = runs_on,
    .gemm = &gemm_cuda_planner,
    .attention = &attention_cuda_planner,
    .convolution = &convolution_cuda_planner,
    .sort = &sort_cuda_planner,
};
