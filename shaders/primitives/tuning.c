#include "shaders/primitives/tuning.h"

enum { VENDOR_NVIDIA = 0x10de };

/* These were measured on Hopper. */
static const primitive_tuning nvidia = {
    .reduce = {256, 4},
    .scan = {256, 8},
    .select = {256, 8},
    .bound_invocations = 64,
    .whole_groups = 8,
    .segment_groups = 32,
    .offset_groups = 8,
    .unshared_rounds = 4,
    .most_rounds = 1 << 20,
    .patience = 4096,
    .starts_in_order = true,
};

/* These are not measured. They take few registers, and do not wait long for a workgroup that may be asleep.
 */
static const primitive_tuning other_gpu = {
    .reduce = {256, 4},
    .scan = {256, 4},
    .select = {256, 4},
    .bound_invocations = 64,
    .whole_groups = 8,
    .segment_groups = 32,
    .offset_groups = 8,
    .unshared_rounds = 4,
    .most_rounds = 1 << 20,
    .patience = 256,
};

/* Little unrolling makes these quick to compile. Old lavapipe ends an invocation's loops after 65,535
 * iterations in all. */
static const primitive_tuning cpu = {
    .reduce = {32, 2},
    .scan = {32, 2},
    .select = {32, 2},
    .bound_invocations = 16,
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
    return device->vendor_id == VENDOR_NVIDIA ? &nvidia : &other_gpu;
}
