/* The kernel set for devices that run shaders: every Vulkan device, and a CUDA device that has NVRTC. */
#include "ops/common/kernel_set.h"

#include "shaders/gemm/planner.h"

static bool runs_on(const twq_device *device) {
    return (device->info.features & TWQ_FEATURE_SHADERS) != 0;
}

const kernel_set shader_kernel_set = {
    .id = TWQ_KERNEL_SET_SHADERS, .runs_on = runs_on, .gemm = &gemm_shader_planner};
