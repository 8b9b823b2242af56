#include "shaders/primitives/tuning.h"

#include "shaders/common/vendor.h"

/* These were measured on Hopper. */
static const primitive_tuning nvidia = {
    .long_segments = {256, 8, 4},
    .short_segments = {256, 4, 0},
    .offset_segments = {256, 4, 4},
    .scan = {512, 8, 0},
    .translated_scan = {256, 16, 2},
    .wide_scan = {256, 8, 0},
    .select = {256, 4, 4},
    .select_parts = 8,
    .select_groups = 3,
    .bound_invocations = 64,
    .long_bytes = 8192,
    .many_segments = 4096,
    .long_bytes_among_many = 32768,
    .whole_groups = 4,
    .segment_groups = 32,
    .offset_groups = 4,
    .unshared_rounds = 4,
    .most_rounds = 1 << 20,
    .patience = 4096,
    .starts_in_order = true,
};

/* These are not measured. They take few registers, and give up sooner on a workgroup that may be asleep. */
static const primitive_tuning other_gpu = {
    .long_segments = {256, 4, 0},
    .short_segments = {256, 4, 0},
    .offset_segments = {256, 4, 0},
    .scan = {256, 4, 0},
    .select = {256, 4, 0},
    .select_parts = 4,
    .select_groups = 4,
    .bound_invocations = 64,
    .long_bytes = 8192,
    .many_segments = 4096,
    .long_bytes_among_many = 32768,
    .whole_groups = 8,
    .segment_groups = 32,
    .offset_groups = 4,
    .unshared_rounds = 4,
    .most_rounds = 1 << 20,
    .patience = 256,
};

/* Little unrolling makes these quick to compile. Old lavapipe ends an invocation's loops after 65,535
 * iterations in all. */
static const primitive_tuning cpu = {
    .long_segments = {32, 2, 0},
    .short_segments = {32, 2, 0},
    .offset_segments = {32, 2, 0},
    .scan = {32, 2, 0},
    .select = {32, 2, 0},
    .select_parts = 2,
    .select_groups = 4,
    .bound_invocations = 16,
    .long_bytes = 2048,
    .many_segments = 64,
    .long_bytes_among_many = 8192,
    .whole_groups = 4,
    .segment_groups = 4,
    .offset_groups = 4,
    .unshared_rounds = 16,
    .most_rounds = 512,
    .patience = 64,
};

const primitive_tuning *primitive_tuning_for(const twq_device_info *device) {
    if (device->type == TWQ_DEVICE_CPU) {
        return &cpu;
    }
    return shader_is_on_nvidia(device) ? &nvidia : &other_gpu;
}
