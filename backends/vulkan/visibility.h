/* CUDA_VISIBLE_DEVICES, by which schedulers and users share out NVIDIA GPUs. NVIDIA's Vulkan driver ignores
 * it, so twinq applies it there. */
#ifndef TWINQ_VULKAN_VISIBILITY_H
#define TWINQ_VULKAN_VISIBILITY_H

#include "backend.h"
#include "base/text.h"

/* Marks the NVIDIA GPUs that the variable hides, and appends a line of diagnosis for each. */
void vulkan_hide_adapters(adapter *adapters, size_t count, text *diagnosis);

#endif
