/* The types and constants of the public API that kernels use. NVRTC compiles some kernels at run time, where
 * there are no headers, so it gets copies of them. Every other compiler checks the copies. */
#ifndef TWINQ_CUDA_COMMON_HOST_TYPES_H
#define TWINQ_CUDA_COMMON_HOST_TYPES_H

#include <stdint.h>

/* clang-format off */
#define CUDA_HOST_CONSTANTS(X) \
    X(TWQ_TYPE_I8, 2) X(TWQ_TYPE_I32, 6) X(TWQ_TYPE_F16, 9) X(TWQ_TYPE_BF16, 10) X(TWQ_TYPE_F32, 11) \
    X(TWQ_TYPE_F64, 12) X(TWQ_TYPE_I4, 13) \
    X(TWQ_ACTIVATION_NONE, 0) X(TWQ_ACTIVATION_RELU, 1) X(TWQ_ACTIVATION_GELU, 2) X(TWQ_ACTIVATION_SILU, 3)
/* clang-format on */

#ifdef __CUDACC_RTC__
typedef uint32_t twq_type;
typedef uint32_t twq_activation;
#define CUDA_HOST_CONSTANT(name, value) constexpr int name = value;
#else
#include <assert.h>
#include <twinq/gemm.h>
#define CUDA_HOST_CONSTANT(name, value) static_assert((name) == (value), "the copy must agree with twinq.h");
#endif

CUDA_HOST_CONSTANTS(CUDA_HOST_CONSTANT)

/* A number by which a kernel divides often. For any x below 2^31, the quotient is
 * x * multiplier >> 31 >> shift. */
typedef struct cuda_divisor {
    uint32_t multiplier, shift;
} cuda_divisor;

#endif
