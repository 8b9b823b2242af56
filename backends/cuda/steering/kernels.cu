/* The kernels that steer a CUDA graph from within: the setter and the decider (steering.h).
 *
 * Each workgroup is one thread, and uses no shared memory. The functions that they call are part of the
 * driver, so they need no device runtime. A toolkit that lacks those functions compiles no kernels here. */
#include "backends/cuda/steering/params.h"

#if CUDART_VERSION >= 12040

/* From sm_90 on, both kernels may start while the kernel before them still runs. This waits for its end. */
static __device__ void wait_for_previous_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Workgroup i serves target i. Enabling the node needs no words, so it is done while the launch before still
 * runs, which also brings the node into the cache. All these calls change the same state, so one thread must
 * make them. */
extern "C" __global__ void twinq_set_grids(const __grid_constant__ setter_params params) {
    const setter_target &target = params.targets[blockIdx.x];
    const auto node = reinterpret_cast<cudaGraphDeviceNode_t>(target.node);
    cudaGraphKernelNodeSetEnabled(node, true);
    wait_for_previous_launch();
    const auto *words = reinterpret_cast<const volatile uint32_t *>(target.words);
    const uint32_t counts[] = {words[0], words[1], words[2]};
    bool runs = true;
    for (int i = 0; i < 3; i++) {
        runs &= counts[i] > 0 && counts[i] <= params.max_groups[i];
    }
    if (runs) {
        cudaGraphKernelNodeSetGridDim(node, dim3(counts[0], counts[1], counts[2]));
    } else {
        cudaGraphKernelNodeSetEnabled(node, false);
    }
}

extern "C" __global__ void twinq_decide_pass(decider_params params) {
    auto *counter = reinterpret_cast<uint32_t *>(params.counter);
    const uint32_t finished = *counter + 1;
    wait_for_previous_launch();
    const bool is_zero = *reinterpret_cast<const volatile uint32_t *>(params.word) == 0;
    const bool goes_on = finished < params.passes && is_zero != (params.stops_if_zero != 0);
    *counter = goes_on ? finished : 0;
    cudaGraphSetConditional(params.condition, goes_on);
}

#endif
