#include "cuda/gemm/cost.h"

#include <math.h>

#include "cuda/gemm/kernels.h"

static const gemm_cuda_tuning *const tuned = &gemm_cuda_tuned;

static double distinct_elements(const gemm_problem *problem, const gemm_matrix *matrix) {
    double copies = (double)(matrix->strides[0] ? problem->batches[0] : 1) *
                    (double)(matrix->strides[1] ? problem->batches[1] : 1);
    return copies * (double)matrix->rows * (double)matrix->columns;
}

static gemm_cuda_input describe_input(const twq_device *device, const gemm_problem *problem,
                                      const gemm_matrix *input) {
    return (gemm_cuda_input){
        .alignment = gemm_row_alignment(input),
        .must_transpose = gemm_cuda_must_transpose(problem, input),
        .has_distant_rows = cubin_is_imported(device) &&
                            input->leading * input->element_bytes >= tuned->imported_distant_bytes,
        .bytes = distinct_elements(problem, input) * input->element_bytes,
    };
}

double gemm_cuda_launch_cost(const twq_device *device) {
    return cubin_is_imported(device) ? tuned->imported_launch_microseconds : tuned->launch_microseconds;
}

gemm_cuda_facts gemm_cuda_gather_facts(const twq_device *device, const gemm_problem *problem) {
    gemm_cuda_input a = describe_input(device, problem, &problem->a);
    gemm_cuda_input b = describe_input(device, problem, &problem->b);
    double out_elements = distinct_elements(problem, &problem->out);
    double traffic = a.bytes + b.bytes + out_elements * problem->out.element_bytes;
    return (gemm_cuda_facts){
        .device = device,
        .problem = problem,
        .a = a,
        .b = b,
        .widened_bytes = gemm_is_quantized(problem) ? b.bytes * (problem->b.type == TWQ_TYPE_I4 ? 4 : 2) : 0,
        .launch_microseconds = gemm_cuda_launch_cost(device),
        .partial_bytes = out_elements * element_type_of(problem->sum_type)->bytes,
        .memory_microseconds = traffic / tuned->memory_bytes_per_microsecond,
    };
}

/* How many times longer the kernel takes to load an input than one that is aligned and needs no transpose. In
 * a group, a plan that repacks still leaves alone the inputs that have the plan's alignment. */
static double load_penalty(const gemm_cuda_input *input, const gemm_plan *plan, bool plan_repacks) {
    bool is_repacked = plan_repacks && (input->must_transpose || input->alignment < plan->alignment);
    if (plan->units == TWQ_UNITS_ORDINARY || is_repacked) {
        return 1;
    }
    if (input->must_transpose) {
        return tuned->transposing_load_penalty;
    }
    return plan_longer(tuned->load_penalties[input->alignment],
                       input->has_distant_rows * tuned->distant_load_penalty);
}

/* The cycles for one step of k of one output element, at the instruction's peak rate. */
static double peak_step_cycles(const gemm_plan *plan, double step_bytes) {
    const gemm_cuda_variant *variant = plan->variant;
    if (variant->family == GEMM_CUDA_FMA) {
        return (double)plan->tile.k / tuned->fma_products_per_cycle;
    }
    if (variant->family == GEMM_CUDA_DMMA || variant->family == GEMM_CUDA_DFMA) {
        return (double)plan->tile.k / (variant->family == GEMM_CUDA_DMMA ? tuned->dmma_products_per_cycle
                                                                         : tuned->dfma_products_per_cycle);
    }
    return step_bytes /
           (gemm_cuda_is_wgmma(variant) ? tuned->wgmma_bytes_per_cycle : tuned->mma_bytes_per_cycle);
}

static double tile_cycles(const gemm_cuda_facts *facts, const gemm_plan *plan) {
    const gemm_cuda_variant *variant = plan->variant;
    double outputs = variant->height * variant->width;
    double step_bytes = (double)plan->tile.k * facts->problem->a.element_bytes; /* of one row of an input */
    double loaded_rows = variant->height * load_penalty(&facts->a, plan, plan->repack_a) +
                         variant->width * load_penalty(&facts->b, plan, plan->repack_b);
    double multiplying = outputs * peak_step_cycles(plan, step_bytes) / variant->efficiency;
    double loading = loaded_rows * step_bytes / tuned->load_bytes_per_cycle;
    if (facts->widened_bytes > 0 && !plan->repack_b) {
        loading =
            plan_longer(loading, (double)(variant->width * plan->tile.k) / tuned->widened_weights_per_cycle);
    }
    uint64_t steps = divide_up(facts->problem->k, plan->tile.k * plan->split_k);
    return (double)steps * plan_longer(multiplying, loading) + outputs / tuned->epilogue_elements_per_cycle +
           tuned->tile_overhead_cycles;
}

/* The time of a launch that reads and writes this many bytes, if there are any. */
static double copying_cost(const twq_device *device, double traffic) {
    return traffic > 0 ? gemm_cuda_launch_cost(device) + traffic / tuned->memory_bytes_per_microsecond : 0;
}

static double repack_cost(const gemm_cuda_facts *facts, const gemm_plan *plan) {
    double a_traffic = plan->repack_a * 2 * facts->a.bytes;
    if (facts->widened_bytes > 0) {
        return copying_cost(facts->device, a_traffic) +
               copying_cost(facts->device, plan->repack_b * (facts->b.bytes + facts->widened_bytes));
    }
    return copying_cost(facts->device, a_traffic + plan->repack_b * 2 * facts->b.bytes);
}

/* The time for which the SMs are busy with a kernel for few rows. */
static double gemv_microseconds(const gemm_cuda_facts *facts, const gemm_plan *plan, double tiles_per_sm) {
    const gemm_cuda_variant *variant = plan->variant;
    const gemm_problem *problem = facts->problem;
    uint64_t depth = divide_up(problem->k, plan->split_k);
    double instructions =
        facts->widened_bytes > 0 ? tuned->gemv_widening_instructions : tuned->gemv_element_instructions;
    if (plan->units == TWQ_UNITS_ORDINARY) {
        instructions +=
            (double)min_u64(problem->m, CUDA_GEMV_ROWS) * (problem->sum_type == TWQ_TYPE_F64 ? 2 : 1);
    }
    double issuing = tiles_per_sm * (double)(variant->width * depth) * instructions /
                     (tuned->fma_products_per_cycle * variant->efficiency * tuned->cycles_per_microsecond);
    /* Without quantized weights, gemv_mma needs half the registers. */
    bool is_light = variant->family == GEMM_CUDA_GEMV_MMA && facts->widened_bytes == 0;
    double rounds = ceil(tiles_per_sm / (variant->resident << is_light));
    double waiting = rounds * (double)divide_up(depth, plan->tile.k) * tuned->gemv_step_microseconds;
    bool is_aligned = facts->b.alignment == GEMM_VECTOR_BYTES &&
                      (variant->family == GEMM_CUDA_GEMV_ALONG_N ||
                       (facts->a.alignment == GEMM_VECTOR_BYTES &&
                        problem->k * problem->a.element_bytes % GEMM_VECTOR_BYTES == 0));
    return plan_longer(issuing, waiting) * (is_aligned ? 1 : tuned->gemv_unaligned_slowdown) +
           (rounds - 1) * tuned->gemv_round_microseconds;
}

static double sum_cost(const gemm_cuda_facts *facts, uint32_t splits) {
    if (splits == 1) {
        return 0;
    }
    double traffic = tuned->split_traffic * facts->partial_bytes * splits;
    return facts->launch_microseconds + traffic / tuned->memory_bytes_per_microsecond;
}

double gemm_cuda_cost(const gemm_cuda_facts *facts, const gemm_plan *plan, double tiles) {
    double workgroup_tiles = tiles * plan->split_k * gemm_cuda_cluster_size(plan->variant);
    double tiles_per_sm = ceil(workgroup_tiles / (double)gemm_cuda_sm_count(facts->device));
    double start = facts->launch_microseconds;
    double working = 0;
    if (gemm_cuda_is_gemv(plan->variant)) {
        start -= tuned->gemv_start_microseconds;
        working = gemv_microseconds(facts, plan, tiles_per_sm);
    } else {
        working = tiles_per_sm * tile_cycles(facts, plan) / tuned->cycles_per_microsecond;
    }
    double moving = facts->memory_microseconds +
                    plan->repack_b * facts->widened_bytes / tuned->memory_bytes_per_microsecond;
    double multiply = start + plan_longer(working, moving + working * tuned->exposed_share);
    return multiply + repack_cost(facts, plan) + sum_cost(facts, plan->split_k);
}

double gemm_cuda_least_split_cost(const gemm_cuda_facts *facts) {
    return facts->launch_microseconds - tuned->gemv_start_microseconds + facts->memory_microseconds +
           sum_cost(facts, 2);
}

double gemm_cuda_group_cost(const twq_device *device, const gemm_problem *problems, size_t count,
                            const gemm_plan *plan, uint64_t repacked_bytes) {
    double total = 0;
    double longest = 0;
    for (size_t index = 0; index < count; index++) {
        gemm_cuda_facts facts = gemm_cuda_gather_facts(device, &problems[index]);
        double cycles = tile_cycles(&facts, plan);
        total += cycles * (double)gemm_cuda_tile(&problems[index], plan->variant).count;
        longest = plan_longer(longest, cycles);
    }
    /* The SMs share the tiles evenly, and the last to finish is on average half a tile behind. */
    double cycles = plan_longer(longest, total / (double)gemm_cuda_sm_count(device) + longest / 2);
    return gemm_cuda_launch_cost(device) + cycles / tuned->cycles_per_microsecond +
           copying_cost(device, 2 * (double)repacked_bytes);
}
