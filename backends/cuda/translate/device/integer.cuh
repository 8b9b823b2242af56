// Integer operations that C lacks, or leaves undefined at the edges. The operands have 32 or 64 bits.

// The result has the sign of the divisor.
template <typename T> DEVICE T floored_remainder(T a, T b) {
    const T remainder = a % b;
    return remainder != 0 && (remainder ^ b) < 0 ? remainder + b : remainder;
}

template <typename T> DEVICE word_for<T> low_bits(u32 count) {
    return count < 8 * sizeof(T) ? (word_for<T>(1) << count) - 1 : ~word_for<T>(0);
}

template <typename T> DEVICE T insert_bits(T base, T inserted, u32 offset, u32 count) {
    offset %= 8 * sizeof(T);
    const T field = low_bits<T>(count) << offset;
    return (base & ~field) | (inserted << offset & field);
}

template <typename T> DEVICE T extract_bits(T base, u32 offset, u32 count) {
    constexpr u32 width = 8 * sizeof(T);
    const T at_top = word_for<T>(base) << (width - offset - count) % width;
    return count == 0 ? 0 : at_top >> (width - count) % width;
}

template <int Width, typename T> DEVICE T reverse_bits(T x) {
    return Width == 64 ? __brevll(x) : __brev(x) >> (32 - Width) % 32;
}

template <typename T> DEVICE T count_bits(T x) {
    return sizeof(T) == 8 ? __popcll(x) : __popc(x);
}

template <typename T> DEVICE T lowest_bit(T x) {
    return (sizeof(T) == 8 ? __ffsll(x) : __ffs(x)) - 1;
}

// The index of the highest set bit. For a negative number, it is the index of the highest clear bit.
template <typename T> DEVICE T highest_bit(T x) {
    x = x < 0 ? ~x : x;
    return sizeof(T) == 8 ? 63 - __clzll(x) : 31 - __clz(x);
}

// The upper half of the product of two integers of `Width` bits.
template <int Width, typename T> DEVICE T high_product(T a, T b) {
    constexpr bool is_signed = T(-1) < 0;
    if constexpr (Width == 64) {
        return is_signed ? __mul64hi(a, b) : __umul64hi(a, b);
    } else {
        return (u64)a * (u64)b >> Width;
    }
}

template <typename T> DEVICE T add_saturated(T a, T b) {
    const T sum = word_for<T>(a) + word_for<T>(b);
    if constexpr (T(-1) < 0) {
        constexpr T greatest = word_for<T>(-1) >> 1;
        return ((a ^ sum) & (b ^ sum)) < 0 ? (a < 0 ? ~greatest : greatest) : sum;
    } else {
        return sum < a ? T(-1) : sum;
    }
}

#define DOT_BYTES(A, B, types)                                           \
    DEVICE A dot_bytes(A a, B b) {                                       \
        asm("dp4a." types " %0, %1, %2, 0;" : "=r"(a) : "r"(a), "r"(b)); \
        return a;                                                        \
    }
DOT_BYTES(u32, u32, "u32.u32")
DOT_BYTES(i32, u32, "s32.u32")
DOT_BYTES(i32, i32, "s32.s32")
