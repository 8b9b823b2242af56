/* The workloads on images. Each filters one random rgba8 image into another, and has a formula that computes
 * one channel of its result on the host. A shared check compares some whole rows with it. */
#include "commands/bench/kernels/workloads.h"

#include <math.h>

DECLARE_SHADER(kernels_blur);
DECLARE_SHADER(kernels_resize);

enum { CHANNELS = 4, TILE = 16, CHECKED_ROWS = 9 };

typedef struct image_filter image_filter;
struct image_filter {
    double (*channel)(const image_filter *self, int64_t x, int64_t y, uint32_t channel); /* 0 to 255 */
    double tolerance;
    const data *source;
    twq_size3 source_size, result_size;
};

/* Returns one channel of the source, which is clamped at its edges. */
static double source_at(const image_filter *f, int64_t x, int64_t y, uint32_t channel) {
    uint64_t column = min_u64(x < 0 ? 0 : (uint64_t)x, f->source_size.x - 1);
    uint64_t row = min_u64(y < 0 ? 0 : (uint64_t)y, f->source_size.y - 1);
    return data_at(f->source, (row * f->source_size.x + column) * CHANNELS + channel);
}

static void check_rows(bench *b, const job *work, twq_queue *queue) {
    const image_filter *f = work->state;
    uint32_t row_bytes = f->result_size.x * CHANNELS;
    uint8_t *values = bench_allocate(b, row_bytes, 1);
    for (uint32_t part = 0; part < CHECKED_ROWS && bench_is_ok(b); part++) {
        twq_region row = work->output_region;
        row.offset.y = (f->result_size.y - 1) * part / (CHECKED_ROWS - 1);
        row.size.y = 1;
        bench_try(b, twq_image_read(queue, values, row, row_bytes));
        for (uint32_t i = 0; i < row_bytes && bench_is_ok(b); i++) {
            job_expect(b, work, (uint64_t)row.offset.y * row_bytes + i, values[i],
                       f->channel(f, i / CHANNELS, row.offset.y, i % CHANNELS), f->tolerance);
        }
    }
}

/* Returns the size of an image of at most this many bytes that the device takes. */
static twq_size3 size_of(bench *b, uint64_t bytes) {
    twq_image_limits limits = {.struct_size = sizeof limits};
    bench_try(b, twq_device_get_image_limits(b->device, &limits));
    twq_size3 size = workload_matrix(bytes / CHANNELS);
    while (bench_is_ok(b) && size.x > limits.max_size_2d) {
        size = workload_matrix((uint64_t)size.x * size.y / 2);
    }
    return size;
}

static void release_image(void *image) {
    twq_image_destroy(image);
}

static twq_image *create_image(bench *b, twq_size3 size) {
    twq_image *image = NULL;
    if (bench_is_ok(b)) {
        const twq_image_desc *desc =
            TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_RGBA8, .width = size.x, .height = size.y);
        bench_try_allocation(b, twq_image_create(b->device, desc, &image));
    }
    return bench_own(b, image, release_image);
}

static uint64_t bytes_of(twq_size3 size) {
    return (uint64_t)size.x * size.y * CHANNELS;
}

/* The sides of both images are multiples of TILE. */
static workload filter_workload(bench *b, shader code, image_filter filter, twq_sampler sampler) {
    image_filter *f = bench_allocate(b, 1, sizeof *f);
    *f = filter;
    f->source = workload_input(b, TWQ_TYPE_U8, 1);
    twq_buffer *texels = data_buffer(b, f->source, bytes_of(f->source_size));
    twq_image *source = create_image(b, f->source_size);
    twq_image *result = create_image(b, f->result_size);
    if (bench_is_ok(b)) {
        bench_try(b, twq_copy_to_image(b->queues[0], twq_level(source, 0), twq_whole(texels), 0));
    }
    job work = {.label = b->case_name,
                .check = check_rows,
                .output_region = {.image = result, .size = f->result_size},
                .state = f,
                .kernel = bench_kernel(b, code, NULL, 0),
                .groups = twq_groups(f->result_size.x / TILE, f->result_size.y / TILE, 1),
                .images = {{.slot = 0, .image = source, .sampler = sampler}, {.slot = 1, .image = result}},
                .image_count = 2};
    return (workload){work, (double)(bytes_of(f->source_size) + bytes_of(f->result_size))};
}

static double blurred_channel(const image_filter *f, int64_t x, int64_t y, uint32_t channel) {
    static const double WEIGHTS[] = {0.25, 0.5, 0.25};
    double sum = 0;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++) {
            sum += WEIGHTS[row] * WEIGHTS[column] * source_at(f, x + column - 1, y + row - 1, channel);
        }
    }
    return sum;
}

workload blur_workload(bench *b, uint64_t bytes) {
    twq_size3 size = size_of(b, bytes);
    /* Vulkan lets a store round to either neighbour. */
    image_filter f = {.channel = blurred_channel, .tolerance = 1, .source_size = size, .result_size = size};
    return filter_workload(b, SHADER(kernels_blur), f, (twq_sampler){0});
}

static double resized_channel(const image_filter *f, int64_t x, int64_t y, uint32_t channel) {
    double u = ((double)x + 0.5) * f->source_size.x / f->result_size.x - 0.5;
    double v = ((double)y + 0.5) * f->source_size.y / f->result_size.y - 0.5;
    double sum = 0;
    for (int64_t row = (int64_t)floor(v); (double)row < v + 1; row++) {
        for (int64_t column = (int64_t)floor(u); (double)column < u + 1; column++) {
            double weight = (1 - fabs(u - (double)column)) * (1 - fabs(v - (double)row));
            sum += weight * source_at(f, column, row, channel);
        }
    }
    return sum;
}

workload resize_workload(bench *b, uint64_t bytes) {
    twq_size3 size = size_of(b, bytes);
    /* The store may be off by one step. So may the weight in each dimension, which has 8 bits. */
    image_filter f = {.channel = resized_channel,
                      .tolerance = 3,
                      .source_size = size,
                      .result_size = twq_groups(size.x / 4 * 3, size.y / 4 * 3, 1)};
    return filter_workload(b, SHADER(kernels_resize), f, (twq_sampler){.filter = TWQ_FILTER_LINEAR});
}
