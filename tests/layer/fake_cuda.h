/* Stands in for the CUDA backend in these tests: it lists the GPUs that a test describes, and its devices
 * accept whatever Vulkan shares with them. */
#ifndef TWINQ_TESTS_FAKE_CUDA_H
#define TWINQ_TESTS_FAKE_CUDA_H

/* Adds a discrete GPU. Both strings must last. */
void fake_cuda_add(const char *name, const char *uuid);

/* The same GPUs are what the library finds in libcuda.so.1, which fails to start if there is none. This
 * counts the times that it was loaded. */
extern unsigned fake_cuda_driver_loads;

#endif
