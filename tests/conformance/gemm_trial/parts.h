/* What the files behind gemm_trial.h share with each other. */
#ifndef TWINQ_TESTS_GEMM_TRIAL_PARTS_H
#define TWINQ_TESTS_GEMM_TRIAL_PARTS_H

#include "conformance/gemm_trial.h"

/* ---- elements.c ---- */

bool is_integer(twq_type type);

/* The bytes that this many elements take. For i4, the count is even. */
uint64_t bytes_of(twq_type type, uint64_t elements);

/* Rounds a value in the normal range of f16 or bf16 to that type, to nearest even. */
double round_to_half(twq_type type, double value);

/* ---- matrices.c ---- */

/* The products of one level of the batch, the products in all, and the elements of all their outputs. */
uint64_t batch_count(const trial_desc *setup, int level);
uint64_t product_count(const trial_desc *setup);
uint64_t output_count(const trial_desc *setup);

bool output_is_c(const trial_desc *setup);

/* An element of the host's copy. `row` and `column` are as the product sees them, before any transpose. */
double value_at(const trial *test, const trial_matrix *matrix, uint64_t product, uint64_t row,
                uint64_t column);

/* The scale of a quantized weight. */
double scale_at(const trial *test, uint64_t product, uint64_t depth, uint64_t column);

/* Where an element of the output lies in its buffer. */
uint64_t output_index(const trial *test, uint64_t element);

/* Copies the host's bytes of a matrix to its buffer. */
void upload(const trial *test, const trial_matrix *matrix);

/* Lays out, fills and uploads all the matrices of test->setup. */
void make_matrices(trial *test);

/* ---- own_epilogue.c ---- */

/* The epilogue multiplies each element by the first of these, and adds the second. */
float own_factor(uint64_t row);
float own_term(const trial *test, uint64_t element);

/* Makes the arguments of setup.epilogue, and puts them in the desc. */
void add_own_epilogue(trial *test);

/* ---- reference.c ---- */

/* Whether the trial's kernel multiplies in TF32, or is one of sm_75's matrix kernels for f16. */
bool is_less_precise(const trial *test);

/* Computes the expectation for one element of a float product. */
void expect_float_element(trial *test, uint64_t element);

/* Computes it for every element of an integer product, or for a sample of a float one. */
void compute_reference(trial *test);

/* ---- trial.c ---- */

typedef struct build_job {
    const twq_gemm_problem *problem;
    const char *kernel; /* NULL for the problem's best */
} build_job;

void build_on_threads(fixture *f, const build_job *jobs, size_t count);

#endif
