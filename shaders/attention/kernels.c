#include "shaders/attention/kernels.h"

#include <stdio.h>

#include "base/embedded.h"
#include "shaders/attention/params.h"
#include "shaders/common/registers.h"
#include "shaders/common/spirv.h"
#include "shaders/common/vendor.h"

EMBEDDED(attention_decode);
EMBEDDED(attention_khr_f16);
EMBEDDED(attention_khr_bf16);
EMBEDDED(attention_nv2_f16);
EMBEDDED(attention_nv2_bf16);
EMBEDDED(attention_tiled);
EMBEDDED(attention_tiled_bound);
EMBEDDED(attention_combine);
EMBEDDED(attention_combine_bound);

enum { LABEL_BYTES = 96 };

#define ADDRESS_FEATURES (TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE16)
#define DECODE_FEATURES (ADDRESS_FEATURES | TWQ_FEATURE_SUBGROUP_SHUFFLE)
#define KHR_FEATURES \
    (ADDRESS_FEATURES | TWQ_FEATURE_COOPERATIVE_MATRIX | TWQ_FEATURE_MEMORY_MODEL | TWQ_FEATURE_SUBGROUP_VOTE)
#define NV2_FEATURES (KHR_FEATURES | TWQ_FEATURE_COOPERATIVE_MATRIX2)

typedef struct shader_module {
    builtin_code code;
    twq_features features; /* what a device needs to run it */
} shader_module;

/* Indexed by whether the elements are bf16, and by whether the module converts accumulators. Without that,
 * an accumulator of bf16 may have to be carried in one of f16. */
static const shader_module matrix_modules[2][2] = {
    {{BUILTIN_CODE(attention_khr_f16), KHR_FEATURES | TWQ_FEATURE_FLOAT16},
     {BUILTIN_CODE(attention_nv2_f16), NV2_FEATURES | TWQ_FEATURE_FLOAT16}},
    {{BUILTIN_CODE(attention_khr_bf16), KHR_FEATURES | TWQ_FEATURE_BFLOAT16 | TWQ_FEATURE_FLOAT16},
     {BUILTIN_CODE(attention_nv2_bf16), NV2_FEATURES | TWQ_FEATURE_BFLOAT16}},
};

static shader_module module_of(twq_type type, const attention_shader_geometry *geometry) {
    switch (geometry->variant->family) {
    case ATTENTION_SHADER_DECODE:
        return (shader_module){BUILTIN_CODE(attention_decode), DECODE_FEATURES};
    case ATTENTION_SHADER_MATRIX:
        return matrix_modules[type == TWQ_TYPE_BF16][geometry->converts];
    case ATTENTION_SHADER_TILED:
        return (shader_module){BUILTIN_CODE(attention_tiled), ADDRESS_FEATURES};
    case ATTENTION_SHADER_BOUND:
        return (shader_module){BUILTIN_CODE(attention_tiled_bound), 0};
    }
    UNREACHABLE();
}

bool attention_shader_is_available(const twq_device *device, twq_type type,
                                   const attention_shader_geometry *geometry) {
    twq_features needed = module_of(type, geometry).features;
    return (device->info.features & needed) == needed;
}

static twq_status build(twq_device *device, builtin_code module, const char *label, twq_type type,
                        const attention_shader_geometry *geometry, twq_kernel **kernel) {
    *kernel = builtin_find_fused(device, NULL, label);
    if (*kernel) {
        return TWQ_OK;
    }
    const twq_matrix_shape *fragment = geometry->fragment;
    const uint32_t constants[ATTENTION_ID_COUNT] = {
        [ATTENTION_ID_INVOCATIONS] = geometry->invocations,
        [ATTENTION_ID_TYPE] = type,
        [ATTENTION_ID_ALIGNMENT] = geometry->alignment,
        [ATTENTION_ID_F16_ROUNDS_EVEN] = shader_is_on_nvidia(&device->info),
        [ATTENTION_ID_DEPTH] = geometry->depth,
        [ATTENTION_ID_TILE_ROWS] = geometry->tile_rows,
        [ATTENTION_ID_STEP_KEYS] = geometry->step_keys,
        [ATTENTION_ID_SUBGROUP_SIZE] = shader_subgroup_size(device),
        [ATTENTION_ID_COLUMN_PARTS] = geometry->column_parts,
        [ATTENTION_ID_FRAGMENT_M] = fragment ? fragment->m : 0,
        [ATTENTION_ID_FRAGMENT_N] = fragment ? fragment->n : 0,
        [ATTENTION_ID_FRAGMENT_K] = fragment ? fragment->k : 0,
        [ATTENTION_ID_FETCHES_FAR] = geometry->fetches_far,
        [ATTENTION_ID_LEAN] = attention_shader_is_lean(device),
        [ATTENTION_ID_LOCKSTEP] = device->info.type == TWQ_DEVICE_CPU,
    };
    return spirv_kernel_build(
        device, &(spirv_kernel){label, module, constants, .constant_count = ATTENTION_ID_COUNT}, kernel);
}

twq_status attention_shader_main_kernel(twq_device *device, twq_type type,
                                        const attention_shader_geometry *geometry, twq_kernel **kernel) {
    char label[LABEL_BYTES];
    (void)snprintf(label, sizeof label, "attention %s %s %ux%ux%u align %u", geometry->variant->name,
                   twq_type_name(type), geometry->tile_rows, geometry->step_keys, geometry->depth,
                   geometry->alignment);
    return build(device, module_of(type, geometry).code, label, type, geometry, kernel);
}

twq_status attention_shader_combine_kernel(twq_device *device, twq_type type,
                                           const attention_shader_geometry *geometry, twq_kernel **kernel) {
    builtin_code with_bindings = BUILTIN_CODE(attention_combine_bound);
    builtin_code with_addresses = BUILTIN_CODE(attention_combine);
    bool bound = geometry->variant->family == ATTENTION_SHADER_BOUND;
    char label[LABEL_BYTES];
    (void)snprintf(label, sizeof label, "attention %s %s align %u", bound ? "bound_combine" : "combine",
                   twq_type_name(type), geometry->alignment);
    attention_shader_geometry combining = {.alignment = geometry->alignment,
                                           .invocations = attention_shader_tuned.combine_invocations};
    return build(device, bound ? with_bindings : with_addresses, label, type, &combining, kernel);
}
