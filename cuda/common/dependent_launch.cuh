/* Programmatic dependent launch: from sm_90 on, a kernel may start while the launch before it in the stream
 * is still running, which hides the latency of the launch. Before sm_90 both functions do nothing. */
#pragma once

#include "cuda/common/basics.cuh"

/* Waits until the previous launch has finished and its writes are visible. A thread must call this before it
 * first reads or writes a buffer. */
DEVICE void wait_for_previous_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Lets the next launch start once every workgroup of this one has called this or has exited. Where it is
 * called affects only speed, because the next launch still waits before it touches a buffer. */
DEVICE void allow_next_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}
