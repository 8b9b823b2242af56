// Arithmetic on f64 for any device. A value is held as its bits, the low word first.
//
// With EMULATED_F64 defined, it is computed in 32-bit integers. Sums and products are then rounded to nearest even,
// and infinities, NaN and signed zeros follow IEEE 754. Subnormal operands and results count as zero, and a
// multiply-add rounds twice.
#define F64Bits uvec2

const uint F64_SIGN = 0x80000000;
const uint F64_FRACTION_BITS = 20; // in the high word
const F64Bits F64_ZERO = uvec2(0), F64_ONE = uvec2(0, 0x3ff00000);
const F64Bits F64_INFINITY = uvec2(0, 0x7ff00000), F64_NAN = uvec2(0, 0x7ff80000);

F64Bits f64_negate(F64Bits x) {
    return uvec2(x.x, x.y ^ F64_SIGN);
}

F64Bits f64_magnitude(F64Bits x) {
    return uvec2(x.x, x.y & ~F64_SIGN);
}

bool f64_has_sign(F64Bits x) {
    return x.y >= F64_SIGN;
}

// Compares magnitudes. That of a NaN is larger than infinity.
bool f64_is_smaller(F64Bits a, F64Bits b) {
    uvec2 high = uvec2(a.y, b.y) & ~F64_SIGN;
    return high.x == high.y ? a.x < b.x : high.x < high.y;
}

bool f64_is_nan(F64Bits x) {
    return f64_is_smaller(F64_INFINITY, x);
}

#ifdef EMULATED_F64
#include "f64_emulation.glsl"
#else

// The compiler must not regroup a sum, since adding a large constant and taking it away is a way to round.
F64Bits f64_add(F64Bits a, F64Bits b) {
    precise double sum = packDouble2x32(a) + packDouble2x32(b);
    return unpackDouble2x32(sum);
}

F64Bits f64_multiply(F64Bits a, F64Bits b) {
    return unpackDouble2x32(packDouble2x32(a) * packDouble2x32(b));
}

F64Bits f64_multiply_add(F64Bits a, F64Bits b, F64Bits c) {
    return unpackDouble2x32(fma(packDouble2x32(a), packDouble2x32(b), packDouble2x32(c)));
}

#endif
