/* Images on CUDA. An image of one level is a CUDA array, and one of several is a mipmapped array. */
#ifndef TWINQ_CUDA_IMAGES_IMAGE_H
#define TWINQ_CUDA_IMAGES_IMAGE_H

#include "backends/cuda/objects.h"
#include "base/formats.h"

/* More than an image of the largest size can have. */
enum { CUDA_MAX_LEVELS = 20 };

typedef struct image_level {
    CUarray array;
    CUsurfObject surface; /* 0 until it is first asked for */
} image_level;

struct backend_image {
    backend_device *device;
    twq_image_info info;
    CUmipmappedArray mipmapped; /* NULL for a plain array */
    image_level levels[CUDA_MAX_LEVELS];
    bool is_wrapped;
    bool has_surfaces;
    bool stores_integers; /* see translated_image */
    texture_cache textures;
    backend_image *next_deferred;
};

extern const backend_images cuda_images;

/* Frees a list of images whose destruction was put off. This may wait until the device is idle. */
void cuda_free_images(backend_image *first);

/* How a format's channels are stored, with no word on what they mean. */
CUarray_format cuda_channel_format(const format_facts *facts);

/* The texture units take the second of two channels for alpha, which is never sRGB. So the array of an
 * `rg8_srgb` image has four channels, of which the last two stay 0. */
static inline bool cuda_is_widened(twq_format format) {
    return format == TWQ_FORMAT_RG8_SRGB;
}

static inline uint32_t cuda_array_channels(twq_format format) {
    return cuda_is_widened(format) ? 4 : format_find(format)->channels;
}

/* The size of a mip level, as in twq_region. */
twq_size3 cuda_level_size(const twq_image_info *info, uint32_t level);

/* The most texels of a texture over a buffer. */
uint32_t cuda_max_linear_texels(const backend_device *device);

#endif
