#include "shaders/gemm/kernels.h"

#include <stdio.h>

#include "base/embedded.h"
#include "shaders/common/registers.h"
#include "shaders/common/spirv.h"
#include "shaders/common/vendor.h"

EMBEDDED(gemm_gemv);
EMBEDDED(gemm_khr_f16);
EMBEDDED(gemm_khr_bf16);
EMBEDDED(gemm_khr_i8);
EMBEDDED(gemm_lean_khr_f16);
EMBEDDED(gemm_lean_khr_bf16);
EMBEDDED(gemm_lean_khr_i8);
EMBEDDED(gemm_nv2_f16);
EMBEDDED(gemm_nv2_bf16);
EMBEDDED(gemm_tiled);
EMBEDDED(gemm_tiled_bound);
EMBEDDED(gemm_lean_tiled);
EMBEDDED(gemm_lean_tiled_bound);
EMBEDDED(gemm_dot_f16);
EMBEDDED(gemm_dot_i8);
EMBEDDED(gemm_sum);
EMBEDDED(gemm_sum_bound);
EMBEDDED(gemm_repack);
EMBEDDED(gemm_widen);
EMBEDDED(gemm_widen_bound);
EMBEDDED(gemm_f64);
EMBEDDED(gemm_f64_bound);
EMBEDDED(gemm_f64_emulated);
EMBEDDED(gemm_f64_sum);
EMBEDDED(gemm_f64_sum_bound);
EMBEDDED(gemm_f64_sum_emulated);
EMBEDDED(gemm_gathered_khr_f16);
EMBEDDED(gemm_gathered_khr_bf16);
EMBEDDED(gemm_gathered_lean_khr_f16);
EMBEDDED(gemm_gathered_lean_khr_bf16);
EMBEDDED(gemm_gathered_tiled);
EMBEDDED(gemm_gathered_tiled_bound);
EMBEDDED(gemm_gathered_lean_tiled);
EMBEDDED(gemm_gathered_lean_tiled_bound);
EMBEDDED(gemm_gathered_dot_f16);

enum { LABEL_BYTES = 96 };

#define ADDRESS_FEATURES GEMM_SHADER_ADDRESS_FEATURES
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
static const shader_module modules[ELEMENT_TYPE_COUNT][GEMM_SHADER_FAMILY_COUNT] = {
    [TWQ_TYPE_F16] = {
        [GEMM_SHADER_GEMV] = {BUILTIN_CODE(gemm_gemv), ADDRESS_FEATURES},
        [GEMM_SHADER_KHR] = {BUILTIN_CODE(gemm_khr_f16), KHR_FEATURES | TWQ_FEATURE_FLOAT16},
        [GEMM_SHADER_LEAN_KHR] = {BUILTIN_CODE(gemm_lean_khr_f16), KHR_FEATURES | TWQ_FEATURE_FLOAT16},
        [GEMM_SHADER_NV2] = {BUILTIN_CODE(gemm_nv2_f16), NV2_FEATURES},
        [GEMM_SHADER_TILED] = {BUILTIN_CODE(gemm_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_LEAN_TILED] = {BUILTIN_CODE(gemm_lean_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_DOT] = {BUILTIN_CODE(gemm_dot_f16), ADDRESS_FEATURES | TWQ_FEATURE_FLOAT16},
        [GEMM_SHADER_BOUND] = {BUILTIN_CODE(gemm_tiled_bound), 0},
        [GEMM_SHADER_LEAN_BOUND] = {BUILTIN_CODE(gemm_lean_tiled_bound), 0},
    },
    [TWQ_TYPE_BF16] = {
        [GEMM_SHADER_GEMV] = {BUILTIN_CODE(gemm_gemv), ADDRESS_FEATURES},
        [GEMM_SHADER_KHR] = {BUILTIN_CODE(gemm_khr_bf16), KHR_FEATURES | TWQ_FEATURE_BFLOAT16},
        [GEMM_SHADER_LEAN_KHR] = {BUILTIN_CODE(gemm_lean_khr_bf16), KHR_FEATURES | TWQ_FEATURE_BFLOAT16},
        [GEMM_SHADER_NV2] = {BUILTIN_CODE(gemm_nv2_bf16), NV2_FEATURES | TWQ_FEATURE_BFLOAT16},
        [GEMM_SHADER_TILED] = {BUILTIN_CODE(gemm_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_LEAN_TILED] = {BUILTIN_CODE(gemm_lean_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_BOUND] = {BUILTIN_CODE(gemm_tiled_bound), 0},
        [GEMM_SHADER_LEAN_BOUND] = {BUILTIN_CODE(gemm_lean_tiled_bound), 0},
    },
    [TWQ_TYPE_F32] = {
        [GEMM_SHADER_GEMV] = {BUILTIN_CODE(gemm_gemv), ADDRESS_FEATURES},
        [GEMM_SHADER_TILED] = {BUILTIN_CODE(gemm_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_LEAN_TILED] = {BUILTIN_CODE(gemm_lean_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_BOUND] = {BUILTIN_CODE(gemm_tiled_bound), 0},
        [GEMM_SHADER_LEAN_BOUND] = {BUILTIN_CODE(gemm_lean_tiled_bound), 0},
    },
    [TWQ_TYPE_I8] = {
        [GEMM_SHADER_GEMV] = {BUILTIN_CODE(gemm_gemv), ADDRESS_FEATURES},
        [GEMM_SHADER_KHR] = {BUILTIN_CODE(gemm_khr_i8), KHR_FEATURES | TWQ_FEATURE_INT8},
        [GEMM_SHADER_LEAN_KHR] = {BUILTIN_CODE(gemm_lean_khr_i8), KHR_FEATURES | TWQ_FEATURE_INT8},
        [GEMM_SHADER_TILED] = {BUILTIN_CODE(gemm_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_LEAN_TILED] = {BUILTIN_CODE(gemm_lean_tiled), ADDRESS_FEATURES},
        [GEMM_SHADER_DOT] = {BUILTIN_CODE(gemm_dot_i8), ADDRESS_FEATURES | TWQ_FEATURE_INTEGER_DOT},
        [GEMM_SHADER_BOUND] = {BUILTIN_CODE(gemm_tiled_bound), 0},
        [GEMM_SHADER_LEAN_BOUND] = {BUILTIN_CODE(gemm_lean_tiled_bound), 0},
    },
    [TWQ_TYPE_F64] = {
        [GEMM_SHADER_F64] = {BUILTIN_CODE(gemm_f64), ADDRESS_FEATURES | TWQ_FEATURE_FLOAT64},
        [GEMM_SHADER_F64_BOUND] = {BUILTIN_CODE(gemm_f64_bound), TWQ_FEATURE_FLOAT64},
        [GEMM_SHADER_F64_EMULATED] = {BUILTIN_CODE(gemm_f64_emulated), 0},
    },
};

/* The same for a convolution. Each needs the features of its plain form. */
#define GATHERED_ON_ORDINARY_CORES                                  \
    [GEMM_SHADER_TILED] = BUILTIN_CODE(gemm_gathered_tiled),           \
    [GEMM_SHADER_LEAN_TILED] = BUILTIN_CODE(gemm_gathered_lean_tiled), \
    [GEMM_SHADER_BOUND] = BUILTIN_CODE(gemm_gathered_tiled_bound),     \
    [GEMM_SHADER_LEAN_BOUND] = BUILTIN_CODE(gemm_gathered_lean_tiled_bound)
static const builtin_code gathered_modules[ELEMENT_TYPE_COUNT][GEMM_SHADER_FAMILY_COUNT] = {
    [TWQ_TYPE_F16] = {
        [GEMM_SHADER_KHR] = BUILTIN_CODE(gemm_gathered_khr_f16),
        [GEMM_SHADER_LEAN_KHR] = BUILTIN_CODE(gemm_gathered_lean_khr_f16),
        [GEMM_SHADER_DOT] = BUILTIN_CODE(gemm_gathered_dot_f16),
        GATHERED_ON_ORDINARY_CORES,
    },
    [TWQ_TYPE_BF16] = {
        [GEMM_SHADER_KHR] = BUILTIN_CODE(gemm_gathered_khr_bf16),
        [GEMM_SHADER_LEAN_KHR] = BUILTIN_CODE(gemm_gathered_lean_khr_bf16),
        GATHERED_ON_ORDINARY_CORES,
    },
    [TWQ_TYPE_F32] = {GATHERED_ON_ORDINARY_CORES},
};
/* clang-format on */

/* What follows the inputs' type in a label, by the size of the quantized weights. */
static const char *const weight_labels[] = {[0] = "", [4] = " x i4", [8] = " x i8"};

bool gemm_shader_is_available(const twq_device *device, gemm_shader_family family, twq_type type) {
    if (family == GEMM_SHADER_DOT && type == TWQ_TYPE_F16 && !device->sm.has_f16_dot) {
        return false;
    }
    const shader_module *module = &modules[type][family];
    return module->code.data && (device->info.features & module->features) == module->features;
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

twq_status gemm_shader_build(twq_device *device, builtin_code module, const char *label, twq_type input_type,
                             twq_kernel *epilogue, uint32_t constants[GEMM_ID_COUNT], twq_kernel **kernel) {
    _Static_assert(GEMM_ID_COUNT <= SPIRV_MAX_CONSTANTS, "spirv_kernel_build has room for them all");
    constants[GEMM_ID_INPUT_TYPE] = input_type;
    constants[GEMM_ID_F16_ROUNDS_EVEN] = shader_is_on_nvidia(&device->info);
    constants[GEMM_ID_FUSED] = epilogue != NULL;
    constants[GEMM_ID_STOPS_AT_ENDS] = device->backend->capabilities.allocates_exact_sizes;
    spirv_kernel wanted = {label, module, constants, GEMM_ID_COUNT, .epilogue = epilogue};
    return spirv_kernel_build(device, &wanted, kernel);
}

static twq_status build_multiplier(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                   bool grouped, const char *label, twq_kernel **kernel) {
    const gemm_shader_variant *variant = plan->variant;
    gemm_shader_geometry geometry = {
        .variant = variant,
        .fragment = gemm_shader_uses_matrix_units(variant) ? gemm_shader_fragment(device, problem) : NULL,
        .alignment = plan->alignment,
        .weight_bits = gemm_shader_weight_bits(problem),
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
    constants[GEMM_ID_WEIGHT_BITS] = geometry.weight_bits;
    switch (variant->family) {
    case GEMM_SHADER_GEMV:
        constants[GEMM_ID_GEMV_PART_M] = geometry.part_m;
        constants[GEMM_ID_GEMV_LOADS] = geometry.loads;
        break;
    case GEMM_SHADER_KHR:
    case GEMM_SHADER_LEAN_KHR:
        constants[GEMM_ID_KHR_SUBGROUPS_M] = geometry.grid_m;
        constants[GEMM_ID_KHR_SUBGROUP_SIZE] = shader_subgroup_size(device);
        constants[GEMM_ID_KHR_FRAGMENT_M] = geometry.fragment->m;
        constants[GEMM_ID_KHR_FRAGMENT_N] = geometry.fragment->n;
        constants[GEMM_ID_KHR_FRAGMENT_K] = geometry.fragment->k;
        break;
    case GEMM_SHADER_NV2:
        constants[GEMM_ID_NV2_UNROLLED_STEPS] = gemm_shader_tuned.nv2_unrolled_steps;
        constants[GEMM_ID_NV2_OPTIONS] = gemm_shader_options(problem);
        break;
    case GEMM_SHADER_TILED:
    case GEMM_SHADER_LEAN_TILED:
    case GEMM_SHADER_DOT:
    case GEMM_SHADER_BOUND:
    case GEMM_SHADER_LEAN_BOUND:
    case GEMM_SHADER_F64:
    case GEMM_SHADER_F64_BOUND:
    case GEMM_SHADER_F64_EMULATED:
        constants[GEMM_ID_TILED_PART_M] = variant->part_m;
        break;
    }
    twq_type type = problem->a.type;
    builtin_code module = gemm_is_gathered(problem) ? gathered_modules[type][variant->family]
                                                    : modules[type][variant->family].code;
    return gemm_shader_build(device, module, label, type, problem->epilogue.function, constants, kernel);
}

twq_status gemm_shader_multiply_kernel(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                       bool grouped, twq_kernel **kernel) {
    static const char *const alignments[] = {[1] = " align 1", [8] = " align 8", [16] = " align 16"};
    const gemm_shader_variant *variant = plan->variant;
    char options[LABEL_BYTES / 4] = "";
    if (variant->family == GEMM_SHADER_NV2) {
        (void)snprintf(options, sizeof options, " options %u", gemm_shader_options(problem));
    }
    char label[LABEL_BYTES];
    BUILTIN_LABEL(label, gemm_is_gathered(problem) ? "convolution " : "gemm ", variant->name, " ",
                  twq_type_name(problem->a.type), weight_labels[gemm_shader_weight_bits(problem)],
                  problem->a.transposed ? " t" : " n", problem->b.transposed ? "t" : "n",
                  alignments[plan->alignment], grouped ? " grouped" : options);
    *kernel = builtin_find_fused(device, problem->epilogue.function, label);
    return *kernel ? TWQ_OK : build_multiplier(device, problem, plan, grouped, label, kernel);
}

/* Builds a kernel that has no tile, and so depends only on the types. */
static twq_status build_untiled(twq_device *device, builtin_code module, const char *name,
                                uint32_t invocations, twq_type input_type, uint32_t weight_bits,
                                twq_kernel *epilogue, twq_kernel **kernel) {
    char label[LABEL_BYTES];
    BUILTIN_LABEL(label, "gemm ", name, " ", twq_type_name(input_type), weight_labels[weight_bits]);
    *kernel = builtin_find_fused(device, epilogue, label);
    if (*kernel) {
        return TWQ_OK;
    }
    uint32_t constants[GEMM_ID_COUNT] = {
        [GEMM_ID_INVOCATIONS] = invocations, [GEMM_ID_WEIGHT_BITS] = weight_bits};
    return gemm_shader_build(device, module, label, input_type, epilogue, constants, kernel);
}

twq_status gemm_shader_repack_kernel(twq_device *device, twq_type input_type, twq_kernel **kernel) {
    builtin_code module = BUILTIN_CODE(gemm_repack);
    return build_untiled(device, module, "repack", GEMM_REPACK_INVOCATIONS, input_type, 0, NULL, kernel);
}

twq_status gemm_shader_widen_kernel(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                    twq_kernel **kernel) {
    builtin_code with_bindings = BUILTIN_CODE(gemm_widen_bound);
    builtin_code with_addresses = BUILTIN_CODE(gemm_widen);
    bool bound = gemm_shader_is_bound(plan->variant);
    return build_untiled(device, bound ? with_bindings : with_addresses, bound ? "bound_widen" : "widen",
                         GEMM_REPACK_INVOCATIONS, problem->out.type, gemm_shader_weight_bits(problem), NULL,
                         kernel);
}

twq_status gemm_shader_sum_kernel(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                  twq_kernel **kernel) {
    typedef struct sum_module {
        const char *name;
        builtin_code code;
    } sum_module;
    /* These are indexed by whether the sums are f64, and by whether the matrices are bound. */
    static const sum_module sums[2][2] = {
        {{"sum", BUILTIN_CODE(gemm_sum)}, {"bound_sum", BUILTIN_CODE(gemm_sum_bound)}},
        {{"sum", BUILTIN_CODE(gemm_f64_sum)}, {"bound_sum", BUILTIN_CODE(gemm_f64_sum_bound)}},
    };
    static const sum_module emulated = {"emulated_sum", BUILTIN_CODE(gemm_f64_sum_emulated)};
    const gemm_shader_variant *variant = plan->variant;
    const sum_module *module = variant->family == GEMM_SHADER_F64_EMULATED
                                   ? &emulated
                                   : &sums[gemm_shader_is_f64(variant)][gemm_shader_is_bound(variant)];
    return build_untiled(device, module->code, module->name, GEMM_SUM_INVOCATIONS, problem->a.type, 0,
                         problem->epilogue.function, kernel);
}
