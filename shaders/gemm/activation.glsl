// The activation that `options` names. Infinities give the function's limits, and a NaN stays one.
vec4 activate(vec4 x, uint options) {
    const float LOG2_E = 1.4426950409;
    const float GELU_LINEAR = 1.5957691216 * LOG2_E, GELU_CUBIC = 0.0713548163 * LOG2_E; // of twice the tanh's argument
    const float LEAST_NUMERATOR = -128; // the quotient is zero from well above this
    const int MINUS_INFINITY = int(0xff800000);
    uint activation = options & ACTIVATION_MASK;
    if (activation == RELU) {
        // A driver may turn a comparison of floats into max(x, 0), which drops a NaN.
        return mix(x, vec4(0), lessThanEqual(floatBitsToInt(x), ivec4(MINUS_INFINITY)));
    }
    if (activation == GELU || activation == SILU) {
        vec4 exponent = -x * (activation == GELU ? GELU_LINEAR + GELU_CUBIC * x * x : vec4(LOG2_E));
        return max(x, LEAST_NUMERATOR) / (1 + exp2(exponent));
    }
    return x;
}
