/* Creates the operands of a set of products. Each operand has one buffer, which holds it for every product of
 * the first copy, then for every product of the second, and so on. */
#include "commands/bench/work/products.h"

#include "base/numbers.h"
#include "common/elements.h"

enum {
    MATRIX_ALIGNMENT = 256,      /* in elements; a matrix is as well aligned as in a buffer of its own */
    BINDING_MARGIN_BYTES = 8192, /* more than twq_gemm's kernels keep spare in a binding */
};

typedef enum role { A, B, C, BIAS, SCALES, OUT, ROLE_COUNT } role;

static const double MAX_ELEMENTS = 0x1p48; /* more than any memory holds, but far from overflow */

/* One operand of one product. It has no elements if the product does without it. */
typedef struct operand {
    twq_type type;
    uint64_t elements;
    uint64_t stride; /* the elements up to the same operand of the next product */
} operand;

/* The buffer of one role, while it is being divided among the products. */
typedef struct store {
    twq_buffer *buffer;
    uint64_t used_bytes;
} store;

static operand padded(twq_type type, uint64_t elements) {
    return (operand){type, elements, round_up(elements, MATRIX_ALIGNMENT)};
}

/* The scales of a batch lie as its weights do, so their stride follows from B's. */
static operand scales_of(const products_desc *desc, twq_shape shape) {
    uint64_t group_size = desc->weights ? weights_group_size(shape.k) : 0;
    if (group_size == 0) {
        return (operand){.type = desc->type};
    }
    operand weights = padded(desc->weights, shape.k * shape.n);
    return (operand){desc->type, weights.elements / group_size, weights.stride / group_size};
}

static operand operand_of(const products_desc *desc, twq_shape shape, role which) {
    twq_type out =
        desc->stores_sums ? element_type_of(desc->type)->gemm_sum_type : usual_out_type(desc->type);
    switch (which) {
    case A:
        return padded(desc->type, shape.m * shape.k);
    case B:
        return padded(desc->weights ? desc->weights : desc->type, shape.k * shape.n);
    case C:
        return padded(out, desc->addends & ADDS_C ? shape.m * shape.n : 0);
    case BIAS:
        return padded(out, desc->addends & ADDS_BIAS ? shape.n : 0);
    case SCALES:
        return scales_of(desc, shape);
    default:
        return padded(out, shape.m * shape.n);
    }
}

/* Returns the bytes that one copy of all the products takes in a role's buffer. */
static uint64_t copy_bytes_of(const products_desc *desc, role which) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < desc->count; i++) {
        operand part = operand_of(desc, desc->shapes[i], which);
        bytes += bytes_of_elements(part.type, part.stride);
    }
    return bytes;
}

static size_t count_copies(const bench *b, const products_desc *desc) {
    if (!desc->rotates || bench_on_cpu(b) || !bench_is_ok(b)) {
        return 1;
    }
    uint64_t copy_bytes = 0;
    for (role which = A; which < ROLE_COUNT; which++) {
        copy_bytes += copy_bytes_of(desc, which);
    }
    twq_figure l2 = b->info.l2_bytes.origin ? b->info.l2_bytes : b->cuda_info.l2_bytes;
    return copies_beyond_cache(l2, copy_bytes);
}

/* Takes the next part of a role's buffer for an operand. */
static twq_matrix place(store *stores, const products_desc *desc, twq_shape shape, role which) {
    operand part = operand_of(desc, shape, which);
    if (part.elements == 0) {
        return (twq_matrix){0};
    }
    store *from = &stores[which];
    twq_range range = twq_part(from->buffer, from->used_bytes, bytes_of_elements(part.type, part.elements));
    from->used_bytes += bytes_of_elements(part.type, part.stride);
    bool transposed =
        (which == A && (desc->layout & TRANSPOSED_A)) || (which == B && (desc->layout & TRANSPOSED_B));
    return (twq_matrix){.range = range, .type = part.type, .transposed = transposed};
}

static void place_problems(bench *b, products *set, store *stores) {
    const products_desc *desc = &set->desc;
    size_t total = set->copy_count * desc->count;
    twq_gemm_desc *descs = bench_allocate(b, total, sizeof *descs);
    set->descs = descs;
    set->problems = bench_allocate(b, total, sizeof *set->problems);
    for (size_t i = 0; i < total; i++) {
        twq_shape shape = desc->shapes[i % desc->count];
        descs[i] = (twq_gemm_desc){.struct_size = sizeof descs[i],
                                   .a = place(stores, desc, shape, A),
                                   .b = place(stores, desc, shape, B),
                                   .c = place(stores, desc, shape, C),
                                   .out = place(stores, desc, shape, OUT),
                                   .bias = place(stores, desc, shape, BIAS).range,
                                   .activation = desc->activation,
                                   .units = desc->units,
                                   .flags = desc->flags,
                                   .scales = place(stores, desc, shape, SCALES).range,
                                   .group_size = desc->weights ? weights_group_size(shape.k) : 0};
        set->problems[i] = (twq_gemm_problem){shape, 1, desc->addends & ADDS_C ? 1 : 0, &descs[i]};
    }
    twq_shape first = desc->shapes[0];
    set->batch = (twq_batch){.count = desc->count,
                             .a_stride = operand_of(desc, first, A).stride,
                             .b_stride = operand_of(desc, first, B).stride,
                             .c_stride = operand_of(desc, first, C).stride,
                             .out_stride = operand_of(desc, first, OUT).stride,
                             .bias_stride = operand_of(desc, first, BIAS).stride};
}

/* Fills an input's buffer, and returns what with. Returns NULL if the products do without that input. */
static const data *fill_input(bench *b, const products_desc *desc, const store *stores, role which,
                              twq_queue *queue) {
    if (!stores[which].buffer) {
        return NULL;
    }
    twq_type type = operand_of(desc, desc->shapes[0], which).type;
    uint64_t seed = which + 1;
    data *source = bench_allocate(b, 1, sizeof *source);
    *source = which == SCALES ? data_own(b, data_create_scales(type, desc->weights, seed))
                              : data_random(b, type, seed);
    data_fill(b, source, queue, stores[which].buffer);
    return source;
}

static void require_possible_shape(bench *b, const products_desc *desc, twq_shape shape) {
    if ((double)(shape.m * shape.k + shape.k * shape.n + shape.m * shape.n) > MAX_ELEMENTS) {
        bench_skip(b, "the matrices are larger than any device's memory");
    }
    if (desc->weights && weights_group_size(shape.k) == 0) {
        bench_skip(b, "k is not a whole number of groups of quantized weights");
    }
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
    set->desc = *desc;
    for (const twq_shape *shape = desc->shapes; shape < desc->shapes + desc->count; shape++) {
        require_possible_shape(b, desc, *shape);
        set->operations += 2 * (double)shape->m * (double)shape->n * (double)shape->k;
    }
    set->copy_count = count_copies(b, desc);
    for (role which = A; which < ROLE_COUNT; which++) {
        require_buffer_size(b, info, set->copy_count * copy_bytes_of(desc, which));
    }
    store stores[ROLE_COUNT] = {0};
    for (role which = A; which < ROLE_COUNT; which++) {
        uint64_t bytes = set->copy_count * copy_bytes_of(desc, which);
        stores[which].buffer = bytes ? bench_buffer_on(b, device, bytes, TWQ_MEMORY_DEVICE) : NULL;
    }
    set->out = stores[OUT].buffer;
    set->inputs = (gemm_inputs){.a = fill_input(b, desc, stores, A, queue),
                                .b = fill_input(b, desc, stores, B, queue),
                                .c = fill_input(b, desc, stores, C, queue),
                                .bias = fill_input(b, desc, stores, BIAS, queue),
                                .scales = fill_input(b, desc, stores, SCALES, queue)};
    place_problems(b, set, stores);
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
