// The activation that `options` names.
vec4 activate(vec4 x, uint options) {
    const float GELU_LINEAR = 1.5957691216, GELU_CUBIC = 0.0713548163; // of twice the tanh's argument
    uint activation = options & ACTIVATION_MASK;
    if (activation == RELU) {
        return mix(x, vec4(0), lessThan(x, vec4(0)));
    }
    if (activation == GELU || activation == SILU) {
        return x / (1 + exp(activation == GELU ? -x * (GELU_LINEAR + GELU_CUBIC * x * x) : -x));
    }
    return x;
}
