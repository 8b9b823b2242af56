/* The kernel set for devices that run cubins. */
#include "ops/common/kernel_set.h"

#include "cuda/common/cubin.h"
#include "cuda/gemm/planner.h"

static bool runs_on(const twq_device *device) {
    return cubin_architecture(device) != 0 &&
           (cubin_is_imported(device) || (device->info.features & TWQ_FEATURE_CUDA_KERNELS));
}

const kernel_set cubin_kernel_set = {
    .id = TWQ_KERNEL_SET_CUDA, .runs_on = runs_on, .gemm = &gemm_cuda_planner};
