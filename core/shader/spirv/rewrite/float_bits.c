#include "shader/spirv/rewrite/float_bits.h"

#include <math.h>

#include "base/numbers.h"
#include "shader/spirv/spirv.h"

typedef struct format {
    int fraction_bits;
    int least_exponent; /* the exponent of the smallest normal number */
    uint64_t infinity;
    uint64_t sign;
} format;

static format format_of(twq_type type) {
    int width = (int)spirv_type_width(type);
    int exponent_bits = type == TWQ_TYPE_F16 ? 5 : 8;
    exponent_bits = type == TWQ_TYPE_F64 ? 11 : exponent_bits;
    int fraction_bits = width - 1 - exponent_bits;
    return (format){fraction_bits, 2 - (1 << (exponent_bits - 1)),
                    ((UINT64_C(1) << exponent_bits) - 1) << fraction_bits, UINT64_C(1) << (width - 1)};
}

int float_fraction_bits(twq_type type) {
    return format_of(type).fraction_bits;
}

uint64_t float_encode(double value, twq_type type) {
    format of = format_of(type);
    uint64_t bits = of.infinity;
    if (isnan(value)) {
        bits |= UINT64_C(1) << (of.fraction_bits - 1);
    } else if (!isinf(value)) {
        int exponent = fabs(value) < ldexp(1, of.least_exponent) ? of.least_exponent : ilogb(value);
        uint64_t significand = (uint64_t)nearbyint(ldexp(fabs(value), of.fraction_bits - exponent));
        bits = min_u64(((uint64_t)(exponent - of.least_exponent) << of.fraction_bits) + significand, bits);
    }
    return signbit(value) ? bits | of.sign : bits;
}

double float_decode(uint64_t bits, twq_type type) {
    format of = format_of(type);
    uint64_t magnitude = bits & (of.sign - 1);
    double value = magnitude == of.infinity ? INFINITY : NAN;
    if (magnitude < of.infinity) {
        /* how far the exponent is above the least */
        uint64_t exponent_excess = max_u64(magnitude >> of.fraction_bits, 1) - 1;
        value = ldexp((double)(magnitude - (exponent_excess << of.fraction_bits)),
                      (int)exponent_excess + of.least_exponent - of.fraction_bits);
    }
    return bits & of.sign ? -value : value;
}
