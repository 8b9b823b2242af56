/* Turns the phases of a pass into launches. GEMM's own kernel adds up the splits. */
#include "cuda/common/launches.h"
#include "cuda/convolution/kernels.h"
#include "cuda/convolution/planner.h"
#include "cuda/convolution/tensor_maps.h"
#include "cuda/gemm/planner.h"

_Static_assert(sizeof(cuda_convolution_launch) <= GEMM_CUDA_MAX_PARAMS_BYTES, "a fused launch copies them");

/* The tiles of one row of the output run side by side, and so share their pixels in L2. The filter is the
 * smaller input, and stays there anyway. */
enum { BAND_HEIGHT = 1 };

twq_status convolution_cuda_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                                     gemm_launches *launches) {
    convolution_problem problem = gemm_multiplied_problem(pass, plan);
    *launches = gemm_cuda_describe_tiles(device, &problem, plan, plan->split_depth);
    return convolution_cuda_multiply_kernel(device, plan->variant, &problem, &launches->kernel);
}

twq_status convolution_cuda_lower_pad(operation *work, const gemm_problem *copy, const gemm_plan *plan) {
    (void)plan;
    uint64_t to_bytes = copy->n * copy->out.element_bytes;
    uint32_t piece_bytes = to_bytes % GEMM_VECTOR_BYTES == 0 ? GEMM_VECTOR_BYTES : GEMM_VECTOR_BYTES / 2;
    uint64_t row_pieces = to_bytes / piece_bytes;
    /* The limit on scratch memory keeps this far below 2^31. */
    uint64_t pieces = copy->m * copy->batches[0] * row_pieces;
    cuda_pad_launch params = {
        .from = gemm_cuda_matrix(&copy->a),
        .to = gemm_cuda_matrix(&copy->out),
        .from_bytes = (uint32_t)(copy->a.columns * copy->a.element_bytes),
        .piece_bytes = piece_bytes,
        .row_pieces = (uint32_t)row_pieces,
        .groups = (uint32_t)copy->batches[0],
        .pieces = (uint32_t)pieces,
        .by_row_pieces = cuda_divisor_of(row_pieces),
        .by_groups = cuda_divisor_of(copy->batches[0]),
    };
    twq_kernel *kernel;
    TRY(convolution_cuda_pad_kernel(queue_device(work->queue), &kernel));
    uint32_t groups = (uint32_t)divide_up(pieces, (uint64_t)CUDA_PAD_THREADS * CUDA_PAD_PIECES);
    return operation_launch(work, kernel, twq_groups(groups, 1, 1), NULL, &params);
}

static cuda_gather kernel_gather(const convolution_problem *problem) {
    const gemm_window *window = &problem->window;
    convolution_cuda_steps steps = convolution_cuda_cut_channels(problem);
    return (cuda_gather){
        .down = {window->height, window->out_height, window->filter_height, window->stride_y,
                 window->dilation_y, window->padding_top, cuda_divisor_of(window->out_height)},
        .across = {window->width, window->out_width, window->filter_width, window->stride_x,
                   window->dilation_x, window->padding_left, cuda_divisor_of(window->out_width)},
        .channels = (uint32_t)convolution_channels(problem),
        .alignment = convolution_alignment(problem),
        .channel_steps = steps.count,
        .step_channels = steps.bytes / problem->a.element_bytes,
        .step_bytes = steps.bytes,
        .by_channels = cuda_divisor_of(convolution_channels(problem)),
        .by_channel_steps = cuda_divisor_of(steps.count),
        .by_taps_across = cuda_divisor_of(window->filter_width),
    };
}

twq_status convolution_cuda_lower_multiply(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    twq_device *device = queue_device(work->queue);
    const convolution_cuda_variant *variant = plan->variant;
    convolution_problem problem = gemm_multiplied_problem(pass, plan);
    cuda_convolution_launch params = {.gather = kernel_gather(&problem),
                                      .gemm = gemm_cuda_params(device, &problem, plan)};
    params.gemm.product.k = (uint32_t)convolution_cuda_depth(&problem, variant);
    params.gemm.band = BAND_HEIGHT;
    params.gemm.order = gemm_cuda_tile_order(&problem, plan, BAND_HEIGHT);
    gemm_cuda_split(pass, plan, &params.gemm);
    if (variant->loader == CUDA_LOAD_PATCHES) {
        convolution_cuda_rings rings = convolution_cuda_fit_rings(device, &problem, variant);
        params.patches = rings.patches;
        params.gemm.stages = rings.stages;
    }
    if (gemm_cuda_uses_tma(&variant->gemm)) {
        TRY(convolution_cuda_encode_maps(device, &problem, variant, &params));
    }
    twq_kernel *kernel;
    TRY(convolution_cuda_multiply_kernel(device, variant, &problem, &kernel));
    return gemm_cuda_launch_tiles(work, kernel, &problem, plan, plan->split_depth, &params, &params.gemm);
}
