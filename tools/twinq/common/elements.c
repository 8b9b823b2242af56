#include "common/elements.h"

#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are stored as the low bytes of a word");

enum { SIGN_BIT_16 = 0x8000, DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023 };

/* f16 and bf16 differ only in how they divide their 15 bits. */
typedef struct real16_format {
    int fraction_bits;
    int bias;
} real16_format;

static const real16_format f16_format = {10, 15};
static const real16_format bf16_format = {7, 127};

/* Much faster than ldexp, which matters for large matrices. */
static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double decode_real16(real16_format format, uint64_t bits) {
    int one = 1 << format.fraction_bits;
    int fraction = (int)bits & (one - 1);
    int exponent = (int)(bits & (SIGN_BIT_16 - 1)) >> format.fraction_bits;
    double size = fraction ? NAN : INFINITY;
    if (exponent == 0) {
        size = fraction * power_of_two(1 - format.bias - format.fraction_bits);
    } else if (exponent <= 2 * format.bias) {
        size = (one + fraction) * power_of_two(exponent - format.bias - format.fraction_bits);
    }
    return bits & SIGN_BIT_16 ? -size : size;
}

static uint64_t encode_real16(real16_format format, double value) {
    uint64_t sign = signbit(value) ? SIGN_BIT_16 : 0;
    uint64_t infinity = (uint64_t)(2 * format.bias + 1) << format.fraction_bits;
    if (isnan(value)) {
        return sign | infinity | (uint64_t)1 << (format.fraction_bits - 1);
    }
    double size = fabs(value);
    int exponent = (int)(element_bits(TWQ_TYPE_F64, &size, 0) >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS;
    if (exponent > format.bias) {
        return sign | infinity;
    }
    if (exponent < 1 - format.bias) {
        exponent = 1 - format.bias;
    }
    /* The significand's leading 1 adds one to the exponent field, and a carry out of it adds another. */
    uint64_t significand = (uint64_t)lrint(size * power_of_two(format.fraction_bits - exponent));
    return sign | (((uint64_t)(exponent + format.bias - 1) << format.fraction_bits) + significand);
}

bool type_is_real(twq_type type) {
    return type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16 || type == TWQ_TYPE_F32 || type == TWQ_TYPE_F64;
}

bool type_is_signed_integer(twq_type type) {
    return type == TWQ_TYPE_I8 || type == TWQ_TYPE_I16 || type == TWQ_TYPE_I32 || type == TWQ_TYPE_I64;
}

typedef union element {
    uint64_t bits;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
} element;

uint64_t element_bits(twq_type type, const void *array, size_t index) {
    size_t size = twq_type_size(type);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array + index * size, size);
    return bits;
}

double element_get(twq_type type, const void *array, size_t index) {
    element item = {.bits = element_bits(type, array, index)};
    switch (type) {
    case TWQ_TYPE_I8:
        return item.i8;
    case TWQ_TYPE_I16:
        return item.i16;
    case TWQ_TYPE_I32:
        return item.i32;
    case TWQ_TYPE_I64:
        return (double)item.i64;
    case TWQ_TYPE_F16:
        return decode_real16(f16_format, item.bits);
    case TWQ_TYPE_BF16:
        return decode_real16(bf16_format, item.bits);
    case TWQ_TYPE_F32:
        return item.f32;
    case TWQ_TYPE_F64:
        return item.f64;
    default:
        return (double)item.bits;
    }
}

void element_set(twq_type type, void *array, size_t index, double value) {
    element item = {0};
    if (type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16) {
        item.bits = encode_real16(type == TWQ_TYPE_F16 ? f16_format : bf16_format, value);
    } else if (type == TWQ_TYPE_F32) {
        item.f32 = (float)value;
    } else if (type == TWQ_TYPE_F64) {
        item.f64 = value;
    } else if (type_is_signed_integer(type)) {
        item.i64 = (int64_t)value;
    } else {
        item.bits = (uint64_t)value;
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
