/* Lists the plans for one problem: each kernel with the inputs as they are or repacked, and with k
 * whole or split. */
#include "cuda/common/launches.h"
#include "cuda/gemm/cost.h"
#include "cuda/gemm/kernels.h"
#include "cuda/gemm/planner.h"
#include "cuda/gemm/recent.h"

/* Whether an input must be repacked before TMA, or the tensor-core kernels' 16-byte copies, can load it. */
static bool needs_repacking(const gemm_matrix *input, const gemm_cuda_input *facts) {
    return gemm_is_used(input) && (facts->alignment < GEMM_VECTOR_BYTES || facts->must_transpose ||
                                   input->leading >= TMA_MAX_STRIDE_BYTES / input->element_bytes);
}

/* The kernels for few rows can take any number of them, but are offered more only for quantized weights. */
static bool suits_gemv(const gemm_problem *problem, const gemm_cuda_variant *variant) {
    if (variant->threads == CUDA_SLIM_GEMV_THREADS && !gemm_is_quantized(problem)) {
        return false;
    }
    bool b_along_k = variant->family != GEMM_CUDA_GEMV_ALONG_N;
    return (problem->m <= CUDA_GEMV_ROWS || gemm_is_quantized(problem)) &&
           gemm_rows_run_along_k(problem, &problem->a) &&
           gemm_rows_run_along_k(problem, &problem->b) == b_along_k;
}

/* Whether to offer a kernel with the inputs as they are. */
static bool suits_inputs(const gemm_cuda_facts *facts, const gemm_cuda_variant *variant, bool needs_repack) {
    const gemm_problem *problem = facts->problem;
    if (gemm_is_quantized(problem) && !gemm_cuda_widens(variant)) {
        return false;
    }
    switch (variant->family) {
    case GEMM_CUDA_FMA:
    case GEMM_CUDA_MMA:
    case GEMM_CUDA_DFMA:
    case GEMM_CUDA_DMMA:
        return true;
    case GEMM_CUDA_WGMMA_TMA:
    case GEMM_CUDA_WGMMA_PAIR:
        return !needs_repack && problem->k > 0; /* a tensor map cannot be empty */
    case GEMM_CUDA_WGMMA_COPY:
        /* It cannot transpose, and TMA is faster wherever TMA works. */
        return needs_repack && !facts->a.must_transpose && !facts->b.must_transpose;
    case GEMM_CUDA_WGMMA_WIDEN:
        return gemm_is_quantized(problem);
    case GEMM_CUDA_GEMV_MMA:
    case GEMM_CUDA_GEMV_ALONG_K:
    case GEMM_CUDA_GEMV_ALONG_N:
        return suits_gemv(problem, variant);
    }
    return false;
}

/* Whether to offer a kernel with repacked inputs. The ordinary cores need that only to widen weights. */
static bool gains_by_repacking(const gemm_problem *problem, const gemm_cuda_variant *variant) {
    return variant->family == GEMM_CUDA_MMA || gemm_cuda_uses_tma(variant) ||
           (variant->family == GEMM_CUDA_FMA && gemm_is_quantized(problem));
}

/* Offers the plan with the fastest of the splits that fill the device once, twice and so on. */
static void offer_split(plan_list *plans, const gemm_cuda_facts *facts, gemm_plan plan, double tiles) {
    uint64_t steps = divide_up(facts->problem->k, plan.tile.k);
    uint64_t most = min_u64(steps / gemm_cuda_tuned.min_split_steps, GEMM_MAX_SPLITS);
    uint64_t wave_tiles = gemm_cuda_wave_tiles(plans->device, plan.variant);
    uint32_t best_split = 1;
    double best_cost = 0;
    for (uint64_t waves = 1; waves <= gemm_cuda_tuned.max_split_waves && plan.split_k < most; waves++) {
        plan.split_k = (uint32_t)min_u64((uint64_t)((double)(waves * wave_tiles) / tiles), most);
        if (!gemm_splits(&plan)) {
            continue;
        }
        double cost = gemm_cuda_cost(facts, &plan, tiles);
        if (best_split == 1 || cost < best_cost) {
            best_split = plan.split_k;
            best_cost = cost;
        }
    }
    if (best_split > 1) {
        plan.split_k = best_split;
        plan.common.microseconds = best_cost;
        gemm_offer(plans, facts->problem, &plan);
    }
}

static void offer_whole_and_split(plan_list *plans, const gemm_cuda_facts *facts, gemm_plan *plan) {
    const gemm_problem *problem = facts->problem;
    uint64_t product_tiles = gemm_cuda_tile(problem, plan->variant).count;
    if (product_tiles > GEMM_CUDA_MAX_TILES) {
        plan_list_note_limit(plans, GEMM_CUDA_MAX_TILES, "tiles in one product");
        return;
    }
    double tiles = (double)product_tiles * (double)gemm_product_count(problem);
    plan->max_products = GEMM_CUDA_MAX_TILES / product_tiles;
    plan->common.microseconds = gemm_cuda_cost(facts, plan, tiles);
    gemm_offer(plans, problem, plan);
    if (plan_list_wants(plans, gemm_cuda_least_split_cost(facts))) {
        offer_split(plans, facts, *plan, tiles);
    }
}

static void offer_variant(plan_list *plans, const gemm_cuda_facts *facts, const gemm_cuda_variant *variant) {
    const gemm_problem *problem = facts->problem;
    bool repack_a = needs_repacking(&problem->a, &facts->a);
    bool repack_b = needs_repacking(&problem->b, &facts->b) || gemm_is_quantized(problem);
    if (suits_inputs(facts, variant, repack_a || repack_b)) {
        gemm_plan plan = gemm_cuda_plain_plan(problem, variant);
        offer_whole_and_split(plans, facts, &plan);
    }
    if ((repack_a || repack_b) && gains_by_repacking(problem, variant)) {
        gemm_plan plan = gemm_cuda_plain_plan(problem, variant);
        plan.repack_a = repack_a;
        plan.repack_b = repack_b;
        plan.alignment = GEMM_VECTOR_BYTES;
        offer_whole_and_split(plans, facts, &plan);
    }
}

static void offer_variants(plan_list *plans, const gemm_problem *problem, const gemm_cuda_variant *only) {
    gemm_cuda_facts facts = gemm_cuda_gather_facts(plans->device, problem);
    if (only) {
        offer_variant(plans, &facts, only);
        return;
    }
    uint32_t architecture = cubin_architecture(plans->device);
    for (size_t index = 0; index < gemm_cuda_variant_count; index++) {
        if (gemm_cuda_is_available(plans->device, architecture, problem, &gemm_cuda_variants[index])) {
            offer_variant(plans, &facts, &gemm_cuda_variants[index]);
        }
    }
}

static void list(plan_list *plans, const gemm_problem *problem) {
    gemm_cuda_offer_recent(plans, problem, offer_variants);
}

const gemm_planner gemm_cuda_planner = {
    .takes = gemm_cuda_takes,
    .list = list,
    .describe = gemm_cuda_describe,
    .repack = gemm_cuda_lower_repack,
    .multiply = gemm_cuda_lower_multiply,
    .sum = gemm_cuda_lower_sum,
    .list_group = gemm_cuda_list_group,
    .lower_group = gemm_cuda_lower_group,
};
