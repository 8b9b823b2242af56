/* Element types in device code: their traits, their conversions, and branching on a type at run time.
 *
 * Code asks these traits what a type is, and never infers the type from its size. A type without an Element
 * does not compile, so supporting a new one starts here.
 *
 * Accumulators are f32 or i32. They are kept as uint32_t bits, so that one piece of code can carry both.
 * Only the kernels for f64 have accumulators of that type.
 *
 * The conversions are written in PTX, because NVRTC may not have the toolkit's headers. */
#pragma once

#include "cuda/common/basics.cuh"
#include "cuda/common/host_types.h"

/* ---- Accumulators ---- */

constexpr int ACCUMULATOR_BYTES = sizeof(uint32_t);

DEVICE uint32_t accumulator_bits(float value) {
    return __float_as_uint(value);
}

DEVICE uint32_t accumulator_bits(int32_t value) {
    return value;
}

/* Returns a + b. Integers wrap around. */
template <class Sum> DEVICE Sum add_wrapping(Sum a, Sum b) {
    if constexpr (IS_SAME<Sum, int32_t>) {
        return uint32_t(a) + uint32_t(b);
    } else {
        return a + b;
    }
}

/* ---- Types that are known at compile time ---- */

/* How values are converted between an element type and its accumulator type. */
enum class Conversion {
    INT8,    /* sign-extended when loaded, saturated when stored */
    FLOAT16, /* f16 or bf16: widened when loaded, rounded when stored */
    NONE,    /* the type is an accumulator type */
};

/* The traits of one type:
 *
 *     TYPE          the type itself (for f16 and bf16)
 *     Storage       the C++ type that holds an element as it is in memory
 *     ACCUMULATOR   the type in which products are summed
 *     CONVERSION    how to get there and back
 *     widen         converts an element to the accumulator type (for types that can be multiplied)
 *     round_pair    rounds two floats to the nearest elements, packed in one word (for f16 and bf16)
 */
template <twq_type Type> struct Element;

template <> struct Element<TWQ_TYPE_I8> {
    using Storage = int8_t;
    static constexpr twq_type ACCUMULATOR = TWQ_TYPE_I32;
    static constexpr Conversion CONVERSION = Conversion::INT8;

    DEVICE static int32_t widen(int8_t value) {
        return value;
    }
};

template <> struct Element<TWQ_TYPE_I32> {
    using Storage = int32_t;
    static constexpr twq_type ACCUMULATOR = TWQ_TYPE_I32;
    static constexpr Conversion CONVERSION = Conversion::NONE;
};

template <> struct Element<TWQ_TYPE_F16> {
    static constexpr twq_type TYPE = TWQ_TYPE_F16;
    using Storage = uint16_t;
    static constexpr twq_type ACCUMULATOR = TWQ_TYPE_F32;
    static constexpr Conversion CONVERSION = Conversion::FLOAT16;

    DEVICE static float widen(uint32_t bits) {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(uint16_t(bits)));
        return value;
    }

    DEVICE static uint32_t round_pair(float low, float high) {
        uint32_t pair;
#if __CUDA_ARCH__ >= 800
        asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
        asm("{ .reg .f16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2; mov.b32 %0, {low, "
            "high}; }"
            : "=r"(pair)
            : "f"(low), "f"(high));
#endif
        return pair;
    }
};

template <> struct Element<TWQ_TYPE_BF16> {
    static constexpr twq_type TYPE = TWQ_TYPE_BF16;
    using Storage = uint16_t;
    static constexpr twq_type ACCUMULATOR = TWQ_TYPE_F32;
    static constexpr Conversion CONVERSION = Conversion::FLOAT16;

    DEVICE static float widen(uint32_t bits) {
        return __uint_as_float(bits << 16);
    }

    DEVICE static uint32_t round_pair(float low, float high) {
#if __CUDA_ARCH__ >= 800
        uint32_t pair;
        asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
        return pair;
#else
        auto rounded = [](float value) {
            constexpr uint32_t QUIET_NAN = 0x7fff;
            uint32_t bits = __float_as_uint(value);
            return value != value ? QUIET_NAN : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
        };
        return rounded(low) | rounded(high) << 16;
#endif
    }
};

template <> struct Element<TWQ_TYPE_F32> {
    using Storage = float;
    static constexpr twq_type ACCUMULATOR = TWQ_TYPE_F32;
    static constexpr Conversion CONVERSION = Conversion::NONE;

    DEVICE static float widen(float value) {
        return value;
    }
};

template <> struct Element<TWQ_TYPE_F64> {
    using Storage = double;
    static constexpr twq_type ACCUMULATOR = TWQ_TYPE_F64;
    static constexpr Conversion CONVERSION = Conversion::NONE;

    DEVICE static double widen(double value) {
        return value;
    }
};

template <twq_type Type> constexpr int BYTES_OF = sizeof(typename Element<Type>::Storage);

/* ---- Types that are known only at run time ---- */

/* The types that a run-time twq_type may have.
 *
 * The functions require a type that is in the set, and spend no instructions on checking that. Instead an
 * operation publishes its sets to its planner as masks, and compares each with MASK in a static_assert, so
 * that a type cannot be added on one side alone. */
template <twq_type... Types> class TypeSet {
  public:
    static constexpr uint32_t MASK = (... | (1u << Types));
    static constexpr bool FITS_WORD = (... && (BYTES_OF<Types> <= 4));

    /* Whether products of the type are summed in Accumulator. */
    template <twq_type Accumulator> DEVICE static bool accumulates_in(twq_type type) {
        constexpr uint32_t MATCHES = (... | (Element<Types>::ACCUMULATOR == Accumulator ? 1u << Types : 0));
        return is_among<MATCHES>(type);
    }

    template <int Bytes> DEVICE static bool has_bytes(twq_type type) {
        constexpr uint32_t MATCHES = (... | (BYTES_OF<Types> == Bytes ? 1u << Types : 0));
        return is_among<MATCHES>(type);
    }

    /* Returns the size of an element. */
    DEVICE static int bytes(twq_type type) {
        static_assert((... && (select_bytes(Types) == BYTES_OF<Types>)), "select_bytes lacks a type");
        return select_bytes(type);
    }

    DEVICE static Conversion conversion(twq_type type) {
        static_assert((... && (select_conversion(Types) == Element<Types>::CONVERSION)),
                      "select_conversion lacks a type");
        return select_conversion(type);
    }

    /* Returns function(Element<type>()). The function is compiled once for each type of the set. */
    template <class Function> DEVICE static auto dispatch(twq_type type, Function function) {
        return dispatch_among<Types...>(type, function);
    }

  private:
    /* These two are checked against the traits, rather than generated from them, because their exact form
     * affects the register allocation of whole kernels. Compare the SASS after a change. */
    __host__ DEVICE static constexpr int select_bytes(twq_type type) {
        return type == TWQ_TYPE_I8 ? 1 : type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16 ? 2 : 4;
    }

    __host__ DEVICE static constexpr Conversion select_conversion(twq_type type) {
        return type == TWQ_TYPE_I8                             ? Conversion::INT8
               : type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16 ? Conversion::FLOAT16
                                                               : Conversion::NONE;
    }

    template <uint32_t Mask> DEVICE static bool is_among(twq_type type) {
        return (... | ((Mask >> Types & 1) & (type == Types)));
    }

    template <twq_type First, twq_type... Rest, class Function>
    DEVICE static auto dispatch_among(twq_type type, Function function) {
        if constexpr (sizeof...(Rest) == 0) {
            return function(Element<First>());
        } else if (type == First) {
            return function(Element<First>());
        } else {
            return dispatch_among<Rest...>(type, function);
        }
    }
};

using Float16Types = TypeSet<TWQ_TYPE_BF16, TWQ_TYPE_F16>;

/* Converts the bits of an f16 or a bf16 to f32. */
DEVICE float widen_float16(uint32_t bits, twq_type type) {
    return Float16Types::dispatch(type, [&](auto element) { return element.widen(bits); });
}

/* Rounds f32 values to packed pairs of f16 or bf16. */
template <int Count>
DEVICE void round_pairs(uint32_t (&pairs)[Count / 2], const uint32_t (&values)[Count], twq_type type) {
    Float16Types::dispatch(type, [&](auto element) {
#pragma unroll
        for (int i = 0; i < Count; i += 2) {
            pairs[i / 2] = element.round_pair(__uint_as_float(values[i]), __uint_as_float(values[i + 1]));
        }
    });
}
