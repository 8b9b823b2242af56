// Rounding f32 to the 16-bit floats with integer arithmetic alone, four at a time. Each result is in the low bits of
// its word.

// Shifts out the lowest `dropped` bits, and rounds to nearest even.
uvec4 round_off(uvec4 bits, uint dropped) {
    return (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

bvec4 is_nan(uvec4 bits) {
    return greaterThan(bits & 0x7fffffff, uvec4(0x7f800000));
}

// Rounds f32 bits to f16 bits, to nearest even. Vulkan does not say how its own conversions round, and some
// devices truncate.
uvec4 round_to_f16(uvec4 bits) {
    const uint REBIAS = (127 - 15) << 23, LEAST_NORMAL = (127 - 14) << 23, INFINITY = 0x7c00, NAN = 0x7e00;
    const float SUBNORMAL_STEPS = float(1 << 24);
    uvec4 magnitude = bits & 0x7fffffff;
    uvec4 normal = min(round_off(magnitude - REBIAS, 13), INFINITY);
    uvec4 subnormal = uvec4(roundEven(uintBitsToFloat(min(magnitude, LEAST_NORMAL)) * SUBNORMAL_STEPS));
    uvec4 rounded = mix(normal, subnormal, lessThan(magnitude, uvec4(LEAST_NORMAL)));
    return mix(rounded, uvec4(NAN), is_nan(bits)) | (bits >> 16 & 0x8000);
}

// Rounds f32 bits to bf16 bits, to nearest even.
uvec4 round_to_bf16(uvec4 bits) {
    const uint NAN = 0x7fc0;
    return mix(round_off(bits, 16), uvec4(NAN), is_nan(bits));
}
