/* Defining the entry functions of the GEMM kernels, and calling the program's own epilogue.
 *
 * To fuse that epilogue, NVRTC compiles a kernel's file again at run time. The function's translation then
 * stands before the file, in the namespace `program`, and FUSED_ENTRY names the one kernel that is wanted. */
#pragma once

#include "cuda/common/basics.cuh"
#include "cuda/gemm/launch.h"

#ifdef FUSED_ENTRY

constexpr bool IS_FUSED = true;

__host__ DEVICE constexpr bool is_wanted(const char *name, const char *wanted = FUSED_ENTRY) {
    return *name == *wanted && (!*name || is_wanted(name + 1, wanted + 1));
}

/* Calls of the program's epilogue for one row, from a first column on. Values are the bits of an f32.
 * backends/cuda/translate/device/runs.cuh explains runs. */
struct EpilogueRow {
    const cuda_gemm_launch &launch;
    uint32_t row, column, product;
    program::shader_runs runs;

    DEVICE uint32_t call(uint32_t value, uint32_t at_column) {
        program::vec<program::u32, 4> exchange = {{value, row, at_column, product}};
        program::shader_main(launch.epilogue_arguments, exchange, runs);
        return exchange.e[0];
    }

    /* Returns whether `follow` may be called with distances up to `last`, which is odd. The function is given
     * a made-up value, so it must be one that has no loop. */
    DEVICE bool find_runs(uint32_t last) {
        runs.phase = program::finding_runs;
        runs.distance = last;
        call(0, column);
        return runs.are_whole();
    }

    DEVICE uint32_t follow(uint32_t value, uint32_t distance) {
        runs.phase = program::following_runs;
        runs.distance = distance;
        return call(value, column + distance);
    }
};

DEVICE uint32_t call_epilogue(const cuda_gemm_launch &launch, uint32_t value, uint32_t row, uint32_t column,
                              uint32_t product) {
    return EpilogueRow{launch, row, column, product}.call(value, column);
}

#else

constexpr bool IS_FUSED = false;

__host__ DEVICE constexpr bool is_wanted(const char *) {
    return true;
}

DEVICE uint32_t call_epilogue(const cuda_gemm_launch &, uint32_t value, uint32_t, uint32_t, uint32_t) {
    return value;
}

#endif

/* Defines a kernel that passes its parameters to the function which the last argument names. */
#define GEMM_KERNEL(name, attributes, Parameters, ...)                                          \
    extern "C" __global__ void attributes name(const __grid_constant__ Parameters parameters) { \
        if constexpr (is_wanted(#name)) {                                                       \
            __VA_ARGS__(parameters);                                                            \
        }                                                                                       \
    }
