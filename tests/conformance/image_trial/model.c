/* Images on the host, by the formulas of the Vulkan specification and the shader profile. */
#include <math.h>
#include <stdlib.h>

#include "conformance/image_trial.h"

model_format model_format_of(twq_format format) {
    const char *name = twq_format_name(format);
    model_format found = {format, .channels = (uint32_t)strspn(name, "rgba")};
    char *suffix = NULL;
    found.bits = (uint32_t)strtoul(name + found.channels, &suffix, 10);
    const char *const suffixes[] = {"", "_snorm", "_srgb", "ui", "i", "f"};
    while (strcmp(suffix, suffixes[found.meaning]) != 0) {
        found.meaning++;
    }
    return found;
}

static size_t texel_bytes(model_format format) {
    return format.channels * format.bits / 8;
}

size_t model_level_bytes(const model_image *image, uint32_t level) {
    const int32_t *size = image->sizes[level];
    return texel_bytes(image->format) * size[0] * size[1] * size[2];
}

static uint32_t random_channel(model_format format, bool is_mild, size_t number, uint64_t *random) {
    uint32_t bits = (uint32_t)random_next(random);
    if (format.meaning != AS_FLOAT) {
        /* An odd factor brings each value of 8 bits once in 256 channels. */
        return format.bits == 8 && !is_mild ? (uint32_t)number * 77 : bits;
    }
    double value = ldexp((int32_t)bits, -(int)random_below(random, 40) - 16);
    return model_encode(format, is_mild ? ldexp(bits, -32) : value);
}

model_image model_create(const twq_image_desc *desc, bool is_mild, uint64_t *random) {
    model_image image = {model_format_of(desc->format), 1 + (desc->height > 0) + (desc->depth > 0),
                         desc->layers > 0, .levels = desc->levels ? desc->levels : 1};
    const uint32_t sides[] = {desc->width, desc->height, desc->depth};
    for (uint32_t level = 0; level < image.levels; level++) {
        for (uint32_t i = 0; i < 3; i++) {
            image.sizes[level][i] = sides[i] >> level ? (int32_t)(sides[i] >> level) : 1;
        }
        if (image.layered) {
            image.sizes[level][image.dimensions] = (int32_t)desc->layers;
        }
        size_t channel_bytes = image.format.bits / 8;
        image.texels[level] = malloc(model_level_bytes(&image, level));
        for (size_t i = 0; i < model_level_bytes(&image, level) / channel_bytes; i++) {
            uint32_t bits = random_channel(image.format, is_mild, i + i / 256, random);
            memcpy(image.texels[level] + i * channel_bytes, &bits, channel_bytes);
        }
    }
    return image;
}

void model_free(model_image *image) {
    for (uint32_t level = 0; level < image->levels; level++) {
        free(image->texels[level]);
    }
}

model_image model_levels(const model_image *image, uint32_t level, uint32_t count) {
    model_image view = *image;
    view.levels = count;
    memcpy(view.sizes, image->sizes + level, count * sizeof *view.sizes);
    memcpy((void *)view.texels, (const void *)(image->texels + level), count * sizeof *view.texels);
    return view;
}

uint8_t *model_find(const model_image *image, const int32_t at[4]) {
    if ((uint32_t)at[3] >= image->levels) {
        return NULL;
    }
    size_t number = 0;
    for (uint32_t i = image->dimensions + image->layered; i-- > 0;) {
        if (at[i] < 0 || at[i] >= image->sizes[at[3]][i]) {
            return NULL;
        }
        number = number * image->sizes[at[3]][i] + at[i];
    }
    return image->texels[at[3]] + number * texel_bytes(image->format);
}

static double decode_float(uint32_t bits, uint32_t width) {
    float single;
    memcpy(&single, &bits, sizeof single);
    int exponent = (int)(bits >> 10 & 31);
    double half = ldexp((bits & 1023) + (exponent ? 1024 : 0), (exponent ? exponent : 1) - 25);
    if (exponent == 31) {
        half = bits & 1023 ? NAN : INFINITY;
    }
    return width == 32 ? single : copysign(half, bits >> 15 ? -1 : 1);
}

static double decode(model_format format, uint32_t bits, bool is_alpha) {
    double range = ldexp(1, (int)format.bits);
    double with_sign = bits < range / 2 ? bits : bits - range;
    double unit = bits / (range - 1);
    switch (format.meaning) {
    case AS_SRGB:
        if (is_alpha) {
            return unit;
        }
        return unit <= 0.04045 ? unit / 12.92 : pow((unit + 0.055) / 1.055, 2.4);
    case AS_UNORM:
        return unit;
    case AS_SNORM:
        return fmax(with_sign / (range / 2 - 1), -1);
    case AS_UNSIGNED:
        return bits;
    case AS_SIGNED:
        return with_sign;
    default:
        return decode_float(bits, format.bits);
    }
}

/* It rounds toward zero. */
static uint32_t encode_half(double value) {
    uint32_t sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value) || isinf(value)) {
        return isnan(value) ? 0x7e00 : sign | 0x7c00;
    }
    value = fmin(fabs(value), 65504);
    int exponent = value < ldexp(1, -14) ? -14 : ilogb(value);
    return sign | ((uint32_t)floor(ldexp(value, 10 - exponent)) + (uint32_t)(exponent + 14) * 1024);
}

static double clamp(double value, double least, double most) {
    return isnan(value) ? 0 : fmin(fmax(value, least), most);
}

uint32_t model_encode(model_format format, double value) {
    double range = ldexp(1, (int)format.bits);
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    switch (format.meaning) {
    case AS_SNORM:
        return (uint32_t)(int32_t)rint(clamp(value, -1, 1) * (range / 2 - 1));
    case AS_UNSIGNED:
        return (uint32_t)clamp(value, 0, range - 1);
    case AS_SIGNED:
        return (uint32_t)(int32_t)clamp(value, -range / 2, range / 2 - 1);
    case AS_FLOAT:
        return format.bits == 32 ? bits : encode_half(value);
    default:
        return (uint32_t)rint(clamp(value, 0, 1) * (range - 1));
    }
}

/* `outside` gives the channels of the format for a texel that is not there. */
static model_texel read_texel(const model_image *image, const int32_t at[4], model_texel outside) {
    const uint8_t *stored = model_find(image, at);
    size_t channel_bytes = image->format.bits / 8;
    model_texel texel = {{0, 0, 0, 1}};
    for (uint32_t i = 0; i < image->format.channels; i++) {
        uint32_t bits = 0;
        if (stored) {
            memcpy(&bits, stored + i * channel_bytes, channel_bytes);
        }
        texel.channels[i] = stored ? decode(image->format, bits, i == 3) : outside.channels[i];
    }
    return texel;
}

model_texel model_fetch(const model_image *image, const int32_t at[4]) {
    return read_texel(image, at, (model_texel){0});
}

static int32_t wrap(int32_t index, int32_t size, twq_address_mode mode) {
    int32_t in_pair = (index % (2 * size) + 2 * size) % (2 * size);
    switch (mode) {
    case TWQ_ADDRESS_CLAMP:
        return (int32_t)clamp(index, 0, size - 1);
    case TWQ_ADDRESS_REPEAT:
        return in_pair % size;
    case TWQ_ADDRESS_MIRROR:
        return in_pair < size ? in_pair : 2 * size - 1 - in_pair;
    default:
        return index;
    }
}

/* Reads one of the texels around a place. Bit i of `corner` picks the further one in dimension i. */
static model_texel read_corner(const model_image *image, twq_sampler sampler, const float place[4],
                               const int32_t offset[3], int32_t level, uint32_t corner, double *weight) {
    bool is_linear = sampler.filter == TWQ_FILTER_LINEAR;
    const int32_t *size = image->sizes[level];
    int32_t at[4] = {[3] = level};
    for (uint32_t i = 0; i < image->dimensions; i++) {
        double position = (double)place[i] * size[i] + offset[i] - (is_linear ? 0.5 : 0);
        double fraction = is_linear ? position - floor(position) : 0;
        at[i] = wrap((int32_t)floor(position) + (int32_t)(corner >> i & 1), size[i], sampler.address[i]);
        *weight *= corner >> i & 1 ? fraction : 1 - fraction;
    }
    if (image->layered) {
        at[image->dimensions] =
            (int32_t)clamp(rint(place[image->dimensions]), 0, size[image->dimensions] - 1);
    }
    double white = sampler.border == TWQ_BORDER_WHITE;
    return read_texel(image, at,
                      (model_texel){{white, white, white, sampler.border != TWQ_BORDER_TRANSPARENT}});
}

model_texel model_sample(const model_image *image, twq_sampler sampler, const float place[4],
                         const int32_t offset[3]) {
    double level = clamp(place[3], 0, image->levels - 1);
    level = sampler.level_filter == TWQ_FILTER_LINEAR ? level : rint(level);
    model_texel sum = {0};
    for (int32_t used = (int32_t)floor(level); used <= (int32_t)ceil(level); used++) {
        for (uint32_t corner = 0; corner < 1U << image->dimensions; corner++) {
            double weight = 1 - fabs(used - level);
            model_texel texel = read_corner(image, sampler, place, offset, used, corner, &weight);
            for (size_t i = 0; i < COUNT(sum.channels); i++) {
                sum.channels[i] += weight * texel.channels[i];
            }
        }
    }
    return sum;
}

model_texel model_gather(const model_image *image, twq_sampler sampler, const float place[4],
                         const int32_t offset[3], uint32_t channel) {
    const uint32_t corners[] = {2, 3, 1, 0};
    model_texel gathered;
    double weight = 1;
    sampler.filter = TWQ_FILTER_LINEAR;
    for (size_t i = 0; i < COUNT(corners); i++) {
        gathered.channels[i] =
            read_corner(image, sampler, place, offset, 0, corners[i], &weight).channels[channel];
    }
    return gathered;
}
