/* A stand-in for the CUDA backend, so that the layer tests can cover what involves both APIs without a GPU.
 * It lists the GPUs that a test describes. Its devices accept the buffers and semaphores that Vulkan shares
 * with them, and do no work. */
#ifndef TWINQ_TESTS_FAKE_CUDA_H
#define TWINQ_TESTS_FAKE_CUDA_H

#include <twinq.h>

/* Adds a discrete GPU. The strings are not copied. */
void fake_cuda_add(const char *name, const char *uuid);

/* Unless this is TWQ_OK, opening a device fails with it, and with the message FAKE_CUDA_REFUSAL. */
extern twq_status fake_cuda_open_status;
#define FAKE_CUDA_REFUSAL "the GPU is busy"

/* The Vulkan backend loads CUDA's driver library to learn which GPUs are visible. In these tests it
 * gets a fake library, which lists the same GPUs and fails to start if there are none. This counts
 * how often that was loaded. */
extern unsigned fake_cuda_driver_loads;

#endif
