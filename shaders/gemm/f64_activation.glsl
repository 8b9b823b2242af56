// The activations in f64. GLSL has no exponential of doubles, and an emulated f64 has no division, so both are
// made of sums and products.

// 1 / 13!, 1 / 12! and so on to 1 / 0!. Within ln(2) / 2 of zero, the next term of the series is below 2^-57.
const F64Bits EXP_SERIES[] = {
    uvec2(0x13a86d09, 0x3de61246), uvec2(0xeff8d898, 0x3e21eed8), uvec2(0x67f544e4, 0x3e5ae645),
    uvec2(0xb7789f5c, 0x3e927e4f), uvec2(0xa556c734, 0x3ec71de3), uvec2(0x1a01a01a, 0x3efa01a0),
    uvec2(0x1a01a01a, 0x3f2a01a0), uvec2(0x16c16c17, 0x3f56c16c), uvec2(0x11111111, 0x3f811111),
    uvec2(0x55555555, 0x3fa55555), uvec2(0x55555555, 0x3fc55555), uvec2(0x00000000, 0x3fe00000),
    uvec2(0x00000000, 0x3ff00000), uvec2(0x00000000, 0x3ff00000),
};

// exp(x), for x from -708 to 0. It is 2^n * exp(rest), where n is the whole number nearest to x / ln(2).
F64Bits exponential(F64Bits x) {
    const F64Bits LOG2_E = uvec2(0x652b82fe, 0x3ff71547);
    // Adding 1.5 * 2^52 rounds to a whole number, and leaves that in the low word.
    const F64Bits ROUNDER = uvec2(0x00000000, 0x43380000);
    // -ln(2) in two parts. The first ends in zeros, so that its product with n is exact.
    const F64Bits MINUS_LN2_HIGH = uvec2(0xfee00000, 0xbfe62e42), MINUS_LN2_LOW = uvec2(0x35793c76, 0xbdea39ef);

    F64Bits rounded = f64_add(f64_multiply(x, LOG2_E), ROUNDER);
    F64Bits n = f64_add(rounded, f64_negate(ROUNDER));
    F64Bits rest = f64_multiply_add(n, MINUS_LN2_LOW, f64_add(f64_multiply(n, MINUS_LN2_HIGH), x));
    F64Bits sum = F64_ZERO;
    [[dont_unroll]] for (uint term = 0; term < EXP_SERIES.length(); term++) {
        sum = f64_multiply_add(sum, rest, EXP_SERIES[term]);
    }
    return uvec2(sum.x, sum.y + (rounded.x << F64_FRACTION_BITS));
}

// 1 / x, for x from 1 to 2, by Newton's method. The error starts at no more than a third, and each step squares it.
F64Bits reciprocal(F64Bits x) {
    const F64Bits TWO_THIRDS = uvec2(0x55555555, 0x3fe55555);
    const uint STEPS = 6;
    F64Bits estimate = TWO_THIRDS;
    [[dont_unroll]] for (uint done = 0; done < STEPS; done++) {
        estimate = f64_multiply_add(estimate, f64_multiply_add(f64_negate(x), estimate, F64_ONE), estimate);
    }
    return estimate;
}

// Applies the activation that the task's options name. An infinity gives the function's limit, and a NaN stays a
// NaN. GELU and SiLU both have the form x / (1 + exp(-y)), as in activation.glsl.
F64Bits activate(F64Bits x) {
    // 2 * sqrt(2 / pi), and 0.044715 times that.
    const F64Bits GELU_LINEAR = uvec2(0x33d43651, 0x3ff98845), GELU_CUBIC = uvec2(0x2a4d8b4b, 0x3fb2444f);
    // From 708 on, exp(-y) is close to the least normal number, or below it.
    const F64Bits FAR = uvec2(0x00000000, 0x40862000);

    uint activation = task.options & ACTIVATION_MASK;
    if (activation == 0 || f64_is_nan(x)) {
        return x;
    }
    F64Bits y = x;
    if (activation == GELU) {
        y = f64_multiply(x, f64_multiply_add(f64_multiply(x, x), GELU_CUBIC, GELU_LINEAR));
    }
    if (activation == RELU || !f64_is_smaller(y, FAR)) {
        return f64_has_sign(x) ? F64_ZERO : x;
    }
    // For a negative y, the quotient is expanded by exp(y), which keeps the denominator between 1 and 2.
    F64Bits small = exponential(f64_negate(f64_magnitude(y)));
    F64Bits quotient = f64_multiply(x, reciprocal(f64_add(F64_ONE, small)));
    return f64_has_sign(x) ? f64_multiply(quotient, small) : quotient;
}
