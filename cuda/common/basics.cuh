/* Definitions that all the other headers of cuda/common build on.
 *
 * These headers serve the kernels of every operation, and know the structs of none. As in the rest of twinq,
 * a "workgroup" is what CUDA calls a thread block. */
#pragma once

#include <stdint.h>

/* Every helper is inlined, so that the arrays that it takes by reference stay in registers. */
#define DEVICE __device__ __forceinline__

constexpr int WARP_THREADS = 32;
constexpr int WARPGROUP_WARPS = 4;
constexpr int WARPGROUP_THREADS = WARPGROUP_WARPS * WARP_THREADS;
constexpr unsigned ALL_LANES = 0xffffffff;

/* A condition for a static_assert that fails only if its branch of an `if constexpr` is instantiated. */
template <auto> constexpr bool UNSUPPORTED = false;

template <class First, class Second> constexpr bool IS_SAME = false;
template <class Both> constexpr bool IS_SAME<Both, Both> = true;

__host__ DEVICE constexpr uint32_t divide_up(uint32_t value, uint32_t divisor) {
    return (value + divisor - 1) / divisor;
}

/* Returns the thread's lane. The compiler must read it anew at every call. In a long loop it would otherwise
 * compute all that depends on the lane ahead of time, and run out of registers to hold that. */
DEVICE uint32_t current_lane() {
    uint32_t lane;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    __builtin_assume(lane < WARP_THREADS);
    return lane;
}

/* Returns true in exactly one lane. The whole warp must call it. Needs sm_90. */
DEVICE bool elect_one_lane() {
    uint32_t elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}
