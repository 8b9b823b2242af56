/* A "ring" is a multi-stage pipeline: a circular buffer of stages in shared memory, which producer threads
 * fill and consumer threads read, synchronised by mbarriers. Needs sm_90.
 *
 * Each stage has two barriers. "Full" completes a phase when the stage's data has arrived, and "empty" when
 * every consumer has finished reading it. They lie in shared memory as full 0, empty 0, full 1, empty 1, ...
 *
 *     producer                                  consumer
 *     wait_until_empty()  <-----------------+
 *     start the copies into the stage       |
 *     arrive at full_barrier()  ------------|-> wait_until_full()
 *     advance()                             |   read the stage
 *                                           +-- arrive at empty_barrier()
 *                                               advance()
 *
 * Every thread has its own Ring, which is only its position. On its nth trip around the ring, counted from 0,
 * a consumer waits for phase n of "full", and a producer for phase n - 1 of "empty":
 *
 *     trip                       0             1    2    3
 *     parity awaited on full     0             1    0    1
 *     parity awaited on empty    1 (no wait)   0    1    0
 */
#pragma once

#include "cuda/common/mbarrier.cuh"
#include "cuda/common/shared_layout.h"

struct Ring {
    uint32_t barriers; /* the address of the first */
    uint32_t stages;
    uint32_t stage = 0;
    uint32_t parity = 0; /* of the current trip */

    /* Initialises the barriers with the number of arrivals that complete a phase of each kind. They are ready
     * once the workgroup has synchronised. */
    DEVICE void init_barriers(int full_arrivals, int empty_arrivals) const {
        if (threadIdx.x < stages) {
            Ring own = {barriers, stages, threadIdx.x};
            mbarrier_init(own.full_barrier(), full_arrivals);
            mbarrier_init(own.empty_barrier(), empty_arrivals);
            mbarrier_fence_init();
        }
    }

    /* Does that and synchronises. Every thread of the workgroup, or of the cluster, must call it. */
    template <bool Clustered> DEVICE void init(int full_arrivals, int empty_arrivals) const {
        init_barriers(full_arrivals, empty_arrivals);
        if constexpr (Clustered) {
            asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory");
        } else {
            __syncthreads();
        }
    }

    DEVICE uint32_t full_barrier() const {
        return barriers + stage * CUDA_RING_BARRIER_BYTES_PER_STAGE;
    }

    DEVICE uint32_t empty_barrier() const {
        return full_barrier() + CUDA_MBARRIER_BYTES;
    }

    DEVICE void wait_until_full() const {
        mbarrier_wait(full_barrier(), parity);
    }

    DEVICE void wait_until_empty() const {
        mbarrier_wait(empty_barrier(), parity ^ 1);
    }

    DEVICE void advance() {
        stage++;
        if (stage == stages) {
            stage = 0;
            parity ^= 1;
        }
    }
};

/* Tells the producers that this warp has finished reading a stage. It makes one arrival at the stage's empty
 * barrier in each of the ClusterSize workgroups, because any of them may write to the stage by multicast. */
template <int ClusterSize> DEVICE void release_stage(uint32_t empty_barrier) {
    uint32_t lane = threadIdx.x % WARP_THREADS;
    if (ClusterSize > 1 && lane < ClusterSize) {
        mbarrier_arrive_in_cluster(empty_barrier, lane);
    } else if (ClusterSize == 1 && lane == 0) {
        mbarrier_arrive(empty_barrier);
    }
}
