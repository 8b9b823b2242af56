/* The kernel set for devices that run shaders: every Vulkan device, and a CUDA device that has NVRTC. */
#include "ops/common/kernel_set.h"

#include "runtime/device/device.h"

static bool runs_on(const twq_device *device) {
    return (device->info.features & TWQ_FEATURE_SHADERS) != 0;
}

extern const struct gemm_planner gemm_shader_planner;
extern const struct attention_planner attention_shader_planner;
extern const struct convolution_planner convolution_shader_planner;
extern const struct reduce_planner reduce_shader_planner;
extern const struct scan_planner scan_shader_planner;
extern const struct sort_planner sort_shader_planner;

const kernel_set shader_kernel_set = {
    .id = TWQ_KERNEL_SET_SHADERS,
    .runs_on = runs_on,
    .gemm = &gemm_shader_planner,
    .attention = &attention_shader_planner,
    .convolution = &convolution_shader_planner,
    .reduce = &reduce_shader_planner,
    .scan = &scan_shader_planner,
    .sort = &sort_shader_planner,
};
