/* A ring of stages in shared memory between producers and consumers, on sm_90.
 *
 * Each stage has two barriers: "full" completes when its inputs have arrived, "empty" when every consumer of
 * the cluster has read them. Every thread keeps its own position in the ring. */
#pragma once

#include "cuda/gemm/tiles.cuh"

constexpr int BARRIER_BYTES = 8;

DEVICE void barrier_create(uint32_t barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

DEVICE void barrier_arrive(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/* At the same barrier of a workgroup of the cluster. */
DEVICE void barrier_arrive_at(uint32_t barrier, uint32_t rank) {
    asm volatile("{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;\n"
                 "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(barrier),
                 "r"(rank)
                 : "memory");
}

/* Arrives, and makes the barrier wait for this many bytes from the copy engine. */
DEVICE void barrier_expect(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

/* Arrives, and makes the barrier wait for this thread's cp.async copies. */
DEVICE void barrier_expect_copies(uint32_t barrier) {
    asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
    barrier_arrive(barrier);
}

DEVICE void barrier_wait(uint32_t barrier, uint32_t parity) {
    uint32_t done;
    do {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
                     "selp.b32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(barrier), "r"(parity)
                     : "memory");
    } while (!done);
}

struct Ring {
    uint32_t barriers;
    uint32_t stages;
    uint32_t stage = 0;
    uint32_t lap = 0; /* its parity */

    DEVICE uint32_t full() const {
        return barriers + stage * 2 * BARRIER_BYTES;
    }

    DEVICE uint32_t empty() const {
        return full() + BARRIER_BYTES;
    }

    DEVICE void await_full() const {
        barrier_wait(full(), lap);
    }

    /* Returns at once on the first lap. */
    DEVICE void await_empty() const {
        barrier_wait(empty(), lap ^ 1);
    }

    DEVICE void advance() {
        if (++stage == stages) {
            stage = 0;
            lap ^= 1;
        }
    }

    /* Every thread of the cluster calls this. */
    template <bool Clustered> DEVICE void create(int producers, int consumers) const {
        if (threadIdx.x < stages) {
            Ring own = {barriers, stages, threadIdx.x};
            barrier_create(own.full(), producers);
            barrier_create(own.empty(), consumers);
            asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        }
        if constexpr (Clustered) {
            asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory");
        } else {
            __syncthreads();
        }
    }
};
