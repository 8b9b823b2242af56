/* Images, the commands that move their texels, and how a launch binds them. Since 0.2.
 *
 * An image has no layout to manage and needs no barriers. Queues and graphs order the commands that use it,
 * and keep it alive, as they do for a buffer. */
#ifndef TWINQ_IMAGE_H
#define TWINQ_IMAGE_H

#include "buffer.h"
#include "format.h"

/* Texels in one, two or three dimensions, in an arrangement that suits the GPU's texture units.
 * twq_image_create makes one. */
typedef struct twq_image twq_image;

/* The options of twq_image_create. */
typedef struct twq_image_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    twq_format format;  /* The format of the texels, which is required. */
    uint32_t width;     /* The width in texels, which is required. */
    uint32_t height;    /* The height in texels, or 0 for a 1-D image. */
    uint32_t depth;     /* The depth in texels, or 0 for a 1-D or 2-D image. */
    uint32_t layers;    /* If not 0, the image is an array of this many 1-D or 2-D layers. */
    uint32_t levels;   /* The number of mip levels, each half as large as the one before. The default is 1. */
    const char *label; /* The image's name in messages. The default is "unnamed". */
} twq_image_desc;

/* What an image was created with. */
typedef struct twq_image_info {
    size_t struct_size; /* The caller sets this. */
    twq_format format;  /* The format of the texels. */
    uint32_t width;     /* The width of level 0. */
    uint32_t height;    /* Its height, or 0 for a 1-D image. */
    uint32_t depth;     /* Its depth, or 0 for a 1-D or 2-D image. */
    uint32_t layers;    /* The number of layers, or 0 if the image is not an array. */
    uint32_t levels;    /* The number of mip levels, which is at least 1. */
    const char *label;  /* The image's name, which lives as long as the image. */
} twq_image_info;

/* A box of texels in one mip level, as commands take it. It is a plain value that does not keep the image
 * alive. An array's layers count as its last dimension, as in a shader: y for 1-D layers, and z for 2-D. */
typedef struct twq_region {
    twq_image *image;  /* The image, which must be of the device that runs the command. */
    uint32_t level;    /* The mip level. */
    twq_size3 offset;  /* The box's first texel. */
    twq_size3 size;    /* Its size in texels, with 1 for each dimension that is not used. */
    uint32_t reserved; /* Must be 0. */
} twq_region;

/* How a sampler reads between texels, or between mip levels. */
typedef uint32_t twq_filter;
enum {
    TWQ_FILTER_NEAREST = 0, /* It takes the nearest one. */
    TWQ_FILTER_LINEAR = 1,  /* It weights the neighbours by their distance. */
};

/* What a sampler reads outside the image. */
typedef uint32_t twq_address_mode;
enum {
    TWQ_ADDRESS_CLAMP = 0,  /* It reads the texel at the edge. */
    TWQ_ADDRESS_REPEAT = 1, /* The image repeats. */
    TWQ_ADDRESS_MIRROR = 2, /* The image repeats, and every other copy is mirrored. */
    TWQ_ADDRESS_BORDER = 3, /* It reads the colour that twq_sampler.border names. */
};

/* The colour outside an image, for TWQ_ADDRESS_BORDER. */
typedef uint32_t twq_border;
enum {
    TWQ_BORDER_TRANSPARENT = 0, /* All four channels are 0. */
    TWQ_BORDER_BLACK = 1,       /* Alpha is 1, and the other channels are 0. */
    TWQ_BORDER_WHITE = 2,       /* All four channels are 1. */
};

/* How a shader samples an image. It is a plain value, and all zero means the nearest texel, clamped. */
typedef struct twq_sampler {
    twq_filter filter;           /* The filter between texels. */
    twq_filter level_filter;     /* The filter between mip levels. */
    twq_address_mode address[3]; /* The mode for x, y and z. */
    twq_border border;           /* The colour for TWQ_ADDRESS_BORDER. */
} twq_sampler;

/* What a launch binds to a slot that is an image, a sampler or a texel buffer. A field that does not apply to
 * the slot's twq_binding_info.kind must be 0. */
typedef struct twq_image_binding {
    uint32_t slot; /* The kernel's slot. */
    /* For a texel buffer, the format of the range in twq_launch_desc.bindings. The default is the format that
     * the shader declares. */
    twq_format format;
    twq_image *image; /* The image, for a slot that takes one. */
    uint32_t level;   /* The mip level that the shader sees as level 0. */
    /* For a sampled image, how many levels it sees. The default is all from `level` on. */
    uint32_t level_count;
    twq_sampler sampler; /* The sampler, for a slot that takes one. */
} twq_image_binding;

/* Creates an image. Its contents are undefined.
 *
 * Gives TWQ_ERROR_UNSUPPORTED if the device lacks the format, and TWQ_ERROR_LIMIT for a size past
 * twq_image_limits.
 *
 * Threads: safe. */
TWQ_API twq_status twq_image_create(twq_device *device, const twq_image_desc *desc, twq_image **image);

/* Destroys an image without waiting for the work that uses it, as twq_buffer_destroy does a buffer.
 *
 * Threads: safe. */
TWQ_API void twq_image_destroy(twq_image *image);

/* Describes an image.
 *
 * Threads: safe. */
TWQ_API twq_status twq_image_get_info(twq_image *image, twq_image_info *info);

/* Returns the region that covers one mip level of an image, with all its layers. The command that takes the
 * region refuses a level that the image lacks.
 *
 * Threads: safe. */
TWQ_API twq_region twq_level(twq_image *image, uint32_t level);

/* Enqueues a copy from the host to a region. `data` holds its texels row by row with no gaps, in `size`
 * bytes, and may be reused as soon as the call returns. A graph keeps a copy of the data, and writes that at
 * every replay.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_image_write(twq_queue *queue, twq_region to, const void *data, uint64_t size);

/* Copies a region to the host, row by row with no gaps, in `size` bytes. Like twq_read, it waits, and a
 * graph's recorder refuses it.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_image_read(twq_queue *queue, void *data, twq_region from, uint64_t size);

/* Enqueues a command that sets every texel of a region to `texel`, which is one texel as the format stores
 * it, of `texel_size` bytes. NULL and 0 stand for a texel that is all zero.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_image_clear(twq_queue *queue, twq_region region, const void *texel, size_t texel_size);

/* Enqueues a copy from a range of a buffer to a region. The range holds the region's rows one after another,
 * `row_bytes` apart. 0 means that there are no gaps. The copy is fastest if the range's offset and
 * `row_bytes` are multiples of a texel's size.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_copy_to_image(twq_queue *queue, twq_region to, twq_range from, uint64_t row_bytes);

/* Enqueues a copy from a region to a range of a buffer, which is laid out as for twq_copy_to_image. The gaps
 * between the rows are not written.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_copy_from_image(twq_queue *queue, twq_range to, twq_region from, uint64_t row_bytes);

/* Enqueues a copy between two regions of the same size that do not overlap. It copies the stored bits, so the
 * formats may differ if their texels have the same size.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_image_copy(twq_queue *queue, twq_region to, twq_region from);

#endif
