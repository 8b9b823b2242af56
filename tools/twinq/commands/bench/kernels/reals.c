/* The workloads on f32 data. Each has a formula that computes one element of its output on the host, and a
 * shared check compares a sample of the output with it. */
#include "commands/bench/kernels/workloads.h"
#include "common/elements.h"

#include <math.h>

DECLARE_SHADER(kernels_saxpy);
DECLARE_SHADER(kernels_transpose);
DECLARE_SHADER(kernels_stencil);
DECLARE_SHADER(kernels_softmax);
DECLARE_SHADER(kernels_nbody);
DECLARE_SHADER(kernels_sparse);

enum {
    CHECKED_PARTS = 31,
    SAXPY_VECTORS = 2,
    TRANSPOSE_TILE = 32,
    STENCIL_ROWS = 8,
    BODY_FLOATS = 4,
    BODY_GROUPS_PER_SM = 2,
    OPERATIONS_PER_INTERACTION = 20, /* the customary count for n-body benchmarks */
    SPARSE_LANES = 4,
    SPARSE_MEAN_ENTRIES = 32, /* per row */
    SPARSE_BAND = 4096,       /* a row's entries lie within this many columns */
};

typedef struct formula formula;
struct formula {
    double (*element)(const formula *self, const param *params, uint64_t index);
    uint64_t part_elements; /* how many neighbours are checked at each place */
    double tolerance;
    const data *x, *y;
    const uint32_t *row_starts, *columns; /* the sparse matrix's pattern */
};

data *workload_input(bench *b, twq_type type, uint64_t seed) {
    data *input = bench_allocate(b, 1, sizeof *input);
    *input = data_random(b, type, seed);
    return input;
}

static void check_formula(bench *b, const job *work, twq_queue *queue) {
    const formula *f = work->state;
    uint64_t count = work->output.size / sizeof(float);
    for (uint64_t part = 0; part < CHECKED_PARTS; part++) {
        uint64_t first = (count - f->part_elements) * part / (CHECKED_PARTS - 1);
        const float *values =
            job_read(b, work, queue, first * sizeof(float), f->part_elements * sizeof(float));
        for (uint64_t i = 0; i < f->part_elements && bench_is_ok(b); i++) {
            job_expect(b, work, first + i, values[i], f->element(f, work->params, first + i), f->tolerance);
        }
    }
}

/* Takes a job whose inputs are bound, and adds its output binding and its check. */
static job checked_by(bench *b, job work, formula f, uint64_t output_bytes) {
    formula *kept = bench_allocate(b, 1, sizeof *kept);
    *kept = f;
    work.label = b->case_name;
    work.state = kept;
    work.check = check_formula;
    work.output = twq_whole(bench_buffer(b, output_bytes));
    work.bindings[work.binding_count++] = work.output;
    return work;
}

static twq_range filled(bench *b, const data *source, uint64_t bytes) {
    return twq_whole(data_buffer(b, source, bytes / sizeof(float)));
}

/* Returns a job with one random input, and an output of the same size. */
static job map_job(bench *b, shader code, twq_size3 groups, formula f, uint64_t bytes) {
    f.x = workload_input(b, TWQ_TYPE_F32, 1);
    job work = {.kernel = bench_kernel(b, code, NULL, 0),
                .groups = groups,
                .bindings = {filled(b, f.x, bytes)},
                .binding_count = 1};
    return checked_by(b, work, f, bytes);
}

static double saxpy_element(const formula *f, const param *params, uint64_t index) {
    return params[1].real * data_at(f->x, index) + data_at(f->y, index);
}

workload saxpy_workload(bench *b, uint64_t bytes) {
    formula f = {.element = saxpy_element,
                 .part_elements = 4096,
                 .tolerance = 1e-6,
                 .x = workload_input(b, TWQ_TYPE_F32, 1),
                 .y = workload_input(b, TWQ_TYPE_F32, 2)};
    uint32_t vectors = (uint32_t)(bytes / VECTOR_BYTES);
    job work = {.kernel = bench_kernel(b, SHADER(kernels_saxpy), NULL, 0),
                .groups = twq_groups(vectors / WORKGROUP / SAXPY_VECTORS, 1, 1),
                .bindings = {filled(b, f.x, bytes), filled(b, f.y, bytes)},
                .binding_count = 2,
                .params = {{.integer = vectors}, {.real = 1.5F}},
                .param_count = 2};
    return (workload){checked_by(b, work, f, bytes), 3 * (double)bytes};
}

twq_size3 workload_matrix(uint64_t count) {
    uint64_t width = 1;
    while (width * width < count) {
        width *= 2;
    }
    return twq_groups((uint32_t)width, (uint32_t)(count / width), 1);
}

static void add_matrix_params(job *work, twq_size3 matrix) {
    work->params[work->param_count++].integer = matrix.x;
    work->params[work->param_count++].integer = matrix.y;
}

static double transposed_element(const formula *f, const param *params, uint64_t index) {
    uint64_t width = params[0].integer;
    uint64_t height = params[1].integer;
    return data_at(f->x, index % height * width + index / height);
}

workload transpose_workload(bench *b, uint64_t bytes) {
    twq_size3 matrix = workload_matrix(bytes / sizeof(float));
    job work = map_job(b, SHADER(kernels_transpose),
                       twq_groups(matrix.x / TRANSPOSE_TILE, matrix.y / TRANSPOSE_TILE, 1),
                       (formula){.element = transposed_element, .part_elements = 4096}, bytes);
    add_matrix_params(&work, matrix);
    return (workload){work, 2 * (double)bytes};
}

static double stencil_element(const formula *f, const param *params, uint64_t index) {
    uint64_t width = params[0].integer;
    uint64_t x = index % width;
    uint64_t y = index / width;
    double around = data_at(f->x, x > 0 ? index - 1 : index) +
                    data_at(f->x, x + 1 < width ? index + 1 : index) +
                    data_at(f->x, y > 0 ? index - width : index) +
                    data_at(f->x, y + 1 < params[1].integer ? index + width : index);
    return data_at(f->x, index) + params[2].real * (around - 4 * data_at(f->x, index));
}

workload stencil_workload(bench *b, uint64_t bytes) {
    twq_size3 matrix = workload_matrix(bytes / sizeof(float));
    job work =
        map_job(b, SHADER(kernels_stencil), twq_groups(matrix.x / WORKGROUP, matrix.y / STENCIL_ROWS, 1),
                (formula){.element = stencil_element, .part_elements = 4096, .tolerance = 1e-6}, bytes);
    add_matrix_params(&work, matrix);
    work.params[work.param_count++].real = 0.2F;
    return (workload){work, 2 * (double)bytes};
}

static double softmax_element(const formula *f, const param *params, uint64_t index) {
    (void)params;
    double sum = 0;
    for (uint64_t column = 0; column < SOFTMAX_COLUMNS; column++) {
        sum += exp(data_at(f->x, index - index % SOFTMAX_COLUMNS + column));
    }
    return exp(data_at(f->x, index)) / sum;
}

workload softmax_workload(bench *b, uint64_t bytes) {
    uint32_t rows = (uint32_t)(bytes / sizeof(float) / SOFTMAX_COLUMNS);
    formula f = {.element = softmax_element, .part_elements = 16, .tolerance = 1e-4 / SOFTMAX_COLUMNS};
    return (workload){map_job(b, SHADER(kernels_softmax), twq_groups(rows, 1, 1), f, bytes),
                      2 * (double)bytes};
}

static double nbody_element(const formula *f, const param *params, uint64_t index) {
    uint64_t axis = index % BODY_FLOATS;
    uint64_t own = index - axis;
    double sum = 0;
    for (uint64_t other = 0; axis < 3 && other < params[0].integer * BODY_FLOATS; other += BODY_FLOATS) {
        double toward[3];
        double squared = params[1].real;
        for (uint64_t i = 0; i < 3; i++) {
            toward[i] = data_at(f->x, other + i) - data_at(f->x, own + i);
            squared += toward[i] * toward[i];
        }
        sum += toward[axis] * data_at(f->x, other + 3) / (squared * sqrt(squared));
    }
    return sum;
}

workload nbody_workload(bench *b, uint64_t bytes) {
    /* The time grows with the square of the number of bodies, so that number is set by the
     * SMs, not by `bytes`. */
    (void)bytes;
    uint32_t groups = bench_sm_count(b) * BODY_GROUPS_PER_SM;
    uint32_t count = groups * WORKGROUP;
    formula f = {.element = nbody_element, .part_elements = BODY_FLOATS, .tolerance = 1e-6 * count};
    job work = map_job(b, SHADER(kernels_nbody), twq_groups(groups, 1, 1), f, (uint64_t)count * VECTOR_BYTES);
    work.params[work.param_count++].integer = count;
    work.params[work.param_count++].real = 0.1F;
    return (workload){work, OPERATIONS_PER_INTERACTION * (double)count * count};
}

static double sparse_element(const formula *f, const param *params, uint64_t row) {
    (void)params;
    double sum = 0;
    for (uint32_t i = f->row_starts[row]; i < f->row_starts[row + 1]; i++) {
        sum += data_at(f->x, i) * data_at(f->y, f->columns[i]);
    }
    return sum;
}

/* Makes rows of uneven length, whose columns ascend within a band that starts at the diagonal. Returns the
 * number of entries. */
static uint32_t make_pattern(bench *b, formula *f, uint32_t rows) {
    enum { LONGEST = SPARSE_MEAN_ENTRIES * 3 / 2 };
    uint32_t *row_starts = bench_allocate(b, rows + 1, sizeof *row_starts);
    uint32_t *columns = bench_allocate(b, (size_t)rows * LONGEST, sizeof *columns);
    uint64_t random = 1;
    uint32_t count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        row_starts[row + 1] = count + LONGEST - (uint32_t)(random_bits(&random) % (SPARSE_MEAN_ENTRIES + 1));
        for (uint32_t column = row; count < row_starts[row + 1]; count++) {
            column += 1 + (uint32_t)(random_bits(&random) % (SPARSE_BAND / LONGEST));
            columns[count] = column;
        }
    }
    f->row_starts = row_starts;
    f->columns = columns;
    return count;
}

static twq_range uploaded(bench *b, const uint32_t *words, uint64_t count) {
    twq_buffer *buffer = bench_buffer(b, count * sizeof *words);
    if (bench_is_ok(b)) {
        bench_try(b, twq_write(b->queues[0], buffer, 0, words, count * sizeof *words));
    }
    return twq_whole(buffer);
}

workload sparse_workload(bench *b, uint64_t bytes) {
    /* An entry is a column and a value. */
    uint32_t rows = (uint32_t)(bytes / (sizeof(uint32_t) + sizeof(float)) / SPARSE_MEAN_ENTRIES);
    formula f = {.element = sparse_element,
                 .part_elements = 256,
                 .tolerance = 2e-5,
                 .x = workload_input(b, TWQ_TYPE_F32, 1),
                 .y = workload_input(b, TWQ_TYPE_F32, 2)};
    uint64_t entries = make_pattern(b, &f, rows);
    job work = {.kernel = bench_kernel(b, SHADER(kernels_sparse), NULL, 0),
                .groups = twq_groups(rows * SPARSE_LANES / WORKGROUP, 1, 1),
                .bindings = {uploaded(b, f.row_starts, rows + 1), uploaded(b, f.columns, entries),
                             filled(b, f.x, entries * sizeof(float)),
                             filled(b, f.y, (rows + SPARSE_BAND) * sizeof(float))},
                .binding_count = 4};
    work = checked_by(b, work, f, rows * sizeof(float));
    double moved = 0;
    for (size_t i = 0; i < work.binding_count; i++) {
        moved += (double)work.bindings[i].size;
    }
    return (workload){work, moved};
}
