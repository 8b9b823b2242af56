/* A workload that launches the library's own cooperative-matrix GEMM shader as a user would launch any
 * shader. Its constants are those of the kernel khr_large. */
#include "commands/bench/kernels/workloads.h"

#include <string.h>

#include "commands/bench/requirements.h"
#include "commands/bench/work/products.h"
#include "commands/bench/work/roles.h"
#include "shaders/gemm/params.h"

DECLARE_SHADER(kernels_gemm);

/* A workgroup is a square of subgroups, each of which holds a square of fragments. A step of k is
 * SLICES fragments deep. */
enum { SUBGROUPS_A_SIDE = 2, FRAGMENTS_A_SIDE = 4, SLICES = 2 };

enum { LEAST_SIZE = 256 };

typedef struct product {
    const products *operands;
    gemm_task params;
} product;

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
    return bench_own_kernel(b, kernel);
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
    if (bench_is_ok(b)) {
        const twq_gemm_desc *desc = self->operands->problems->desc;
        bench_try(b, twq_buffer_get_address(desc->a.range.buffer, &self->params.starts[GEMM_TASK_A]));
        bench_try(b, twq_buffer_get_address(desc->b.range.buffer, &self->params.starts[GEMM_TASK_B]));
        bench_try(b, twq_buffer_get_address(desc->out.range.buffer, &self->params.starts[GEMM_TASK_OUT]));
    }
    return self;
}

workload gemm_shader_workload(bench *b, uint64_t bytes) {
    twq_matrix_shape fragment = roles_matrix_shape(b);
    if (!bench_is_ok(b)) {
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
    twq_shape tile = twq_mnk(side * fragment.m, side * fragment.n, (uint64_t)SLICES * fragment.k);
    /* Shared memory holds one step of both inputs, with 16 bytes of padding after each row. */
    uint64_t shared_bytes = (tile.m + tile.n) * (tile.k * twq_type_size(TWQ_TYPE_F16) + 16);
    bench_require(b, (requirements){.shared_bytes = (uint32_t)shared_bytes});
    product *self = make_product(b, size);
    job work = {.label = "KHR GEMM",
                .enqueue = enqueue_product,
                .check = check_product,
                .output = twq_whole(self->operands->out),
                .state = self,
                .kernel = create_kernel(b, &fragment, tile),
                .groups = twq_groups((uint32_t)(size / tile.m * (size / tile.n)), 1, 1)};
    return (workload){work, self->operands->operations};
}
