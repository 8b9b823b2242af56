/* A trial is one GEMM on random data, checked against a reference that the host computes in double precision.
 *
 * Every byte around the matrices is poison (NaN for floats), and so is an output that is not also C. A
 * kernel therefore fails if it uses what it should not read, leaves an element unwritten, or writes
 * outside the output.
 *
 * Every element of an integer product is compared with the reference. In a large float product a random
 * sample is compared, as is every element that still holds the bits it had before the run; the rest
 * must be numbers. */
#ifndef TWINQ_TESTS_GEMM_TRIAL_H
#define TWINQ_TESTS_GEMM_TRIAL_H

#include "support/fixture.h"

/* Where the rows of a trial's matrices start. */
typedef enum trial_rows {
    ROWS_DENSE,        /* each straight after the last, in buffers with no padding */
    ROWS_ALIGNED,      /* at multiples of 16 bytes, with padding */
    ROWS_HALF_ALIGNED, /* at odd multiples of 8 bytes */
    ROWS_ODD,          /* at odd elements */
} trial_rows;

/* The bits of trial_desc.layout. */
enum { TRANSPOSE_B = 1, TRANSPOSE_A = 2, LAYOUT_COUNT = 4 };

typedef struct trial_desc {
    twq_shape shape;
    twq_type type;
    bool wide;       /* the output has the type of the sums, f32 or i32 */
    unsigned layout; /* TRANSPOSE_* */
    trial_rows rows;
    double alpha, beta;
    bool separate_c; /* C has a buffer of its own; otherwise the output is also C */
    bool bias;
    bool wide_bias; /* the bias has the type of the sums */
    twq_activation activation;
    /* The count of each batch level, inner first. A level with a count of 0 is not used. */
    uint64_t batches[2];
    /* A bit for each level whose products share the input. C and the bias are shared wherever B is. */
    unsigned shared_a, shared_b;
    /* The outputs of the inner level lie side by side in one wide matrix, as attention's heads do. */
    bool interleaved;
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
    float *lines; /* for a float input: each row of A or column of B as k consecutive values */
} trial_matrix;

/* What one element of the output must be. */
typedef struct trial_expectation {
    double value; /* NaN if the reference has not been computed for this element */
    double tolerance;
    double loose_tolerance; /* for the few kernels that are less precise by design */
} trial_expectation;

/* A trial holds pointers to its own fields, so it must not be moved once it is open. */
typedef struct trial {
    fixture *f;
    trial_desc setup;
    trial_matrix a, b, c, out, bias;
    twq_batch batches[2];
    twq_gemm_desc desc;
    twq_gemm_problem problem;
    trial_expectation *expected; /* one for each element of the output */
    unsigned char *result;       /* the output's buffer, as last checked */
} trial;

extern const twq_type gemm_types[4];

double element_get(const void *data, twq_type type, uint64_t index);
/* Truncates a value that f16 or bf16 cannot hold exactly. */
void element_set(void *data, twq_type type, uint64_t index, double value);
twq_type sum_type_of(twq_type input);

bool is_gpu(const fixture *f);
bool has_matrix_units(const fixture *f, twq_type type);

void trial_open(fixture *f, const trial_desc *setup, trial *test);
void trial_close(trial *test);

void trial_enqueue(const trial *test, twq_queue *queue);

/* Reads the output on the fixture's queue, checks it, and restores its first contents for another run. If the
 * run forced a kernel, `desc.kernel` must still name it. */
void trial_check(trial *test);

/* Makes the trial a smaller product of the same matrices, and computes its reference. The rows must
 * not be ROWS_DENSE. */
void trial_reshape(trial *test, twq_shape shape, double alpha, double beta);

/* Opens, enqueues, checks and closes a trial for each setup. */
void trials_run(fixture *f, const trial_desc *setups, size_t count);

/* Builds the kernels of a problem's first `count` choices on several threads, because each shader is compiled
 * at its first use. */
void build_choices(fixture *f, const twq_gemm_problem *problem, size_t count);

/* The choice at this index in the problem's list, which is ordered best first. */
twq_gemm_choice choice_of(fixture *f, const twq_gemm_problem *problem, size_t index);

#endif
