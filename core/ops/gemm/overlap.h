/* Checks that no element of an output is written twice, or is also an input. They compare the memory behind
 * the matrices, so it makes no difference through which buffers those are given. */
#ifndef TWINQ_OPS_GEMM_OVERLAP_H
#define TWINQ_OPS_GEMM_OVERLAP_H

#include "ops/gemm/problem.h"

/* Whether two matrices may share an element. That is assumed whenever their ranges overlap, unless they are
 * different columns of one wider matrix. */
bool gemm_matrices_overlap(const gemm_matrix *first, const gemm_matrix *second);

/* Whether C is read, and is the output itself. */
bool gemm_adds_in_place(const gemm_problem *problem);

/* Checks that the outputs of a batch overlap neither each other nor an input. */
twq_status gemm_check_overlap(const gemm_problem *problem);

/* Checks that no output in a group of checked products overlaps a matrix of another product. */
twq_status gemm_check_group_overlap(const gemm_problem *problems, size_t count);

#endif
