/* What the launches of one command buffer need for their texel buffers, and for twinq's own checks of texels.
 * These things depend on the range that a launch binds, so they last only as long as the recording. */
#ifndef TWINQ_VULKAN_TEXEL_BINDINGS_H
#define TWINQ_VULKAN_TEXEL_BINDINGS_H

#include "backends/vulkan/device.h"
#include "base/array.h"

typedef struct texel_view {
    backend_range range;
    twq_format format;
    VkBufferView handle;
} texel_view;

/* It must start out zeroed. */
typedef struct texel_bindings {
    ARRAY(texel_view) views;
    ARRAY(backend_buffer *) pages; /* mapped memory for the SLOT_* bits (bounds_checks.h) */
    uint64_t bytes_used;           /* counted through all the pages */
} texel_bindings;

/* Starts anew. The GPU must have finished with the command buffer. */
void texel_bindings_reset(texel_bindings *bindings, const backend_device *device);
void texel_bindings_free(texel_bindings *bindings, const backend_device *device);

/* Gives the view for a texel buffer's descriptor. The range may be empty. */
twq_status texel_bindings_view(texel_bindings *bindings, const backend_device *device, backend_range range,
                               twq_format format, VkBufferView *view);

/* Writes the SLOT_* bits of a launch, and gives the range that holds them. */
twq_status texel_bindings_write_bits(texel_bindings *bindings, const step *work, backend_range *range);

#endif
