/* Estimates how long a plan takes, in microseconds, much as cuda/gemm/cost.h describes for GEMM. What differs
 * is the cost of loading A, which is read from memory once but from L2 many times. */
#include <math.h>

#include "cuda/convolution/kernels.h"
#include "cuda/convolution/planner.h"

static const gemm_cuda_tuning *const gemm_tuned = &gemm_cuda_tuned;
static const convolution_cuda_tuning *const tuned = &convolution_cuda_tuned;

/* The time of a launch that does nothing but move this many bytes. */
static double moving_cost(const twq_device *device, double traffic) {
    double launch = cubin_is_imported(device) ? gemm_tuned->imported_launch_microseconds
                                              : gemm_tuned->launch_microseconds;
    return launch + traffic / gemm_tuned->memory_bytes_per_microsecond;
}

static double matrix_bytes(const convolution_problem *problem, const gemm_matrix *matrix) {
    return (double)convolution_groups(problem) * (double)matrix->rows * (double)matrix->columns *
           matrix->element_bytes;
}

static double wgmma_step_cycles(const twq_device *device, const convolution_problem *problem,
                                const convolution_cuda_variant *variant) {
    const gemm_cuda_variant *kernel = &variant->gemm;
    double input_bytes = kernel->height * CUDA_PANEL_ROW_BYTES;
    if (variant->has_patches) {
        input_bytes = (double)convolution_cuda_fit_rings(device, problem, variant).patches.bytes /
                      problem->window.filter_width;
    }
    double loading = input_bytes / tuned->input_bytes_per_cycle +
                     kernel->width * CUDA_PANEL_ROW_BYTES / tuned->filter_bytes_per_cycle;
    double multiplying =
        kernel->height * kernel->width * CUDA_PANEL_ROW_BYTES / gemm_tuned->wgmma_bytes_per_cycle;
    return plan_longer(multiplying / kernel->efficiency, loading);
}

/* The warps that multiply also load, so the two times add up. */
static double mma_step_cycles(const convolution_problem *problem, const gemm_cuda_variant *kernel) {
    double multiplying =
        kernel->height * kernel->width * CUDA_PANEL_ROW_BYTES / gemm_tuned->mma_bytes_per_cycle;
    return multiplying / kernel->efficiency +
           (kernel->height + kernel->width) * tuned->gather_cycles[convolution_alignment(problem)];
}

static double fma_step_cycles(const convolution_problem *problem, const gemm_plan *plan) {
    const gemm_cuda_variant *kernel = plan->variant;
    bool has_vectors = convolution_alignment(problem) >= CUDA_FMA_VECTOR_ELEMENTS * problem->a.element_bytes;
    double multiplying =
        (double)(plan->tile.m * plan->tile.n * plan->tile.k) / gemm_tuned->fma_products_per_cycle;
    return multiplying / kernel->efficiency * (has_vectors ? 1 : tuned->unaligned_fma_slowdown);
}

static double step_cycles(const twq_device *device, const convolution_problem *problem,
                          const gemm_plan *plan) {
    const convolution_cuda_variant *variant = plan->variant;
    if (gemm_cuda_is_wgmma(&variant->gemm)) {
        return wgmma_step_cycles(device, problem, variant);
    }
    return variant->gemm.family == GEMM_CUDA_MMA ? mma_step_cycles(problem, &variant->gemm)
                                                 : fma_step_cycles(problem, plan);
}

/* The time for which the busiest SM works. */
static double working_cost(const twq_device *device, const convolution_problem *problem,
                           const gemm_plan *plan) {
    const convolution_cuda_variant *variant = plan->variant;
    double tiles =
        (double)gemm_product_tiles(problem, plan->tile) * (double)convolution_groups(problem) * plan->split_k;
    double tiles_per_sm = ceil(tiles / (double)gemm_cuda_sm_count(device));
    double steps = (double)divide_up(plan->split_depth, plan->tile.k);
    double tile_cycles = steps * step_cycles(device, problem, plan) + gemm_tuned->tile_overhead_cycles +
                         (double)(plan->tile.m * plan->tile.n) / gemm_tuned->epilogue_elements_per_cycle;
    /* The wgmma kernels are persistent, and so start only once. */
    double starts = gemm_cuda_is_wgmma(&variant->gemm)
                        ? 1
                        : ceil(tiles_per_sm / convolution_cuda_resident(device, variant));
    return (tiles_per_sm * tile_cycles + starts * tuned->start_cycles) / gemm_tuned->cycles_per_microsecond;
}

double convolution_cuda_cost(const twq_device *device, const convolution_problem *problem,
                             const gemm_plan *plan) {
    double working = working_cost(device, problem, plan);
    double out_bytes = matrix_bytes(problem, &problem->out);
    double traffic = matrix_bytes(problem, &problem->a) + matrix_bytes(problem, &problem->b) + out_bytes;
    double cost = plan_longer(moving_cost(device, 0) + working,
                              moving_cost(device, traffic) + working * gemm_tuned->exposed_share);
    if (gemm_splits(plan)) {
        double partial_bytes = out_bytes / problem->out.element_bytes * sizeof(float) * plan->split_k;
        cost += moving_cost(device, partial_bytes * gemm_tuned->split_traffic);
    }
    return cost;
}

double convolution_cuda_padding_cost(const twq_device *device, const convolution_problem *problem,
                                     const convolution_problem *padded) {
    return moving_cost(device, matrix_bytes(problem, &problem->a) + matrix_bytes(padded, &padded->a)) +
           moving_cost(device, matrix_bytes(problem, &problem->b) + matrix_bytes(padded, &padded->b));
}
