#include "common/elements.h"

#include "common/errors.h"
#include "common/memory.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are stored as the low bytes of a word");

enum { SIGN_BIT_16 = 0x8000, DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

/* A new twq_type of whole bytes needs a row here. The columns are those of element_type. */
static const element_type TYPES[] = {
    [TWQ_TYPE_U8] = {ENCODING_UNSIGNED, "u1", 0, 0, TWQ_TYPE_NONE},
    [TWQ_TYPE_I8] = {ENCODING_SIGNED, "i1", 0, 0, TWQ_TYPE_I32},
    [TWQ_TYPE_U16] = {ENCODING_UNSIGNED, "u2", 0, 0, TWQ_TYPE_NONE},
    [TWQ_TYPE_I16] = {ENCODING_SIGNED, "i2", 0, 0, TWQ_TYPE_NONE},
    [TWQ_TYPE_U32] = {ENCODING_UNSIGNED, "u4", 0, 0, TWQ_TYPE_NONE},
    [TWQ_TYPE_I32] = {ENCODING_SIGNED, "i4", 0, 0, TWQ_TYPE_NONE},
    [TWQ_TYPE_U64] = {ENCODING_UNSIGNED, "u8", 0, 0, TWQ_TYPE_NONE},
    [TWQ_TYPE_I64] = {ENCODING_SIGNED, "i8", 0, 0, TWQ_TYPE_NONE},
    [TWQ_TYPE_F16] = {ENCODING_REAL16, "f2", 10, 15, TWQ_TYPE_F32},
    [TWQ_TYPE_BF16] = {ENCODING_REAL16, NULL, 7, 127, TWQ_TYPE_F32},
    [TWQ_TYPE_F32] = {ENCODING_FLOAT, "f4", 23, 127, TWQ_TYPE_F32},
    [TWQ_TYPE_F64] = {ENCODING_DOUBLE, "f8", DOUBLE_FRACTION_BITS, DOUBLE_BIAS, TWQ_TYPE_F64},
};

bool type_has_whole_bytes(twq_type type) {
    return twq_type_size(type) > 0;
}

uint64_t bytes_of_elements(twq_type type, uint64_t count) {
    return type == TWQ_TYPE_I4 ? (count + 1) / 2 : count * twq_type_size(type);
}

uint64_t elements_in_bytes(twq_type type, uint64_t bytes) {
    return type == TWQ_TYPE_I4 ? 2 * bytes : bytes / twq_type_size(type);
}

const element_type *element_type_of(twq_type type) {
    if (type == TWQ_TYPE_NONE || type >= COUNT_OF(TYPES)) {
        exit(fail("this command does not know element type %" PRIu32, type));
    }
    return &TYPES[type];
}

/* This is much faster than ldexp, which matters for large matrices. */
static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double decode_real16(const element_type *format, uint64_t bits) {
    int leading_one = 1 << format->fraction_bits;
    int fraction = (int)bits & (leading_one - 1);
    int exponent = (int)(bits & (SIGN_BIT_16 - 1)) >> format->fraction_bits;
    int scale = format->exponent_bias + format->fraction_bits;
    double magnitude = fraction ? NAN : INFINITY;
    if (exponent == 0) {
        magnitude = fraction * power_of_two(1 - scale);
    } else if (exponent <= 2 * format->exponent_bias) {
        magnitude = (leading_one + fraction) * power_of_two(exponent - scale);
    }
    return bits & SIGN_BIT_16 ? -magnitude : magnitude;
}

static uint64_t encode_real16(const element_type *format, double value) {
    int bias = format->exponent_bias;
    uint64_t sign = signbit(value) ? SIGN_BIT_16 : 0;
    uint64_t infinity = (uint64_t)(2 * bias + 1) << format->fraction_bits;
    if (isnan(value)) {
        return sign | infinity | (uint64_t)1 << (format->fraction_bits - 1);
    }
    double magnitude = fabs(value);
    int exponent = (int)(element_bits(TWQ_TYPE_F64, &magnitude, 0) >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS;
    if (exponent > bias) {
        return sign | infinity;
    }
    if (exponent < 1 - bias) {
        exponent = 1 - bias; /* a subnormal */
    }
    /* The significand's leading 1 adds one to the exponent field, and a carry out of it adds another. */
    uint64_t significand = (uint64_t)lrint(magnitude * power_of_two(format->fraction_bits - exponent));
    return sign | (((uint64_t)(exponent + bias - 1) << format->fraction_bits) + significand);
}

bool type_is_real(twq_type type) {
    return element_type_of(type)->fraction_bits > 0;
}

bool type_is_signed_integer(twq_type type) {
    return element_type_of(type)->encoding == ENCODING_SIGNED;
}

/* An element sits in the low bytes. */
typedef union element {
    uint64_t bits;
    float f32;
    double f64;
} element;

uint64_t element_bits(twq_type type, const void *array, size_t index) {
    size_t size = twq_type_size(type);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array + index * size, size);
    return bits;
}

int64_t element_signed(twq_type type, const void *array, size_t index) {
    uint64_t sign_bit = UINT64_C(1) << (twq_type_size(type) * CHAR_BIT - 1);
    return (int64_t)((element_bits(type, array, index) ^ sign_bit) - sign_bit);
}

double element_get(twq_type type, const void *array, size_t index) {
    const element_type *format = element_type_of(type);
    element item = {.bits = element_bits(type, array, index)};
    double value = 0;
    switch (format->encoding) {
    case ENCODING_UNSIGNED:
        value = (double)item.bits;
        break;
    case ENCODING_SIGNED:
        value = (double)element_signed(type, array, index);
        break;
    case ENCODING_REAL16:
        value = decode_real16(format, item.bits);
        break;
    case ENCODING_FLOAT:
        value = item.f32;
        break;
    case ENCODING_DOUBLE:
        value = item.f64;
        break;
    }
    return value;
}

void element_set(twq_type type, void *array, size_t index, double value) {
    const element_type *format = element_type_of(type);
    element item = {0};
    switch (format->encoding) {
    case ENCODING_UNSIGNED:
        item.bits = (uint64_t)value;
        break;
    case ENCODING_SIGNED:
        item.bits = (uint64_t)(int64_t)value;
        break;
    case ENCODING_REAL16:
        item.bits = encode_real16(format, value);
        break;
    case ENCODING_FLOAT:
        item.f32 = (float)value;
        break;
    case ENCODING_DOUBLE:
        item.f64 = value;
        break;
    }
    size_t size = twq_type_size(type);
    memcpy((char *)array + index * size, &item, size);
}

uint64_t random_bits(uint64_t *state) {
    *state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t bits = *state;
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

void elements_randomize(twq_type type, void *array, size_t count, uint64_t seed) {
    size_t size = twq_type_size(type);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = random_bits(&seed);
        if (type_is_real(type)) {
            element_set(type, array, i, (double)(int64_t)bits * 0x1p-63);
        } else {
            memcpy((char *)array + i * size, &bits, size);
        }
    }
}
