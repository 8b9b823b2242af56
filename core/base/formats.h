/* What the formats of images and texel buffers consist of. */
#ifndef TWINQ_BASE_FORMATS_H
#define TWINQ_BASE_FORMATS_H

#include "twinq.h"

enum { LAST_FORMAT = TWQ_FORMAT_RGBA32F };

/* How a stored channel becomes the number that a shader reads. */
typedef enum channel_kind {
    CHANNEL_UNORM,
    CHANNEL_SNORM,
    CHANNEL_SRGB,
    CHANNEL_INTEGER,
    CHANNEL_FLOAT
} channel_kind;

typedef struct format_facts {
    const char *name;
    uint32_t channels;
    channel_kind kind;
    twq_type stored_type;
    twq_type shader_type;
} format_facts;

/* Returns NULL for TWQ_FORMAT_NONE, and for a number that is not a format. */
const format_facts *format_find(twq_format format);

#endif
