/* Checks recorded launches against what the CUDA kernels and the driver require. The rules are restated here
 * from the .cu files and the driver's documentation, and use nothing of the planner. */
#include "planner/launches.h"

#include <stdlib.h>

#include "base/numbers.h"

uint32_t code_architecture(const twq_device_info *info) {
    return cuda_built_image_for(info->compute_capability).architecture;
}

void check_matrix(const launch_context *context, const cuda_matrix *matrix, uint64_t rows, uint64_t row_bytes,
                  uint64_t products) {
    if (rows > 0 && row_bytes > 0) {
        HOLDS(rows == 1 || matrix->pitch >= row_bytes);
        uint64_t span = (products - 1) * matrix->inner_stride + (rows - 1) * matrix->pitch + row_bytes;
        HOLDS(described_is_allocated(matrix->address, span));
    }
}

static void check_input(const launch_context *context, const cuda_gemm_launch *gemm, const cuda_matrix *input,
                        bool along_k, uint64_t side, uint64_t k) {
    uint64_t size = twq_type_size(gemm->input_type);
    if (input == &gemm->product.b && gemm->weight_type) {
        HOLDS(along_k && input->address % 16 == 0 && k % gemm->group_depth == 0);
        check_matrix(context, input, side, gemm->weight_type == TWQ_TYPE_I4 ? k / 2 : k, gemm->inner_batches);
        check_matrix(context, &gemm->scales, side, k / gemm->group_depth * size, gemm->inner_batches);
        return;
    }
    HOLDS(along_k || !starts_with(context->entry, "gemv_mma"));
    check_matrix(context, input, along_k ? side : k, (along_k ? k : side) * size, gemm->inner_batches);
    /* wgmma can transpose only 16-bit elements. */
    HOLDS(along_k || size == 2 || k == 0 || !starts_with(context->entry, "wgmma"));
}

void check_epilogue(const launch_context *context, const cuda_gemm_launch *gemm,
                    const cuda_product *product) {
    uint64_t row_bytes = product->n * twq_type_size(gemm->out_type);
    check_matrix(context, &product->out, product->m, row_bytes, gemm->inner_batches);
    if (product->c.address) {
        check_matrix(context, &product->c, product->m, row_bytes, gemm->inner_batches);
    }
    if (product->bias.address) {
        check_matrix(context, &product->bias, 1, product->n * twq_type_size(product->bias_type),
                     gemm->inner_batches);
    }
}

void check_tensor_view(const launch_context *context, const tensor_view *view) {
    HOLDS(view->address % 16 == 0);
    uint64_t row_bytes = view->box[0] * twq_type_size(view->type);
    HOLDS(view->swizzle_bytes == 128 && row_bytes <= 128 && row_bytes % 16 == 0);
    for (uint32_t axis = 0; axis < view->rank; axis++) {
        HOLDS(view->sizes[axis] > 0 && view->sizes[axis] <= UINT32_MAX);
        HOLDS(view->box[axis] > 0 && view->box[axis] <= 256);
        HOLDS(axis == 0 || (view->strides[axis] % 16 == 0 && view->strides[axis] < UINT64_C(1) << 40));
    }
}

/* That the map is valid, and covers the input. */
static void check_tensor_map(const launch_context *context, const void *map, const cuda_matrix *input,
                             bool along_k, uint64_t side, uint64_t k) {
    tensor_view view;
    memcpy(&view, map, sizeof view);
    HOLDS(view.address == input->address);
    HOLDS(view.sizes[0] == (along_k ? k : side) && view.sizes[1] == (along_k ? side : k));
    HOLDS(view.strides[1] == input->pitch);
    HOLDS(view.box[0] * twq_type_size(view.type) == view.swizzle_bytes);
    check_tensor_view(context, &view);
}

void check_kernel_exists(const launch_context *context, twq_type type) {
    const char *entry = context->entry;
    if (starts_with(entry, "wgmma")) {
        HOLDS(context->info->compute_capability == 90);
        HOLDS(context->info->backend == TWQ_BACKEND_CUDA || !strstr(entry, "_pair"));
    } else if (starts_with(entry, "gemv_mma")) {
        HOLDS(strstr(entry, type == TWQ_TYPE_F16 ? "_f16" : "_bf16"));
        HOLDS(type == TWQ_TYPE_F16 || (type == TWQ_TYPE_BF16 && code_architecture(context->info) >= 80));
    } else if (starts_with(entry, "gemv_fma")) {
        HOLDS(strstr(entry, twq_type_name(type)) || strstr(entry, "_half"));
    } else if (entry[0] == 'd') {
        HOLDS(type == TWQ_TYPE_F64 && (starts_with(entry, "dfma") || code_architecture(context->info) >= 80));
    } else if (starts_with(entry, "mma")) {
        HOLDS(strcmp(strrchr(entry, '_') + 1, twq_type_name(type)) == 0);
        bool wide = strstr(entry, "128x256") != NULL;
        HOLDS(!wide || type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16);
        HOLDS(code_architecture(context->info) >= 80 ||
              (!wide && (type == TWQ_TYPE_F16 || type == TWQ_TYPE_I8)));
    } else {
        bool half = type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16;
        HOLDS(strcmp(strrchr(entry, '_') + 1, half ? "half" : twq_type_name(type)) == 0);
        HOLDS(type != TWQ_TYPE_I8 || starts_with(entry, "fma_64x64"));
    }
}

twq_shape tile_in_name(const char *entry) {
    if (starts_with(entry, "gemv_mma")) {
        return twq_mnk(8, 16, 0);
    }
    char *rest;
    uint64_t height = strtoull(strpbrk(entry, "123456789"), &rest, 10);
    return twq_mnk(height, strtoull(rest + 1, NULL, 10), 0);
}

static void check_pipeline(const launch_context *context, const backend_kernel *kernel,
                           const cuda_gemm_launch *gemm, twq_shape tile) {
    uint64_t stage_bytes = (round_up(tile.m, 64) + round_up(tile.n, 64)) * 128;
    if (starts_with(context->entry, "wgmma")) {
        HOLDS(gemm->stages >= 2 && gemm->stages <= CUDA_WGMMA_MAX_STAGES);
        HOLDS(kernel->shared_bytes >=
              gemm->stages * stage_bytes + tile.m * 128 + tile.n * 4 + CUDA_WGMMA_BARRIER_BYTES);
    } else if (starts_with(context->entry, "mma")) {
        HOLDS(kernel->shared_bytes == (code_architecture(context->info) >= 80 ? 3 : 2) * stage_bytes);
    }
}

void check_splits(const launch_context *context, const cuda_gemm_launch *gemm) {
    const cuda_product *product = &gemm->product;
    HOLDS((uint64_t)gemm->splits * gemm->split_depth >= product->k);
    if (gemm->splits > 1) {
        HOLDS((uint64_t)(gemm->splits - 1) * gemm->split_depth < product->k);
        HOLDS(!product->c.address && !product->bias.address && gemm->activation == TWQ_ACTIVATION_NONE);
        HOLDS(gemm->split_stride >= (uint64_t)gemm->inner_batches * product->m * product->out.pitch);
        HOLDS(described_is_allocated(product->out.address, gemm->splits * gemm->split_stride));
    }
}

void check_divisor(const launch_context *context, cuda_divisor given, uint64_t divisor) {
    const uint64_t last_multiple = INT32_MAX / divisor * divisor;
    const uint64_t values[] = {0, divisor - 1, divisor, last_multiple - 1, last_multiple, INT32_MAX};
    for (size_t index = 0; index < COUNT_OF(values); index++) {
        HOLDS(values[index] * given.multiplier >> 31 >> given.shift == values[index] / divisor);
    }
}

void check_order(const launch_context *context, const cuda_gemm_launch *gemm, twq_shape tile) {
    const cuda_tile_order *order = &gemm->order;
    uint64_t band = min_u64(gemm->band, order->down);
    HOLDS(order->down == divide_up(gemm->product.m, tile.m) &&
          order->across == divide_up(gemm->product.n, tile.n));
    check_divisor(context, order->band_tiles, band * order->across);
    check_divisor(context, order->band_height, band);
    check_divisor(context, order->last_band_height, order->down % band ? order->down % band : band);
}

static double check_multiply(const launch_context *context, const recorded_launch *launch) {
    const cuda_wgmma_launch *with_maps = (const cuda_wgmma_launch *)launch->params;
    bool is_wgmma = starts_with(context->entry, "wgmma");
    bool is_pair = strstr(context->entry, "_pair") != NULL;
    const cuda_gemm_launch *gemm = is_wgmma ? &with_maps->gemm : (const cuda_gemm_launch *)launch->params;
    twq_shape tile = tile_in_name(context->entry);
    check_kernel_exists(context, gemm->input_type);
    check_pipeline(context, launch->kernel, gemm, tile);
    check_splits(context, gemm);
    HOLDS(gemm->band >= 1);
    HOLDS(is_pair == (gemm->shared_input != CUDA_SHARE_NOTHING));
    tile.m *= gemm->shared_input == CUDA_SHARE_B ? 2 : 1;
    tile.n *= gemm->shared_input == CUDA_SHARE_A ? 2 : 1;

    /* A test can read a group's table only while it is in upload memory. */
    const cuda_product *products = gemm->table ? described_mapped(gemm->table) : &gemm->product;
    size_t count = gemm->table ? gemm->table_count : 1;
    HOLDS(products != NULL);
    uint64_t tiles = 0;
    double multiply_adds = 0;
    for (const cuda_product *product = products; product < products + count; product++) {
        HOLDS(product->first_index == tiles);
        check_input(context, gemm, &product->a, gemm->a_along_k, product->m, product->k);
        check_input(context, gemm, &product->b, gemm->b_along_k, product->n, product->k);
        check_epilogue(context, gemm, product);
        tiles += divide_up(product->m, tile.m) * divide_up(product->n, tile.n) * gemm->inner_batches *
                 gemm->splits;
        multiply_adds += (double)product->m * product->n * product->k * gemm->inner_batches;
    }
    /* Only Vulkan has a watchdog for which launches are cut. */
    uint64_t launched = gemm->end_tile - gemm->first_tile;
    HOLDS(gemm->first_tile < gemm->end_tile && gemm->end_tile <= tiles && tiles <= INT32_MAX);
    HOLDS(launched == tiles || context->info->backend == TWQ_BACKEND_VULKAN);
    if (is_wgmma) {
        /* It is persistent, and an SM has the shared memory for only one workgroup. */
        HOLDS(launch->groups.x <= context->info->sm_count.value && launch->groups.x % (is_pair ? 2 : 1) == 0);
    } else {
        HOLDS(launch->groups.x == launched);
    }
    if (is_wgmma && !strstr(context->entry, "_copy")) {
        check_order(context, gemm, tile);
    }
    if (is_wgmma && !strstr(context->entry, "_copy") && !strstr(context->entry, "_widen")) {
        const cuda_product *product = &gemm->product;
        check_tensor_map(context, with_maps->a_map, &product->a, gemm->a_along_k, product->m, product->k);
        check_tensor_map(context, with_maps->b_map, &product->b, gemm->b_along_k, product->n, product->k);
    }
    return multiply_adds * ((double)launched / (double)tiles);
}

static void check_repack(const launch_context *context, const recorded_launch *launch) {
    const cuda_repack_launch *repack = (const cuda_repack_launch *)launch->params;
    HOLDS(repack->table == 0 && repack->count >= 1 && repack->count <= 2);
    for (const cuda_repack *job = repack->jobs; job < repack->jobs + repack->count; job++) {
        HOLDS(job->first_index < launch->groups.x);
        HOLDS(job->to.address % 16 == 0 && job->to.pitch % 128 == 0);
        check_matrix(context, &job->from, job->rows, job->row_bytes, job->inner_batches);
        uint64_t rows = job->transposed_bytes ? job->row_bytes / job->transposed_bytes : job->rows;
        uint64_t row_bytes =
            job->transposed_bytes ? (uint64_t)job->rows * job->transposed_bytes : job->row_bytes;
        check_matrix(context, &job->to, rows, round_up(row_bytes, 128), job->inner_batches);
    }
}

static void check_widen(const launch_context *context, const recorded_launch *launch) {
    const cuda_widen_launch *widen = (const cuda_widen_launch *)launch->params;
    const cuda_product *product = &widen->gemm.product;
    check_input(context, &widen->gemm, &product->b, true, product->n, product->k);
    check_matrix(context, &widen->to, product->n, product->k * sizeof(uint16_t), widen->gemm.inner_batches);
    HOLDS(widen->gemm.end_tile == (uint64_t)widen->gemm.inner_batches * product->n * (product->k / 32));
    HOLDS(launch->groups.x == divide_up(widen->gemm.end_tile, launch->kernel->threads));
}

static void check_sum(const launch_context *context, const recorded_launch *launch) {
    const cuda_sum_launch *sum = (const cuda_sum_launch *)launch->params;
    const cuda_product *product = &sum->gemm.product;
    uint64_t threads = product->m * divide_up(product->n, CUDA_SUM_COLUMNS) * sum->gemm.inner_batches;
    HOLDS(sum->gemm.end_tile == threads && launch->groups.x == divide_up(threads, launch->kernel->threads));
    HOLDS(sum->gemm.splits > 1);
    HOLDS(described_is_allocated(sum->partials.address, sum->gemm.splits * sum->gemm.split_stride));
    check_epilogue(context, &sum->gemm, product);
}

void check_launchable(const launch_context *context, const recorded_launch *launch) {
    const backend_kernel *kernel = launch->kernel;
    HOLDS(kernel->entry[0] != '\0');
    HOLDS(kernel->threads % 32 == 0 && kernel->threads <= context->info->max_invocations);
    HOLDS(kernel->shared_bytes <= context->info->max_shared_bytes);
    HOLDS(kernel->overlaps_launch ==
          (context->info->backend == TWQ_BACKEND_CUDA && code_architecture(context->info) >= 90));
    HOLDS(launch->groups.x >= 1 && launch->groups.x <= INT32_MAX && launch->groups.y == 1 &&
          launch->groups.z == 1);
}

double check_launch(const planned_device *on, const recorded_launch *launch, const char *what) {
    const backend_kernel *kernel = launch->kernel;
    const launch_context *context = &(launch_context){&on->info, what, kernel->entry};
    check_launchable(context, launch);
    if (strcmp(kernel->entry, "repack") == 0) {
        check_repack(context, launch);
        return 0;
    }
    if (strcmp(kernel->entry, "widen") == 0) {
        check_widen(context, launch);
        return 0;
    }
    if (starts_with(kernel->entry, "sum_")) {
        check_sum(context, launch);
        return 0;
    }
    return check_multiply(context, launch);
}
