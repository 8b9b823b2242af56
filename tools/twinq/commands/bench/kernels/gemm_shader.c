/* A workload that launches the library's own cooperative-matrix GEMM shader as a user would launch any
 * shader. Its constants are those of the kernel khr_large. */
#include "commands/bench/kernels/workloads.h"

#include <string.h>

#include "commands/bench/work/products.h"
#include "shaders/gemm/params.h"

DECLARE_SHADER(kernels_gemm);

/* A workgroup is a square of subgroups, each of which holds a square of fragments. A step of k is SLICES
 * fragments deep. */
enum { SUBGROUPS_A_SIDE = 2, FRAGMENTS_A_SIDE = 4, SLICES = 2 };

enum { LEAST_SIZE = 256 };

typedef struct product {
    const products *operands;
    gemm_task params;
} product;

/* The device's largest cooperative-matrix shape for f16 with f32 sums, or NULL. */
static const twq_matrix_shape *find_fragment(const twq_device_info *info) {
    const twq_matrix_shape *best = NULL;
    for (size_t i = 0; i < info->matrix_shape_count; i++) {
        const twq_matrix_shape *shape = &info->matrix_shapes[i];
        if (shape->input_type == TWQ_TYPE_F16 && shape->sum_type == TWQ_TYPE_F32 &&
            (!best || shape->m * shape->n * shape->k > best->m * best->n * best->k)) {
            best = shape;
        }
    }
    return info->features & TWQ_FEATURE_COOPERATIVE_MATRIX ? best : NULL;
}

static void release_kernel(void *kernel) {
    twq_kernel_destroy(kernel);
}

static twq_kernel *create_kernel(bench *b, const twq_matrix_shape *fragment, twq_shape tile) {
    const twq_constant constants[] = {
        twq_integer_constant(GEMM_ID_INVOCATIONS,
                             SUBGROUPS_A_SIDE * SUBGROUPS_A_SIDE * b->info.subgroup_size),
        twq_integer_constant(GEMM_ID_TILE_M, (int64_t)tile.m),
        twq_integer_constant(GEMM_ID_TILE_N, (int64_t)tile.n),
        twq_integer_constant(GEMM_ID_TILE_K, (int64_t)tile.k),
        twq_integer_constant(GEMM_ID_TRANSPOSED_B, true),
        twq_integer_constant(GEMM_ID_KHR_SUBGROUP_SIZE, b->info.subgroup_size),
        twq_integer_constant(GEMM_ID_KHR_FRAGMENT_M, fragment->m),
        twq_integer_constant(GEMM_ID_KHR_FRAGMENT_N, fragment->n),
        twq_integer_constant(GEMM_ID_KHR_FRAGMENT_K, fragment->k),
    };
    twq_kernel *kernel = NULL;
    bench_try(b, twq_kernel_create(b->device,
                                   TWQ_DESC(twq_kernel_desc, .spirv = kernels_gemm,
                                            .spirv_size = kernels_gemm_size, .constants = constants,
                                            .constant_count = COUNT_OF(constants), .label = "KHR GEMM"),
                                   &kernel));
    return bench_own(b, kernel, release_kernel);
}

static void enqueue_product(bench *b, const job *work, twq_queue *queue) {
    const product *self = work->state;
    bench_try(b, twq_launch(
                     queue, work->kernel, work->groups,
                     TWQ_DESC(twq_launch_desc, .params = &self->params, .params_size = sizeof self->params)));
}

static void check_product(bench *b, const job *work, twq_queue *queue) {
    const product *self = work->state;
    products_check(b, work, queue, self->operands);
}

static product *make_product(bench *b, uint32_t size) {
    twq_shape *cube = bench_allocate(b, 1, sizeof *cube);
    *cube = twq_mnk(size, size, size);
    product *self = bench_allocate(b, 1, sizeof *self);
    self->operands = products_create(
        b, &(products_desc){.type = TWQ_TYPE_F16, .layout = TRANSPOSED_B, .shapes = cube, .count = 1});
    self->params = (gemm_task){
        .leading = {size, size, size, size},
        .m = size,
        .n = size,
        .k = size,
        .split_depth = size,
        .options = GEMM_OPTION_NARROW_OUT | 1 << GEMM_OPTION_INNER_BATCHES_SHIFT,
    };
    const float alpha = 1;
    memcpy(&self->params.alpha, &alpha, sizeof alpha);
    if (bench_well(b)) {
        const twq_gemm_desc *desc = self->operands->problems->desc;
        bench_try(b, twq_buffer_get_address(desc->a.range.buffer, &self->params.starts[GEMM_TASK_A]));
        bench_try(b, twq_buffer_get_address(desc->b.range.buffer, &self->params.starts[GEMM_TASK_B]));
        bench_try(b, twq_buffer_get_address(desc->out.range.buffer, &self->params.starts[GEMM_TASK_OUT]));
    }
    return self;
}

workload gemm_shader_workload(bench *b, uint64_t bytes) {
    const twq_matrix_shape *fragment = find_fragment(&b->info);
    if (!fragment) {
        bench_skip(b, "the device has no cooperative matrices of f16");
        return (workload){0};
    }
    /* The other workloads use all of `bytes`. A GEMM does far more arithmetic for each byte, so it uses less:
     * its size is 4096 when they have 256 MiB. */
    uint32_t size = LEAST_SIZE;
    while (4 * sizeof(float) * size * size < bytes) {
        size *= 2;
    }
    /* A CPU driver takes minutes to compile the large tile. */
    uint64_t side = SUBGROUPS_A_SIDE * (bench_on_cpu(b) ? 1 : FRAGMENTS_A_SIDE);
    twq_shape tile = twq_mnk(side * fragment->m, side * fragment->n, (uint64_t)SLICES * fragment->k);
    product *self = make_product(b, size);
    job work = {.label = "KHR GEMM",
                .enqueue = enqueue_product,
                .check = check_product,
                .output = twq_whole(self->operands->out),
                .state = self,
                .kernel = create_kernel(b, fragment, tile),
                .groups = twq_groups((uint32_t)(size / tile.m * (size / tile.n)), 1, 1)};
    return (workload){work, self->operands->operations};
}
