/* The element types that the GEMM kernels branch on at run time, tied to those that the planner may send. */
#pragma once

#include "cuda/common/elements.cuh"
#include "cuda/gemm/launch.h"

using InputTypes = TypeSet<TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32, TWQ_TYPE_I8>;
using ResultTypes = TypeSet<TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32, TWQ_TYPE_I8, TWQ_TYPE_I32>;

static_assert(InputTypes::MASK == CUDA_GEMM_INPUT_TYPES, "the kernels and the planner must agree");
static_assert(ResultTypes::MASK == CUDA_GEMM_RESULT_TYPES, "the kernels and the planner must agree");

DEVICE bool has_integer_accumulators(const cuda_gemm_launch &launch) {
    return InputTypes::accumulates_in<TWQ_TYPE_I32>(launch.input_type);
}
