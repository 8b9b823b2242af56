#include "commands/bench/work/products.h"

#include "commands/bench/variant.h"
#include "common/elements.h"

enum {
    CPU_FITTED_SIZE = 256,
    FIRST_FITTED_SIZE = 1024,
    LAST_FITTED_SIZE = 4096,
};

static const double FITTED_SECONDS = 0.004; /* the next size takes eight times as long */

/* The state of a job: which products of the set it computes, and how. */
typedef struct part {
    products *set;
    products_method method;
    const char *kernel;
    size_t first, count;
} part;

static const twq_gemm_problem *last_problems(const products *set) {
    return &set->problems[set->last_copy * set->desc.count];
}

const twq_gemm_problem *products_rotate(products *set) {
    set->last_copy = (set->last_copy + 1) % set->copy_count;
    return last_problems(set);
}

/* Extends a range over the whole batch, if the product has that operand. */
static void extend(twq_range *range, twq_type type, uint64_t stride, const twq_batch *batch) {
    if (range->buffer) {
        range->size += bytes_of_elements(type, (batch->count - 1) * stride);
    }
}

/* Returns the product's desc, extended to the whole batch if the method is PRODUCTS_BATCHED. */
static twq_gemm_desc desc_for(const products *set, const twq_gemm_problem *first, products_method method) {
    twq_gemm_desc desc = *first->desc;
    if (method == PRODUCTS_BATCHED) {
        const twq_batch *batch = &set->batch;
        desc.batches = batch;
        desc.batch_levels = 1;
        extend(&desc.a.range, desc.a.type, batch->a_stride, batch);
        extend(&desc.b.range, desc.b.type, batch->b_stride, batch);
        extend(&desc.c.range, desc.c.type, batch->c_stride, batch);
        extend(&desc.out.range, desc.out.type, batch->out_stride, batch);
        extend(&desc.bias, desc.out.type, batch->bias_stride, batch);
        extend(&desc.scales, desc.a.type, desc.group_size ? batch->b_stride / desc.group_size : 0, batch);
    }
    return desc;
}

static void enqueue_gemm(bench *b, const job *work, twq_queue *queue, const twq_gemm_problem *product) {
    const part *some = work->state;
    twq_gemm_desc desc = desc_for(some->set, product, some->method);
    desc.kernel = some->kernel;
    desc.label = work->label;
    bench_try(b, twq_gemm(queue, product->shape, product->alpha, product->beta, &desc));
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
    char *fault = gemm_check_product(queue, &last_problems(set)[index], &set->inputs, index, set->desc.count);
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
    twq_gemm_problem first = *set->problems;
    first.desc = &desc;
    *choice = (twq_gemm_choice){.struct_size = sizeof *choice};
    if (occupancy) {
        *occupancy = (twq_occupancy){.struct_size = sizeof *occupancy};
    }
    return bench_is_ok(b) && bench_try(b, twq_gemm_get_choice(b->device, &first, index, choice, occupancy));
}

const char *products_choice_text(bench *b, const twq_gemm_choice *choice) {
    return bench_text(b, "%s (%s)", choice->name,
                      choice->kernel_set == TWQ_KERNEL_SET_CUDA ? "CUDA kernel" : "shader");
}

const char *products_default_choice_text(bench *b, const products *set, products_method method) {
    twq_gemm_choice choice;
    return products_get_choice(b, set, method, 0, &choice, NULL) ? products_choice_text(b, &choice) : NULL;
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
