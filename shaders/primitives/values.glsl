// Values: what elements become while they are combined. A value is a uvec4, of which the compiler keeps only the
// words that the kernel uses. The others are zero.
//
//     arithmetic        x, y                       z, w
//     a sum             its bits
//     least             a key
//     index of least    a key                      the index of its element
//
// A key is an unsigned integer in the order of the elements, or for a maximum in the opposite order. So one kernel
// serves the minimum and the maximum of all the types of one size. A 16-bit element's key is in the upper half of x.
#include "shaders/common/f64.glsl"

#ifndef EMULATED_F64
// Those of f64.glsl use packDouble2x32, which crashes lavapipe as packUint2x32 does.
#define TO_F64(bits) uint64BitsToDouble(to_index(bits))
#define f64_add(a, b) unpackDouble2x32(TO_F64(a) + TO_F64(b))
#define f64_multiply(a, b) unpackDouble2x32(TO_F64(a) * TO_F64(b))
#endif

#define Value uvec4

const bool IS_FLOAT_SUM = ARITHMETIC == PRIMITIVE_FLOAT_SUM;
const bool HAS_INDEX = ARITHMETIC == PRIMITIVE_INDEX_OF_LEAST;
const bool HAS_KEY = ARITHMETIC == PRIMITIVE_LEAST || HAS_INDEX;
const bool IS_WIDE = HAS_KEY ? IN_BYTES == 8 : RESULT_BYTES == 8;
const bool HAS_WIDE_INDEX = HAS_INDEX && RESULT_BYTES == 8;

const uint SIGN = 0x80000000;

// Zeroes the words that the kernel does not use, so that the compiler can drop whatever computed them.
Value trim(Value value) {
    return Value(value.x, IS_WIDE ? value.y : 0, HAS_INDEX ? value.z : 0, HAS_WIDE_INDEX ? value.w : 0);
}

// The value that leaves any other unchanged.
Value neutral_value() {
    return trim(Value(HAS_KEY ? ~0u : 0));
}

// All ones if the word's sign is set, and otherwise zero.
uint spread_sign(uint word) {
    return uint(int(word) >> 31);
}

// Flips all but the sign of a negative float, which puts floats in the order of signed integers. It is its own
// inverse.
uvec2 flip_negative(uvec2 bits) {
    uint flips = spread_sign(IS_WIDE ? bits.y : bits.x) & (has(PRIMITIVE_FLOAT) ? ~0u : 0);
    return bits ^ (IS_WIDE ? uvec2(flips, flips & ~SIGN) : uvec2(flips & ~SIGN, 0));
}

// The bits to flip in every key, for signed elements and for a maximum.
uvec2 key_flips() {
    uint reversal = has(PRIMITIVE_GREATEST) ? ~0u : 0;
    uint top = reversal ^ (has(PRIMITIVE_SIGNED) ? SIGN : 0);
    return IS_WIDE ? uvec2(reversal, top) : uvec2(top, 0);
}

// The value of an element, with no index.
Value to_value(uvec2 element) {
    if (HAS_KEY) {
        element.x <<= IN_BYTES == 2 ? 16 : 0;
        element = flip_negative(element) ^ key_flips();
    } else if (IN_BYTES == 2) {
        element.x = mix(floatBitsToUint(unpackHalf2x16(element.x).x), element.x << 16, has(PRIMITIVE_BF16));
    } else if (IN_BYTES < RESULT_BYTES) {
        element.y = has(PRIMITIVE_SIGNED) ? spread_sign(element.x) : 0;
    }
    return trim(Value(element, 0, 0));
}

// The bits that are written for a value of at least one element.
uvec2 to_result(Value value) {
    if (HAS_INDEX) {
        // If the least key is the greatest that there is, all the elements have it. See append.
        return value.xy == neutral_value().xy ? uvec2(0) : value.zw;
    }
    if (!HAS_KEY) {
        return value.xy;
    }
    uvec2 bits = flip_negative(value.xy ^ key_flips());
    bits.x >>= IN_BYTES == 2 ? 16 : 0;
    return bits;
}

bool is_less(uvec2 a, uvec2 b, bool is_wide) {
    bvec2 words = lessThan(a, b);
    return is_wide ? mix(words.y, words.x, a.y == b.y) : words.x;
}

// Unlike the operator `?:` around a call, this never becomes a branch.
Value choose(bool condition, Value if_true, Value if_false) {
    return mix(if_false, if_true, bvec4(condition));
}

// Combines two values. The result does not depend on which comes first.
Value combine(Value a, Value b) {
    if (HAS_INDEX) {
        return choose(mix(is_less(b.xy, a.xy, IS_WIDE), is_less(b.zw, a.zw, HAS_WIDE_INDEX), a.xy == b.xy), b, a);
    }
    if (HAS_KEY) {
        return IS_WIDE ? (is_less(b.xy, a.xy, true) ? b : a) : Value(min(a.x, b.x), 0, 0, 0);
    }
    if (IS_FLOAT_SUM && IS_WIDE) {
        return Value(f64_add(a.xy, b.xy), 0, 0);
    }
    if (IS_FLOAT_SUM) {
        precise float sum = uintBitsToFloat(a.x) + uintBitsToFloat(b.x);
        return Value(floatBitsToUint(sum), 0, 0, 0);
    }
    uint low = a.x + b.x;
    return trim(Value(low, a.y + b.y + uint(low < a.x), 0, 0));
}

// Does the same faster, if `later` comes from later elements. The neutral value keeps its index against an element
// with the same key, which to_result allows for.
Value append(Value earlier, Value later) {
    if (HAS_INDEX) {
        return is_less(later.xy, earlier.xy, IS_WIDE) ? later : earlier;
    }
    return combine(earlier, later);
}

Value multiply(Value a, Value b) {
    if (IS_FLOAT_SUM && IS_WIDE) {
        return Value(f64_multiply(a.xy, b.xy), 0, 0);
    }
    if (IS_FLOAT_SUM) {
        return Value(floatBitsToUint(uintBitsToFloat(a.x) * uintBitsToFloat(b.x)), 0, 0, 0);
    }
    uint high, low;
    umulExtended(a.x, b.x, high, low);
    return trim(Value(low, high + a.x * b.y + a.y * b.x, 0, 0));
}
