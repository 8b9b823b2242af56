#include "commands/run/texels.h"

#include "common/elements.h"
#include "common/errors.h"
#include "common/memory.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

enum { MAX_CHANNELS = 4, ALPHA = 3 };

/* Where a channel comes from, if not from one of the file's. */
enum { FROM_ZERO = -1, FROM_OPAQUE = -2 };

static double largest_integer(twq_type type) {
    return ldexp(1, CHAR_BIT * (int)twq_type_size(type) - type_is_signed_integer(type)) - 1;
}

texel_format texel_format_of(twq_device *device, twq_format id) {
    twq_format_info info = {.struct_size = sizeof info};
    if (check(twq_device_get_format(device, id, &info))) {
        exit(EXIT_FAILED);
    }
    bool is_normalised = info.shader_type == TWQ_TYPE_F32 && !type_is_real(info.stored_type);
    return (texel_format){id, info.channels, info.stored_type, info.shader_type,
                          is_normalised ? largest_integer(info.stored_type) : 0};
}

texel_format texel_format_for(twq_device *device, twq_type type, uint32_t channels, twq_type shader_type) {
    texel_format widest = {0};
    for (twq_format id = TWQ_FORMAT_NONE + 1; twq_format_name(id); id++) {
        texel_format format = texel_format_of(device, id);
        if (format.channels == (channels > 2 ? MAX_CHANNELS : channels) &&
            format.shader_type == shader_type) {
            if (format.stored_type == type) {
                return format;
            }
            widest = format.stored_type == shader_type ? format : widest;
        }
    }
    return widest;
}

twq_size3 texel_position(twq_size3 size, uint64_t index) {
    return twq_groups((uint32_t)(index % size.x), (uint32_t)(index / size.x % size.y),
                      (uint32_t)(index / size.x / size.y));
}

short_text texel_text(twq_size3 size, uint64_t index) {
    twq_size3 at = texel_position(size, index);
    if (size.z > 1) {
        return format_short("(%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", at.x, at.y, at.z);
    }
    return format_short("(%" PRIu32 ", %" PRIu32 ")", at.x, at.y);
}

/* Whether the elements are a picture's samples, of which the largest stands for white. */
static bool holds_samples(const file_texels *file) {
    return !file->is_bool && (file->type == TWQ_TYPE_U8 || file->type == TWQ_TYPE_U16);
}

/* Whether one channel holds all that a PNG file has, as when a grey picture was saved with a palette. */
static bool is_grey_and_opaque(const file_texels *file) {
    uint64_t opaque = (uint64_t)largest_integer(file->type);
    for (size_t first = 0; first < texel_count(file->size) * file->channels; first += file->channels) {
        for (uint32_t i = 1; i < file->channels; i++) {
            bool is_alpha = i % 2 && i + 1 == file->channels;
            uint64_t expected = is_alpha ? opaque : element_bits(file->type, file->elements, first);
            if (element_bits(file->type, file->elements, first + i) != expected) {
                return false;
            }
        }
    }
    return true;
}

/* Sets the file's channel, or the FROM_* value, that each of the format's takes. */
static int map_channels(const file_texels *file, const texel_format *format, const char *label,
                        int sources[MAX_CHANNELS]) {
    bool is_grey = file->channels == 1 || (file->channels == 2 && file->is_png);
    for (uint32_t i = 0; i < MAX_CHANNELS; i++) {
        int missing =
            i == ALPHA || (i == 1 && format->channels == 2 && file->is_png) ? FROM_OPAQUE : FROM_ZERO;
        sources[i] = i < file->channels ? (int)i : missing;
    }
    if (is_grey && format->channels == MAX_CHANNELS) {
        sources[ALPHA] = file->channels == 2 ? 1 : FROM_OPAQUE;
        sources[1] = 0;
        sources[2] = 0;
    }
    if (file->channels <= format->channels ||
        (file->is_png && format->channels == 1 && is_grey_and_opaque(file))) {
        return 0;
    }
    return fail("%s has %" PRIu32 " channels, but %s is %s, which has %" PRIu32 ": %s", file->path,
                file->channels, label, twq_format_name(format->id), format->channels,
                file->is_png && format->channels == 1 ? "save it as grey with no alpha"
                                                      : "save only the channels that it should get, as .npy");
}

/* Finds what each element is multiplied by, to give the number that the format stores. */
static int find_scale(const file_texels *file, const texel_format *format, const char *label, double *scale) {
    bool is_float = type_is_real(format->stored_type);
    *scale = 1;
    if (format->shader_type != TWQ_TYPE_F32) {
        return 0;
    }
    double one = is_float ? 1 : format->steps;
    if (!holds_samples(file)) {
        *scale = type_is_real(file->type) || file->is_bool ? one : 1;
        return 0;
    }
    if (is_float ? !file->is_png : type_is_signed_integer(format->stored_type)) {
        return fail("%s holds %s, but %s is %s, where %s: save the values that the shader should read as "
                    "floats in a .npy file",
                    file->path, twq_type_name(file->type), label, twq_format_name(format->id),
                    is_float ? "white could be 1 or the largest integer" : "black could be 0 or -1");
    }
    *scale = one / largest_integer(file->type);
    return 0;
}

/* The numbers that a channel can store. */
typedef struct value_range {
    double lowest, highest;
} value_range;

static value_range range_of(twq_type type) {
    if (type_is_real(type)) {
        const element_type *real = element_type_of(type);
        double largest = ldexp(2 - ldexp(1, -real->fraction_bits), real->exponent_bias);
        return (value_range){-largest, largest};
    }
    return (value_range){type_is_signed_integer(type) ? -largest_integer(type) - 1 : 0,
                         largest_integer(type)};
}

static bool fits(const texel_format *format, value_range range, double value) {
    if (type_is_real(format->stored_type)) {
        return !isfinite(value) || fabs(value) <= range.highest;
    }
    return value >= range.lowest && value <= range.highest && value == floor(value);
}

static int refuse_value(const file_texels *file, size_t index, const texel_format *format,
                        const char *label) {
    value_range range = range_of(format->stored_type);
    if (format->steps && type_is_real(file->type)) {
        range = (value_range){range.lowest < 0 ? -1 : 0, 1};
    }
    return fail("%s has %.10g at texel %s, but %s is %s, which takes %s from %.10g to %.10g", file->path,
                element_get(file->type, file->elements, index),
                texel_text(file->size, index / file->channels).text, label, twq_format_name(format->id),
                format->shader_type == TWQ_TYPE_F32 ? "values" : "whole numbers", range.lowest,
                range.highest);
}

/* Fills one channel of every texel from one of the file's. */
static int convert_channel(const file_texels *file, int source, double scale, const texel_format *format,
                           const char *label, char *first) {
    value_range range = range_of(format->stored_type);
    size_t element_size = twq_type_size(format->stored_type);
    for (size_t i = 0; i < texel_count(file->size); i++) {
        size_t index = i * file->channels + (size_t)source;
        char *to = first + i * format->channels * element_size;
        if (file->type == format->stored_type && scale == 1) {
            memcpy(to, file->elements + index * element_size, element_size);
            continue;
        }
        double value = element_get(file->type, file->elements, index) * scale;
        value = format->steps ? nearbyint(value) : value;
        if (!fits(format, range, value)) {
            return refuse_value(file, index, format, label);
        }
        element_set(format->stored_type, to, 0, value);
    }
    return 0;
}

static void fill_opaque(const file_texels *file, const texel_format *format, char *first) {
    double opaque = format->steps ? format->steps : 1;
    if (format->shader_type != TWQ_TYPE_F32 && holds_samples(file)) {
        opaque = fmin(largest_integer(file->type), largest_integer(format->stored_type));
    }
    for (size_t i = 0; i < texel_count(file->size); i++) {
        element_set(format->stored_type, first, i * format->channels, opaque);
    }
}

int texels_convert(file_texels *file, const texel_format *format, const char *label) {
    int sources[MAX_CHANNELS];
    double scale = 1;
    RETURN_IF_FAILED(map_channels(file, format, label, sources));
    RETURN_IF_FAILED(find_scale(file, format, label, &scale));
    if (file->type == format->stored_type && file->channels == format->channels && scale == 1) {
        return 0;
    }
    char *texels = allocate(texel_count(file->size), twq_format_size(format->id));
    int status = 0;
    for (uint32_t i = 0; !status && i < format->channels && i < MAX_CHANNELS; i++) {
        char *first = texels + i * twq_type_size(format->stored_type);
        if (sources[i] == FROM_OPAQUE) {
            fill_opaque(file, format, first);
        } else if (sources[i] != FROM_ZERO) {
            status = convert_channel(file, sources[i], scale, format, label, first);
        }
    }
    free(file->elements);
    file->elements = texels;
    return status;
}
