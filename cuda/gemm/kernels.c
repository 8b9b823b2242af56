#include "cuda/gemm/kernels.h"

#include "base/embedded.h"
#include "cuda/common/fuse.h"
#include "cuda/common/launches.h"
#include "cuda/common/self_check.h"

EMBEDDED(gemm_cuda_double);
EMBEDDED(gemm_cuda_fma);
EMBEDDED(gemm_cuda_fma_source);
EMBEDDED(gemm_cuda_gemv_fma);
EMBEDDED(gemm_cuda_gemv_fma_source);
EMBEDDED(gemm_cuda_gemv_mma);
EMBEDDED(gemm_cuda_gemv_mma_source);
EMBEDDED(gemm_cuda_mma);
EMBEDDED(gemm_cuda_mma_source);
EMBEDDED(gemm_cuda_repack);
EMBEDDED(gemm_cuda_sum);
EMBEDDED(gemm_cuda_sum_source);
EMBEDDED(gemm_cuda_wgmma);
EMBEDDED(gemm_cuda_wgmma_source);
EMBEDDED(gemm_cuda_widen);

/* What the kernels of a family have in common. */
typedef struct family_traits {
    builtin_code fatbin;
    builtin_code source; /* none for f64, which cannot have an epilogue of the program's */
    twq_units units;
} family_traits;

#define FUSIBLE(name) BUILTIN_CODE(name), BUILTIN_CODE(name##_source)

static const family_traits families[] = {
    [GEMM_CUDA_FMA] = {FUSIBLE(gemm_cuda_fma), TWQ_UNITS_ORDINARY},
    [GEMM_CUDA_MMA] = {FUSIBLE(gemm_cuda_mma), TWQ_UNITS_MATRIX},
    [GEMM_CUDA_WGMMA_TMA] = {FUSIBLE(gemm_cuda_wgmma), TWQ_UNITS_MATRIX},
    [GEMM_CUDA_WGMMA_PAIR] = {FUSIBLE(gemm_cuda_wgmma), TWQ_UNITS_MATRIX},
    [GEMM_CUDA_WGMMA_COPY] = {FUSIBLE(gemm_cuda_wgmma), TWQ_UNITS_MATRIX},
    [GEMM_CUDA_WGMMA_WIDEN] = {FUSIBLE(gemm_cuda_wgmma), TWQ_UNITS_MATRIX},
    [GEMM_CUDA_DFMA] = {BUILTIN_CODE(gemm_cuda_double), .units = TWQ_UNITS_ORDINARY},
    [GEMM_CUDA_DMMA] = {BUILTIN_CODE(gemm_cuda_double), .units = TWQ_UNITS_MATRIX},
    [GEMM_CUDA_GEMV_MMA] = {FUSIBLE(gemm_cuda_gemv_mma), TWQ_UNITS_MATRIX},
    [GEMM_CUDA_GEMV_ALONG_K] = {FUSIBLE(gemm_cuda_gemv_fma), TWQ_UNITS_ORDINARY},
    [GEMM_CUDA_GEMV_ALONG_N] = {FUSIBLE(gemm_cuda_gemv_fma), TWQ_UNITS_ORDINARY},
};

/* How the kernels handle each type of input. Only the types in some variant's input_types have a row. */
typedef struct input_support {
    const char *fma_suffix;       /* ends the fma kernels' entry names; f16 and bf16 share their kernels */
    uint32_t tensor_architecture; /* the first architecture whose tensor cores take the type */
    uint32_t tensor_flags;        /* the TWQ_GEMM_* flags without which the tensor cores are not used */
    bool needs_rows_along_k;      /* ldmatrix and wgmma can transpose only 16-bit elements */
} input_support;

static const input_support inputs[ELEMENT_TYPE_COUNT] = {
    [TWQ_TYPE_F16] = {"half", ARCHITECTURE_TURING, .needs_rows_along_k = false},
    [TWQ_TYPE_BF16] = {"half", ARCHITECTURE_AMPERE, .needs_rows_along_k = false},
    [TWQ_TYPE_F32] = {"f32", ARCHITECTURE_AMPERE, TWQ_GEMM_ALLOW_TF32, .needs_rows_along_k = true},
    [TWQ_TYPE_F64] = {"f64", ARCHITECTURE_AMPERE, .needs_rows_along_k = false},
    [TWQ_TYPE_I8] = {"i8", ARCHITECTURE_TURING, .needs_rows_along_k = true},
};

bool gemm_cuda_needs_rows_along_k(twq_type type) {
    return inputs[type].needs_rows_along_k;
}

/* One stage holds one step of k for a tile: whole panels of A, and of B. */
static uint32_t stage_bytes(const gemm_cuda_variant *variant) {
    uint64_t panels =
        divide_up(variant->height, CUDA_PANEL_ROWS) + divide_up(variant->width, CUDA_PANEL_ROWS);
    return panels * CUDA_PANEL_BYTES;
}

uint32_t gemm_cuda_wgmma_fixed_bytes(const gemm_cuda_variant *variant) {
    return variant->height / CUDA_SLAB_ROWS * CUDA_STRIP_BYTES + variant->width * sizeof(uint32_t) +
           CUDA_WGMMA_BARRIER_BYTES;
}

uint32_t gemm_cuda_stages(const twq_device *device, const gemm_cuda_variant *variant) {
    if (variant->family == GEMM_CUDA_DFMA || variant->family == GEMM_CUDA_DMMA) {
        return CUDA_DOUBLE_STAGES;
    }
    if (!gemm_cuda_is_wgmma(variant)) {
        bool has_cp_async = cubin_architecture(device) >= ARCHITECTURE_AMPERE;
        return has_cp_async ? CUDA_MMA_STAGES : CUDA_MMA_STAGES_BEFORE_80;
    }
    uint32_t room = cubin_max_shared_bytes(device) - gemm_cuda_wgmma_fixed_bytes(variant);
    if (variant->family == GEMM_CUDA_WGMMA_COPY) {
        room -= gemm_cuda_tuned.copy_cache_bytes;
    }
    return min_u64(room / stage_bytes(variant), CUDA_WGMMA_MAX_STAGES);
}

/* The fma and gemv kernels declare their shared memory statically, so they take none of this. */
uint32_t gemm_cuda_shared_bytes(const twq_device *device, const gemm_cuda_variant *variant) {
    if (variant->family == GEMM_CUDA_FMA || gemm_cuda_is_gemv(variant)) {
        return 0;
    }
    uint32_t pipeline = gemm_cuda_stages(device, variant) * stage_bytes(variant);
    return gemm_cuda_is_wgmma(variant) ? pipeline + gemm_cuda_wgmma_fixed_bytes(variant) : pipeline;
}

uint64_t gemm_cuda_wave_tiles(const twq_device *device, const gemm_cuda_variant *variant) {
    uint64_t resident = variant->resident;
    if (resident > 1 && gemm_cuda_shared_bytes(device, variant) > 0) {
        resident =
            min_u64(resident, cubin_max_shared_bytes(device) / gemm_cuda_shared_bytes(device, variant));
    }
    return gemm_cuda_sm_count(device) * resident / gemm_cuda_cluster_size(variant);
}

gemm_cuda_tiling gemm_cuda_tile(const gemm_problem *problem, const gemm_cuda_variant *variant) {
    uint64_t down = divide_up(problem->m, variant->height);
    uint64_t across = divide_up(problem->n, variant->width);
    if (variant->family != GEMM_CUDA_WGMMA_PAIR) {
        return (gemm_cuda_tiling){CUDA_SHARE_NOTHING, variant->height, variant->width, down * across};
    }
    /* Two tiles above each other share B, and two beside each other share A. B is the larger input of a tile,
     * so it is the one to share, unless that leaves more workgroups without a tile at the edge. */
    uint64_t sharing_b = divide_up(down, 2) * across;
    uint64_t sharing_a = down * divide_up(across, 2);
    if (sharing_b <= sharing_a) {
        return (gemm_cuda_tiling){CUDA_SHARE_B, 2 * variant->height, variant->width, sharing_b};
    }
    return (gemm_cuda_tiling){CUDA_SHARE_A, variant->height, 2 * variant->width, sharing_a};
}

/* TWQ_GEMM_PORTABLE stands for the API's own way, and an imported cubin is not that. */
bool gemm_cuda_takes(const twq_device *device, const gemm_problem *problem) {
    const gemm_epilogue *epilogue = &problem->epilogue;
    if (epilogue->function && !fuse_is_possible(epilogue->function, epilogue->bindings)) {
        return false;
    }
    if (!cubin_is_imported(device)) {
        return true;
    }
    return !(problem->flags & TWQ_GEMM_PORTABLE) && gemm_has_addresses(problem) &&
           cubin_self_check((twq_device *)device);
}

bool gemm_cuda_is_available(const twq_device *device, uint32_t architecture, const gemm_problem *problem,
                            const gemm_cuda_variant *variant) {
    twq_units units = families[variant->family].units;
    if (architecture < variant->architecture || !type_set_has(variant->input_types, problem->a.type) ||
        !gemm_allows(problem, units, !gemm_cuda_is_wgmma(variant))) {
        return false;
    }
    const input_support *input = &inputs[problem->a.type];
    if (units == TWQ_UNITS_MATRIX &&
        (architecture < input->tensor_architecture || (input->tensor_flags & ~problem->flags))) {
        return false;
    }
    if (gemm_cuda_is_wgmma(variant)) {
        return cubin_has_wgmma(device) &&
               (variant->family != GEMM_CUDA_WGMMA_PAIR || !cubin_is_imported(device));
    }
    return gemm_cuda_shared_bytes(device, variant) <= cubin_max_shared_bytes(device);
}

/* How much of k one iteration of the kernel's main loop covers. */
static uint64_t step_depth(const gemm_problem *problem, const gemm_cuda_variant *variant) {
    if (variant->family == GEMM_CUDA_FMA) {
        return CUDA_FMA_STEP_ELEMENTS / variant->height;
    }
    if (!gemm_cuda_is_gemv(variant)) {
        return CUDA_PANEL_ROW_BYTES / problem->a.element_bytes;
    }
    /* gemv_fma.cu loads only half as many bytes of i8. */
    uint64_t load_bytes = problem->a.type == TWQ_TYPE_I8 ? GEMM_VECTOR_BYTES / 2 : GEMM_VECTOR_BYTES;
    uint64_t row_bytes = load_bytes * variant->threads * CUDA_GEMV_LOADS / variant->width;
    return problem->b.type == TWQ_TYPE_I4 ? 2 * row_bytes : row_bytes / problem->b.element_bytes;
}

gemm_plan gemm_cuda_plain_plan(const gemm_problem *problem, const gemm_cuda_variant *variant) {
    return (gemm_plan){
        .common.name = variant->name,
        .variant = variant,
        .units = families[variant->family].units,
        .repacks_along_k = gemm_cuda_needs_rows_along_k(problem->a.type),
        .tile = {variant->height, variant->width, step_depth(problem, variant)},
        .split_k = 1,
    };
}

twq_status gemm_cuda_repack_kernel(twq_device *device, twq_kernel **kernel) {
    cubin_kernel wanted = {"gemm", BUILTIN_CODE(gemm_cuda_repack), "repack", .threads = CUDA_REPACK_THREADS};
    return cubin_load(device, &wanted, kernel);
}

twq_status gemm_cuda_widen_kernel(twq_device *device, twq_kernel **kernel) {
    cubin_kernel wanted = {"gemm", BUILTIN_CODE(gemm_cuda_widen), "widen", .threads = CUDA_WIDEN_THREADS};
    return cubin_load(device, &wanted, kernel);
}

void gemm_cuda_name_entry(const gemm_cuda_variant *variant, const gemm_problem *problem,
                          char (*entry)[GEMM_CUDA_ENTRY_BYTES]) {
    twq_type type = problem->a.type;
    if (variant->family == GEMM_CUDA_FMA) {
        BUILTIN_LABEL(*entry, variant->name, "_", inputs[type].fma_suffix);
    } else if (variant->family == GEMM_CUDA_GEMV_MMA && gemm_is_quantized(problem)) {
        BUILTIN_LABEL(*entry, variant->name, "_", twq_type_name(type), "_", twq_type_name(problem->b.type));
    } else if (variant->family == GEMM_CUDA_MMA || gemm_cuda_is_gemv(variant)) {
        BUILTIN_LABEL(*entry, variant->name, "_", twq_type_name(type));
    } else {
        BUILTIN_LABEL(*entry, variant->name); /* one kernel serves all its types */
    }
}

/* A wgmma kernel has a main loop for each type and layout, but a fused one gets only its own. */
static void choose_form(const gemm_problem *problem, char (*name)[GEMM_CUDA_ENTRY_BYTES],
                        cubin_kernel *wanted) {
    twq_type type = problem->a.type;
    bool transposes_a = !inputs[type].needs_rows_along_k && !gemm_rows_run_along_k(problem, &problem->a);
    bool transposes_b = !inputs[type].needs_rows_along_k && !gemm_rows_run_along_k(problem, &problem->b);
    BUILTIN_LABEL(*name, " ", twq_type_name(type), transposes_a ? " t" : " n", transposes_b ? "n" : "t");
    wanted->form_name = *name;
    wanted->form = type << CUDA_FORM_TYPE_SHIFT | transposes_a * CUDA_FORM_TRANSPOSES_A |
                   transposes_b * CUDA_FORM_TRANSPOSES_B;
}

twq_status gemm_cuda_multiply_kernel(twq_device *device, const gemm_cuda_variant *variant,
                                     const gemm_problem *problem, twq_kernel **kernel) {
    char entry[GEMM_CUDA_ENTRY_BYTES];
    gemm_cuda_name_entry(variant, problem, &entry);
    cubin_kernel wanted = {
        .operation = "gemm",
        .fatbin = families[variant->family].fatbin,
        .entry = entry,
        .threads = variant->threads,
        .shared_bytes = gemm_cuda_shared_bytes(device, variant),
        .epilogue = problem->epilogue.function,
        .source = families[variant->family].source,
    };
    char form[GEMM_CUDA_ENTRY_BYTES];
    if (wanted.epilogue && gemm_cuda_is_wgmma(variant)) {
        choose_form(problem, &form, &wanted);
    }
    return cubin_load(device, &wanted, kernel);
}

twq_status gemm_cuda_sum_kernel(twq_device *device, const gemm_problem *problem, twq_kernel **kernel) {
    char entry[GEMM_CUDA_ENTRY_BYTES];
    BUILTIN_LABEL(entry, "sum_", twq_type_name(problem->sum_type));
    cubin_kernel wanted = {
        .operation = "gemm",
        .fatbin = BUILTIN_CODE(gemm_cuda_sum),
        .entry = entry,
        .threads = CUDA_SUM_THREADS,
        .epilogue = problem->epilogue.function,
        .source = BUILTIN_CODE(gemm_cuda_sum_source),
    };
    return cubin_load(device, &wanted, kernel);
}
