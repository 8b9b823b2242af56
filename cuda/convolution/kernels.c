#include "cuda/convolution/kernels.h"

#include "base/embedded.h"
#include "cuda/convolution/tensor_maps.h"

EMBEDDED(convolution_cuda_fma);
EMBEDDED(convolution_cuda_fma_source);
EMBEDDED(convolution_cuda_mma);
EMBEDDED(convolution_cuda_mma_source);
EMBEDDED(convolution_cuda_pad);
EMBEDDED(convolution_cuda_wgmma);
EMBEDDED(convolution_cuda_wgmma_source);

enum { LEAST_CP_ASYNC_BYTES = 4 };

#define FUSIBLE(name) \
    { BUILTIN_CODE(name), BUILTIN_CODE(name##_source) }

static const struct {
    builtin_code fatbin, source;
} families[] = {
    [GEMM_CUDA_FMA] = FUSIBLE(convolution_cuda_fma),
    [GEMM_CUDA_MMA] = FUSIBLE(convolution_cuda_mma),
    [GEMM_CUDA_WGMMA_TMA] = FUSIBLE(convolution_cuda_wgmma),
    [GEMM_CUDA_WGMMA_COPY] = FUSIBLE(convolution_cuda_wgmma),
};

uint64_t convolution_cuda_depth(const convolution_problem *problem, const convolution_cuda_variant *variant) {
    if (variant->loader == CUDA_LOAD_GATHER) {
        return problem->k;
    }
    uint64_t steps = convolution_taps(problem) * convolution_cuda_cut_channels(problem).count;
    return steps * (CUDA_PANEL_ROW_BYTES / problem->a.element_bytes);
}

/* The size of the patches depends on the convolution, so a kernel that has them takes all the shared
 * memory but the last KiB, which CUDA's driver does not always grant in every context. */
static uint32_t patch_kernel_bytes(const twq_device *device) {
    return cubin_max_shared_bytes(device) - KIB;
}

static uint32_t shared_bytes(const twq_device *device, const convolution_cuda_variant *variant) {
    if (variant->loader == CUDA_LOAD_PATCHES) {
        return patch_kernel_bytes(device);
    }
    bool has_origins = variant->loader == CUDA_LOAD_GATHER && variant->gemm.family != GEMM_CUDA_FMA;
    return gemm_cuda_shared_bytes(device, &variant->gemm) +
           has_origins * variant->gemm.height * CUDA_ORIGIN_BYTES;
}

uint32_t convolution_cuda_resident(const twq_device *device, const convolution_cuda_variant *variant) {
    uint32_t each = shared_bytes(device, variant);
    return each ? min_u64(variant->gemm.resident, cubin_max_shared_bytes(device) / each)
                : variant->gemm.resident;
}

convolution_cuda_rings convolution_cuda_fit_rings(const twq_device *device,
                                                  const convolution_problem *problem,
                                                  const convolution_cuda_variant *variant) {
    const gemm_window *window = &problem->window;
    uint32_t run =
        window->out_width % CUDA_LONG_RUN_PIXELS == 0 ? CUDA_LONG_RUN_PIXELS : CUDA_SHORT_RUN_PIXELS;
    uint64_t run_bytes =
        (run + (uint64_t)(window->filter_width - 1) * window->dilation_x) * CUDA_PANEL_ROW_BYTES;
    uint64_t patch_bytes = variant->gemm.height / run * run_bytes;
    uint32_t fixed_bytes = round_up(gemm_cuda_wgmma_fixed_bytes(&variant->gemm), CUDA_PANEL_ROW_BYTES);
    for (uint32_t stages = CUDA_WGMMA_MAX_STAGES; stages >= convolution_cuda_tuned.min_patch_stages;
         stages--) {
        uint32_t start = stages * variant->gemm.width * CUDA_PANEL_ROW_BYTES + fixed_bytes;
        uint64_t ring_bytes = (divide_up(stages - 1, window->filter_width) + 1) * patch_bytes;
        if (start + ring_bytes <= patch_kernel_bytes(device)) {
            cuda_patches patches = {run, (uint32_t)run_bytes, (uint32_t)patch_bytes, start,
                                    (uint32_t)ring_bytes};
            return (convolution_cuda_rings){patches, stages};
        }
    }
    return (convolution_cuda_rings){0};
}

static bool suits_patches(const twq_device *device, const convolution_problem *problem,
                          const convolution_cuda_variant *variant) {
    const gemm_window *window = &problem->window;
    if (window->stride_x != 1 || window->filter_width == 1 ||
        window->out_width % CUDA_SHORT_RUN_PIXELS != 0) {
        return false;
    }
    convolution_cuda_rings rings = convolution_cuda_fit_rings(device, problem, variant);
    return rings.stages > 0 && rings.patches.run_bytes <= TMA_MAX_BOX_SIDE * CUDA_PANEL_ROW_BYTES;
}

bool convolution_cuda_suits(const twq_device *device, const convolution_problem *problem,
                            const convolution_cuda_variant *variant) {
    if (variant->loader == CUDA_LOAD_GATHER) {
        return shared_bytes(device, variant) <= cubin_max_shared_bytes(device) &&
               (!gemm_cuda_is_wgmma(&variant->gemm) ||
                convolution_alignment(problem) >= LEAST_CP_ASYNC_BYTES);
    }
    return convolution_cuda_suits_tma(problem) &&
           convolution_cuda_depth(problem, variant) <= GEMM_MAX_DIMENSION &&
           (variant->loader == CUDA_LOAD_PATCHES ? suits_patches(device, problem, variant)
                                                 : convolution_cuda_suits_im2col(problem));
}

/* A wgmma kernel has a main loop for each type and each length of a step, but a fused one gets only its own.
 */
static void choose_form(const convolution_problem *problem, const convolution_cuda_variant *variant,
                        char (*name)[GEMM_CUDA_ENTRY_BYTES], cubin_kernel *wanted) {
    static const char *const lengths[] = {" 32", " 64", " 96", " 128"};
    uint32_t step_bytes = variant->loader == CUDA_LOAD_GATHER ? CUDA_PANEL_ROW_BYTES
                                                              : convolution_cuda_cut_channels(problem).bytes;
    uint32_t last_slice = step_bytes / CUDA_SLICE_BYTES - 1;
    BUILTIN_LABEL(*name, " ", twq_type_name(problem->a.type), lengths[last_slice]);
    wanted->form_name = *name;
    wanted->form = problem->a.type << CUDA_FORM_TYPE_SHIFT | last_slice;
}

twq_status convolution_cuda_multiply_kernel(twq_device *device, const convolution_cuda_variant *variant,
                                            const convolution_problem *problem, twq_kernel **kernel) {
    char entry[GEMM_CUDA_ENTRY_BYTES];
    gemm_cuda_name_entry(&variant->gemm, problem, &entry);
    cubin_kernel wanted = {
        .operation = "convolution",
        .fatbin = families[variant->gemm.family].fatbin,
        .entry = entry,
        .threads = variant->gemm.threads,
        .shared_bytes = shared_bytes(device, variant),
        .epilogue = problem->epilogue.function,
        .source = families[variant->gemm.family].source,
    };
    char form[GEMM_CUDA_ENTRY_BYTES];
    if (wanted.epilogue && gemm_cuda_is_wgmma(&variant->gemm)) {
        choose_form(problem, variant, &form, &wanted);
    }
    return cubin_load(device, &wanted, kernel);
}

twq_status convolution_cuda_pad_kernel(twq_device *device, twq_kernel **kernel) {
    cubin_kernel wanted = {"convolution", BUILTIN_CODE(convolution_cuda_pad), "pad",
                           .threads = CUDA_PAD_THREADS};
    return cubin_load(device, &wanted, kernel);
}
