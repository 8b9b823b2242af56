#include "commands/bench/work/products.h"

#include "base/numbers.h"
#include "commands/bench/variant.h"
#include "common/elements.h"
#include "measure/gemm_check.h"

enum {
    MATRIX_ALIGNMENT = 256,      /* in elements; a matrix is as well aligned as in a buffer of its own */
    BINDING_MARGIN_BYTES = 8192, /* more than twq_gemm's kernels keep spare in a binding */
    CPU_FITTED_SIZE = 256,
    FIRST_FITTED_SIZE = 1024,
    LAST_FITTED_SIZE = 4096,
};

static const double FITTED_SECONDS = 0.004; /* the next size takes eight times as long */
static const double MAX_ELEMENTS = 0x1p48;  /* more than any memory holds, but far from overflow */

/* The state of a job: which products of the set it computes, and how. */
typedef struct part {
    products *set;
    products_method method;
    const char *kernel;
    size_t first, count;
} part;

/* Integer sums do not fit the inputs' type, so they are always stored as they are. */
static twq_type output_type(const products_desc *desc) {
    bool stores_sums = desc->stores_sums || !type_is_real(desc->type);
    return stores_sums ? element_type_of(desc->type)->gemm_sum_type : desc->type;
}

static uint64_t padded(uint64_t elements) {
    return round_up(elements, MATRIX_ALIGNMENT);
}

static size_t count_copies(const bench *b, const products_desc *desc, uint64_t copy_bytes) {
    if (!desc->rotates || bench_on_cpu(b)) {
        return 1;
    }
    twq_figure l2 = b->info.l2_bytes.origin ? b->info.l2_bytes : b->cuda_info.l2_bytes;
    return copies_beyond_cache(l2, copy_bytes);
}

/* Places a matrix at element *next of the buffer, and moves *next past it. */
static twq_matrix place_matrix(twq_buffer *buffer, uint64_t *next, uint64_t elements, twq_type type,
                               bool transposed) {
    size_t size = twq_type_size(type);
    twq_matrix matrix = {twq_part(buffer, *next * size, elements * size), type, transposed, 0};
    *next += padded(elements);
    return matrix;
}

static void place_problems(bench *b, products *set, twq_buffer *a, twq_buffer *second) {
    const products_desc *desc = &set->desc;
    size_t total = set->copy_count * desc->count;
    twq_gemm_desc *descs = bench_allocate(b, total, sizeof *descs);
    set->problems = bench_allocate(b, total, sizeof *set->problems);
    uint64_t next[3] = {0};
    for (size_t i = 0; i < total; i++) {
        twq_shape shape = desc->shapes[i % desc->count];
        descs[i] = (twq_gemm_desc){
            .struct_size = sizeof descs[i],
            .a = place_matrix(a, &next[0], shape.m * shape.k, desc->type, desc->layout & TRANSPOSED_A),
            .b = place_matrix(second, &next[1], shape.k * shape.n, desc->type, desc->layout & TRANSPOSED_B),
            .out = place_matrix(set->out, &next[2], shape.m * shape.n, output_type(desc), false),
            .units = desc->units,
            .flags = desc->flags};
        set->problems[i] = (twq_gemm_problem){shape, 1, 0, &descs[i]};
    }
    twq_shape first = desc->shapes[0];
    set->batch = (twq_batch){.count = desc->count,
                             .a_stride = padded(first.m * first.k),
                             .b_stride = padded(first.k * first.n),
                             .out_stride = padded(first.m * first.n)};
}

static void require_buffer_size(bench *b, const twq_device_info *info, uint64_t bytes) {
    if (bytes > info->max_buffer_bytes) {
        bench_skip(b, "the matrices need a buffer of %s, but %s allows %s", bytes_text(bytes).text, info->id,
                   bytes_text(info->max_buffer_bytes).text);
    }
}

static products *create_on(bench *b, const products_desc *desc, twq_device *device,
                           const twq_device_info *info, twq_queue *queue) {
    products *set = bench_allocate(b, 1, sizeof *set);
    *set = (products){.desc = *desc, .a = data_random(b, desc->type, 1), .b = data_random(b, desc->type, 2)};
    size_t size = twq_type_size(desc->type);
    uint64_t a_bytes = 0;
    uint64_t b_bytes = 0;
    uint64_t out_bytes = 0;
    for (const twq_shape *shape = desc->shapes; shape < desc->shapes + desc->count; shape++) {
        if ((double)(shape->m * shape->k + shape->k * shape->n + shape->m * shape->n) > MAX_ELEMENTS) {
            bench_skip(b, "the matrices are larger than any device's memory");
        }
        a_bytes += padded(shape->m * shape->k) * size;
        b_bytes += padded(shape->k * shape->n) * size;
        out_bytes += padded(shape->m * shape->n) * twq_type_size(output_type(desc));
        set->operations += 2 * (double)shape->m * (double)shape->n * (double)shape->k;
    }
    set->copy_count = bench_is_ok(b) ? count_copies(b, desc, a_bytes + b_bytes + out_bytes) : 1;
    require_buffer_size(b, info, set->copy_count * a_bytes);
    require_buffer_size(b, info, set->copy_count * b_bytes);
    require_buffer_size(b, info, set->copy_count * out_bytes);
    twq_buffer *a = bench_buffer_on(b, device, set->copy_count * a_bytes, TWQ_MEMORY_DEVICE);
    twq_buffer *second = bench_buffer_on(b, device, set->copy_count * b_bytes, TWQ_MEMORY_DEVICE);
    set->out = bench_buffer_on(b, device, set->copy_count * out_bytes, TWQ_MEMORY_DEVICE);
    data_fill(b, &set->a, queue, a);
    data_fill(b, &set->b, queue, second);
    place_problems(b, set, a, second);
    return set;
}

static bool exceeds_binding(const bench *b, const twq_matrix *matrix) {
    return matrix->range.size + BINDING_MARGIN_BYTES > b->info.max_binding_bytes;
}

/* docs/gemm.md allows twq_gemm to refuse two of the things that a case may ask for: a demand for matrix
 * units, and a matrix that is larger than a binding. Only the library knows whether it has a kernel for them,
 * so it is asked. Any other refusal is left to fail the case when the product runs. */
static void require_kernel(bench *b, const twq_gemm_problem *product) {
    const twq_gemm_desc *desc = product->desc;
    bool demands_matrix_units = desc->units == TWQ_UNITS_MATRIX;
    bool is_oversized =
        exceeds_binding(b, &desc->a) || exceeds_binding(b, &desc->b) || exceeds_binding(b, &desc->out);
    if (!bench_is_ok(b) || (!demands_matrix_units && !is_oversized)) {
        return;
    }
    twq_gemm_choice choice = {.struct_size = sizeof choice};
    twq_status status = twq_gemm_get_choice(b->device, product, 0, &choice, NULL);
    if ((status == TWQ_ERROR_UNSUPPORTED && demands_matrix_units) ||
        (status == TWQ_ERROR_LIMIT && is_oversized)) {
        bench_skip(b, "%s", twq_last_error());
    }
}

products *products_create(bench *b, const products_desc *desc) {
    products *set = create_on(b, desc, b->device, &b->info, b->queues[0]);
    require_kernel(b, &set->problems[0]);
    return set;
}

products *products_create_for_yardstick(bench *b, const products_desc *desc) {
    return create_on(b, desc, b->cuda_device, &b->cuda_info, b->cuda_queue);
}

static const twq_gemm_problem *last_problems(const products *set) {
    return &set->problems[set->last_copy * set->desc.count];
}

const twq_gemm_problem *products_rotate(products *set) {
    set->last_copy = (set->last_copy + 1) % set->copy_count;
    return last_problems(set);
}

static void extend(twq_matrix *matrix, uint64_t stride, uint64_t count) {
    matrix->range.size += (count - 1) * stride * twq_type_size(matrix->type);
}

/* Returns the product's desc, extended to the whole batch if the method is PRODUCTS_BATCHED. */
static twq_gemm_desc desc_for(const products *set, const twq_gemm_problem *first, products_method method) {
    twq_gemm_desc desc = *first->desc;
    if (method == PRODUCTS_BATCHED) {
        desc.batches = &set->batch;
        desc.batch_levels = 1;
        extend(&desc.a, set->batch.a_stride, set->batch.count);
        extend(&desc.b, set->batch.b_stride, set->batch.count);
        extend(&desc.out, set->batch.out_stride, set->batch.count);
    }
    return desc;
}

static void enqueue_gemm(bench *b, const job *work, twq_queue *queue, const twq_gemm_problem *product) {
    const part *some = work->state;
    twq_gemm_desc desc = desc_for(some->set, product, some->method);
    desc.kernel = some->kernel;
    desc.label = work->label;
    bench_try(b, twq_gemm(queue, product->shape, 1, 0, &desc));
}

static void enqueue_part(bench *b, const job *work, twq_queue *queue) {
    const part *some = work->state;
    const twq_gemm_problem *problems = products_rotate(some->set) + some->first;
    switch (some->method) {
    case PRODUCTS_ONE_BY_ONE:
        for (size_t i = 0; i < some->count; i++) {
            enqueue_gemm(b, work, queue, &problems[i]);
        }
        break;
    case PRODUCTS_BATCHED:
        enqueue_gemm(b, work, queue, &problems[0]);
        break;
    case PRODUCTS_GROUPED:
        bench_try(b, twq_gemm_grouped(queue, problems, some->count));
        break;
    }
}

static void check_product(bench *b, const job *work, twq_queue *queue, const products *set, size_t index) {
    if (!bench_is_ok(b)) {
        return;
    }
    gemm_inputs inputs = {.a = &set->a, .b = &set->b};
    char *fault = gemm_check_product(queue, &last_problems(set)[index], &inputs, index, set->desc.count);
    if (fault) {
        bench_fail(b, "%s: %s", work->label, fault);
    }
    free(fault);
}

void products_check(bench *b, const job *work, twq_queue *queue, const products *set) {
    for (size_t i = 0; i < set->desc.count; i++) {
        check_product(b, work, queue, set, i);
    }
}

static void check_part(bench *b, const job *work, twq_queue *queue) {
    const part *some = work->state;
    for (size_t i = some->first; i < some->first + some->count; i++) {
        check_product(b, work, queue, some->set, i);
    }
}

static job part_job(bench *b, part some, twq_range output) {
    part *kept = bench_allocate(b, 1, sizeof *kept);
    *kept = some;
    return (job){
        .label = "product", .enqueue = enqueue_part, .check = check_part, .output = output, .state = kept};
}

job products_job(bench *b, products *set, products_method method, const char *kernel) {
    return part_job(b, (part){set, method, kernel, 0, set->desc.count}, twq_whole(set->out));
}

job products_single_job(bench *b, products *set, size_t index) {
    return part_job(b, (part){set, PRODUCTS_ONE_BY_ONE, NULL, index, 1},
                    set->problems[index].desc->out.range);
}

bool products_get_choice(bench *b, const products *set, products_method method, size_t index,
                         twq_gemm_choice *choice, twq_occupancy *occupancy) {
    twq_gemm_desc desc = desc_for(set, set->problems, method);
    twq_gemm_problem first = {set->problems->shape, 1, 0, &desc};
    *choice = (twq_gemm_choice){.struct_size = sizeof *choice};
    if (occupancy) {
        *occupancy = (twq_occupancy){.struct_size = sizeof *occupancy};
    }
    return bench_is_ok(b) && bench_try(b, twq_gemm_get_choice(b->device, &first, index, choice, occupancy));
}

predict_job products_model(bench *b, const products *set) {
    /* A GEMM's workgroup is built to keep its SM busy by itself. */
    predict_job model = {.group_load = 1};
    twq_gemm_choice choice;
    products_get_choice(b, set, PRODUCTS_ONE_BY_ONE, 0, &choice, &model.occupancy);
    model.groups = (uint64_t)choice.groups.x * choice.groups.y * choice.groups.z;
    return model;
}

static double cube_seconds(bench *b, uint64_t size) {
    twq_shape cube = twq_mnk(size, size, size);
    products_desc desc = {.type = TWQ_TYPE_F32, .layout = TRANSPOSED_B, .shapes = &cube, .count = 1};
    job work = products_job(b, products_create(b, &desc), PRODUCTS_ONE_BY_ONE, NULL);
    return bench_rough_seconds(b, &work);
}

uint64_t products_fitted_size(bench *b) {
    if (bench_on_cpu(b)) {
        return CPU_FITTED_SIZE; /* a measurement would vary with the machine's load */
    }
    if (b->fitted_gemm_size) {
        return b->fitted_gemm_size;
    }
    uint64_t size = FIRST_FITTED_SIZE;
    while (size < LAST_FITTED_SIZE && cube_seconds(b, size) < FITTED_SECONDS && bench_is_ok(b)) {
        size *= 2;
    }
    b->fitted_gemm_size = bench_is_ok(b) ? size : 0;
    return size;
}
