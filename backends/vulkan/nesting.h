/* lavapipe gives wrong results, with no error, for control flow that nests too deeply. */
#ifndef TWINQ_VULKAN_NESTING_H
#define TWINQ_VULKAN_NESTING_H

#include "backends/vulkan/physical.h"

/* Fails with TWQ_ERROR_LIMIT for such a shader on that driver. */
twq_status vulkan_check_nesting(const vulkan_physical *physical, const shader *module);

#endif
