/* The kernel of the self-check (self_check.h), for sm_90a.
 *
 * Each workgroup loads one box with TMA into the far end of all the shared memory that it may have, and adds
 * the box's elements to its totals. It dawdles between reading and writing those, so two launches that
 * overlap give a wrong result. If anything is amiss it writes nothing, and its one wait is bounded. */
#include "cuda/common/dependent_launch.cuh"
#include "cuda/common/mbarrier.cuh"
#include "cuda/common/panels.cuh"
#include "cuda/common/self_check.h"
#include "cuda/common/tma.cuh"

constexpr int BOX_ELEMENTS = SELF_CHECK_BOX * SELF_CHECK_BOX;
constexpr int THREAD_ELEMENTS = BOX_ELEMENTS / SELF_CHECK_THREADS;
constexpr long long PATIENCE_CYCLES = 100'000'000;
constexpr int DAWDLE_NANOSECONDS = 20'000;

DEVICE uint32_t dynamic_shared_bytes() {
    uint32_t bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    return bytes;
}

extern "C" __global__ void __launch_bounds__(SELF_CHECK_THREADS)
    self_check(const __grid_constant__ cuda_self_check_launch launch) {
    uint32_t barrier = dynamic_shared_start();
    uint32_t panel = barrier + launch.shared_bytes - CUDA_PANEL_BYTES;
    if (launch.shared_bytes != dynamic_shared_bytes() || panel % (SWIZZLE_ROWS * CUDA_PANEL_ROW_BYTES) != 0) {
        return;
    }
    wait_for_previous_launch();
    allow_next_launch();
    if (threadIdx.x == 0) {
        mbarrier_init(barrier, 1);
        mbarrier_fence_init();
        mbarrier_arrive_expecting_bytes(barrier, CUDA_PANEL_BYTES);
        if (blockIdx.x < SELF_CHECK_MATRICES) {
            tma_load(panel, barrier, launch.map, {0, 0, blockIdx.x, 0});
        } else {
            TmaCoordinates first = {0, uint32_t(SELF_CHECK_FIRST_X), uint32_t(SELF_CHECK_FIRST_Y), 0};
            tma_load_im2col(panel, barrier, launch.im2col_map, first, SELF_CHECK_RIGHT, SELF_CHECK_DOWN);
        }
    }
    __syncthreads();
    for (long long start = clock64(); !mbarrier_try_wait(barrier, 0);) {
        if (clock64() - start > PATIENCE_CYCLES) {
            return;
        }
    }
    volatile uint32_t *totals = &in_global<uint32_t>(launch.totals) + blockIdx.x * BOX_ELEMENTS + threadIdx.x;
    uint32_t before[THREAD_ELEMENTS];
    for (int i = 0; i < THREAD_ELEMENTS; i++) {
        before[i] = totals[i * SELF_CHECK_THREADS];
    }
    __nanosleep(DAWDLE_NANOSECONDS);
    for (int i = 0; i < THREAD_ELEMENTS; i++) {
        int element = i * SELF_CHECK_THREADS + threadIdx.x;
        uint32_t offset = swizzled(element / SELF_CHECK_BOX, element % SELF_CHECK_BOX * sizeof(uint16_t));
        totals[i * SELF_CHECK_THREADS] = before[i] + in_shared<uint16_t>(panel + offset);
    }
}
