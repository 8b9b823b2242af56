/* Turns the caller's arguments into a checked problem. The checks are the same on every device. */
#ifndef TWINQ_OPS_GEMM_CHECK_H
#define TWINQ_OPS_GEMM_CHECK_H

#include "ops/gemm/problem.h"
#include "runtime/queue/operation.h"

#define GEMM_KNOWN_FLAGS (TWQ_GEMM_ALLOW_TF32 | TWQ_GEMM_PORTABLE | TWQ_GEMM_NO_SCRATCH)

/* The shape and factors of a product: the arguments that an update of a graph can change. */
typedef struct gemm_arguments {
    twq_shape shape;
    double alpha, beta;
} gemm_arguments;

/* Checks a product whose desc has been through READ_DESC, and fills in the problem. */
twq_status gemm_check(const twq_device *device, const gemm_arguments *arguments, const twq_gemm_desc *desc,
                      gemm_problem *problem);

/* Checks one of the caller's matrices and completes *matrix. That arrives with its strides set, and with its
 * rows and columns as they are in the product, before any transpose. */
twq_status gemm_check_matrix(const twq_device *device, const char *role, const twq_matrix *given,
                             const uint64_t batches[GEMM_LEVELS], gemm_matrix *matrix);

/* Checks that the products of a group agree in everything that one kernel cannot vary. */
twq_status gemm_check_agreement(const gemm_problem *problems, size_t count);

/* States the ranges of a checked desc. They are stated whole, and not only as far as this shape reaches,
 * because an update of a graph may reach further. */
twq_status gemm_use_ranges(operation *work, const twq_gemm_desc *desc);

#endif
