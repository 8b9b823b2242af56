/* Respelling a module for a device on which some features are off, as they may be on a program's own. */
#ifndef TWINQ_VULKAN_ADAPT_H
#define TWINQ_VULKAN_ADAPT_H

#include "backends/vulkan/physical.h"

/* Gives the words that the driver gets, which the caller frees. `full_subgroups` says whether the pipeline
 * asks for them. If no spelling is valid on the device, it fails and names the feature. */
twq_status vulkan_adapt_module(const vulkan_physical *physical, const shader *module, bool full_subgroups,
                               bytes *words);

#endif
