/* The loader lists a GPU once for each installed driver that supports it, and twice for a driver whose
 * manifest is installed twice. */
#ifndef TWINQ_VULKAN_DUPLICATES_H
#define TWINQ_VULKAN_DUPLICATES_H

#include "backends/vulkan/physical.h"
#include "base/text.h"

/* Leaves one entry for each GPU, and returns their count. Of different drivers, the one with the most
 * features stays, or else the first, and a line of diagnosis says so. */
size_t vulkan_drop_duplicates(const vulkan_physical **listed, size_t count, text *diagnosis);

#endif
