/* What the files behind gemm_trial.h share with each other. */
#ifndef TWINQ_TESTS_GEMM_TRIAL_PARTS_H
#define TWINQ_TESTS_GEMM_TRIAL_PARTS_H

#include "conformance/gemm_trial.h"

/* ---- elements.c ---- */

bool is_integer(twq_type type);

/* ---- matrices.c ---- */

/* The products of one level of the batch, the products in all, and the elements of all their outputs. */
uint64_t batch_count(const trial_desc *setup, int level);
uint64_t product_count(const trial_desc *setup);
uint64_t output_count(const trial_desc *setup);

bool output_is_c(const trial_desc *setup);

/* An element of the host's copy. `row` and `column` are as the product sees them, before any transpose. */
double value_at(const trial *test, const trial_matrix *matrix, uint64_t product, uint64_t row,
                uint64_t column);

/* Where an element of the output lies in its buffer. */
uint64_t output_index(const trial *test, uint64_t element);

/* Copies the host's bytes of a matrix to its buffer. */
void upload(const trial *test, const trial_matrix *matrix);

/* Lays out, fills and uploads all the matrices of test->setup. */
void make_matrices(trial *test);

/* ---- reference.c ---- */

/* Whether the trial's kernel multiplies in TF32, or is one of sm_75's matrix kernels for f16. */
bool is_less_precise(const trial *test);

/* Computes the expectation for one element of a float product. */
void expect_float_element(trial *test, uint64_t element);

/* Computes it for every element of an integer product, or for a sample of a float one. */
void compute_reference(trial *test);

#endif
