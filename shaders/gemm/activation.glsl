// Applies the activation that a task's `options` name. An infinity gives the function's limit, and a NaN stays
// a NaN. GELU and SiLU both have the form x / (1 + exp(-y)): y is x for SiLU, and twice the tanh's argument for
// GELU.
vec4 activate(vec4 x, uint options) {
    const float LOG2_E = 1.4426950409;
    const float GELU_LINEAR = 1.5957691216 * LOG2_E, GELU_CUBIC = 0.0713548163 * LOG2_E;
    // Clamping x keeps minus infinity from giving NaN. The quotient is already zero far above this value.
    const float LEAST_NUMERATOR = -128;
    const int MINUS_INFINITY = int(0xff800000);
    uint activation = options & ACTIVATION_MASK;
    if (activation == RELU) {
        // This compares bits, because a driver may compile a comparison of floats to max(x, 0), which drops a NaN.
        return mix(x, vec4(0), lessThanEqual(floatBitsToInt(x), ivec4(MINUS_INFINITY)));
    }
    if (activation == GELU || activation == SILU) {
        vec4 exponent = -x * (activation == GELU ? GELU_LINEAR + GELU_CUBIC * x * x : vec4(LOG2_E));
        // x comes second, because SwiftShader's max then keeps a NaN.
        return max(vec4(LEAST_NUMERATOR), x) / (1 + exp2(exponent));
    }
    return x;
}
