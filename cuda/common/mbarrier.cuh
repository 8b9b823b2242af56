/* mbarriers: barriers in shared memory that count both arriving threads and arriving bytes. Needs sm_90.
 *
 * A barrier goes through phases 0, 1, 2 and so on. A phase completes when the number of arrivals given at
 * initialisation has been reached, and all the bytes that were announced have been written. The next phase
 * then begins with the same count. Each function takes the barrier's address in shared memory. */
#pragma once

#include "cuda/common/basics.cuh"

DEVICE void mbarrier_init(uint32_t barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

/* Makes this thread's initialisations visible to the cluster at the next cluster barrier. */
DEVICE void mbarrier_fence_init() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

DEVICE void mbarrier_arrive(uint32_t barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/* Arrives at the barrier with this address in the workgroup of the cluster that has this rank. */
DEVICE void mbarrier_arrive_in_cluster(uint32_t barrier, uint32_t rank) {
    asm volatile("{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;\n"
                 "mbarrier.arrive.shared::cluster.b64 _, [remote]; }"
                 :
                 : "r"(barrier), "r"(rank)
                 : "memory");
}

/* Arrives, and announces that the phase must also wait for this many bytes from TMA. */
DEVICE void mbarrier_arrive_expecting_bytes(uint32_t barrier, uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(barrier), "r"(bytes)
                 : "memory");
}

/* Arrives, and makes the phase also wait for the cp.async copies that this thread has started. It
 * counts as one arrival: the first instruction raises the pending count, and lowers it again when the
 * copies are done. */
DEVICE void mbarrier_arrive_expecting_cp_async(uint32_t barrier) {
    asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
    mbarrier_arrive(barrier);
}

/* Waits a short while for the completion of the phase with this parity, which must be the current phase or
 * the one before it, and says whether it is complete. On a new barrier, that of parity 1 is. */
DEVICE bool mbarrier_try_wait(uint32_t barrier, uint32_t parity) {
    uint32_t done;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
                 "selp.b32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier), "r"(parity)
                 : "memory");
    return done;
}

DEVICE void mbarrier_wait(uint32_t barrier, uint32_t parity) {
    while (!mbarrier_try_wait(barrier, parity)) {
    }
}
