/* cp.async: copies from global to shared memory that run in the background and use no registers for the data.
 * They exist from sm_80 on. */
#pragma once

#include "cuda/common/memory.cuh"

constexpr bool HAS_CP_ASYNC = __CUDA_ARCH__ >= 800;

/* Starts to fill Width bytes (4, 8 or 16): the first `bytes` from global memory, and the rest with zeros.
 * Both addresses must be aligned to Width. Only the 16-byte form can bypass L1. */
template <int Width> DEVICE void cp_async(uint32_t to, uint64_t from, int bytes) {
    if constexpr (Width == CHUNK_BYTES) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                     :
                     : "r"(to), "l"(from), "r"(bytes)
                     : "memory");
    } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;"
                     :
                     : "r"(to), "l"(from), "r"(bytes), "n"(Width)
                     : "memory");
    }
}

/* Makes one group of the copies that this thread has started since its last commit. Before sm_80 this and the
 * waits do nothing, so that one main loop can serve both kinds of device. */
DEVICE void cp_async_commit() {
    if constexpr (HAS_CP_ASYNC) {
        asm volatile("cp.async.commit_group;" ::: "memory");
    }
}

/* Waits until only the newest Pending of this thread's groups may be unfinished. */
template <int Pending> DEVICE void cp_async_wait() {
    if constexpr (HAS_CP_ASYNC) {
        asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
    }
}

/* Waits for all of this thread's copies, committed or not. */
DEVICE void cp_async_wait_all() {
    if constexpr (HAS_CP_ASYNC) {
        asm volatile("cp.async.wait_all;" ::: "memory");
    }
}
