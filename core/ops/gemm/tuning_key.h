/* How a tuning file names a GEMM: as the numbers of a key, and as words such as
 *
 *     f16 4096x3072x768 nt weights i4 batched 8 bias+gelu out f32 align 16 portable
 */
#ifndef TWINQ_OPS_GEMM_TUNING_KEY_H
#define TWINQ_OPS_GEMM_TUNING_KEY_H

#include "ops/common/tuning_file/tunable.h"
#include "ops/gemm/problem.h"

/* The indices of a key's numbers. */
enum {
    GEMM_KEY_M,
    GEMM_KEY_N,
    GEMM_KEY_K,
    GEMM_KEY_PRODUCTS,
    GEMM_KEY_TYPE,
    GEMM_KEY_OUT_TYPE,
    GEMM_KEY_WEIGHT_TYPE, /* the type of a quantized B, or TWQ_TYPE_NONE */
    GEMM_KEY_LAYOUT,      /* GEMM_KEY_TRANSPOSED_* */
    GEMM_KEY_ADDENDS,     /* GEMM_KEY_ADDS_* */
    GEMM_KEY_ACTIVATION,
    GEMM_KEY_ALIGNMENT, /* the bytes to which the rows of both inputs are aligned, up to GEMM_VECTOR_BYTES */
    GEMM_KEY_UNITS,
    GEMM_KEY_FLAGS,
    GEMM_KEY_COUNT,
};

enum { GEMM_KEY_TRANSPOSED_B = 1, GEMM_KEY_TRANSPOSED_A = 2 };
enum { GEMM_KEY_ADDS_BIAS = 1, GEMM_KEY_ADDS_C = 2 };

tuning_key gemm_key_of(const gemm_problem *problem);

/* The slots `read` and `write` of gemm_tunable. */
twq_status gemm_key_read(const char *const *words, size_t count, tuning_key *key);
void gemm_key_write(const tuning_key *key, text *out);

#endif
