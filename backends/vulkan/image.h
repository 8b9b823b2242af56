/* Images on Vulkan. An image is a VkImage with optimal tiling, bound to a block from the allocator of
 * memory.h. Every step finds it in VK_IMAGE_LAYOUT_GENERAL, so the memory barriers that order buffers order
 * images too. */
#ifndef TWINQ_VULKAN_IMAGE_H
#define TWINQ_VULKAN_IMAGE_H

#include "backends/vulkan/memory.h"
#include "base/array.h"

/* A view of some of an image's levels, with all their layers. */
typedef struct level_view {
    uint32_t level;
    uint32_t level_count;
    VkImageView handle;
} level_view;

struct backend_image {
    backend_device *device;
    VkImage handle;
    twq_image_info info;
    vulkan_block block; /* its memory; zero if the image is wrapped */
    bool wrapped;       /* the VkImage is the program's own */
    VkImageLayout kept; /* its layout between twinq's commands */
    VkImageUsageFlags view_usage;
    /* The same VkImage as shaders/texels.comp binds it, or NULL if that shader does not copy this image. */
    backend_image *as_bits;
    mutex lock; /* guards `views` */
    ARRAY(level_view) views;
};

extern const backend_images vulkan_images;

/* Gives a view that lives as long as the image. It is made when it is first asked for, on any thread. */
twq_status vulkan_image_view(backend_image *image, uint32_t level, uint32_t level_count, VkImageView *view);

/* ---- image_formats.c ---- */

VkFormat vulkan_format(twq_format format);

/* Returns the TWQ_FORMAT_CAN_* bits of a format, for images with this tiling and for texel buffers. */
uint32_t vulkan_format_uses(const backend_device *device, twq_format format, VkImageTiling tiling);

#endif
