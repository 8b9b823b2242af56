// GLSL's packSnorm and packUnorm functions and their inverses. They keep floats in [-1, 1] or [0, 1] as the
// integer fields of a word.
template <typename Field> constexpr float least_normalized = Field(-1) < 0 ? -1 : 0;
template <typename Field> constexpr float greatest_field = (1 << (8 * sizeof(Field) - (Field(-1) < 0))) - 1;

template <typename Field, int N> DEVICE u32 pack_normalized(vec<float, N> v) {
    vec<Field, N> fields;
    FOR_EACH(i, N) {
        fields.e[i] =
            __float2int_rn(fminf(fmaxf(v.e[i], least_normalized<Field>), 1) * greatest_field<Field>);
    }
    return bit_cast<u32>(fields);
}

template <typename Field, int N = 4 / sizeof(Field)> DEVICE vec<float, N> unpack_normalized(u32 packed) {
    const vec<Field, N> fields = bit_cast<vec<Field, N>>(packed);
    vec<float, N> v;
    FOR_EACH(i, N) v.e[i] = fmaxf(fields.e[i] * (1 / greatest_field<Field>), least_normalized<Field>);
    return v;
}
