#include "base/formats.h"

/* The three formats that have one kind of channel, such as r16f, rg16f and rgba16f. */
#define FAMILY(suffix, spelling, kind, stored, read)                  \
    [TWQ_FORMAT_R##suffix] = {"r" spelling, 1, kind, stored, read},   \
    [TWQ_FORMAT_RG##suffix] = {"rg" spelling, 2, kind, stored, read}, \
    [TWQ_FORMAT_RGBA##suffix] = {"rgba" spelling, 4, kind, stored, read}

static const format_facts formats[LAST_FORMAT + 1] = {
    FAMILY(8, "8", CHANNEL_UNORM, TWQ_TYPE_U8, TWQ_TYPE_F32),
    FAMILY(8_SNORM, "8_snorm", CHANNEL_SNORM, TWQ_TYPE_I8, TWQ_TYPE_F32),
    FAMILY(8UI, "8ui", CHANNEL_INTEGER, TWQ_TYPE_U8, TWQ_TYPE_U32),
    FAMILY(8I, "8i", CHANNEL_INTEGER, TWQ_TYPE_I8, TWQ_TYPE_I32),
    FAMILY(8_SRGB, "8_srgb", CHANNEL_SRGB, TWQ_TYPE_U8, TWQ_TYPE_F32),
    FAMILY(16, "16", CHANNEL_UNORM, TWQ_TYPE_U16, TWQ_TYPE_F32),
    FAMILY(16_SNORM, "16_snorm", CHANNEL_SNORM, TWQ_TYPE_I16, TWQ_TYPE_F32),
    FAMILY(16UI, "16ui", CHANNEL_INTEGER, TWQ_TYPE_U16, TWQ_TYPE_U32),
    FAMILY(16I, "16i", CHANNEL_INTEGER, TWQ_TYPE_I16, TWQ_TYPE_I32),
    FAMILY(16F, "16f", CHANNEL_FLOAT, TWQ_TYPE_F16, TWQ_TYPE_F32),
    FAMILY(32UI, "32ui", CHANNEL_INTEGER, TWQ_TYPE_U32, TWQ_TYPE_U32),
    FAMILY(32I, "32i", CHANNEL_INTEGER, TWQ_TYPE_I32, TWQ_TYPE_I32),
    FAMILY(32F, "32f", CHANNEL_FLOAT, TWQ_TYPE_F32, TWQ_TYPE_F32),
};

const format_facts *format_find(twq_format format) {
    return format != TWQ_FORMAT_NONE && format <= LAST_FORMAT ? &formats[format] : NULL;
}

const char *twq_format_name(twq_format format) {
    const format_facts *facts = format_find(format);
    return facts ? facts->name : NULL;
}

size_t twq_format_size(twq_format format) {
    const format_facts *facts = format_find(format);
    return facts ? facts->channels * twq_type_size(facts->stored_type) : 0;
}
