/* Lists the ways to run a problem on CUDA: each kernel as the inputs are or repacked, with k whole or split.
 */
#include "cuda/gemm/planner.h"

#define MAX_TENSOR_STRIDE_BYTES (UINT64_C(1) << 40)

enum {
    MIN_SPLIT_STEPS = 2,
    MAX_SPLITS = 256,
    MAX_SPLIT_WAVES = 4,
};

/* Whether the tensor cores' fast routes take the input as it is. */
static bool is_ready(const gemm_problem *problem, const gemm_matrix *input) {
    return gemm_is_aligned(input, GEMM_VECTOR_BYTES) && !gemm_cuda_must_turn(problem, input) &&
           input->leading < MAX_TENSOR_STRIDE_BYTES / input->element_bytes;
}

/* Offers the plan with k whole, and with the cheapest split that fills some number of waves. */
static void offer_splits(gemm_plans *plans, const gemm_cuda_facts *facts, gemm_plan plan) {
    const gemm_problem *problem = plans->problem;
    uint64_t product_tiles = gemm_cuda_tile(problem, plan.variant).count;
    if (product_tiles > GEMM_CUDA_MAX_TILES) {
        gemm_note_limit(plans, GEMM_CUDA_MAX_TILES, "tiles in one product");
        return;
    }
    double tiles = (double)product_tiles * (double)gemm_products(problem);
    plan.max_products = GEMM_CUDA_MAX_TILES / product_tiles;
    plan.extra_launches = -(plan.pack_a && plan.pack_b);
    plan.microseconds = gemm_cuda_cost(facts, &plan, tiles);
    gemm_offer(plans, &plan);

    uint64_t slots = gemm_cuda_slots(plans->device, plan.variant);
    uint64_t steps = divide_up(problem->k, plan.tile.k);
    uint64_t most = min_u64(steps / MIN_SPLIT_STEPS, MAX_SPLITS);
    uint32_t best = 1;
    double best_cost = 0;
    for (uint64_t waves = 1; waves <= MAX_SPLIT_WAVES && plan.split_k < most; waves++) {
        plan.split_k = (uint32_t)min_u64((uint64_t)((double)(waves * slots) / tiles), most);
        if (plan.split_k < 2) {
            continue;
        }
        double cost = gemm_cuda_cost(facts, &plan, tiles);
        if (best == 1 || cost < best_cost) {
            best = plan.split_k;
            best_cost = cost;
        }
    }
    if (best > 1) {
        plan.split_k = best;
        plan.microseconds = best_cost;
        gemm_offer(plans, &plan);
    }
}

static void list(const twq_device *device, const gemm_problem *problem, gemm_plans *plans) {
    bool pack_a = problem->k > 0 && !is_ready(problem, &problem->a);
    bool pack_b = problem->k > 0 && !is_ready(problem, &problem->b);
    gemm_cuda_facts facts = gemm_cuda_gather_facts(device, problem);
    bool ready = !pack_a && !pack_b;
    bool turns = gemm_cuda_must_turn(problem, &problem->a) || gemm_cuda_must_turn(problem, &problem->b);
    for (size_t index = 0; index < gemm_cuda_variant_count; index++) {
        const gemm_cuda_variant *variant = &gemm_cuda_variants[index];
        if (!gemm_cuda_is_available(device, problem, variant)) {
            continue;
        }
        gemm_plan plan = gemm_cuda_plain_plan(problem, variant);
        bool copies = variant->family == GEMM_CUDA_COPY;
        bool takes_as_is =
            copies ? !ready && !turns : !gemm_cuda_uses_maps(variant) || (ready && problem->k > 0);
        if (takes_as_is) {
            offer_splits(plans, &facts, plan);
        }
        if (!ready && !copies && variant->family != GEMM_CUDA_FMA) {
            plan.pack_a = pack_a;
            plan.pack_b = pack_b;
            plan.alignment = GEMM_VECTOR_BYTES;
            offer_splits(plans, &facts, plan);
        }
    }
}

const gemm_planner gemm_cuda_planner = {
    .list = list,
    .describe = gemm_cuda_describe,
    .lower = gemm_cuda_lower,
    .list_group = gemm_cuda_list_group,
    .lower_group = gemm_cuda_lower_group,
};
