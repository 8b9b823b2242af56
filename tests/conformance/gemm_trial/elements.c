/* Reading and writing single elements of each type on the host. */
#include <math.h>

#include "conformance/gemm_trial/parts.h"

const twq_type gemm_types[4] = {TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32, TWQ_TYPE_I8};

static double float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double f16_value(uint16_t bits) {
    int exponent = bits >> 10 & 0x1f;
    int fraction = bits & 0x3ff;
    double magnitude = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 0x400, exponent - 25);
    if (exponent == 0x1f) {
        magnitude = fraction ? NAN : INFINITY;
    }
    return bits & 0x8000 ? -magnitude : magnitude;
}

static uint16_t f16_bits(double value) {
    int exponent;
    double fraction = frexp(fabs(value), &exponent);
    int magnitude = fabs(value) < 0x1p-14 ? (int)(fabs(value) * 0x1p24)
                                          : (exponent + 13) * 0x400 + (int)(fraction * 0x800);
    return (uint16_t)(magnitude | (value < 0 ? 0x8000 : 0));
}

double element_get(const void *data, twq_type type, uint64_t index) {
    switch (type) {
    case TWQ_TYPE_I4: {
        int bits = ((const uint8_t *)data)[index / 2] >> index % 2 * 4 & 0xf;
        return bits < 8 ? bits : bits - 16;
    }
    case TWQ_TYPE_F64:
        return ((const double *)data)[index];
    case TWQ_TYPE_I8:
        return ((const int8_t *)data)[index];
    case TWQ_TYPE_I32:
        return ((const int32_t *)data)[index];
    case TWQ_TYPE_F16:
        return f16_value(((const uint16_t *)data)[index]);
    case TWQ_TYPE_BF16:
        return float_from_bits((uint32_t)((const uint16_t *)data)[index] << 16);
    default:
        return ((const float *)data)[index];
    }
}

void element_set(void *data, twq_type type, uint64_t index, double value) {
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    switch (type) {
    case TWQ_TYPE_I4: {
        uint8_t *byte = (uint8_t *)data + index / 2;
        unsigned shift = index % 2 * 4;
        *byte = (uint8_t)((*byte & ~(0xfU << shift)) | ((unsigned)(int)value & 0xf) << shift);
        break;
    }
    case TWQ_TYPE_F64:
        ((double *)data)[index] = value;
        break;
    case TWQ_TYPE_I8:
        ((int8_t *)data)[index] = (int8_t)value;
        break;
    case TWQ_TYPE_I32:
        ((int32_t *)data)[index] = (int32_t)value;
        break;
    case TWQ_TYPE_F16:
        ((uint16_t *)data)[index] = f16_bits(value);
        break;
    case TWQ_TYPE_BF16:
        ((uint16_t *)data)[index] = (uint16_t)(bits >> 16);
        break;
    default:
        ((float *)data)[index] = single;
    }
}

twq_type sum_type_of(twq_type input) {
    if (input == TWQ_TYPE_F64) {
        return input;
    }
    return input == TWQ_TYPE_I8 ? TWQ_TYPE_I32 : TWQ_TYPE_F32;
}

bool is_integer(twq_type type) {
    return type == TWQ_TYPE_I4 || type == TWQ_TYPE_I8 || type == TWQ_TYPE_I32;
}

uint64_t bytes_of(twq_type type, uint64_t elements) {
    return type == TWQ_TYPE_I4 ? elements / 2 : elements * twq_type_size(type);
}

double round_to_half(twq_type type, double value) {
    int digits = type == TWQ_TYPE_F16 ? 11 : 8;
    int exponent;
    double fraction = frexp(value, &exponent);
    return ldexp(nearbyint(ldexp(fraction, digits)), exponent - digits);
}
