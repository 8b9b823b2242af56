#include "commands/tune/operands.h"

#include "base/numbers.h"
#include "common/elements.h"
#include "common/gemm_flags.h"
#include "common/text.h"
#include "measure/clock.h"
#include "measure/sampling.h"

#include <math.h>
#include <stdlib.h>

enum {
    VECTOR_BYTES = 16,    /* no kernel gains from rows that are aligned to more */
    COPY_ALIGNMENT = 256, /* each copy is as well aligned as in a buffer of its own */
    MAX_CHECKED_PRODUCTS = 64,
    POISON = 0xff,
};

static const double MAX_ELEMENTS = 0x1p48; /* more than any memory holds, but far from overflow */

/* Scales a sum of random i8 products to about 32, once divided by the root of k. */
static const double REQUANTIZING_SCALE = 0.006;

static char *fault_of(twq_status status) {
    return status == TWQ_OK ? NULL : format_text("%s", twq_last_error());
}

/* With an `alignment`, the rows are padded, and the matrix starts so that they have just that alignment. */
static operand lay_out(twq_type type, uint64_t rows, uint64_t columns, uint64_t products,
                       uint32_t alignment) {
    uint64_t leading = alignment ? round_up(columns, elements_in_bytes(type, VECTOR_BYTES)) : columns;
    twq_range range = {.offset = alignment % VECTOR_BYTES,
                       .size = bytes_of_elements(type, products * rows * leading)};
    return (operand){.first = {.range = range, .type = type, .leading_dimension = leading},
                     .stride = products > 1 ? rows * leading : 0,
                     .copy_bytes = round_up(range.offset + range.size, COPY_ALIGNMENT)};
}

static operand lay_out_input(const tune_case *problem, uint64_t rows, uint64_t columns, bool transposed) {
    operand input = lay_out(problem->type, transposed ? columns : rows, transposed ? rows : columns,
                            problem->products, problem->alignment);
    input.first.transposed = transposed;
    return input;
}

/* Quantized weights are always aligned, so the problem's alignment concerns only A. */
static void lay_out_weights(const tune_case *problem, operand *weights, operand *scales) {
    twq_shape shape = problem->shape;
    *weights = lay_out(problem->weights, shape.n, shape.k, problem->products, 0);
    weights->first.transposed = 1;
    *scales = lay_out(problem->type, shape.n, shape.k / problem->group_size, problem->products, 0);
}

static void lay_out_all(operands *set) {
    const tune_case *problem = &set->problem;
    twq_shape shape = problem->shape;
    operand *matrices = set->matrices;
    matrices[OPERAND_A] = lay_out_input(problem, shape.m, shape.k, problem->layout & TRANSPOSED_A);
    if (problem->weights) {
        lay_out_weights(problem, &matrices[OPERAND_B], &matrices[OPERAND_SCALES]);
    } else {
        matrices[OPERAND_B] = lay_out_input(problem, shape.k, shape.n, problem->layout & TRANSPOSED_B);
    }
    matrices[OPERAND_OUT] = lay_out(problem->out_type, shape.m, shape.n, problem->products, 0);
    if (problem->addends & ADDS_C) {
        matrices[OPERAND_C] = matrices[OPERAND_OUT];
    }
    if (problem->addends & ADDS_BIAS) {
        matrices[OPERAND_BIAS] = lay_out(problem->out_type, 1, shape.n, 1, 0);
    }
    set->batch = (twq_batch){.count = problem->products,
                             .a_stride = matrices[OPERAND_A].stride,
                             .b_stride = matrices[OPERAND_B].stride,
                             .c_stride = matrices[OPERAND_C].stride,
                             .out_stride = matrices[OPERAND_OUT].stride};
    uint64_t copy_bytes = 0;
    for (size_t i = 0; i < OPERAND_COUNT; i++) {
        copy_bytes += matrices[i].copy_bytes;
    }
    bool on_cpu = set->info->type == TWQ_DEVICE_CPU;
    set->copy_count = on_cpu ? 1 : copies_beyond_cache(set->info->l2_bytes, copy_bytes);
}

static twq_status create_buffer(operands *set, twq_device *device, size_t index) {
    operand *matrix = &set->matrices[index];
    twq_buffer **buffer = &matrix->first.range.buffer;
    const twq_buffer_desc *desc = TWQ_DESC(twq_buffer_desc, .size = set->copy_count * matrix->copy_bytes);
    twq_status status = twq_buffer_create(device, desc, buffer);
    if (status != TWQ_OK || index == OPERAND_OUT) {
        return status;
    }
    twq_type type = matrix->first.type;
    matrix->source = index == OPERAND_SCALES ? data_create_scales(type, set->problem.weights, index + 1)
                                             : data_create(type, index + 1);
    return data_repeat(&matrix->source, set->queue, *buffer);
}

char *operands_open(operands *set, const tune_case *problem, twq_device *device, const twq_device_info *info,
                    twq_queue *queue) {
    *set = (operands){.problem = *problem, .info = info, .queue = queue};
    twq_shape shape = problem->shape;
    double elements = (double)(shape.m * shape.k + shape.k * shape.n + shape.m * shape.n);
    if (elements * (double)problem->products > MAX_ELEMENTS) {
        return format_text("the matrices are larger than any device's memory");
    }
    lay_out_all(set);
    twq_status status = TWQ_OK;
    for (size_t i = 0; i < OPERAND_COUNT && status == TWQ_OK; i++) {
        if (set->matrices[i].copy_bytes > 0) {
            status = create_buffer(set, device, i);
        }
    }
    return fault_of(status);
}

void operands_close(operands *set) {
    for (operand *matrix = set->matrices; matrix < set->matrices + OPERAND_COUNT; matrix++) {
        twq_buffer_destroy(matrix->first.range.buffer);
        free((void *)matrix->source.block);
        free((void *)matrix->source.values);
    }
}

/* The matrix in one copy, from one product of the batch on. */
static twq_matrix matrix_at(const operand *matrix, size_t copy, uint64_t product) {
    twq_matrix placed = matrix->first;
    uint64_t skipped = bytes_of_elements(placed.type, product * matrix->stride);
    placed.range.offset += copy * matrix->copy_bytes + skipped;
    placed.range.size -= skipped;
    return placed;
}

static twq_gemm_problem problem_at(const operands *set, const char *kernel, size_t copy, uint64_t product,
                                   twq_gemm_desc *desc) {
    const tune_case *problem = &set->problem;
    *desc = (twq_gemm_desc){
        .struct_size = sizeof *desc,
        .a = matrix_at(&set->matrices[OPERAND_A], copy, product),
        .b = matrix_at(&set->matrices[OPERAND_B], copy, product),
        .c = matrix_at(&set->matrices[OPERAND_C], copy, product),
        .out = matrix_at(&set->matrices[OPERAND_OUT], copy, product),
        .batches = &set->batch,
        .batch_levels = 1,
        .bias = matrix_at(&set->matrices[OPERAND_BIAS], copy, product).range,
        .activation = problem->activation,
        .units = problem->units,
        .flags = problem->flags,
        .kernel = kernel,
        .scales = matrix_at(&set->matrices[OPERAND_SCALES], copy, product).range,
        .group_size = problem->group_size,
    };
    /* Without a scale an i8 output would saturate, and hide a wrong sum. */
    double alpha =
        problem->out_type == TWQ_TYPE_I8 ? (float)(REQUANTIZING_SCALE / sqrt((double)problem->shape.k)) : 1;
    return (twq_gemm_problem){problem->shape, alpha, problem->addends & ADDS_C ? 1 : 0, desc};
}

twq_gemm_problem operands_problem(const operands *set, const char *kernel, twq_gemm_desc *desc) {
    return problem_at(set, kernel, 0, 0, desc);
}

gemm_inputs operands_inputs(const operands *set) {
    const operand *matrices = set->matrices;
    return (gemm_inputs){.a = &matrices[OPERAND_A].source,
                         .b = &matrices[OPERAND_B].source,
                         .c = &matrices[OPERAND_C].source,
                         .bias = &matrices[OPERAND_BIAS].source,
                         .scales = &matrices[OPERAND_SCALES].source};
}

static twq_status enqueue(const operands *set, const char *kernel, size_t copy) {
    twq_gemm_desc desc;
    twq_gemm_problem problem = problem_at(set, kernel, copy, 0, &desc);
    return twq_gemm(set->queue, problem.shape, problem.alpha, problem.beta, &desc);
}

/* Checks evenly spaced products of the batch, including the first and the last. */
static char *check_output(const operands *set) {
    gemm_inputs inputs = operands_inputs(set);
    uint64_t products = set->problem.products;
    size_t count = min_u64(products, MAX_CHECKED_PRODUCTS);
    char *fault = NULL;
    for (size_t i = 0; i < count && !fault; i++) {
        twq_gemm_desc desc;
        twq_gemm_problem product = problem_at(set, NULL, 0, i ? (products - 1) * i / (count - 1) : 0, &desc);
        fault = gemm_check_product(set->queue, &product, &inputs, i, count);
    }
    return fault;
}

char *operands_verify(operands *set, const char *kernel) {
    const uint8_t poison = POISON;
    const operand *out = &set->matrices[OPERAND_OUT];
    twq_range whole_copy = twq_part(out->first.range.buffer, 0, out->copy_bytes);
    twq_status status = twq_fill(set->queue, whole_copy, &poison, sizeof poison);
    if (status == TWQ_OK) {
        status = enqueue(set, kernel, 0);
    }
    return status == TWQ_OK ? check_output(set) : fault_of(status);
}

char *operands_time(operands *set, const char *kernel, size_t repeats, double *seconds) {
    double start = host_seconds();
    twq_status status = TWQ_OK;
    for (size_t i = 0; i < repeats && status == TWQ_OK; i++) {
        set->next_copy = (set->next_copy + 1) % set->copy_count;
        status = enqueue(set, kernel, set->next_copy);
        if (status == TWQ_OK && i == 0) {
            status = twq_queue_flush(set->queue); /* so that the device works while the rest is enqueued */
        }
    }
    if (status == TWQ_OK) {
        status = finish_promptly(set->info, set->queue);
    }
    *seconds = (host_seconds() - start) / (double)repeats;
    return fault_of(status);
}
