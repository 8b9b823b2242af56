/* The formats of images and texel buffers, and what a device can do with each. Since 0.2. */
#ifndef TWINQ_FORMAT_H
#define TWINQ_FORMAT_H

#include "base.h"

/* How a texel is stored. Its channels lie in memory in the order of the name, which is spelled as in GLSL. */
typedef uint32_t twq_format;
enum {
    TWQ_FORMAT_NONE = 0,          /* No format is set, or none is known. */
    TWQ_FORMAT_R8 = 1,            /* 8-bit unsigned, read as 0 to 1; one channel. */
    TWQ_FORMAT_RG8 = 2,           /* 8-bit unsigned, read as 0 to 1; two channels. */
    TWQ_FORMAT_RGBA8 = 3,         /* 8-bit unsigned, read as 0 to 1; four channels. */
    TWQ_FORMAT_R8_SNORM = 4,      /* 8-bit signed, read as -1 to 1; one channel. */
    TWQ_FORMAT_RG8_SNORM = 5,     /* 8-bit signed, read as -1 to 1; two channels. */
    TWQ_FORMAT_RGBA8_SNORM = 6,   /* 8-bit signed, read as -1 to 1; four channels. */
    TWQ_FORMAT_R8UI = 7,          /* 8-bit unsigned integers; one channel. */
    TWQ_FORMAT_RG8UI = 8,         /* 8-bit unsigned integers; two channels. */
    TWQ_FORMAT_RGBA8UI = 9,       /* 8-bit unsigned integers; four channels. */
    TWQ_FORMAT_R8I = 10,          /* 8-bit signed integers; one channel. */
    TWQ_FORMAT_RG8I = 11,         /* 8-bit signed integers; two channels. */
    TWQ_FORMAT_RGBA8I = 12,       /* 8-bit signed integers; four channels. */
    TWQ_FORMAT_R8_SRGB = 13,      /* 8-bit sRGB, read as linear 0 to 1; one channel. */
    TWQ_FORMAT_RG8_SRGB = 14,     /* 8-bit sRGB, read as linear 0 to 1; two channels. */
    TWQ_FORMAT_RGBA8_SRGB = 15,   /* 8-bit sRGB, read as linear 0 to 1; four channels. */
    TWQ_FORMAT_R16 = 16,          /* 16-bit unsigned, read as 0 to 1; one channel. */
    TWQ_FORMAT_RG16 = 17,         /* 16-bit unsigned, read as 0 to 1; two channels. */
    TWQ_FORMAT_RGBA16 = 18,       /* 16-bit unsigned, read as 0 to 1; four channels. */
    TWQ_FORMAT_R16_SNORM = 19,    /* 16-bit signed, read as -1 to 1; one channel. */
    TWQ_FORMAT_RG16_SNORM = 20,   /* 16-bit signed, read as -1 to 1; two channels. */
    TWQ_FORMAT_RGBA16_SNORM = 21, /* 16-bit signed, read as -1 to 1; four channels. */
    TWQ_FORMAT_R16UI = 22,        /* 16-bit unsigned integers; one channel. */
    TWQ_FORMAT_RG16UI = 23,       /* 16-bit unsigned integers; two channels. */
    TWQ_FORMAT_RGBA16UI = 24,     /* 16-bit unsigned integers; four channels. */
    TWQ_FORMAT_R16I = 25,         /* 16-bit signed integers; one channel. */
    TWQ_FORMAT_RG16I = 26,        /* 16-bit signed integers; two channels. */
    TWQ_FORMAT_RGBA16I = 27,      /* 16-bit signed integers; four channels. */
    TWQ_FORMAT_R16F = 28,         /* Half-precision floats; one channel. */
    TWQ_FORMAT_RG16F = 29,        /* Half-precision floats; two channels. */
    TWQ_FORMAT_RGBA16F = 30,      /* Half-precision floats; four channels. */
    TWQ_FORMAT_R32UI = 31,        /* 32-bit unsigned integers; one channel. */
    TWQ_FORMAT_RG32UI = 32,       /* 32-bit unsigned integers; two channels. */
    TWQ_FORMAT_RGBA32UI = 33,     /* 32-bit unsigned integers; four channels. */
    TWQ_FORMAT_R32I = 34,         /* 32-bit signed integers; one channel. */
    TWQ_FORMAT_RG32I = 35,        /* 32-bit signed integers; two channels. */
    TWQ_FORMAT_RGBA32I = 36,      /* 32-bit signed integers; four channels. */
    TWQ_FORMAT_R32F = 37,         /* Single-precision floats; one channel. */
    TWQ_FORMAT_RG32F = 38,        /* Single-precision floats; two channels. */
    TWQ_FORMAT_RGBA32F = 39,      /* Single-precision floats; four channels. */
};

/* The bits of twq_format_info.uses. */
enum {
    TWQ_FORMAT_CAN_SAMPLE = 1 << 0, /* A shader can fetch from such an image, and sample the nearest texel. */
    TWQ_FORMAT_CAN_FILTER = 1 << 1, /* It can also sample with TWQ_FILTER_LINEAR. */
    TWQ_FORMAT_CAN_STORE = 1 << 2,  /* It can be a storage image, for `imageLoad` and `imageStore`. */
    TWQ_FORMAT_CAN_ATOMIC = 1 << 3, /* It can also take atomics. */
    TWQ_FORMAT_CAN_FETCH_BUFFER = 1 << 4, /* A `samplerBuffer` can have this format. */
    TWQ_FORMAT_CAN_STORE_BUFFER = 1 << 5, /* An `imageBuffer` can have this format. */
};

/* A format, and what one device can do with it. */
typedef struct twq_format_info {
    size_t struct_size;   /* The caller sets this. */
    uint32_t uses;        /* Bits such as TWQ_FORMAT_CAN_STORE, or 0 if the device lacks the format. */
    uint32_t channels;    /* The number of channels: 1, 2 or 4. */
    twq_type stored_type; /* The type of a channel in memory, such as TWQ_TYPE_U8 for `rgba8`. */
    twq_type shader_type; /* What a shader reads: TWQ_TYPE_F32, TWQ_TYPE_I32 or TWQ_TYPE_U32. */
} twq_format_info;

/* The largest images that a device takes. */
typedef struct twq_image_limits {
    size_t struct_size;         /* The caller sets this. */
    uint32_t max_size_1d;       /* The width of a 1-D image. */
    uint32_t max_size_2d;       /* Each side of a 2-D image. */
    uint32_t max_size_3d;       /* Each side of a 3-D image. */
    uint32_t max_layers;        /* The layers of an array. */
    uint64_t max_buffer_texels; /* The texels of a texel buffer. */
    uint64_t buffer_alignment;  /* A texel buffer's offset is a multiple of this, and of a texel's size. */
} twq_image_limits;

/* Returns a format's name, such as "rgba8" or "r32f", as a static string. It returns NULL for TWQ_FORMAT_NONE
 * and for a number that is not a format. The formats are numbered from 1 without gaps.
 *
 * Threads: safe. */
TWQ_API const char *twq_format_name(twq_format format);

/* Returns the size of one texel in bytes, or 0 for a number that is not a format.
 *
 * Threads: safe. */
TWQ_API size_t twq_format_size(twq_format format);

/* Describes a format, and tells what the device can do with it.
 *
 * Threads: safe. */
TWQ_API twq_status twq_device_get_format(twq_device *device, twq_format format, twq_format_info *info);

/* Tells how large the device's images may be.
 *
 * Threads: safe. */
TWQ_API twq_status twq_device_get_image_limits(twq_device *device, twq_image_limits *limits);

#endif
