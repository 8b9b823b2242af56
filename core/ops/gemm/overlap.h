/* Checks that no element of an output is written twice, or is also an input. They compare the memory behind
 * the matrices, so it makes no difference through which buffers those are given. */
#ifndef TWINQ_OPS_GEMM_OVERLAP_H
#define TWINQ_OPS_GEMM_OVERLAP_H

#include "ops/gemm/problem.h"

typedef enum matrix_role { ROLE_A, ROLE_B, ROLE_C, ROLE_BIAS, ROLE_OUT, ROLE_COUNT } matrix_role;

const char *gemm_role_name(matrix_role role);
const gemm_matrix *gemm_matrix_in_role(const gemm_problem *problem, matrix_role role);

/* Matrices whose ranges overlap count as apart only if they are different columns of one wider matrix. */
bool gemm_matrices_overlap(const gemm_matrix *first, const gemm_matrix *second);

/* Whether C is read, and is the output itself. */
bool gemm_adds_in_place(const gemm_problem *problem);

/* Keeps the output apart from itself and from the inputs. */
twq_status gemm_check_overlap(const gemm_problem *problem);

/* Keeps the output of each checked product apart from the matrices of all the others. */
twq_status gemm_check_group_overlap(const gemm_problem *problems, size_t count);

#endif
