/* Lists the plans for one convolution: each kernel with the channels as they are or padded, and with k whole
 * or split. */
#include "cuda/convolution/kernels.h"
#include "cuda/convolution/planner.h"
#include "cuda/convolution/tensor_maps.h"
#include "cuda/gemm/planner.h"
#include "cuda/gemm/recent.h"

/* The channels as the kernels that multiply would get them. */
typedef struct channel_form {
    const convolution_problem *original;
    const convolution_problem *seen; /* the original, or its padded copy */
    uint32_t padded_channels;        /* 0 if it is the original */
    double microseconds;             /* to make the copy */
} channel_form;

/* Gives the plan at most this many splits, and its estimate. */
static void split_and_price(const twq_device *device, const channel_form *form, uint64_t splits,
                            gemm_plan *plan) {
    plan->split_k = (uint32_t)splits;
    gemm_settle_split(convolution_cuda_depth(form->seen, plan->variant), plan);
    plan->common.microseconds = form->microseconds + convolution_cuda_cost(device, form->seen, plan);
}

/* Offers the plan with the fastest of the splits that fill the device once, twice and so on. */
static void offer_split(plan_list *plans, const channel_form *form, convolution_plan whole) {
    gemm_plan plan = whole.product;
    uint64_t most =
        min_u64(plan.split_depth / plan.tile.k / gemm_cuda_tuned.min_split_steps, GEMM_MAX_SPLITS);
    uint64_t wave =
        gemm_cuda_sm_count(plans->device) * convolution_cuda_resident(plans->device, plan.variant);
    uint64_t tiles = gemm_product_tiles(form->seen, plan.tile) * convolution_groups(form->seen);
    convolution_plan best = whole;
    for (uint64_t waves = 1; waves <= gemm_cuda_tuned.max_split_waves; waves++) {
        uint64_t splits = min_u64(waves * wave / tiles, most);
        if (splits > plan.split_k) {
            split_and_price(plans->device, form, splits, &plan);
            if (!gemm_splits(&best.product) || plan.common.microseconds < best.product.common.microseconds) {
                best.product = plan;
            }
        }
    }
    if (gemm_splits(&best.product)) {
        convolution_offer(plans, form->original, &best);
    }
}

static void offer_form(plan_list *plans, const channel_form *form, const convolution_cuda_variant *variant) {
    if (!convolution_cuda_suits(plans->device, form->seen, variant)) {
        return;
    }
    convolution_plan plan = {gemm_cuda_plain_plan(form->seen, &variant->gemm), form->padded_channels, 0, 0};
    uint64_t tiles = gemm_product_tiles(form->seen, plan.product.tile);
    if (tiles > GEMM_CUDA_MAX_TILES) {
        plan_list_note_limit(plans, GEMM_CUDA_MAX_TILES, "tiles in one group");
        return;
    }
    plan.product.max_products = GEMM_CUDA_MAX_TILES / tiles;
    split_and_price(plans->device, form, 1, &plan.product);
    convolution_offer(plans, form->original, &plan);
    if (variant->loader != CUDA_LOAD_PATCHES) {
        offer_split(plans, form, plan);
    }
}

/* The bytes to which a kernel wants each group's channels padded, or 0 if it gains nothing by padding.
 *
 * TMA wants whole steps. Threads want whole chunks of 16 bytes, but channels that fit in half of one, such as
 * the three of a first layer, are padded only to that, which halves the work. */
static uint64_t padded_length(const convolution_problem *problem, const convolution_cuda_variant *variant) {
    uint64_t length = convolution_channels(problem) * problem->a.element_bytes;
    uint32_t alignment = length <= GEMM_VECTOR_BYTES / 2 ? GEMM_VECTOR_BYTES / 2 : GEMM_VECTOR_BYTES;
    if (variant->loader != CUDA_LOAD_GATHER) {
        convolution_cuda_steps steps = convolution_cuda_cut_channels(problem);
        bool is_ready = convolution_alignment(problem) == GEMM_VECTOR_BYTES && !steps.ends_in_zeros;
        return is_ready || alignment < GEMM_VECTOR_BYTES ? 0 : (uint64_t)steps.count * steps.bytes;
    }
    bool is_ready = variant->gemm.family == GEMM_CUDA_FMA || convolution_alignment(problem) >= alignment;
    return is_ready ? 0 : round_up(length, alignment);
}

static void offer_variant(plan_list *plans, const convolution_problem *problem,
                          const convolution_cuda_variant *variant) {
    offer_form(plans, &(channel_form){.original = problem, .seen = problem}, variant);
    uint32_t channels = (uint32_t)(padded_length(problem, variant) / problem->a.element_bytes);
    if (channels > 0 && convolution_taps(problem) * channels <= GEMM_MAX_DIMENSION) {
        convolution_problem padded = convolution_padded(problem, channels);
        double microseconds = convolution_cuda_padding_cost(plans->device, problem, &padded);
        offer_form(plans, &(channel_form){problem, &padded, channels, microseconds}, variant);
    }
}

/* A group with very few channels would fill little of any tile, and the shaders have a kernel for it. */
static bool is_left_to_shaders(const plan_list *plans, const convolution_problem *problem) {
    bool may_use_shaders = (plans->device->info.features & TWQ_FEATURE_SHADERS) && !plans->only_set;
    return may_use_shaders && problem->units != TWQ_UNITS_MATRIX && convolution_groups(problem) > 1 &&
           convolution_channels(problem) * problem->n <= convolution_cuda_tuned.narrow_group_weights;
}

static void offer_variants(plan_list *plans, const convolution_problem *problem,
                           const gemm_cuda_variant *only) {
    if (only) {
        offer_variant(plans, problem, (const convolution_cuda_variant *)only);
        return;
    }
    uint32_t architecture = cubin_architecture(plans->device);
    for (size_t index = 0; index < convolution_cuda_variant_count; index++) {
        const convolution_cuda_variant *variant = &convolution_cuda_variants[index];
        if (gemm_cuda_is_available(plans->device, architecture, problem, &variant->gemm)) {
            offer_variant(plans, problem, variant);
        }
    }
}

static void list(plan_list *plans, const convolution_problem *problem) {
    if (!is_left_to_shaders(plans, problem) && gemm_cuda_takes(plans->device, problem)) {
        gemm_cuda_offer_recent(plans, problem, offer_variants);
    }
}

const convolution_planner convolution_cuda_planner = {
    .list = list,
    .describe = convolution_cuda_describe,
    .pad = convolution_cuda_lower_pad,
    .multiply = convolution_cuda_lower_multiply,
    .sum = gemm_cuda_lower_sum,
};
