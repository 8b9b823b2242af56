/* A shader that is ready for a backend: a validated and specialised SPIR-V module, and its interface. build.h
 * makes one. */
#ifndef TWINQ_SHADER_SHADER_H
#define TWINQ_SHADER_SHADER_H

#include <stdbool.h>

#include "base/arena.h"

/* One buffer, image or sampler that a launch binds. */
typedef struct shader_slot {
    twq_binding_info info;
    const char *block_name;
    bool has_atomics; /* it is an image or a texel buffer that atomics work on */
    /* For a sampler, combined or not: what the images that it samples are read as. */
    bool samples_floats;
    bool samples_integers;
    /* For an image: the slots of the separate samplers that it may be sampled with. */
    const uint32_t *samplers;
    size_t sampler_count;
} shader_slot;

/* Whether a launch binds a range of a buffer to the slot, and not an image or a sampler. */
static inline bool slot_takes_range(const twq_binding_info *slot) {
    return slot->kind == TWQ_SLOT_BUFFER || slot->kind == TWQ_SLOT_STORAGE_TEXELS ||
           slot->kind == TWQ_SLOT_UNIFORM_TEXELS;
}

/* What a launch must supply to a kernel. Native kernels have an interface too. */
typedef struct shader_interface {
    twq_size3 workgroup_size;
    shader_slot *slots; /* in the order of twq_launch_desc.bindings, including unused slots */
    size_t slot_count;
    /* Every variable that is bound, so that each can be found by its name. Several may share one slot. */
    shader_slot *variables;
    size_t variable_count;
    twq_param_info *params;
    size_t param_count;
    twq_constant_info *constants; /* the specialization constants that were applied, sorted by id */
    size_t constant_count;
    uint32_t params_size;  /* the bytes up to the end of the last member */
    uint32_t shared_bytes; /* the least that its variables can take; a backend may pad them */
    twq_features features;
    bool uses_addresses;
} shader_interface;

/* Whether the code uses an image, a sampler or a texel buffer. */
static inline bool interface_uses_images(const shader_interface *interface) {
    bool found = false;
    for (size_t slot = 0; slot < interface->slot_count; slot++) {
        found |= interface->slots[slot].info.kind != TWQ_SLOT_BUFFER && interface->slots[slot].info.access;
    }
    return found;
}

/* The first slot of a binding, or `slot_count` if there is none. */
static inline size_t interface_find_slot(const shader_interface *interface, uint32_t set, uint32_t binding) {
    size_t slot = 0;
    while (slot < interface->slot_count &&
           (interface->slots[slot].info.set != set || interface->slots[slot].info.binding != binding)) {
        slot++;
    }
    return slot;
}

/* The features of which a device can have a part, such as float atomics in buffers but not in shared memory.
 * It then does not list the feature, but still runs the shaders that keep to that part. So the runtime does
 * not check these: each backend's kernel_create refuses the parts that its device lacks. */
#define FEATURES_WITH_PARTS                                                                                 \
    (TWQ_FEATURE_STORAGE8 | TWQ_FEATURE_STORAGE16 | TWQ_FEATURE_SCALAR_LAYOUT | TWQ_FEATURE_MEMORY_MODEL |  \
     TWQ_FEATURE_ATOMIC_INT64 | TWQ_FEATURE_ATOMIC_FLOAT16_ADD | TWQ_FEATURE_ATOMIC_FLOAT16_MIN_MAX |       \
     TWQ_FEATURE_ATOMIC_FLOAT32_ADD | TWQ_FEATURE_ATOMIC_FLOAT32_MIN_MAX | TWQ_FEATURE_ATOMIC_FLOAT64_ADD | \
     TWQ_FEATURE_ATOMIC_FLOAT64_MIN_MAX | TWQ_FEATURE_SUBGROUP_ROTATE | TWQ_FEATURE_MAXIMAL_RECONVERGENCE | \
     TWQ_FEATURE_COOPERATIVE_MATRIX2 | TWQ_FEATURE_CLOCK | TWQ_FEATURE_FMA |                                \
     TWQ_FEATURE_ALIASED_SHARED_MEMORY)

/* Which of a shader's out-of-range accesses are made harmless. Each level includes those before it. */
typedef enum bounds_checks {
    CHECK_NOTHING,
    CHECK_BUFFERS, /* a read gives zero, and a write is dropped */
    CHECK_ALL,     /* it is for a checked device, where a monitor deals with the rest (spirv/monitor) */
} bounds_checks;

static inline bounds_checks bounds_checks_for(const twq_kernel_desc *desc, bool on_checked_device) {
    if (on_checked_device) {
        return CHECK_ALL;
    }
    return desc->flags & TWQ_KERNEL_NO_BOUNDS_CHECKS ? CHECK_NOTHING : CHECK_BUFFERS;
}

/* A module with one compute entry point and no specialization constants left. */
typedef struct shader {
    arena memory; /* owns all that the fields point to */
    const uint32_t *words;
    size_t word_count;
    const char *entry;
    shader_interface interface;
} shader;

static inline bytes shader_words(const shader *module) {
    return (bytes){(void *)module->words, module->word_count * sizeof(uint32_t)};
}

static inline shader_slot shader_unused_slot(uint32_t set, uint32_t binding) {
    return (shader_slot){{sizeof(twq_binding_info), .name = "", .set = set, .binding = binding},
                         .block_name = ""};
}

/* Fails unless the device supports the shape of each of the shader's cooperative matrices
 * and their products. */
twq_status shader_check_matrices(const shader *module, const twq_device_info *device);

/* Finds the first source line that is known to need one of the features, and puts it before the message of a
 * failure. Returns the status. */
twq_status shader_locate_features(twq_status status, const shader *module, twq_features features);

void shader_free(shader *module);

#endif
