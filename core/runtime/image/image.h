/* Images.
 *
 * Each image has a stand-in: a twq_buffer with no backend object, whose bytes stand for the image's texels,
 * level after level and row after row. A command declares its use of an image as a range of the stand-in. So
 * lifetimes, a graph's hazards and a checked device's history treat images exactly as they treat buffers.
 *
 * The stand-in owns the image. What keeps an image alive, as the program does, is a reference to that. */
#ifndef TWINQ_RUNTIME_IMAGE_IMAGE_H
#define TWINQ_RUNTIME_IMAGE_IMAGE_H

#include "runtime/queue/operation.h"

struct twq_image {
    object counted;
    twq_buffer *stand_in; /* not a reference */
    twq_device *device;   /* nor is this */
    backend_image *backend_object;
    twq_image_info info;
    image_report report;
    uint32_t texel_bytes;
    bool is_wrapped;
    uint64_t families; /* a bit for each queue family that may use it, or 0 if all may */
    bool needs_access; /* it counts in the device's images_needing_access */

    /* These serve access.c. */
    atomic_bool is_initialized; /* it needs no IMAGE_INITIALIZE, or the GPU has done that */
    mutex lock;                 /* guards the two fields below */
    twq_queue *initializer; /* the queue that has the IMAGE_INITIALIZE pending, or NULL; not a reference */
    twq_event *initialized; /* a reference to the event after it, or NULL */
};

/* ---- image.c ---- */

/* Checks the request's `info`, and creates or wraps an image. `families` is as in twq_image. */
twq_status image_open(twq_device *device, image_request request, uint64_t families, twq_image **image);

/* Reads the program's desc into a request's `info`. */
twq_status image_read_desc(const twq_image_desc *desc, const char *default_label, twq_image_info *info);

/* Fails unless there is an image, and it belongs to the device. `role` names it at the start of the message.
 */
twq_status image_check(const twq_device *device, const twq_image *image, const char *role);

/* ---- format.c ---- */

/* Fails for a number that is not a format. */
twq_status format_validate(twq_format format);

/* The TWQ_FORMAT_CAN_* bits of a checked format. */
uint32_t format_uses(const twq_device *device, twq_format format);

twq_image_limits image_limits(const twq_device *device);

/* ---- region.c ---- */

/* The size of a level, with the layers as its last dimension. */
twq_size3 image_level_size(const twq_image_info *info, uint32_t level);

/* The bytes of all levels before `level`, which is where that one begins in the stand-in. */
uint64_t image_level_offset(const twq_image_info *info, uint32_t level);

/* The part of the stand-in for some whole levels. */
twq_range image_levels_range(const twq_image *image, uint32_t level, uint32_t level_count);

/* Describes a range of a stand-in, as in `level 2 of image "depth"`. */
void image_append_levels(text *out, twq_range range);

/* Fails unless the region lies within an image of this device. The functions below take only regions that
 * have passed this check. */
twq_status region_check(const twq_device *device, twq_region region, const char *role);

/* The bytes of one of its rows, the number of rows in all its slices, and the bytes of all those. */
uint64_t region_row_bytes(twq_region region);
uint64_t region_rows(twq_region region);
uint64_t region_bytes(twq_region region);

/* Declares that an operation's steps access the region. */
twq_status region_use(operation *work, twq_region region, twq_access access);

/* A box that holds consecutive texels of a region, in the order in which they lie on the host. */
typedef struct region_piece {
    twq_region region;
    uint64_t offset; /* the bytes of the region before it */
    uint64_t bytes;  /* 0 if the region has ended */
} region_piece;

/* Returns the largest piece of at most `most_bytes` that begins at `offset`, which is 0 or the end of another
 * piece. */
region_piece region_piece_at(twq_region region, uint64_t offset, uint64_t most_bytes);

// NOLINTBEGIN(bugprone-macro-parentheses): a declarator
#define FOR_EACH_PIECE(name, region, most_bytes)                                     \
    for (region_piece name = region_piece_at(region, 0, most_bytes); name.bytes > 0; \
         name = region_piece_at(region, name.offset + name.bytes, most_bytes))
// NOLINTEND(bugprone-macro-parentheses)

#endif
