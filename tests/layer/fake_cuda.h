/* Stands in for the CUDA backend in these tests: it lists the GPUs that a test describes, and its devices
 * accept whatever Vulkan shares with them. */
#ifndef TWINQ_TESTS_FAKE_CUDA_H
#define TWINQ_TESTS_FAKE_CUDA_H

/* Adds a discrete GPU. Both strings must last. */
void fake_cuda_add(const char *name, const char *uuid);

#endif
