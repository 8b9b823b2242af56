/* The tables that the shaders' convolution planner decides by. tuning.c holds the values, and no logic. */
#ifndef TWINQ_SHADERS_CONVOLUTION_TUNING_H
#define TWINQ_SHADERS_CONVOLUTION_TUNING_H

#include "shaders/gemm/tuning.h"

/* The tiles of the implicit GEMM. They differ from GEMM's own, because a convolution has many rows and often
 * few columns. */
extern const gemm_shader_variant convolution_shader_variants[];
extern const size_t convolution_shader_variant_count;

/* With groups, the channels that the implicit GEMM takes from one pixel lie far from those of the next. An SM
 * fetches this many such scattered taps in a microsecond, which adds to every tile's estimate. */
extern const double convolution_scattered_taps_per_microsecond;

/* A form of direct.comp. */
typedef struct direct_variant {
    const char *name;
    uint32_t strip; /* the pixels that one invocation computes */
    bool is_long;   /* only GPUs with many registers are offered it */
    bool bound;     /* it has bindings in place of addresses */
} direct_variant;

extern const direct_variant direct_variants[];
extern const size_t direct_variant_count;

typedef struct direct_tuning {
    uint32_t invocations;
    uint32_t max_quads;        /* of outputs, across a workgroup */
    uint32_t max_weight_bytes; /* in shared memory */
    uint32_t max_taps;         /* in a run of one channel */
    uint32_t max_mixing_taps;  /* in a run of four channels, or of inputs that are loaded one by one */
    uint32_t input_registers_per_pixel; /* of a strip; a run's inputs may take so many, which is at least 4 */
    uint32_t max_group_channels;        /* wider groups are left to the implicit GEMM */

    /* The cost model counts instructions. */
    double instructions_per_cycle; /* over all the invocations of an SM */
    double load_instructions;      /* to test, address, load and widen an input */
    double pixel_instructions;     /* to finish a quad of outputs */
    double strip_instructions;     /* to find a strip, and for its share of the weights */
    double run_microseconds;       /* the wait for one run's loads */
} direct_tuning;

extern const direct_tuning direct_tuned;

#endif
