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

/* Returns the program's epilogue of the bits of an f32. */
DEVICE uint32_t call_epilogue(const cuda_gemm_launch &launch, uint32_t value, uint32_t row, uint32_t column,
                              uint32_t product) {
    program::vec<program::u32, 4> exchange = {{value, row, column, product}};
    program::shader_main(launch.epilogue_arguments, exchange);
    return exchange.e[0];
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
