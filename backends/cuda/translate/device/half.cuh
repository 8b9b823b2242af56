// The 16-bit floats: half is f16, and bfloat is bf16. An operation that the hardware lacks for them is done
// on floats, between widen and narrow.
struct half {
    u16 bits;
};

struct bfloat {
    u16 bits;
};

DEVICE float widen(half x) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}

DEVICE float widen(bfloat x) {
    return __uint_as_float((u32)x.bits << 16);
}

template <typename T, int N> DEVICE auto widen(const vec<T, N> &v) {
    vec<decltype(widen(v.e[0])), N> wide;
    FOR_EACH(i, N) wide.e[i] = widen(v.e[i]);
    return wide;
}

template <rounding R> DEVICE void round_into(half &to, float x) {
    if constexpr (R == toward_zero) {
        asm("cvt.rz.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(x));
    } else {
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(x));
    }
}

template <rounding R> DEVICE void round_into(bfloat &to, float x) {
    if constexpr (R == toward_zero) {
        asm("cvt.rz.bf16.f32 %0, %1;" : "=h"(to.bits) : "f"(x));
    } else {
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(to.bits) : "f"(x));
    }
}

template <typename T, rounding R = nearest> DEVICE T narrow(float x) {
    T to;
    round_into<R>(to, x);
    return to;
}

// A double is narrowed by way of a float. That float is rounded to odd (truncated, with its last bit set if
// it is inexact), so the result is the same as from a single rounding.
template <typename T, rounding R = nearest> DEVICE T narrow(double x) {
    const float truncated = __double2float_rz(x);
    return narrow<T, R>(__uint_as_float(__float_as_uint(truncated) | (truncated != x)));
}

template <typename T, rounding R = nearest, typename Wide, int N> DEVICE auto narrow(const vec<Wide, N> &v) {
    vec<decltype(narrow<T, R>(v.e[0])), N> to;
    FOR_EACH(i, N) to.e[i] = narrow<T, R>(v.e[i]);
    return to;
}

// One f16x2 instruction works on a pair of halves. A scalar operand fills both halves of each pair, and so
// does the last component of a vector of odd length.
DEVICE u32 pair_at(half x, int) {
    return bit_cast<u32>(vec<half, 2>{{x, x}});
}

template <int N> DEVICE u32 pair_at(const vec<half, N> &v, int pair) {
    return bit_cast<u32>(vec<half, 2>{{v.e[2 * pair], v.e[2 * pair + 1 < N ? 2 * pair + 1 : 2 * pair]}});
}

template <int N> DEVICE void set_pair(vec<half, N> &v, int pair, u32 bits) {
    const vec<half, 2> both = bit_cast<vec<half, 2>>(bits);
    v.e[2 * pair + 1 < N ? 2 * pair + 1 : 2 * pair] = both.e[1];
    v.e[2 * pair] = both.e[0];
}

#define HALF_OPERATION(name, instruction)                                                                \
    DEVICE half name(half a, half b) {                                                                   \
        asm(instruction ".f16 %0, %1, %2;" : "=h"(a.bits) : "h"(a.bits), "h"(b.bits));                   \
        return a;                                                                                        \
    }                                                                                                    \
    template <int N, typename B> DEVICE vec<half, N> name(vec<half, N> a, B b) {                         \
        FOR_EACH(i, (N + 1) / 2) {                                                                       \
            u32 pair;                                                                                    \
            asm(instruction ".f16x2 %0, %1, %2;" : "=r"(pair) : "r"(pair_at(a, i)), "r"(pair_at(b, i))); \
            set_pair(a, i, pair);                                                                        \
        }                                                                                                \
        return a;                                                                                        \
    }
HALF_OPERATION(half_add, "add")
HALF_OPERATION(half_subtract, "sub")
HALF_OPERATION(half_multiply, "mul")

DEVICE half half_fma(half a, half b, half c) {
    asm("fma.rn.f16 %0, %1, %2, %3;" : "=h"(a.bits) : "h"(a.bits), "h"(b.bits), "h"(c.bits));
    return a;
}

template <int N> DEVICE vec<half, N> half_fma(vec<half, N> a, vec<half, N> b, vec<half, N> c) {
    FOR_EACH(i, (N + 1) / 2) {
        u32 pair;
        asm("fma.rn.f16x2 %0, %1, %2, %3;"
            : "=r"(pair)
            : "r"(pair_at(a, i)), "r"(pair_at(b, i)), "r"(pair_at(c, i)));
        set_pair(a, i, pair);
    }
    return a;
}

DEVICE half half_negate(half x) {
    asm("neg.f16 %0, %1;" : "=h"(x.bits) : "h"(x.bits));
    return x;
}

template <int N> DEVICE vec<half, N> half_negate(vec<half, N> v) {
    FOR_EACH(i, N) v.e[i] = half_negate(v.e[i]);
    return v;
}

template <int N> DEVICE half half_dot(vec<half, N> a, vec<half, N> b) {
    using pair = vec<half, 2>;
    pair sums = half_multiply(pair{{a.e[0], a.e[1]}}, pair{{b.e[0], b.e[1]}});
    if constexpr (N == 4) {
        sums = half_fma(pair{{a.e[2], a.e[3]}}, pair{{b.e[2], b.e[3]}}, sums);
    } else if constexpr (N == 3) {
        sums.e[0] = half_fma(a.e[2], b.e[2], sums.e[0]);
    }
    return half_add(sums.e[0], sums.e[1]);
}
