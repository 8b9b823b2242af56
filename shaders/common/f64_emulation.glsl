// The sums and products of f64.glsl in 32-bit integers. A "wide" is an unsigned integer of 64 bits, the low word
// first. Where bits are dropped from one, its lowest bit is set if any of them was, which is all that rounding needs.

const int F64_EXPONENT_BIAS = 1023, F64_SPECIAL_EXPONENT = 0x7ff;

// A significand has 53 bits, so this many more fit below it in a wide.
const uint F64_SPARE_BITS = 11;

uvec2 wide_add(uvec2 a, uvec2 b) {
    uint low = a.x + b.x;
    return uvec2(low, a.y + b.y + uint(low < a.x));
}

uvec2 wide_subtract(uvec2 a, uvec2 b) {
    return uvec2(a.x - b.x, a.y - b.y - uint(a.x < b.x));
}

uvec2 wide_product(uint a, uint b) {
    uvec2 product;
    umulExtended(a, b, product.y, product.x);
    return product;
}

// `count` is below 64. A shift by 32 is undefined, so the bits that change words are shifted in two steps.
uvec2 wide_shift_left(uvec2 value, uint count) {
    value = mix(value, uvec2(0, value.x), bvec2(count >= 32));
    count %= 32;
    return uvec2(value.x << count, value.y << count | value.x >> 1 >> 31 - count);
}

uvec2 wide_shift_right(uvec2 value, uint count) {
    value = mix(value, uvec2(value.y | uint(value.x != 0), 0), bvec2(count >= 32));
    count %= 32;
    uint dropped = value.x << 1 << 31 - count;
    return uvec2(value.x >> count | value.y << 1 << 31 - count | uint(dropped != 0), value.y >> count);
}

int f64_exponent(F64Bits x) {
    return int(x.y >> F64_FRACTION_BITS) & F64_SPECIAL_EXPONENT;
}

// The significand of a normal number, with its leading one in the top bit.
uvec2 f64_significand(F64Bits x) {
    return wide_shift_left(x, F64_SPARE_BITS) | uvec2(0, F64_SIGN);
}

// Rounds a magnitude that is not zero. `exponent` is the biased one that the significand's top bit stands for.
F64Bits f64_round(uint sign, int exponent, uvec2 significand) {
    int zeros = significand.y != 0 ? 31 - findMSB(significand.y) : 63 - findMSB(significand.x);
    significand = wide_shift_left(significand, zeros);
    exponent -= zeros;

    uvec2 kept = uvec2(significand.x >> F64_SPARE_BITS | significand.y << 32 - F64_SPARE_BITS,
                       significand.y >> F64_SPARE_BITS);
    uint rest = significand.x % (1 << F64_SPARE_BITS);
    bool rounds_up = rest + kept.x % 2 > 1 << F64_SPARE_BITS - 1;
    // The leading one adds 1 to the exponent. So does a carry out of the fraction, which may make an infinity.
    F64Bits result = wide_add(kept, uvec2(rounds_up, exponent - 1 << F64_FRACTION_BITS));
    result = mix(result, F64_ZERO, bvec2(exponent <= 0));
    result = mix(result, F64_INFINITY, bvec2(exponent >= F64_SPECIAL_EXPONENT));
    return uvec2(result.x, result.y | sign);
}

F64Bits f64_add(F64Bits a, F64Bits b) {
    bvec2 swaps = bvec2(f64_is_smaller(a, b));
    F64Bits large = mix(a, b, swaps), small = mix(b, a, swaps);
    int exponent = f64_exponent(large), small_exponent = f64_exponent(small);
    if (exponent == F64_SPECIAL_EXPONENT) {
        return small == f64_negate(large) ? F64_NAN : large;
    }
    if (small_exponent == 0) {
        return exponent == 0 ? uvec2(0, a.y & b.y & F64_SIGN) : large;
    }
    // Both are shifted by one more, which leaves room for a carry.
    uvec2 first = wide_shift_right(f64_significand(large), 1);
    uvec2 second = wide_shift_right(f64_significand(small), min(exponent - small_exponent + 1, 63));
    uvec2 sum = f64_has_sign(a) == f64_has_sign(b) ? wide_add(first, second) : wide_subtract(first, second);
    return sum == uvec2(0) ? F64_ZERO : f64_round(large.y & F64_SIGN, exponent + 1, sum);
}

F64Bits f64_multiply(F64Bits a, F64Bits b) {
    uint sign = (a.y ^ b.y) & F64_SIGN;
    ivec2 exponents = ivec2(f64_exponent(a), f64_exponent(b));
    bool has_zero = min(exponents.x, exponents.y) == 0;
    if (max(exponents.x, exponents.y) == F64_SPECIAL_EXPONENT) {
        return has_zero || f64_is_nan(a) || f64_is_nan(b) ? F64_NAN : F64_INFINITY | uvec2(0, sign);
    }
    if (has_zero) {
        return uvec2(0, sign);
    }
    // Long multiplication in words. Neither middle sum can overflow.
    uvec2 x = f64_significand(a), y = f64_significand(b);
    uvec2 low = wide_product(x.x, y.x);
    uvec2 first_middle = wide_add(wide_product(x.y, y.x), uvec2(low.y, 0));
    uvec2 middle = wide_add(wide_product(x.x, y.y), uvec2(first_middle.x, 0));
    uvec2 high = wide_add(wide_add(wide_product(x.y, y.y), uvec2(first_middle.y, 0)), uvec2(middle.y, 0));
    high.x |= uint((low.x | middle.x) != 0);
    return f64_round(sign, exponents.x + exponents.y - F64_EXPONENT_BIAS + 1, high);
}

F64Bits f64_multiply_add(F64Bits a, F64Bits b, F64Bits c) {
    return f64_add(f64_multiply(a, b), c);
}
