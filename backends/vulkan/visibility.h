/* Applying CUDA_VISIBLE_DEVICES to Vulkan. Schedulers and users assign NVIDIA GPUs to programs with that
 * variable, but NVIDIA's Vulkan driver ignores it. */
#ifndef TWINQ_VULKAN_VISIBILITY_H
#define TWINQ_VULKAN_VISIBILITY_H

#include "backend.h"
#include "base/text.h"

/* Marks the NVIDIA GPUs that the variable hides, and appends a line to the diagnosis for each. */
void vulkan_hide_adapters(adapter *adapters, size_t count, text *diagnosis);

#endif
