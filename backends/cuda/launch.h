/* Turning steps into kernel launches, for streams and graphs alike. */
#ifndef TWINQ_CUDA_LAUNCH_H
#define TWINQ_CUDA_LAUNCH_H

#include "backends/cuda/objects.h"

/* A kernel launch, in the form that the driver takes. It holds pointers into itself and into its step, so it
 * must not be copied or outlive the step. */
typedef struct cuda_launch {
    const backend_kernel
        *kernel; /* NULL if the step is a copy that the driver does, which `copy` describes */
    CUDA_MEMCPY3D copy;
    twq_size3 groups;
    /* A pointer to the value of each argument. */
    void *arguments[CUDA_MAX_ARGUMENTS];
    /* Room for the values that are not in the step, such as addresses. A shader's one argument is assembled
     * here too. */
    uint64_t values[(CUDA_MAX_PARAMS_BYTES + TRANSLATED_MAX_IMAGE_BYTES) / sizeof(uint64_t)];
} cuda_launch;

/* Turns any step into a launch, of its own kernel or of one of the device's transfer kernels, or else into a
 * copy for the driver. */
twq_status cuda_prepare_step(backend_device *device, const step *work, cuda_launch *launch);

#endif
