/* Turns a pass of a plan into launches: repack, multiply, sum. */
#include <math.h>
#include <string.h>

#include "cuda/gemm/planner.h"

enum { TENSOR_RANK = 2 + GEMM_LEVELS };

static cuda_matrix in_bytes(const gemm_matrix *matrix) {
    uint64_t size = matrix->element_bytes;
    if (matrix->range.size == 0) {
        return (cuda_matrix){0};
    }
    return (cuda_matrix){range_address(matrix->range), matrix->leading * size, matrix->strides[0] * size,
                         matrix->strides[1] * size};
}

static uint32_t factor_bits(double factor, bool exact) {
    if (exact) {
        return (uint32_t)(int32_t)factor;
    }
    float single = (float)factor;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return bits;
}

cuda_product gemm_cuda_product(const gemm_problem *problem) {
    cuda_product product = {
        .m = (uint32_t)problem->m,
        .n = (uint32_t)problem->n,
        .k = (uint32_t)problem->k,
        .alpha = factor_bits(problem->alpha, problem->exact),
        .beta = factor_bits(problem->beta, problem->exact),
        .exact = problem->exact,
        .bias_type = problem->bias.type,
        .a = in_bytes(&problem->a),
        .b = in_bytes(&problem->b),
        .c = in_bytes(&problem->c),
        .bias = in_bytes(&problem->bias),
        .out = in_bytes(&problem->out),
    };
    product.bias.pitch = 0;
    return product;
}

cuda_gemm_launch gemm_cuda_launch(const twq_device *device, const gemm_problem *problem,
                                  const gemm_plan *plan) {
    const gemm_cuda_variant *variant = plan->variant;
    gemm_cuda_tiling tiling = gemm_cuda_tile(problem, variant);
    /* The tiles in work at one time read least when they cover a square. */
    double band = sqrt((double)gemm_cuda_slots(device, variant) * tiling.width / tiling.height);
    return (cuda_gemm_launch){
        .product = gemm_cuda_product(problem),
        .tile_count = (uint32_t)(tiling.count * gemm_products(problem)),
        .inner_batches = (uint32_t)problem->batches[0],
        .splits = 1,
        .split_depth = GEMM_MAX_DIMENSION,
        .band = (uint32_t)lround(band),
        .input_type = problem->a.type,
        .out_type = problem->out.type,
        .a_along_k = gemm_cuda_along_k(problem, &problem->a),
        .b_along_k = gemm_cuda_along_k(problem, &problem->b),
        .activation = problem->activation,
        .stages = gemm_cuda_stages(device, variant),
        .shared_input = tiling.shared_input,
    };
}

/* A wgmma workgroup takes tile after tile; the others take one. */
static twq_size3 groups_for(const twq_device *device, const gemm_cuda_variant *variant, uint64_t tiles) {
    if (gemm_cuda_is_wgmma(variant)) {
        tiles = min_u64(tiles, gemm_cuda_slots(device, variant)) * gemm_cuda_cluster(variant);
    }
    return twq_groups((uint32_t)tiles, 1, 1);
}

twq_status gemm_cuda_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                              twq_kernel **kernel, twq_size3 *groups) {
    const gemm_problem *problem = &pass->problem;
    uint64_t tiles = gemm_cuda_tile(problem, plan->variant).count * gemm_products(problem) * plan->split_k;
    *groups = groups_for(device, plan->variant, tiles);
    return gemm_cuda_multiplier(device, plan->variant, problem->a.type, kernel);
}

twq_status gemm_cuda_multiply(operation *work, const gemm_plan *plan, const cuda_wgmma_launch *launch) {
    twq_device *device = queue_device(work->queue);
    const gemm_cuda_variant *variant = plan->variant;
    twq_kernel *kernel;
    TRY(gemm_cuda_multiplier(device, variant, launch->gemm.input_type, &kernel));
    const void *params = gemm_cuda_is_wgmma(variant) ? (const void *)launch : &launch->gemm;
    return operation_launch(work, kernel, groups_for(device, variant, launch->gemm.tile_count), NULL, params);
}

cuda_repack gemm_cuda_repack_job(const gemm_matrix *from, const gemm_matrix *to,
                                 const uint64_t batches[GEMM_LEVELS], uint32_t *groups) {
    bool turns = from->transposed != to->transposed;
    cuda_repack job = {
        .first_group = *groups,
        .rows = (uint32_t)from->rows,
        .row_bytes = (uint32_t)(from->columns * from->element_bytes),
        .inner_batches = to->strides[0] ? (uint32_t)batches[0] : 1,
        .transposed_bytes = turns ? from->element_bytes : 0,
        .from = in_bytes(from),
        .to = in_bytes(to),
    };
    uint64_t pieces = divide_up(job.rows, turns ? CUDA_TRANSPOSE_ROWS : CUDA_REPACK_ROWS) *
                      divide_up(job.row_bytes, turns ? CUDA_TRANSPOSE_ROW_BYTES : CUDA_REPACK_ROW_BYTES);
    *groups += (uint32_t)(pieces * job.inner_batches * (to->strides[1] ? batches[1] : 1));
    return job;
}

twq_status gemm_cuda_run_repack(operation *work, const cuda_repack_launch *launch, uint32_t groups) {
    if (groups == 0) {
        return TWQ_OK;
    }
    twq_kernel *kernel;
    TRY(gemm_cuda_repacker(queue_device(work->queue), &kernel));
    return operation_launch(work, kernel, twq_groups(groups, 1, 1), NULL, launch);
}

static twq_status repack_inputs(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    const gemm_problem *problem = &pass->problem;
    cuda_repack_launch launch = {0};
    uint32_t groups = 0;
    if (plan->pack_a) {
        launch.pair[launch.count++] =
            gemm_cuda_repack_job(&pass->unpacked_a, &problem->a, problem->batches, &groups);
    }
    if (plan->pack_b) {
        launch.pair[launch.count++] =
            gemm_cuda_repack_job(&pass->unpacked_b, &problem->b, problem->batches, &groups);
    }
    return gemm_cuda_run_repack(work, &launch, groups);
}

/* A box is a tile's `extent` of rows that run along k, or else one panel; in a shared input, half of that. */
static twq_status encode_map(const twq_device *device, const gemm_problem *problem, const gemm_matrix *input,
                             uint32_t extent, bool shared, void *map) {
    uint32_t box_rows = gemm_cuda_along_k(problem, input) ? extent : CUDA_PANEL_ROWS;
    tensor_view view = {
        .address = range_address(input->range),
        .type = input->type,
        .rank = TENSOR_RANK,
        .sizes = {input->columns, input->rows},
        .strides = {0, input->leading * input->element_bytes},
        .box = {CUDA_PANEL_ROW_BYTES / input->element_bytes, shared ? box_rows / 2 : box_rows, 1, 1},
        .swizzle_bytes = CUDA_PANEL_ROW_BYTES,
    };
    for (int level = 0; level < GEMM_LEVELS; level++) {
        bool distinct = input->strides[level] != 0;
        view.sizes[2 + level] = distinct ? problem->batches[level] : 1;
        view.strides[2 + level] = distinct ? input->strides[level] * input->element_bytes : view.strides[1];
    }
    return device->backend->tensor_map_encode(device->backend_object, &view, map);
}

/* Makes a launch store each split's bare sums. */
static void redirect_to_partials(cuda_gemm_launch *launch, const gemm_pass *pass, const gemm_plan *plan) {
    cuda_product *product = &launch->product;
    product->exact = pass->problem.sum_type == TWQ_TYPE_I32;
    product->alpha = factor_bits(1, product->exact);
    product->c = product->bias = (cuda_matrix){0};
    product->out = in_bytes(&pass->partials);
    launch->out_type = pass->problem.sum_type;
    launch->activation = TWQ_ACTIVATION_NONE;
    launch->tile_count *= plan->split_k;
    launch->splits = plan->split_k;
    launch->split_depth = (uint32_t)plan->split_depth;
    launch->split_stride = pass->split_stride * sizeof(float);
}

static twq_status sum_splits(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    twq_device *device = queue_device(work->queue);
    const gemm_problem *problem = &pass->problem;
    cuda_sum_launch launch = {gemm_cuda_launch(device, problem, plan), in_bytes(&pass->partials)};
    uint64_t threads = problem->m * divide_up(problem->n, CUDA_SUM_COLUMNS) * gemm_products(problem);
    launch.gemm.tile_count = (uint32_t)threads;
    launch.gemm.splits = plan->split_k;
    launch.gemm.split_stride = pass->split_stride * sizeof(float);
    twq_kernel *kernel;
    TRY(gemm_cuda_summer(device, &kernel));
    return operation_launch(work, kernel, twq_groups((uint32_t)divide_up(threads, CUDA_SUM_THREADS), 1, 1),
                            NULL, &launch);
}

twq_status gemm_cuda_lower(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    const twq_device *device = queue_device(work->queue);
    const gemm_problem *problem = &pass->problem;
    const gemm_cuda_variant *variant = plan->variant;
    cuda_wgmma_launch launch = {.gemm = gemm_cuda_launch(device, problem, plan)};
    if (gemm_cuda_uses_maps(variant)) {
        uint32_t shared = launch.gemm.shared_input;
        TRY(encode_map(device, problem, &problem->a, variant->height, shared == CUDA_SHARE_A, launch.a_map));
        TRY(encode_map(device, problem, &problem->b, variant->width, shared == CUDA_SHARE_B, launch.b_map));
    }
    if (plan->split_k > 1) {
        redirect_to_partials(&launch.gemm, pass, plan);
    }
    TRY(repack_inputs(work, pass, plan));
    TRY(gemm_cuda_multiply(work, plan, &launch));
    return plan->split_k > 1 ? sum_splits(work, pass, plan) : TWQ_OK;
}
