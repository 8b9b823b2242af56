/* Listing each GPU only once. The loader lists a GPU once for each installed driver that supports it, and
 * twice for a driver whose manifest is installed twice. */
#ifndef TWINQ_VULKAN_DUPLICATES_H
#define TWINQ_VULKAN_DUPLICATES_H

#include "backends/vulkan/physical.h"
#include "base/text.h"

/* Compacts the list to one entry for each GPU, and returns the new count. Where different drivers offer one
 * GPU, it keeps the one with the most features, or the first in a tie, and adds a line to the diagnosis. */
size_t vulkan_drop_duplicates(const vulkan_physical **listed, size_t count, text *diagnosis);

#endif
