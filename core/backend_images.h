/* The part of the contract between the runtime and a backend (backend.h) that is about images. */
#ifndef TWINQ_BACKEND_IMAGES_H
#define TWINQ_BACKEND_IMAGES_H

#include <stdbool.h>

#include "twinq.h"

typedef struct backend_buffer backend_buffer;
typedef struct backend_device backend_device;
typedef struct backend_image backend_image;

typedef struct image_request {
    twq_image_info info; /* within the device's limits, in a format that it has; `label` is not used */
    uint64_t bytes;      /* of all its texels */
    /* The API's handle of the program's own image, which the new object wraps and never destroys, or 0. */
    uint64_t wrapped;
    /* What the program says of that image, in the API's own values. What the API does not have is zero. */
    uint32_t wrapped_usage;
    uint32_t wrapped_tiling;
    uint32_t wrapped_layout; /* the one that it has between twinq's commands */
    bool is_mipmapped;       /* the handle is of the API's type for an image with levels */
} image_request;

typedef struct image_report {
    uint64_t handle;   /* the API's handle of the image */
    uint32_t uses;     /* the TWQ_FORMAT_CAN_* bits that hold for this image */
    bool is_mipmapped; /* as in image_request */
    /* These can be set only for a wrapped image. */
    bool refuses_copy_from;
    bool refuses_copy_to;
    bool needs_acquiring; /* see IMAGE_ACQUIRE */
} image_report;

/* What a launch binds to one slot, beside its range. What does not apply to the slot's kind is zero. */
typedef struct backend_image_binding {
    backend_image *image;
    uint32_t level;
    uint32_t level_count; /* at least 1 if there is an image */
    twq_sampler sampler;
    twq_format format; /* of the image, or of the texel buffer */
    uint32_t reserved; /* always 0, so that two bindings can be compared as bytes */
} backend_image_binding;

typedef enum image_action {
    IMAGE_FROM_BUFFER,
    IMAGE_TO_BUFFER,
    /* Makes a whole new image ready for use, and has no buffer. It comes only if `needs_initializing` is set,
     * once, before all other work on the image, and never in a graph or for a wrapped image. */
    IMAGE_INITIALIZE,
    /* These enclose each command and each replay that uses an image whose report has `needs_acquiring`. They
     * take the whole image from the state that the program keeps it in, and put it back. They have no buffer,
     * and are never in a graph. */
    IMAGE_ACQUIRE,
    IMAGE_RELEASE,
} image_action;

/* The image's side of a STEP_IMAGE. The box is as in twq_region, and is not empty. In the buffer, its rows
 * are `row_bytes` apart with no further gap between slices. That and the offset are multiples of a texel's
 * size, and `row_bytes` is below 2 GiB. */
typedef struct image_transfer {
    image_action action;
    uint32_t level;
    backend_image *image;
    twq_size3 offset;
    twq_size3 size;
    uint64_t row_bytes;
} image_transfer;

/* The functions behind backend.images. */
typedef struct backend_images {
    bool needs_initializing; /* see IMAGE_INITIALIZE */
    void (*get_limits)(backend_device *device, twq_image_limits *limits);
    /* Returns the TWQ_FORMAT_CAN_* bits of a format. */
    uint32_t (*get_uses)(backend_device *device, twq_format format);
    /* Optional. Returns which of the two TWQ_FORMAT_CAN_*_BUFFER bits a buffer allows. The default is both.
     */
    uint32_t (*get_buffer_uses)(const backend_buffer *buffer);
    /* Optional. Returns the format that the API knows by this number, or TWQ_FORMAT_NONE. */
    twq_format (*find_format)(uint32_t number);
    twq_status (*create)(backend_device *device, const image_request *request, backend_image **image,
                         image_report *report);
    /* Must not wait for the work of any queue. */
    void (*destroy)(backend_image *image);
    /* Optional. Like backend.buffer_name. */
    void (*name)(backend_image *image, const char *label);
} backend_images;

#endif
