/* The checks of quantized weights: B as 8-bit or 4-bit integers, with a scale for each group of them. */
#ifndef TWINQ_OPS_GEMM_WEIGHTS_H
#define TWINQ_OPS_GEMM_WEIGHTS_H

#include "ops/gemm/problem.h"

/* Checks that B has the type of A, or else is quantized and has a type that A can be multiplied by. */
twq_status gemm_check_type_of_b(const twq_gemm_desc *desc);

/* Checks a quantized B and its scales, and completes both in a problem that has its shape and batches. */
twq_status gemm_check_weights(const twq_device *device, const twq_gemm_desc *desc, gemm_problem *problem);

#endif
