/* A stand-in for Intel's kernel driver, so that Mesa's Vulkan driver opens and compiles with no GPU. Memory
 * can be allocated and mapped. Work is accepted and never runs. Debian packages such stand-ins for Mesa's
 * other drivers only.
 *
 * The library is preloaded, and TWINQ_TEST_INTEL_GPU names one of the GPUs in gpus.c. */
#ifndef TWINQ_TESTS_PLATFORMS_I915_H
#define TWINQ_TESTS_PLATFORMS_I915_H

#include <i915_drm.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct intel_gpu {
    const char *name;
    uint16_t pci_id; /* Mesa takes all else that its compiler needs from this */
    uint16_t cores;  /* Xe-cores, which the kernel calls subslices */
    uint16_t core_engines;
    bool discrete;
} intel_gpu;

/* The chosen GPU. It ends the process if there is no such GPU. */
const intel_gpu *chosen_gpu(void);

/* Answers one item of DRM_IOCTL_I915_QUERY about the chosen GPU. */
void answer_query(struct drm_i915_query_item *item);

#endif
