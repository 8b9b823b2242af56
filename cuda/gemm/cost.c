/* Estimates how long a plan takes.
 *
 * A step of k costs an SM the longer of its products and its loads; a tile costs its steps and its epilogue;
 * a launch costs the tiles of its busiest SM, or the time that memory needs if that is longer. The figures
 * were fitted on an H100. Other cards differ in them, but little in the order that they give the plans. */
#include <math.h>

#include "cuda/gemm/planner.h"

static const double CYCLES_PER_MICROSECOND = 1700;
static const double LAUNCH_MICROSECONDS = 2;
static const double DEFAULT_MEMORY_BYTES = 3e6; /* in a microsecond */
static const double EXPOSED_SHARE =
    0.125; /* of the SMs' time, that even a longer wait for memory does not hide */

/* What one SM does in a cycle. */
static const double WGMMA_BYTES = 4096; /* products, times the bytes of an element */
static const double MMA_BYTES = 2700;
static const double FMA_PRODUCTS = 128;
static const double LOAD_BYTES = 56;
static const double EPILOGUE_ELEMENTS = 24;
static const double TILE_CYCLES = 300;

gemm_cuda_tiling gemm_cuda_tile(const gemm_problem *problem, const gemm_cuda_variant *variant) {
    uint64_t down = divide_up(problem->m, variant->height);
    uint64_t across = divide_up(problem->n, variant->width);
    if (variant->family != GEMM_CUDA_PAIR) {
        return (gemm_cuda_tiling){CUDA_SHARE_NOTHING, variant->height, variant->width, down * across};
    }
    /* B is the larger input of a tile, so it is shared unless that leaves more workgroups without a tile. */
    uint64_t stacked = divide_up(down, 2) * across;
    uint64_t abreast = down * divide_up(across, 2);
    return stacked <= abreast
               ? (gemm_cuda_tiling){CUDA_SHARE_B, 2 * variant->height, variant->width, stacked}
               : (gemm_cuda_tiling){CUDA_SHARE_A, variant->height, 2 * variant->width, abreast};
}

static uint64_t sm_count(const twq_device *device) {
    return max_u64(device->info.sm_count.value, 2);
}

uint64_t gemm_cuda_slots(const twq_device *device, const gemm_cuda_variant *variant) {
    uint64_t resident = variant->resident;
    if (variant->family == GEMM_CUDA_MMA) {
        resident = min_u64(resident, device->info.max_shared_bytes / gemm_cuda_shared_bytes(device, variant));
    }
    return sm_count(device) * resident / gemm_cuda_cluster(variant);
}

static uint32_t alignment_of(const gemm_problem *problem, const gemm_matrix *input) {
    uint64_t steps = (input->leading | input->strides[0] | input->strides[1]) * input->element_bytes;
    uint64_t bits = range_address(input->range) | steps | GEMM_VECTOR_BYTES;
    return gemm_cuda_must_turn(problem, input) ? 0 : (uint32_t)(bits & -bits);
}

static double distinct_elements(const gemm_problem *problem, const gemm_matrix *matrix) {
    double copies = (double)(matrix->strides[0] ? problem->batches[0] : 1) *
                    (double)(matrix->strides[1] ? problem->batches[1] : 1);
    return copies * (double)matrix->rows * (double)matrix->columns;
}

gemm_cuda_facts gemm_cuda_gather_facts(const twq_device *device, const gemm_problem *problem) {
    return (gemm_cuda_facts){
        .device = device,
        .problem = problem,
        .a_alignment = alignment_of(problem, &problem->a),
        .b_alignment = alignment_of(problem, &problem->b),
        .a_bytes = distinct_elements(problem, &problem->a) * problem->a.element_bytes,
        .b_bytes = distinct_elements(problem, &problem->b) * problem->b.element_bytes,
        .out_elements = distinct_elements(problem, &problem->out),
    };
}

static double larger(double first, double second) {
    return first > second ? first : second;
}

/* How many times longer threads take to load an input than if it were aligned. */
static double load_penalty(uint32_t alignment, const gemm_plan *plan, bool packed) {
    static const double BY_ALIGNMENT[GEMM_VECTOR_BYTES + 1] = {
        [0] = 30, [1] = 10, [2] = 10, [4] = 3, [8] = 1.5, [16] = 1};
    bool as_aligned = plan->units == TWQ_UNITS_ORDINARY || (packed && alignment < plan->alignment);
    return as_aligned ? 1 : BY_ALIGNMENT[alignment];
}

static double tile_cycles(const gemm_cuda_facts *facts, const gemm_plan *plan) {
    const gemm_cuda_variant *variant = plan->variant;
    double area = variant->height * variant->width;
    double step_bytes = (double)plan->tile.k * facts->problem->a.element_bytes;
    double products = variant->family == GEMM_CUDA_FMA   ? (double)plan->tile.k / FMA_PRODUCTS
                      : variant->family == GEMM_CUDA_MMA ? step_bytes / MMA_BYTES
                                                         : step_bytes / WGMMA_BYTES;
    double rows = variant->height * load_penalty(facts->a_alignment, plan, plan->pack_a) +
                  variant->width * load_penalty(facts->b_alignment, plan, plan->pack_b);
    double step_cycles = larger(area * products / variant->efficiency, rows * step_bytes / LOAD_BYTES);
    uint64_t steps = divide_up(facts->problem->k, plan->tile.k * plan->split_k);
    return (double)steps * step_cycles + area / EPILOGUE_ELEMENTS + TILE_CYCLES;
}

static double repack_cost(double copied_bytes) {
    return copied_bytes > 0 ? LAUNCH_MICROSECONDS + 2 * copied_bytes / DEFAULT_MEMORY_BYTES : 0;
}

double gemm_cuda_cost(const gemm_cuda_facts *facts, const gemm_plan *plan, double tiles) {
    double waves =
        ceil(tiles * plan->split_k * gemm_cuda_cluster(plan->variant) / (double)sm_count(facts->device));
    double traffic =
        facts->a_bytes + facts->b_bytes + facts->out_elements * facts->problem->out.element_bytes;
    double working = waves * tile_cycles(facts, plan) / CYCLES_PER_MICROSECOND;
    double moving = traffic / DEFAULT_MEMORY_BYTES;
    double cost = LAUNCH_MICROSECONDS + larger(working, moving + working * EXPOSED_SHARE);
    cost += repack_cost(plan->pack_a * facts->a_bytes + plan->pack_b * facts->b_bytes);
    if (plan->split_k > 1) {
        cost += LAUNCH_MICROSECONDS +
                1.5 * facts->out_elements * sizeof(float) * plan->split_k / DEFAULT_MEMORY_BYTES;
    }
    return cost;
}

double gemm_cuda_group_cost(const twq_device *device, const gemm_problem *problems, size_t count,
                            const gemm_plan *plan, uint64_t repacked_bytes) {
    double total = 0;
    double longest = 0;
    for (size_t index = 0; index < count; index++) {
        gemm_cuda_facts facts = gemm_cuda_gather_facts(device, &problems[index]);
        double cycles = tile_cycles(&facts, plan);
        total += cycles * (double)gemm_cuda_tile(&problems[index], plan->variant).count;
        longest = larger(longest, cycles);
    }
    double cycles = larger(longest, total / (double)sm_count(device) + longest / 2);
    return LAUNCH_MICROSECONDS + cycles / CYCLES_PER_MICROSECOND + repack_cost((double)repacked_bytes);
}
