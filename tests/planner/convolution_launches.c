#include "planner/convolution_launches.h"

#include "base/numbers.h"
#include "cuda/convolution/launch.h"
#include "planner/launches.h"

enum { STEP_BYTES = 128 };

static bool uses_tma(const launch_context *context) {
    return starts_with(context->entry, "wgmma") && !strstr(context->entry, "_gather");
}

/* `expected` has no out_size and no divisor. */
static void check_axis(const launch_context *context, const cuda_axis *axis, cuda_axis expected,
                       uint32_t padding_after) {
    HOLDS(axis->size == expected.size && axis->taps == expected.taps && axis->stride == expected.stride);
    HOLDS(axis->dilation == expected.dilation && axis->padding == expected.padding);
    uint64_t padded = (uint64_t)axis->padding + axis->size + padding_after;
    HOLDS(axis->out_size == (padded - (uint64_t)(axis->taps - 1) * axis->dilation - 1) / axis->stride + 1);
    check_divisor(context, axis->by_out_size, axis->out_size);
}

static void check_gather(const launch_context *context, const cuda_convolution_launch *params,
                         const twq_convolution_shape *shape, const twq_convolution_desc *desc) {
    const cuda_gather *gather = &params->gather;
    const cuda_product *product = &params->gemm.product;
    check_axis(context, &gather->down,
               (cuda_axis){shape->height, .taps = shape->filter_height, desc->stride_y, desc->dilation_y,
                           desc->padding_top},
               desc->padding_bottom);
    check_axis(context, &gather->across,
               (cuda_axis){shape->width, .taps = shape->filter_width, desc->stride_x, desc->dilation_x,
                           desc->padding_left},
               desc->padding_right);
    HOLDS(product->m == shape->batch * gather->down.out_size * gather->across.out_size);
    HOLDS(product->n == shape->outputs / desc->groups && gather->channels >= shape->channels / desc->groups);

    uint64_t size = twq_type_size(params->gemm.input_type);
    uint64_t channel_bytes = gather->channels * size;
    uint64_t taps = shape->filter_height * shape->filter_width;
    HOLDS(gather->step_bytes == gather->step_channels * size && gather->step_bytes % 32 == 0);
    HOLDS(gather->step_bytes == STEP_BYTES || (size == 2 && gather->step_bytes < STEP_BYTES));
    HOLDS(gather->channel_steps == divide_up(gather->channels, gather->step_channels));
    HOLDS(product->k * size ==
          taps * (uses_tma(context) ? (uint64_t)gather->channel_steps * STEP_BYTES : channel_bytes));
    check_divisor(context, gather->by_channels, gather->channels);
    check_divisor(context, gather->by_channel_steps, gather->channel_steps);
    check_divisor(context, gather->by_taps_across, gather->across.taps);

    /* The kernels load pieces of this size from both inputs. */
    uint64_t offsets = product->a.address | product->a.pitch | product->a.inner_stride | product->b.address;
    HOLDS(gather->alignment >= size && gather->alignment <= 16 &&
          (offsets | channel_bytes) % gather->alignment == 0);
    uint32_t groups = params->gemm.inner_batches;
    check_matrix(context, &product->a, shape->batch * shape->height * shape->width, channel_bytes, groups);
    check_matrix(context, &product->b, product->n, taps * channel_bytes, groups);
}

static tensor_view view_in(const void *map) {
    tensor_view view;
    memcpy(&view, map, sizeof view);
    return view;
}

/* The map through which tiles of so many outputs load the filter. */
static void check_filter_map(const launch_context *context, const cuda_convolution_launch *params,
                             const void *map, uint64_t outputs) {
    const cuda_gather *gather = &params->gather;
    const cuda_matrix *filter = &params->gemm.product.b;
    tensor_view view = view_in(map);
    check_tensor_view(context, &view);
    HOLDS(view.address == filter->address && view.rank == 4 && view.im2col.pixels == 0);
    HOLDS(view.sizes[0] == gather->channels &&
          view.sizes[1] == (uint64_t)gather->down.taps * gather->across.taps);
    HOLDS(view.sizes[2] == params->gemm.product.n && view.sizes[3] == params->gemm.inner_batches);
    HOLDS(view.strides[1] == gather->channels * twq_type_size(view.type) && view.strides[2] == filter->pitch);
    HOLDS(view.sizes[3] == 1 || view.strides[3] == filter->inner_stride);
    HOLDS(view.box[0] == gather->step_channels && view.box[1] == 1 && view.box[2] == outputs &&
          view.box[3] == 1);
}

/* TMA must visit exactly the output's windows, and the instruction has 8 bits for a tap's offset. */
static void check_im2col_axis(const launch_context *context, const tensor_im2col *walk, int index,
                              const cuda_axis *axis) {
    int64_t length = (int64_t)axis->size + walk->last[index] - walk->first[index];
    HOLDS(walk->strides[index] == axis->stride && axis->stride <= 8);
    HOLDS(walk->first[index] == -(int64_t)axis->padding);
    HOLDS(length > 0 && divide_up(length, axis->stride) == axis->out_size);
    HOLDS((uint64_t)(axis->taps - 1) * axis->dilation <= 255);
}

/* `used` is the shared memory that the stages, the epilogue and the barriers take. */
static void check_patches(const launch_context *context, const recorded_launch *launch, twq_shape tile,
                          uint64_t used) {
    const cuda_convolution_launch *params = (const cuda_convolution_launch *)launch->params;
    const cuda_patches *patches = &params->patches;
    const cuda_axis *across = &params->gather.across;
    tensor_view view = view_in(params->input_map);
    HOLDS(across->stride == 1 && params->gemm.splits == 1 && view.im2col.pixels == 0);
    HOLDS((patches->run_pixels == 8 || patches->run_pixels == 64) &&
          across->out_size % patches->run_pixels == 0);
    HOLDS(view.box[1] == patches->run_pixels + (across->taps - 1) * across->dilation);
    HOLDS(view.box[2] == 1 && view.box[3] == 1 && patches->run_bytes == view.box[1] * STEP_BYTES);
    HOLDS(patches->bytes == tile.m / patches->run_pixels * patches->run_bytes);
    HOLDS(patches->start >= used && patches->start % 128 == 0 && patches->ring_bytes % patches->bytes == 0);
    HOLDS(patches->start + patches->ring_bytes <= launch->kernel->shared_bytes);
    HOLDS(params->gemm.stages <= (patches->ring_bytes / patches->bytes - 1) * across->taps + 1);
}

static void check_tma(const launch_context *context, const recorded_launch *launch, twq_shape tile,
                      uint64_t images, uint64_t used) {
    const cuda_convolution_launch *params = (const cuda_convolution_launch *)launch->params;
    const cuda_gather *gather = &params->gather;
    const cuda_gemm_launch *gemm = &params->gemm;
    const cuda_matrix *input = &gemm->product.a;
    uint64_t channel_bytes = gather->channels * twq_type_size(gemm->input_type);
    HOLDS(gemm->inner_batches == 1 ||
          (channel_bytes % gather->step_bytes == 0 && input->inner_stride == channel_bytes));
    if (gemm->product.n >= tile.n) {
        check_filter_map(context, params, params->filter_map, tile.n);
    }
    if (gemm->product.n % tile.n != 0) {
        check_filter_map(context, params, params->last_filter_map, gemm->product.n % tile.n);
    }

    tensor_view view = view_in(params->input_map);
    check_tensor_view(context, &view);
    HOLDS(view.address == input->address && view.rank == 4);
    HOLDS(view.sizes[0] == (uint64_t)gather->channels * gemm->inner_batches &&
          view.strides[1] == input->pitch);
    HOLDS(view.sizes[1] == gather->across.size && view.strides[2] == view.strides[1] * view.sizes[1]);
    HOLDS(view.sizes[2] == gather->down.size && view.strides[3] == view.strides[2] * view.sizes[2]);
    HOLDS(view.sizes[3] == images && view.box[0] == gather->step_channels);

    if (strstr(context->entry, "_patch")) {
        check_patches(context, launch, tile, used);
    } else {
        HOLDS(view.im2col.pixels == tile.m);
        HOLDS(launch->kernel->shared_bytes >= used + gemm->stages * tile.m * STEP_BYTES);
        check_im2col_axis(context, &view.im2col, 0, &gather->across);
        check_im2col_axis(context, &view.im2col, 1, &gather->down);
    }
}

static void check_wgmma(const launch_context *context, const recorded_launch *launch, twq_shape tile,
                        uint64_t images) {
    const cuda_convolution_launch *params = (const cuda_convolution_launch *)launch->params;
    const cuda_gemm_launch *gemm = &params->gemm;
    HOLDS(launch->kernel->threads == 2 * tile.m + (uses_tma(context) ? 128 : 256));
    HOLDS(launch->groups.x <= context->info->sm_count.value);
    HOLDS(gemm->stages >= 2 && gemm->stages <= CUDA_WGMMA_MAX_STAGES);
    uint64_t used = (gemm->stages * tile.n + tile.m) * STEP_BYTES + tile.n * 4 + CUDA_WGMMA_BARRIER_BYTES;
    if (uses_tma(context)) {
        check_tma(context, launch, tile, images, used);
    } else {
        HOLDS(params->gather.alignment >= 4);
        HOLDS(launch->kernel->shared_bytes >= used + gemm->stages * tile.m * STEP_BYTES + tile.m * 16);
    }
}

/* The other kernels have a workgroup for each tile. */
static void check_mma_or_fma(const launch_context *context, const recorded_launch *launch, twq_shape tile) {
    const cuda_gemm_launch *gemm = &((const cuda_convolution_launch *)launch->params)->gemm;
    bool is_turing = code_architecture(context->info) < 80;
    HOLDS(launch->groups.x == gemm->end_tile - gemm->first_tile && launch->kernel->threads == 128);
    if (starts_with(context->entry, "mma")) {
        HOLDS(tile.n == 64 || (!is_turing && gemm->input_type != TWQ_TYPE_F32));
        HOLDS(launch->kernel->shared_bytes ==
              (is_turing ? 2 : 3) * (tile.m + tile.n) * STEP_BYTES + tile.m * 16);
    } else {
        HOLDS(tile.n == 64 || gemm->input_type == TWQ_TYPE_F32);
    }
}

static double check_multiply(const launch_context *context, const recorded_launch *launch,
                             const twq_convolution_shape *shape, const twq_convolution_desc *desc) {
    const cuda_convolution_launch *params = (const cuda_convolution_launch *)launch->params;
    const cuda_gemm_launch *gemm = &params->gemm;
    const cuda_product *product = &gemm->product;
    twq_shape tile = tile_in_name(context->entry);
    HOLDS(gemm->input_type == desc->input.type && gemm->band >= 1 && gemm->table == 0);
    HOLDS(gemm->input_type != TWQ_TYPE_F32 || starts_with(context->entry, "fma") ||
          (desc->flags & TWQ_GEMM_ALLOW_TF32));
    check_kernel_exists(context, gemm->input_type);
    check_gather(context, params, shape, desc);
    check_epilogue(context, gemm, product);
    check_splits(context, gemm);
    check_order(context, gemm, tile);
    /* A split starts at a whole step. The shortest are those of the larger FMA tile. */
    uint64_t step_depth =
        starts_with(context->entry, "fma") ? 8 : STEP_BYTES / twq_type_size(gemm->input_type);
    HOLDS(gemm->splits == 1 || gemm->split_depth % step_depth == 0);
    if (starts_with(context->entry, "wgmma")) {
        check_wgmma(context, launch, tile, shape->batch);
    } else {
        check_mma_or_fma(context, launch, tile);
    }
    uint64_t tiles = (uint64_t)gemm->order.down * gemm->order.across * gemm->inner_batches * gemm->splits;
    HOLDS(gemm->first_tile < gemm->end_tile && gemm->end_tile <= tiles && tiles <= INT32_MAX);
    double elements = (double)product->m * product->n * gemm->inner_batches;
    return elements * (gemm->end_tile - gemm->first_tile) / (double)tiles;
}

static void check_pad(const launch_context *context, const recorded_launch *launch) {
    const cuda_pad_launch *pad = (const cuda_pad_launch *)launch->params;
    uint64_t rows = pad->pieces / pad->row_pieces / pad->groups;
    HOLDS(rows * pad->row_pieces * pad->groups == pad->pieces && pad->pieces <= INT32_MAX);
    HOLDS(pad->piece_bytes == 8 || pad->piece_bytes == 16);
    HOLDS((pad->to.address | pad->to.pitch | pad->to.inner_stride) % pad->piece_bytes == 0);
    HOLDS(pad->from_bytes <= pad->row_pieces * pad->piece_bytes);
    HOLDS(launch->groups.x == divide_up(pad->pieces, (uint64_t)launch->kernel->threads * CUDA_PAD_PIECES));
    check_divisor(context, pad->by_row_pieces, pad->row_pieces);
    check_divisor(context, pad->by_groups, pad->groups);
    check_matrix(context, &pad->from, rows, pad->from_bytes, pad->groups);
    check_matrix(context, &pad->to, rows, (uint64_t)pad->row_pieces * pad->piece_bytes, pad->groups);
}

double check_convolution_launch(const planned_device *on, const recorded_launch *launch,
                                const twq_convolution_shape *shape, const twq_convolution_desc *desc,
                                const char *what) {
    const launch_context *context = &(launch_context){&on->info, what, launch->kernel->entry};
    if (starts_with(context->entry, "sum_")) {
        return check_launch(on, launch, what);
    }
    HOLDS(starts_with(launch->kernel->label, "convolution "));
    check_launchable(context, launch);
    if (strcmp(context->entry, "pad") == 0) {
        check_pad(context, launch);
        return 0;
    }
    return check_multiply(context, launch, shape, desc);
}
