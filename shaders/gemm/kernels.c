#include "shaders/gemm/kernels.h"

#include <stdio.h>

#include "base/embedded.h"
#include "shaders/common/spirv.h"
#include "shaders/gemm/params.h"

EMBEDDED(gemm_khr_f16);
EMBEDDED(gemm_khr_bf16);
EMBEDDED(gemm_khr_i8);
EMBEDDED(gemm_nv2_f16);
EMBEDDED(gemm_nv2_bf16);
EMBEDDED(gemm_tiled);
EMBEDDED(gemm_tiled_bound);
EMBEDDED(gemm_sum);
EMBEDDED(gemm_sum_bound);
EMBEDDED(gemm_repack);

/* The limits that the shaders' code sets. */
enum {
    MIN_FRAGMENT_SIDE = 8,
    MAX_FRAGMENT_SIDE = 32,
    MIN_INVOCATIONS = 32,
    MIN_STEP_FRAGMENTS = 2,            /* along k */
    MIN_TILE_SIDE = GEMM_VECTOR_BYTES, /* one 16-byte load of the narrowest type */
};

enum { VENDOR_NVIDIA = 0x10de, LABEL_BYTES = 96 };

#define ADDRESS_FEATURES \
    (TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE8 | TWQ_FEATURE_STORAGE16)
#define KHR_FEATURES (ADDRESS_FEATURES | TWQ_FEATURE_COOPERATIVE_MATRIX | TWQ_FEATURE_MEMORY_MODEL)
/* nv2.comp declares f16 for bf16 inputs too. */
#define NV2_FEATURES (KHR_FEATURES | TWQ_FEATURE_COOPERATIVE_MATRIX2 | TWQ_FEATURE_FLOAT16)

typedef struct shader_module {
    builtin_code code;
    twq_features features; /* what a device needs to run it */
} shader_module;

/* The module that multiplies each type of input in each family. Where there is none, the entry
 * has no code. */
/* clang-format off */
static const shader_module modules[ELEMENT_TYPE_COUNT][GEMM_SHADER_BOUND + 1] = {
    [TWQ_TYPE_F16] = {
        [GEMM_SHADER_KHR] = {BUILTIN_CODE(gemm_khr_f16), KHR_FEATURES | TWQ_FEATURE_FLOAT16},
        [GEMM_SHADER_NV2] = {BUILTIN_CODE(gemm_nv2_f16), NV2_FEATURES},
        [GEMM_SHADER_TILED] = {BUILTIN_CODE(gemm_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_BOUND] = {BUILTIN_CODE(gemm_tiled_bound), 0},
    },
    [TWQ_TYPE_BF16] = {
        [GEMM_SHADER_KHR] = {BUILTIN_CODE(gemm_khr_bf16), KHR_FEATURES | TWQ_FEATURE_BFLOAT16},
        [GEMM_SHADER_NV2] = {BUILTIN_CODE(gemm_nv2_bf16), NV2_FEATURES | TWQ_FEATURE_BFLOAT16},
        [GEMM_SHADER_TILED] = {BUILTIN_CODE(gemm_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_BOUND] = {BUILTIN_CODE(gemm_tiled_bound), 0},
    },
    [TWQ_TYPE_F32] = {
        [GEMM_SHADER_TILED] = {BUILTIN_CODE(gemm_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_BOUND] = {BUILTIN_CODE(gemm_tiled_bound), 0},
    },
    [TWQ_TYPE_I8] = {
        [GEMM_SHADER_KHR] = {BUILTIN_CODE(gemm_khr_i8), KHR_FEATURES | TWQ_FEATURE_INT8},
        [GEMM_SHADER_TILED] = {BUILTIN_CODE(gemm_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_BOUND] = {BUILTIN_CODE(gemm_tiled_bound), 0},
    },
};
/* clang-format on */

bool gemm_shader_is_available(const twq_device *device, gemm_shader_family family, twq_type type) {
    const shader_module *module = &modules[type][family];
    return module->code.data && (device->info.features & module->features) == module->features;
}

static bool is_usable_side(uint32_t side) {
    return side >= MIN_FRAGMENT_SIDE && side <= MAX_FRAGMENT_SIDE && (side & (side - 1)) == 0;
}

static uint32_t volume(const twq_matrix_shape *shape) {
    return shape ? shape->m * shape->n * shape->k : 0;
}

const twq_matrix_shape *gemm_shader_fragment(const twq_device *device, const gemm_problem *problem) {
    const twq_matrix_shape *best = NULL;
    for (size_t index = 0; index < device->info.matrix_shape_count; index++) {
        const twq_matrix_shape *shape = &device->info.matrix_shapes[index];
        if (shape->input_type == problem->a.type && shape->sum_type == problem->sum_type &&
            is_usable_side(shape->m) && is_usable_side(shape->n) && is_usable_side(shape->k) &&
            volume(shape) > volume(best)) {
            best = shape;
        }
    }
    return best;
}

/* The shared memory that khr.comp takes for one step of one input. A fragment's row takes 16 bytes even if it
 * has only 8, and each row of the step ends with 16 bytes of padding. */
static uint64_t khr_input_bytes(uint64_t rows, uint64_t columns, uint32_t fragment_columns,
                                uint32_t element_bytes) {
    uint64_t spread = fragment_columns * element_bytes < GEMM_VECTOR_BYTES ? 2 : 1;
    return rows * (columns * element_bytes * spread + GEMM_VECTOR_BYTES);
}

/* The shared memory that the shader declares. nv2.comp declares none, but its driver needs as
 * much as khr.comp. */
static uint64_t shared_bytes(const gemm_problem *problem, const gemm_shader_geometry *geometry) {
    const twq_matrix_shape *fragment = geometry->fragment;
    twq_shape tile = geometry->tile;
    uint64_t sum_bytes = element_type_of(problem->sum_type)->bytes;
    if (!fragment) {
        return 2 * tile.k * (tile.m + tile.n) * sum_bytes; /* two stages, widened to the sums' type */
    }
    uint32_t size = problem->a.element_bytes;
    uint64_t a = problem->a.transposed ? khr_input_bytes(tile.k, tile.m, fragment->m, size)
                                       : khr_input_bytes(tile.m, tile.k, fragment->k, size);
    uint64_t b = problem->b.transposed ? khr_input_bytes(tile.n, tile.k, fragment->k, size)
                                       : khr_input_bytes(tile.k, tile.n, fragment->n, size);
    /* The epilogue reuses the memory for one row of fragments from each subgroup, with padded rows. */
    const gemm_shader_variant *variant = geometry->variant;
    uint64_t epilogue_row = tile.n * sum_bytes + (uint64_t)variant->grid_n * 2 * GEMM_VECTOR_BYTES;
    return max_u64(a + b, (uint64_t)variant->grid_m * fragment->m * epilogue_row);
}

bool gemm_shader_size(const twq_device *device, const gemm_problem *problem, gemm_shader_geometry *geometry) {
    static const twq_matrix_shape one_element = {.m = 1, .n = 1, .k = 1};
    const twq_device_info *info = &device->info;
    const gemm_shader_variant *variant = geometry->variant;
    const twq_matrix_shape *unit = geometry->fragment ? geometry->fragment : &one_element;
    geometry->invocations =
        variant->grid_m * variant->grid_n * (geometry->fragment ? info->subgroup_size : 1);
    if (geometry->invocations < MIN_INVOCATIONS || geometry->invocations > info->max_invocations ||
        geometry->invocations > info->max_workgroup_size.x) {
        return false;
    }

    bool fragments_on_cpu = geometry->fragment && info->type == TWQ_DEVICE_CPU;
    uint64_t most_units = fragments_on_cpu ? gemm_shader_tuned.cpu_max_fragments : UINT64_MAX;
    twq_shape *tile = &geometry->tile;
    tile->m = max_u64(variant->grid_m * min_u64(variant->part_m, most_units) * unit->m, MIN_TILE_SIDE);
    tile->n = max_u64(variant->grid_n * min_u64(variant->part_n, most_units) * unit->n, MIN_TILE_SIDE);
    uint64_t min_depth =
        max_u64((uint64_t)MIN_STEP_FRAGMENTS * unit->k, GEMM_VECTOR_BYTES / problem->a.element_bytes);
    tile->k = max_u64(min_u64(variant->step_k, most_units) * unit->k, min_depth);
    if (geometry->fragment && geometry->alignment == 1 && tile->k > min_depth) {
        tile->k /= 2; /* an unaligned load in flight takes twice the registers */
    }
    for (; tile->k >= min_depth; tile->k /= 2) {
        if (shared_bytes(problem, geometry) <= info->max_shared_bytes) {
            return true;
        }
    }
    return false;
}

uint32_t gemm_shader_options(const gemm_problem *problem) {
    bool has_bias = gemm_is_used(&problem->bias);
    uint32_t options = problem->activation;
    options |= gemm_is_used(&problem->c) ? GEMM_OPTION_ADDS_C : 0;
    options |= has_bias ? GEMM_OPTION_ADDS_BIAS : 0;
    options |= problem->out.type != problem->sum_type ? GEMM_OPTION_NARROW_OUT : 0;
    options |= has_bias && problem->bias.type != problem->sum_type ? GEMM_OPTION_NARROW_BIAS : 0;
    options |= problem->exact ? GEMM_OPTION_EXACT : 0;
    return options;
}

/* Sets the constants that follow from the device and the type, and builds the kernel. */
static twq_status build(twq_device *device, builtin_code module, const char *label, twq_type input_type,
                        uint32_t constants[GEMM_ID_COUNT], twq_kernel **kernel) {
    _Static_assert(GEMM_ID_COUNT <= SPIRV_MAX_CONSTANTS, "spirv_kernel_build has room for them all");
    constants[GEMM_ID_INPUT_TYPE] = input_type;
    constants[GEMM_ID_F16_ROUNDS_EVEN] = device->info.vendor_id == VENDOR_NVIDIA;
    return spirv_kernel_build(device, &(spirv_kernel){label, module, constants, GEMM_ID_COUNT}, kernel);
}

twq_status gemm_shader_multiply_kernel(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                       bool grouped, twq_kernel **kernel) {
    const gemm_shader_variant *variant = plan->variant;
    gemm_shader_geometry geometry = {
        .variant = variant,
        .fragment = gemm_shader_uses_matrix_units(variant) ? gemm_shader_fragment(device, problem) : NULL,
        .alignment = plan->alignment,
    };
    gemm_shader_size(device, problem, &geometry); /* it fitted when the plan was made */

    uint32_t constants[GEMM_ID_COUNT] = {0};
    constants[GEMM_ID_INVOCATIONS] = geometry.invocations;
    constants[GEMM_ID_TILE_M] = (uint32_t)geometry.tile.m;
    constants[GEMM_ID_TILE_N] = (uint32_t)geometry.tile.n;
    constants[GEMM_ID_TILE_K] = (uint32_t)geometry.tile.k;
    constants[GEMM_ID_TRANSPOSED_A] = problem->a.transposed;
    constants[GEMM_ID_TRANSPOSED_B] = problem->b.transposed;
    constants[GEMM_ID_ALIGNMENT] = geometry.alignment;
    constants[GEMM_ID_GROUPED] = grouped;
    char options[LABEL_BYTES / 4] = "";
    switch (variant->family) {
    case GEMM_SHADER_KHR:
        constants[GEMM_ID_KHR_SUBGROUPS_M] = variant->grid_m;
        constants[GEMM_ID_KHR_SUBGROUP_SIZE] = device->info.subgroup_size;
        constants[GEMM_ID_KHR_FRAGMENT_M] = geometry.fragment->m;
        constants[GEMM_ID_KHR_FRAGMENT_N] = geometry.fragment->n;
        constants[GEMM_ID_KHR_FRAGMENT_K] = geometry.fragment->k;
        break;
    case GEMM_SHADER_NV2:
        constants[GEMM_ID_NV2_UNROLLED_STEPS] = gemm_shader_tuned.nv2_unrolled_steps;
        constants[GEMM_ID_NV2_OPTIONS] = gemm_shader_options(problem);
        (void)snprintf(options, sizeof options, " options %u", constants[GEMM_ID_NV2_OPTIONS]);
        break;
    case GEMM_SHADER_TILED:
    case GEMM_SHADER_BOUND:
        constants[GEMM_ID_TILED_PART_M] = variant->part_m;
        break;
    }
    twq_type type = problem->a.type;
    char label[LABEL_BYTES];
    (void)snprintf(label, sizeof label, "gemm %s %s %c%c align %u%s", variant->name, twq_type_name(type),
                   problem->a.transposed ? 't' : 'n', problem->b.transposed ? 't' : 'n', geometry.alignment,
                   grouped ? " grouped" : options);
    return build(device, modules[type][variant->family].code, label, type, constants, kernel);
}

/* Builds repack.comp or sum.comp, which depend only on the type. */
static twq_status build_untiled(twq_device *device, builtin_code module, const char *name,
                                uint32_t invocations, twq_type input_type, twq_kernel **kernel) {
    uint32_t constants[GEMM_ID_COUNT] = {[GEMM_ID_INVOCATIONS] = invocations};
    char label[LABEL_BYTES];
    (void)snprintf(label, sizeof label, "gemm %s %s", name, twq_type_name(input_type));
    return build(device, module, label, input_type, constants, kernel);
}

twq_status gemm_shader_repack_kernel(twq_device *device, twq_type input_type, twq_kernel **kernel) {
    builtin_code module = BUILTIN_CODE(gemm_repack);
    return build_untiled(device, module, "repack", GEMM_REPACK_INVOCATIONS, input_type, kernel);
}

twq_status gemm_shader_sum_kernel(twq_device *device, twq_type input_type, bool bound, twq_kernel **kernel) {
    builtin_code with_bindings = BUILTIN_CODE(gemm_sum_bound);
    builtin_code with_addresses = BUILTIN_CODE(gemm_sum);
    return build_untiled(device, bound ? with_bindings : with_addresses, bound ? "bound_sum" : "sum",
                         GEMM_SUM_INVOCATIONS, input_type, kernel);
}
