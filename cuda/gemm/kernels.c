#include "cuda/gemm/kernels.h"

#include "base/embedded.h"
#include "cuda/common/cubin.h"

EMBEDDED(gemm_cuda_fma);
EMBEDDED(gemm_cuda_mma);
EMBEDDED(gemm_cuda_wgmma);
EMBEDDED(gemm_cuda_repack);
EMBEDDED(gemm_cuda_sum);

enum { ENTRY_BYTES = 32 };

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

/* What a wgmma kernel keeps in shared memory besides its stages: the epilogue's slabs, and the barriers. */
static uint32_t wgmma_fixed_bytes(const gemm_cuda_variant *variant) {
    return variant->height / CUDA_SLAB_ROWS * CUDA_SLAB_BYTES + CUDA_WGMMA_BARRIER_BYTES;
}

uint32_t gemm_cuda_stages(const twq_device *device, const gemm_cuda_variant *variant) {
    if (!gemm_cuda_is_wgmma(variant)) {
        bool has_cp_async = cubin_architecture(device) >= ARCHITECTURE_AMPERE;
        return has_cp_async ? CUDA_MMA_STAGES : CUDA_MMA_STAGES_BEFORE_80;
    }
    uint32_t room = device->info.max_shared_bytes - wgmma_fixed_bytes(variant);
    if (variant->family == GEMM_CUDA_WGMMA_COPY) {
        room -= gemm_cuda_tuned.copy_cache_bytes;
    }
    return min_u64(room / stage_bytes(variant), CUDA_WGMMA_MAX_STAGES);
}

/* The fma kernels declare their shared memory statically, so they take none of this. */
static uint32_t dynamic_shared_bytes(const twq_device *device, const gemm_cuda_variant *variant) {
    if (variant->family == GEMM_CUDA_FMA) {
        return 0;
    }
    uint32_t pipeline = gemm_cuda_stages(device, variant) * stage_bytes(variant);
    return gemm_cuda_is_wgmma(variant) ? pipeline + wgmma_fixed_bytes(variant) : pipeline;
}

uint64_t gemm_cuda_wave_tiles(const twq_device *device, const gemm_cuda_variant *variant) {
    uint64_t resident = variant->resident;
    if (variant->family == GEMM_CUDA_MMA) {
        resident = min_u64(resident, device->info.max_shared_bytes / dynamic_shared_bytes(device, variant));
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

static twq_units units_of(const gemm_cuda_variant *variant) {
    return variant->family == GEMM_CUDA_FMA ? TWQ_UNITS_ORDINARY : TWQ_UNITS_MATRIX;
}

static bool handles_types(const gemm_problem *problem, const gemm_cuda_variant *variant) {
    return type_set_has(variant->input_types & CUDA_GEMM_INPUT_TYPES, problem->a.type) &&
           type_set_has(CUDA_GEMM_RESULT_TYPES, problem->out.type) &&
           type_set_has(CUDA_GEMM_RESULT_TYPES, problem->bias.type);
}

bool gemm_cuda_is_available(const twq_device *device, uint32_t architecture, const gemm_problem *problem,
                            const gemm_cuda_variant *variant) {
    if (architecture < variant->architecture || !handles_types(problem, variant) ||
        !gemm_allows(problem, units_of(variant), !gemm_cuda_is_wgmma(variant))) {
        return false;
    }
    if (variant->family == GEMM_CUDA_FMA) {
        return true;
    }
    const input_support *input = &inputs[problem->a.type];
    if (architecture < input->tensor_architecture || (input->tensor_flags & ~problem->flags)) {
        return false;
    }
    if (gemm_cuda_is_wgmma(variant)) {
        /* Code for sm_90a runs on nothing newer. */
        return device->info.compute_capability == ARCHITECTURE_HOPPER;
    }
    return dynamic_shared_bytes(device, variant) <= device->info.max_shared_bytes;
}

gemm_plan gemm_cuda_plain_plan(const gemm_problem *problem, const gemm_cuda_variant *variant) {
    uint64_t step_depth = variant->family == GEMM_CUDA_FMA ? CUDA_FMA_STEP_ELEMENTS / variant->height
                                                           : CUDA_PANEL_ROW_BYTES / problem->a.element_bytes;
    return (gemm_plan){
        .common.name = variant->name,
        .variant = variant,
        .units = units_of(variant),
        .repacks_along_k = gemm_cuda_needs_rows_along_k(problem->a.type),
        .tile = {variant->height, variant->width, step_depth},
        .split_k = 1,
    };
}

twq_status gemm_cuda_repack_kernel(twq_device *device, twq_kernel **kernel) {
    cubin_kernel wanted = {"gemm", BUILTIN_CODE(gemm_cuda_repack), "repack", .threads = CUDA_REPACK_THREADS};
    return cubin_load(device, &wanted, kernel);
}

twq_status gemm_cuda_multiply_kernel(twq_device *device, const gemm_cuda_variant *variant, twq_type type,
                                     twq_kernel **kernel) {
    char entry[ENTRY_BYTES];
    cubin_kernel wanted = {
        .operation = "gemm",
        .entry = entry,
        .threads = variant->threads,
        .shared_bytes = dynamic_shared_bytes(device, variant),
    };
    switch (variant->family) {
    case GEMM_CUDA_FMA:
        wanted.fatbin = (builtin_code)BUILTIN_CODE(gemm_cuda_fma);
        BUILTIN_LABEL(entry, variant->name, "_", inputs[type].fma_suffix);
        break;
    case GEMM_CUDA_MMA:
        wanted.fatbin = (builtin_code)BUILTIN_CODE(gemm_cuda_mma);
        BUILTIN_LABEL(entry, variant->name, "_", twq_type_name(type));
        break;
    case GEMM_CUDA_WGMMA_TMA:
    case GEMM_CUDA_WGMMA_PAIR:
    case GEMM_CUDA_WGMMA_COPY:
        wanted.fatbin = (builtin_code)BUILTIN_CODE(gemm_cuda_wgmma);
        wanted.entry = variant->name; /* one kernel serves every type */
        break;
    }
    return cubin_load(device, &wanted, kernel);
}

twq_status gemm_cuda_sum_kernel(twq_device *device, twq_kernel **kernel) {
    cubin_kernel wanted = {"gemm", BUILTIN_CODE(gemm_cuda_sum), "sum_splits", .threads = CUDA_SUM_THREADS};
    return cubin_load(device, &wanted, kernel);
}
