/* Turns the phases of a pass into launches. */
#include <math.h>
#include <string.h>

#include "cuda/common/fuse.h"
#include "cuda/common/launches.h"
#include "cuda/gemm/kernels.h"
#include "cuda/gemm/planner.h"

enum { TENSOR_RANK = 2 + GEMM_LEVELS }; /* columns, rows, and the levels of the batch */

cuda_matrix gemm_cuda_matrix(const gemm_matrix *matrix) {
    if (!gemm_is_used(matrix)) {
        return (cuda_matrix){0};
    }
    return (cuda_matrix){
        .address = range_address(matrix->range),
        .pitch = matrix->leading * matrix->element_bytes,
        .inner_stride = matrix->strides[0] * matrix->element_bytes,
        .outer_stride = matrix->strides[1] * matrix->element_bytes,
    };
}

cuda_product gemm_cuda_product(const gemm_problem *problem) {
    cuda_product product = {
        .m = (uint32_t)problem->m,
        .n = (uint32_t)problem->n,
        .k = (uint32_t)problem->k,
        .alpha = gemm_factor_bits(problem, problem->alpha),
        .beta = gemm_factor_bits(problem, problem->beta),
        .exact = problem->exact,
        .bias_type = problem->bias.type,
        .a = gemm_cuda_matrix(&problem->a),
        .b = gemm_cuda_matrix(&problem->b),
        .c = gemm_cuda_matrix(&problem->c),
        .bias = gemm_cuda_matrix(&problem->bias),
        .out = gemm_cuda_matrix(&problem->out),
    };
    product.bias.pitch = 0; /* every row of the output reads the same one */
    return product;
}

cuda_tile_order gemm_cuda_tile_order(const gemm_problem *problem, const gemm_plan *plan, uint64_t band) {
    gemm_cuda_tiling tiling = gemm_cuda_tile(problem, plan->variant);
    uint64_t down = divide_up(problem->m, tiling.height);
    uint64_t across = divide_up(problem->n, tiling.width);
    band = min_u64(band, down);
    return (cuda_tile_order){
        .down = (uint32_t)down,
        .across = (uint32_t)across,
        .band_tiles = cuda_divisor_of(band * across),
        .band_height = cuda_divisor_of(band),
        .last_band_height = cuda_divisor_of((down - 1) % band + 1),
    };
}

static void describe_weights(const gemm_matrix *b, const gemm_matrix *scales, uint64_t group_size,
                             cuda_gemm_launch *params) {
    if (gemm_is_used(scales)) {
        params->weight_type = b->type;
        params->group_depth = (uint32_t)group_size;
        params->group_size = cuda_divisor_of(group_size);
        params->scales = gemm_cuda_matrix(scales);
    }
}

cuda_gemm_launch gemm_cuda_params(const twq_device *device, const gemm_problem *problem,
                                  const gemm_plan *plan) {
    const gemm_cuda_variant *variant = plan->variant;
    gemm_cuda_tiling tiling = gemm_cuda_tile(problem, variant);
    /* The tiles of one wave read the fewest bytes when they cover a square of the output. */
    double band = sqrt((double)gemm_cuda_wave_tiles(device, variant) * tiling.width / tiling.height);
    cuda_gemm_launch params = {
        .product = gemm_cuda_product(problem),
        .end_tile = (uint32_t)(tiling.count * gemm_product_count(problem)),
        .inner_batches = (uint32_t)problem->batches[0],
        .splits = 1,
        .split_depth = GEMM_MAX_DIMENSION,
        .band = (uint32_t)lround(band),
        .input_type = problem->a.type,
        .out_type = problem->out.type,
        .a_along_k = gemm_rows_run_along_k(problem, &problem->a),
        .b_along_k = gemm_rows_run_along_k(problem, &problem->b),
        .activation = problem->activation,
        .stages = gemm_cuda_stages(device, variant),
        .shared_input = tiling.shared_input,
        .first_product = (uint32_t)problem->epilogue.first_product,
    };
    if (gemm_cuda_uses_tma(variant) || variant->family == GEMM_CUDA_WGMMA_WIDEN) {
        params.order = gemm_cuda_tile_order(problem, plan, params.band);
    }
    describe_weights(&problem->b, &problem->scales, problem->group_size, &params);
    return params;
}

/* The wgmma kernels are persistent: one wave of workgroups loops over the tiles. The others have a workgroup
 * for each tile. */
static twq_size3 grid_for(const twq_device *device, const gemm_cuda_variant *variant, uint64_t tiles) {
    uint64_t workgroups = tiles;
    if (gemm_cuda_is_wgmma(variant)) {
        workgroups = min_u64(tiles, gemm_cuda_wave_tiles(device, variant)) * gemm_cuda_cluster_size(variant);
    }
    return twq_groups((uint32_t)workgroups, 1, 1);
}

static uint64_t max_launch_tiles(const twq_device *device, const gemm_plan *plan, uint64_t tile_flops) {
    return cubin_max_launch_tiles(device, gemm_cuda_wave_tiles(device, plan->variant), tile_flops);
}

static uint64_t tile_flops(const gemm_plan *plan, uint64_t depth) {
    return 2 * plan->tile.m * plan->tile.n * max_u64(depth, 1);
}

static bool widens(const gemm_pass *pass, const gemm_plan *plan) {
    return plan->repack_b && gemm_is_used(&pass->source_scales);
}

/* Whether the repacking kernel runs. One launch of it serves both inputs. */
static bool copies(const gemm_pass *pass, const gemm_plan *plan) {
    return plan->repack_a || (plan->repack_b && !widens(pass, plan));
}

gemm_launches gemm_cuda_describe_tiles(const twq_device *device, const gemm_problem *problem,
                                       const gemm_plan *plan, uint64_t depth) {
    uint64_t tiles =
        gemm_cuda_tile(problem, plan->variant).count * gemm_product_count(problem) * plan->split_k;
    uint64_t most = max_launch_tiles(device, plan, tile_flops(plan, depth));
    return (gemm_launches){.groups = grid_for(device, plan->variant, min_u64(tiles, most)),
                           .count = (uint32_t)divide_up(tiles, most)};
}

twq_status gemm_cuda_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                              gemm_launches *launches) {
    gemm_problem problem = gemm_multiplied_problem(pass, plan);
    *launches = gemm_cuda_describe_tiles(device, &problem, plan, min_u64(plan->split_depth, problem.k));
    launches->count += copies(pass, plan) + widens(pass, plan) + gemm_splits(plan);
    twq_kernel *other = NULL;
    TRY(copies(pass, plan) ? gemm_cuda_repack_kernel(device, &other) : TWQ_OK);
    TRY(widens(pass, plan) ? gemm_cuda_widen_kernel(device, &other) : TWQ_OK);
    TRY(gemm_splits(plan) ? gemm_cuda_sum_kernel(device, &pass->problem, &other) : TWQ_OK);
    return gemm_cuda_multiply_kernel(device, plan->variant, &problem, &launches->kernel);
}

/* Adds a launch whose parameters start at `params` and end with `gemm`. If the problem has an epilogue of the
 * program's, the kernel takes its arguments after those. */
static twq_status launch(operation *work, const twq_kernel *kernel, twq_size3 groups,
                         const gemm_problem *problem, const void *params, const cuda_gemm_launch *gemm) {
    _Static_assert(_Alignof(cuda_gemm_launch) == FUSED_ALIGNMENT, "the arguments follow it with no padding");
    const gemm_epilogue *epilogue = &problem->epilogue;
    if (!epilogue->function) {
        return operation_launch(work, kernel, groups, NULL, params);
    }
    char all[GEMM_CUDA_MAX_PARAMS_BYTES + FUSED_MAX_ARGUMENT_BYTES] = {0};
    size_t size = (const char *)(gemm + 1) - (const char *)params;
    memcpy(all, params, size);
    fuse_write_arguments(epilogue->function, epilogue->bindings, epilogue->params, gemm->product.out.address,
                         all + size);
    return operation_launch(work, kernel, groups, NULL, all);
}

cuda_repack gemm_cuda_repack_job(const gemm_matrix *from, const gemm_matrix *to,
                                 const uint64_t batches[GEMM_LEVELS], uint32_t *groups) {
    bool transposes = from->transposed != to->transposed;
    cuda_repack job = {
        .first_index = *groups,
        .rows = (uint32_t)from->rows,
        .row_bytes = (uint32_t)(from->columns * from->element_bytes),
        .inner_batches = to->strides[0] ? (uint32_t)batches[0] : 1,
        .transposed_bytes = transposes ? from->element_bytes : 0,
        .from = gemm_cuda_matrix(from),
        .to = gemm_cuda_matrix(to),
    };
    uint64_t down = divide_up(job.rows, transposes ? CUDA_TRANSPOSE_ROWS : CUDA_REPACK_ROWS);
    uint64_t across = divide_up(job.row_bytes, transposes ? CUDA_TRANSPOSE_ROW_BYTES : CUDA_REPACK_ROW_BYTES);
    uint64_t outer_batches = to->strides[1] ? batches[1] : 1;
    *groups += (uint32_t)(down * across * job.inner_batches * outer_batches);
    return job;
}

twq_status gemm_cuda_launch_repack(operation *work, const cuda_repack_launch *params, uint32_t groups) {
    if (groups == 0) {
        return TWQ_OK;
    }
    twq_kernel *kernel;
    TRY(gemm_cuda_repack_kernel(queue_device(work->queue), &kernel));
    return operation_launch(work, kernel, twq_groups(groups, 1, 1), NULL, params);
}

/* The kernel goes through the matrices of B that differ, and takes 32 weights in each thread. */
static twq_status launch_widen(operation *work, const gemm_pass *pass) {
    const gemm_problem *problem = &pass->problem;
    const gemm_matrix *to = &problem->b;
    uint64_t inner_batches = to->strides[0] ? problem->batches[0] : 1;
    uint64_t threads = inner_batches * (to->strides[1] ? problem->batches[1] : 1) * problem->n *
                       (problem->k / GEMM_LEAST_GROUP);
    cuda_widen_launch params = {
        .to = gemm_cuda_matrix(to),
        .gemm =
            {
                .product = {.n = (uint32_t)problem->n,
                            .k = (uint32_t)problem->k,
                            .b = gemm_cuda_matrix(&pass->source_b)},
                .end_tile = (uint32_t)threads,
                .inner_batches = (uint32_t)inner_batches,
                .input_type = to->type,
            },
    };
    describe_weights(&pass->source_b, &pass->source_scales, problem->group_size, &params.gemm);
    twq_kernel *kernel;
    TRY(gemm_cuda_widen_kernel(queue_device(work->queue), &kernel));
    return operation_launch(work, kernel, twq_groups((uint32_t)divide_up(threads, CUDA_WIDEN_THREADS), 1, 1),
                            NULL, &params);
}

twq_status gemm_cuda_lower_repack(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    const gemm_problem *problem = &pass->problem;
    cuda_repack_launch params = {0};
    uint32_t groups = 0;
    if (plan->repack_a) {
        params.jobs[params.count++] =
            gemm_cuda_repack_job(&pass->source_a, &problem->a, problem->batches, &groups);
    }
    if (widens(pass, plan)) {
        TRY(launch_widen(work, pass));
    } else if (plan->repack_b) {
        params.jobs[params.count++] =
            gemm_cuda_repack_job(&pass->source_b, &problem->b, problem->batches, &groups);
    }
    return gemm_cuda_launch_repack(work, &params, groups);
}

/* Encodes the TMA tensor map of an input. `tile_side` is the tile's height for A, and its width for B.
 *
 * One TMA copy loads a box whose rows have 128 bytes. If the input's rows run along k, the box has the tile's
 * rows, and otherwise it is one panel. Where a pair of workgroups shares the input, each loads half of the
 * rows for both. */
static twq_status encode_tensor_map(const twq_device *device, const gemm_problem *problem,
                                    const gemm_matrix *input, uint32_t tile_side, bool shared, void *map) {
    uint32_t box_rows = gemm_rows_run_along_k(problem, input) ? tile_side : CUDA_PANEL_ROWS;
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
        /* A level whose products share the input has one entry. Its stride is unused, but must be valid. */
        bool distinct = input->strides[level] != 0;
        view.sizes[2 + level] = distinct ? problem->batches[level] : 1;
        view.strides[2 + level] = distinct ? input->strides[level] * input->element_bytes : view.strides[1];
    }
    return device->backend->tensor_map_encode(device->backend_object, &view, map);
}

twq_status gemm_cuda_launch_tiles(operation *work, const twq_kernel *kernel, const gemm_problem *problem,
                                  const gemm_plan *plan, uint64_t depth, const void *params,
                                  cuda_gemm_launch *gemm) {
    const twq_device *device = queue_device(work->queue);
    uint64_t flops = tile_flops(plan, depth);
    uint64_t most = max_launch_tiles(device, plan, flops);
    for (uint32_t end = gemm->end_tile; gemm->first_tile < end; gemm->first_tile = gemm->end_tile) {
        uint32_t tiles = (uint32_t)min_u64(end - gemm->first_tile, most);
        gemm->end_tile = gemm->first_tile + tiles;
        TRY(launch(work, kernel, grid_for(device, plan->variant, tiles), problem, params, gemm));
        operation_state_flops(work, tiles * flops);
    }
    return TWQ_OK;
}

twq_status gemm_cuda_launch_multiply(operation *work, const gemm_problem *problem, const gemm_plan *plan,
                                     uint64_t depth, cuda_wgmma_launch *params) {
    _Static_assert(sizeof *params <= GEMM_CUDA_MAX_PARAMS_BYTES, "a fused launch copies them");
    twq_kernel *kernel;
    TRY(gemm_cuda_multiply_kernel(queue_device(work->queue), plan->variant, problem, &kernel));
    const void *start = gemm_cuda_is_wgmma(plan->variant) ? (const void *)params : &params->gemm;
    return gemm_cuda_launch_tiles(work, kernel, problem, plan, depth, start, &params->gemm);
}

void gemm_cuda_split(const gemm_pass *pass, const gemm_plan *plan, cuda_gemm_launch *params) {
    if (gemm_splits(plan)) {
        params->end_tile *= plan->split_k;
        params->splits = plan->split_k;
        params->split_depth = (uint32_t)plan->split_depth;
        params->split_stride = pass->split_bytes;
    }
}

twq_status gemm_cuda_lower_multiply(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    const twq_device *device = queue_device(work->queue);
    const gemm_cuda_variant *variant = plan->variant;
    gemm_problem problem = gemm_multiplied_problem(pass, plan);
    cuda_wgmma_launch params = {.gemm = gemm_cuda_params(device, &problem, plan)};
    gemm_cuda_split(pass, plan, &params.gemm);
    if (gemm_cuda_uses_tma(variant)) {
        bool shares_a = params.gemm.shared_input == CUDA_SHARE_A;
        bool shares_b = params.gemm.shared_input == CUDA_SHARE_B;
        TRY(encode_tensor_map(device, &problem, &problem.a, variant->height, shares_a, params.a_map));
        TRY(encode_tensor_map(device, &problem, &problem.b, variant->width, shares_b, params.b_map));
    }
    return gemm_cuda_launch_multiply(work, &problem, plan, min_u64(plan->split_depth, problem.k), &params);
}

twq_status gemm_cuda_lower_sum(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    twq_device *device = queue_device(work->queue);
    const gemm_problem *problem = &pass->problem;
    cuda_sum_launch params = {gemm_cuda_matrix(&pass->partials), gemm_cuda_params(device, problem, plan)};
    uint64_t threads = problem->m * divide_up(problem->n, CUDA_SUM_COLUMNS) * gemm_product_count(problem);
    params.gemm.end_tile = (uint32_t)threads;
    params.gemm.splits = plan->split_k;
    params.gemm.split_stride = pass->split_bytes;
    twq_kernel *kernel;
    TRY(gemm_cuda_sum_kernel(device, problem, &kernel));
    twq_size3 groups = twq_groups((uint32_t)divide_up(threads, CUDA_SUM_THREADS), 1, 1);
    return launch(work, kernel, groups, problem, &params, &params.gemm);
}
