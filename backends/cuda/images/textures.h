/* Texture and surface objects. Each is created when a launch first needs it, and lives as long as its image
 * or its buffer. So a graph, which keeps those alive, may hold the handle. */
#ifndef TWINQ_CUDA_IMAGES_TEXTURES_H
#define TWINQ_CUDA_IMAGES_TEXTURES_H

#include "backends/cuda/objects.h"

/* Gives the texture over the levels that a binding names, with a sampler that need not be the binding's. */
twq_status cuda_image_texture(const backend_image_binding *binding, const twq_sampler *sampler,
                              uint64_t *texture);

twq_status cuda_image_surface(backend_image *image, uint32_t level, uint64_t *surface);

/* Gives a texture that covers a range of texels, and the index that the range's first texel has in it. */
twq_status cuda_buffer_texture(backend_range range, twq_format format, uint64_t *texture, uint64_t *first);

void cuda_textures_destroy(backend_device *device, texture_cache *cache);

#endif
