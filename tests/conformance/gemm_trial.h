/* A GEMM on random data, checked against a double-precision reference.
 *
 * Every byte around the matrices is poison (NaN, for floats), and so is an output that is not also C. So a
 * kernel fails if it uses what it should not read, leaves an element out, or writes outside the output. */
#ifndef TWINQ_TESTS_GEMM_TRIAL_H
#define TWINQ_TESTS_GEMM_TRIAL_H

#include "support/fixture.h"

/* Where rows start. */
typedef enum trial_rows {
    ROWS_DENSE,        /* one straight after the other, in buffers with nothing to spare */
    ROWS_ALIGNED,      /* at multiples of 16 bytes, with padding */
    ROWS_HALF_ALIGNED, /* at odd multiples of 8 bytes */
    ROWS_ODD,          /* at odd elements */
} trial_rows;

enum { TRANSPOSE_B = 1, TRANSPOSE_A = 2, LAYOUT_COUNT = 4 };

typedef struct trial_desc {
    twq_shape shape;
    twq_type type;
    bool wide;       /* the output has the sums' type */
    unsigned layout; /* TRANSPOSE_* */
    trial_rows rows;
    double alpha, beta;
    bool separate_c;
    bool bias, wide_bias;
    twq_activation activation;
    uint64_t batches[2];         /* 0: the level is not used */
    unsigned shared_a, shared_b; /* a bit for each level whose products share the input */
    bool interleaved;            /* the inner level's outputs lie side by side, as attention's heads do */
    twq_units units;
    uint32_t flags;
    uint64_t seed;
} trial_desc;

/* A matrix and the host's copy of its whole buffer. Offset, leading and strides count elements. */
typedef struct trial_matrix {
    twq_matrix device;
    unsigned char *bytes;
    uint64_t size;
    uint64_t rows, columns;
    uint64_t offset, leading, strides[2];
} trial_matrix;

/* It points into itself, so it cannot be moved. */
typedef struct trial {
    fixture *f;
    trial_desc setup;
    trial_matrix a, b, c, out, bias;
    twq_batch batches[2];
    twq_gemm_desc desc;
    twq_gemm_problem problem;
    double *expected; /* for each element of the output; NaN where only "is a number" is checked */
    double *tolerances;
    unsigned char *result; /* the output's buffer, as last checked */
} trial;

extern const twq_type gemm_types[4];

double element_get(const void *data, twq_type type, uint64_t index);
/* Floats are truncated. */
void element_set(void *data, twq_type type, uint64_t index, double value);
twq_type sum_type_of(twq_type input);

bool is_gpu(const fixture *f);
bool has_matrix_units(const fixture *f, twq_type type);

void trial_open(fixture *f, const trial_desc *setup, trial *test);
void trial_close(trial *test);

/* Enqueues the product. */
void trial_enqueue(const trial *test, twq_queue *queue);

/* Reads the output on the fixture's queue, checks it, and restores it for another run. */
void trial_check(trial *test);

/* Expects a smaller product of the same matrices from now on. Their rows must not be ROWS_DENSE. */
void trial_reshape(trial *test, twq_shape shape, double alpha, double beta);

/* Opens, enqueues, checks and closes each. */
void trials_run(fixture *f, const trial_desc *setups, size_t count);

/* Builds the kernels of all a problem's choices, on several threads: Vulkan compiles them at first use. */
void build_choices(fixture *f, const twq_gemm_problem *problem);

/* The choice at this place in the problem's list. */
twq_gemm_choice choice_of(fixture *f, const twq_gemm_problem *problem, size_t index);

#endif
