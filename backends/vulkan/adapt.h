/* Rewriting a shader so that it is valid on a device that has certain features turned off. That is common on
 * a wrapped device, where the program chooses the features. It also avoids what a driver is known to get
 * wrong. */
#ifndef TWINQ_VULKAN_ADAPT_H
#define TWINQ_VULKAN_ADAPT_H

#include "backends/vulkan/physical.h"

/* Produces the SPIR-V to hand to the driver, which the caller frees. `full_subgroups` says whether the
 * pipeline will require full subgroups. If no rewrite makes the shader valid, this fails and names the
 * missing feature. */
twq_status vulkan_adapt_module(const vulkan_physical *physical, const shader *module, bool full_subgroups,
                               bytes *words);

/* Replaces the instructions of extensions that the device lacks, where twinq can. Gives no words if there are
 * none, and the caller frees them whatever the outcome. */
twq_status vulkan_emulate_extensions(const vulkan_physical *physical, const shader *module, bytes *words);

#endif
