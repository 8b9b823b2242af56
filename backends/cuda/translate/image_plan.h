/* The part of a translated shader's argument that is about images, samplers and texel buffers.
 *
 * A shader that has none of those has no such part. Otherwise it follows the padded params, and holds:
 * - if the plan needs locks, the address of TRANSLATED_LOCK_BYTES that the device cleared once, or else 0;
 * - a translated_image for each of the plan's slots;
 * - a texture object for each pair of an image and a separate sampler, row by row. */
#ifndef TWINQ_CUDA_TRANSLATE_IMAGE_PLAN_H
#define TWINQ_CUDA_TRANSLATE_IMAGE_PLAN_H

#include "shader/shader.h"

enum { TRANSLATED_LOCK_BYTES = 14 << 20, TRANSLATED_MAX_IMAGE_BYTES = 12288 };

typedef enum translated_encoding {
    ENCODING_UNORM,
    ENCODING_SNORM,
    ENCODING_FLOAT,
    ENCODING_UNSIGNED,
    ENCODING_SIGNED,
} translated_encoding;

typedef struct translated_format {
    uint32_t channels;
    uint32_t channel_bytes;
    uint32_t encoding; /* a translated_encoding */
} translated_format;

/* device/texel.cuh declares the same struct. Its small fields are words, which a kernel reads at no cost. */
typedef struct translated_image {
    /* The texture object, with the slot's sampler if it has one. An image that the shader writes has none. */
    uint64_t texture;
    /* For a storage image, its surface object. For an `imageBuffer`, its address. For a `samplerBuffer`, the
     * index of its first texel in the texture. */
    uint64_t storage;
    uint32_t size[3];       /* of the first bound level, as in twq_region */
    uint32_t missing_alpha; /* the bits of 1 if the format has no alpha, and otherwise 0 */
    uint32_t levels;
    /* 1 if the format is normalised, but the array is one of integers, so a surface does not convert to it.
     */
    uint32_t stores_integers;
    translated_format format;
} translated_image;

typedef struct planned_slot {
    twq_slot_kind kind;
    twq_access access;
    bool has_row;    /* it is an image that a separate sampler may be used with */
    bool has_column; /* it is such a sampler */
    uint32_t row;
    uint32_t column;
    uint32_t *samplers; /* the slots of those that it is used with */
    size_t sampler_count;
} planned_slot;

typedef struct image_plan {
    planned_slot *slots; /* the interface's slots, up to the last that is not a plain buffer */
    size_t slot_count;
    uint32_t row_count;
    uint32_t column_count;
    bool needs_locks;
} image_plan;

/* Fails if this part of the argument would be larger than TRANSLATED_MAX_IMAGE_BYTES. */
twq_status image_plan_make(const shader_interface *interface, arena *memory, image_plan *plan);

translated_format translate_format(twq_format format);

#endif
