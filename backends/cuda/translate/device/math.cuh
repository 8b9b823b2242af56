// Floating-point functions with the precision that Vulkan demands. For floats, the approximations of the
// special-function units meet it.
#define APPROXIMATE(instruction)                                           \
    DEVICE float fast_##instruction(float x) {                             \
        asm(#instruction ".approx" FTZ ".f32 %0, %1;" : "=f"(x) : "f"(x)); \
        return x;                                                          \
    }
APPROXIMATE(rcp)
APPROXIMATE(sqrt)
APPROXIMATE(rsqrt)
APPROXIMATE(ex2)
APPROXIMATE(lg2)
APPROXIMATE(sin)
APPROXIMATE(cos)

DEVICE double fast_sqrt(double x) {
    return sqrt(x);
}

DEVICE double fast_rsqrt(double x) {
    return rsqrt(x);
}

DEVICE float fast_exp(float x) {
    return fast_ex2(x * 1.442695041f);
}

DEVICE float fast_log(float x) {
    return fast_lg2(x) * 0.693147181f;
}

// The compiler never contracts the _rn and _rz intrinsics, as it may the plain operators.
#define ROUNDED(name, T, operator, intrinsic)                                                          \
    template <rounding R> DEVICE T name(T a, T b) {                                                    \
        return R == fused ? a operator b : R == nearest ? intrinsic##_rn(a, b) : intrinsic##_rz(a, b); \
    }
ROUNDED(add, float, +, __fadd)
ROUNDED(add, double, +, __dadd)
ROUNDED(multiply, float, *, __fmul)
ROUNDED(multiply, double, *, __dmul)

template <rounding R> DEVICE float fuse(float a, float b, float c) {
    return R == toward_zero ? __fmaf_rz(a, b, c) : __fmaf_rn(a, b, c);
}

template <rounding R> DEVICE double fuse(double a, double b, double c) {
    return R == toward_zero ? __fma_rz(a, b, c) : __fma_rn(a, b, c);
}

template <rounding R = fused> DEVICE float divide(float a, float b) {
    return R == fused ? a * fast_rcp(b) : R == nearest ? __fdiv_rn(a, b) : __fdiv_rz(a, b);
}

template <rounding R = fused> DEVICE double divide(double a, double b) {
    return R == toward_zero ? __ddiv_rz(a, b) : a / b;
}

// The compiler works out the reciprocal of the constant. That of a denormal could overflow.
template <typename T> DEVICE T divide_by_constant(T a, T b) {
    return sizeof(T) == 4 && fabs(b) >= T(0x1p-126) ? a * (1 / b) : a / b;
}

// Converts with a rounding mode. To round toward zero, it rounds to nearest, and goes back by one
// ULP if that overshot.
template <typename To, rounding R, typename From> DEVICE To convert(From x) {
    const To rounded = (To)x;
    if constexpr (R == toward_zero) {
        bool overshot = fabs((double)rounded) > fabs((double)x);
        // A double cannot hold every 64-bit integer, so those are compared as integers.
        if constexpr (sizeof(From) == 8 && From(0.5) == 0) {
            const u64 magnitude = x < 0 ? 0 - (u64)x : (u64)x;
            overshot = fabs(rounded) >= To(0x1p64) || (u64)fabs(rounded) > magnitude;
        }
        return overshot ? bit_cast<To>(bit_cast<word_for<To>>(rounded) - 1) : rounded;
    }
    return rounded;
}

template <typename T> DEVICE T floored_modulus(T a, T b) {
    const T remainder = fmod(a, b);
    return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

template <rounding R, typename T> DEVICE T mix(T from, T to, T share) {
    return add<R>(multiply<R>(from, add<R>(T(1), -share)), multiply<R>(to, share));
}

template <typename T> DEVICE T smooth_step(T low, T high, T x) {
    const T share = fmin(fmax(divide(x - low, high - low), T(0)), T(1));
    return share * share * (3 - 2 * share);
}

// These two are never contracted. If x is a product, its unrounded value could lie on the other side of the
// whole number.
template <rounding R, typename T> DEVICE T above_floor(T x) {
    return add<(R == fused ? nearest : R)>(x, -floor(x));
}

template <typename T> DEVICE T fraction_of(T x) {
    return copysign(isinf(x) ? T(0) : add<nearest>(x, -trunc(x)), x);
}

template <rounding R, typename T, typename Exponent> DEVICE T scale_by_power(T x, Exponent exponent) {
    constexpr Exponent limit = 4096; // enough to take any double out of range
    const int power = min(max(exponent, -limit), limit);
    const T scaled = ldexp(x, power);
    const bool overshot = R == toward_zero && fabs(ldexp(scaled, -power)) > fabs(x);
    return overshot ? bit_cast<T>(bit_cast<word_for<T>>(scaled) - 1) : scaled;
}

template <typename T> DEVICE T significand_of(T x) {
    int exponent;
    return frexp(x, &exponent);
}

template <typename T> DEVICE int exponent_of(T x) {
    int exponent;
    frexp(x, &exponent);
    return exponent;
}
