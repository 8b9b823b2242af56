/* Estimates how long a plan takes, in microseconds, much as cuda/gemm/cost.h describes for GEMM. What differs
 * is the cost of loading A, which is read from memory once but from L2 many times. */
#include <math.h>

#include "cuda/convolution/kernels.h"
#include "cuda/convolution/planner.h"
#include "cuda/convolution/tensor_maps.h"
#include "cuda/gemm/cost.h"

static const gemm_cuda_tuning *const gemm_tuned = &gemm_cuda_tuned;
static const convolution_cuda_tuning *const tuned = &convolution_cuda_tuned;

/* The time of a launch that does nothing but move this many bytes. */
static double moving_cost(const twq_device *device, double traffic) {
    return gemm_cuda_launch_cost(device) + traffic / gemm_tuned->memory_bytes_per_microsecond;
}

static double matrix_bytes(const convolution_problem *problem, const gemm_matrix *matrix) {
    return (double)convolution_groups(problem) * (double)matrix->rows * (double)matrix->columns *
           matrix->element_bytes;
}

/* The tensor cores' time for a step of so many bytes of k. */
static double multiplying_cycles(const gemm_cuda_variant *kernel, double step_bytes) {
    double rate =
        gemm_cuda_is_wgmma(kernel) ? gemm_tuned->wgmma_bytes_per_cycle : gemm_tuned->mma_bytes_per_cycle;
    return kernel->height * kernel->width * step_bytes / (rate * kernel->efficiency);
}

static double tma_step_cycles(const twq_device *device, const convolution_problem *problem,
                              const convolution_cuda_variant *variant) {
    convolution_cuda_steps steps = convolution_cuda_cut_channels(problem);
    double input_rows = variant->gemm.height;
    double filter_rows = (double)min_u64(variant->gemm.width, problem->n);
    double issuing = tuned->least_step_cycles;
    if (variant->loader == CUDA_LOAD_PATCHES) {
        cuda_patches patches = convolution_cuda_fit_rings(device, problem, variant).patches;
        double taps = problem->window.filter_width;
        issuing = plan_longer(issuing, input_rows / patches.run_pixels / taps * tuned->run_cycles);
        input_rows = (double)patches.bytes / CUDA_PANEL_ROW_BYTES / taps;
    }
    double loading = input_rows * (tuned->input_row_cycles + steps.bytes / tuned->input_bytes_per_cycle) +
                     filter_rows * tuned->filter_row_cycles +
                     steps.ends_in_zeros * (input_rows + filter_rows) * tuned->zero_fill_cycles / steps.count;
    return plan_longer(multiplying_cycles(&variant->gemm, steps.bytes), plan_longer(loading, issuing));
}

static double gathered_step_cycles(const twq_device *device, const convolution_problem *problem,
                                   const gemm_cuda_variant *kernel) {
    double multiplying = multiplying_cycles(kernel, CUDA_PANEL_ROW_BYTES);
    double rows = kernel->height + kernel->width;
    uint32_t alignment = convolution_alignment(problem);
    if (gemm_cuda_is_wgmma(kernel)) {
        return plan_longer(multiplying, rows * tuned->producer_row_cycles[alignment]);
    }
    return (multiplying + rows * tuned->mma_row_cycles[alignment]) *
           (cubin_is_imported(device) ? tuned->imported_mma_slowdown : 1);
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
    if (gemm_cuda_uses_tma(&variant->gemm)) {
        return tma_step_cycles(device, problem, variant);
    }
    return variant->gemm.family != GEMM_CUDA_FMA ? gathered_step_cycles(device, problem, &variant->gemm)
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
    double tile_cycles = steps * step_cycles(device, problem, plan) + tuned->tile_cycles +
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
