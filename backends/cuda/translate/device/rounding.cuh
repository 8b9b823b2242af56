// Flushes denormals to zero, for the DenormFlushToZero execution mode and for OpQuantizeToF16.
DEVICE half flush(half x) {
    return {x.bits & 0x7c00 ? x.bits : u16(x.bits & 0x8000)};
}

DEVICE float flush(float x) {
    return fabsf(x) < 0x1p-126f ? copysignf(0, x) : x;
}

DEVICE double flush(double x) {
    return fabs(x) < 0x1p-1022 ? copysign(0.0, x) : x;
}

template <typename T, int N> DEVICE vec<T, N> flush(vec<T, N> v) {
    FOR_EACH(i, N) v.e[i] = flush(v.e[i]);
    return v;
}

DEVICE float quantize_to_half(float x) {
    return widen(flush(narrow<half>(x)));
}
