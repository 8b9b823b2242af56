/* From sums to the output: scaling, C, bias, activation, rounding and stores.
 *
 * Every option is a run-time branch around a short unrolled loop. A kernel passes its sums through here a
 * patch at a time from a loop that is not unrolled, so that it holds one copy of this code. Values travel as
 * 32 bits: those of an f32, or of an i32. */
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cuda/gemm/tiles.cuh"

/* A part of the output: the position of its corner, and how much of the matrix lies below and right of it. */
struct Window {
    uint32_t row, column;
    int rows, columns;

    DEVICE Window moved(int down, int right) const {
        return {row + down, column + right, rows - down, columns - right};
    }

    DEVICE bool is_empty() const {
        return rows <= 0 || columns <= 0;
    }

    DEVICE uint64_t corner(uint64_t start, uint64_t pitch, int element_bytes) const {
        return start + row * pitch + uint64_t(column) * element_bytes;
    }
};

DEVICE Window tile_window(const Tile &tile, int width) {
    int columns = min(width, int(tile.product->n - tile.column));
    return {tile.row, tile.column, int(tile.product->m - tile.row), columns};
}

DEVICE uint64_t out_corner(const cuda_gemm_launch &launch, const Tile &tile, Window window) {
    const cuda_matrix &out = tile.product->out;
    uint64_t start = tile.start_of(out) + tile.split * launch.split_stride;
    return window.corner(start, out.pitch, type_bytes(launch.out_type));
}

/* Whether the epilogue only scales the sums and rounds them to 16 bits. */
DEVICE bool is_plain(const cuda_gemm_launch &launch, const cuda_product &product) {
    return type_bytes(launch.out_type) == 2 && launch.activation == TWQ_ACTIVATION_NONE &&
           !product.c.address && !product.bias.address;
}

template <int Count> DEVICE void copy_registers(uint32_t (&to)[Count], const uint32_t (&from)[Count]) {
#pragma unroll
    for (int i = 0; i < Count; i++) {
        to[i] = from[i];
    }
}

/* Copies row `index` of a register array, which cannot be indexed at run time. */
template <int Rows, int Count>
DEVICE void pick(uint32_t (&to)[Count], const uint32_t (&from)[Rows][Count], int index) {
#pragma unroll
    for (int row = 0; row < Rows; row++) {
        if (row == 0 || row == index) {
            copy_registers(to, from[row]);
        }
    }
}

template <bool Brain> DEVICE uint32_t round_pair(float low, float high) {
    if constexpr (Brain) {
        __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
        return reinterpret_cast<uint32_t &>(pair);
    } else {
        __half2 pair = __floats2half2_rn(low, high);
        return reinterpret_cast<uint32_t &>(pair);
    }
}

/* Rounds values, times a factor, to pairs of f16 or bf16. */
template <int Count>
DEVICE void round_pairs(uint32_t (&pairs)[Count / 2], const uint32_t (&values)[Count], float factor,
                        bool brain) {
    auto value = [&](int i) { return factor * __uint_as_float(values[i]); };
    if (brain) {
#pragma unroll
        for (int i = 0; i < Count; i += 2) {
            pairs[i / 2] = round_pair<true>(value(i), value(i + 1));
        }
    } else {
#pragma unroll
        for (int i = 0; i < Count; i += 2) {
            pairs[i / 2] = round_pair<false>(value(i), value(i + 1));
        }
    }
}

DEVICE float widen(uint32_t half, bool brain) {
    return brain ? __uint_as_float(half << 16) : __half2float(__ushort_as_half(half));
}

/* x / (1 + 2^exponent), in two special-function instructions. The numerator is bounded below, where the
 * quotient has long been zero, so that minus infinity gives zero too. A NaN arrives through the exponent. */
DEVICE float times_logistic(float x, float exponent) {
    constexpr float LEAST_NUMERATOR = -128;
    float power, share;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(share) : "f"(1 + power));
    return fmaxf(x, LEAST_NUMERATOR) * share;
}

/* One thread's values: Runs runs of Run neighbouring columns, RunStep apart, in each of Rows rows, RowStep
 * apart. They are stored run by run, and within a run row by row, as the tensor cores leave them. */
template <int Rows, int RowStep, int Runs, int RunStep, int Run> struct Patch {
    static constexpr int COUNT = Rows * Runs * Run;
    uint32_t values[COUNT];

    /* Applies the whole epilogue but for the rounding to 16 bits. Integer says that the sums may be i32. */
    template <bool Integer>
    DEVICE void finish(const cuda_gemm_launch &launch, const Tile &tile, Window window) {
        const cuda_product &product = *tile.product;
        bool integer = Integer && launch.input_type == TWQ_TYPE_I8;
        bool exact = Integer && product.exact;
        scale(product.alpha, integer, exact);
#pragma unroll 1
        for (int is_bias = 0; is_bias < 2; is_bias++) {
            const cuda_matrix &matrix = is_bias ? product.bias : product.c;
            if (matrix.address) {
                twq_type type = is_bias ? product.bias_type : launch.out_type;
                uint32_t one = exact ? 1 : __float_as_uint(1);
                Patch addend;
                addend.template load<Integer>(tile.start_of(matrix), matrix.pitch, type, window);
                add(addend, is_bias ? one : product.beta, integer, exact);
            }
        }
        activate(launch.activation, exact);
        if (integer && !exact) {
            map([](uint32_t bits) { return uint32_t(__float2int_rn(__uint_as_float(bits))); });
        }
    }

    template <bool Integer> DEVICE void store(uint64_t corner, uint64_t pitch, twq_type type, Window window) {
        if (type_bytes(type) == 2) {
            uint32_t pairs[COUNT / 2];
            round_pairs(pairs, values, 1, type == TWQ_TYPE_BF16);
            visit<uint16_t>(corner, pitch, window,
                            [&](int i, uint16_t &element) { element = pairs[i / 2] >> i % 2 * 16; });
        } else {
            store_unrounded<Integer>(corner, pitch, type, window);
        }
    }

    /* For every type but f16 and bf16. */
    template <bool Integer>
    DEVICE void store_unrounded(uint64_t corner, uint64_t pitch, twq_type type, Window window) {
        struct alignas(4 * Run) Vector {
            uint32_t values[Run];
        };
        if (Integer && type == TWQ_TYPE_I8) {
            visit<int8_t>(corner, pitch, window, [&](int i, int8_t &element) {
                element = max(INT8_MIN, min(INT8_MAX, int(values[i])));
            });
        } else if ((corner | pitch) % sizeof(Vector) == 0 && window.columns % Run == 0) {
            visit<uint32_t, Run>(corner, pitch, window, [&](int i, uint32_t &element) {
                Vector vector;
#pragma unroll
                for (int j = 0; j < Run; j++) {
                    vector.values[j] = values[i + j];
                }
                reinterpret_cast<Vector &>(element) = vector;
            });
        } else {
            visit<uint32_t>(corner, pitch, window, [&](int i, uint32_t &element) { element = values[i]; });
        }
    }

  private:
    template <class Function> DEVICE void map(Function function) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = function(values[i]);
        }
    }

    template <class Function> DEVICE void map_floats(Function function) {
        map([&](uint32_t bits) { return __float_as_uint(function(__uint_as_float(bits))); });
    }

    /* Calls a function with every Step-th value's index and its element of a matrix, if it has one. */
    template <class Element, int Step = 1, class Function>
    DEVICE static void visit(uint64_t corner, uint64_t pitch, Window window, Function function) {
#pragma unroll
        for (int i = 0; i < COUNT; i += Step) {
            int row = i / Run % Rows * RowStep;
            int column = i / (Run * Rows) * RunStep + i % Run;
            if (row < window.rows && column < window.columns) {
                function(i, (&in_global<Element>(corner + row * pitch))[column]);
            }
        }
    }

    template <class Element> DEVICE void load_elements(uint64_t start, uint64_t pitch, Window window) {
        visit<const Element>(window.corner(start, pitch, sizeof(Element)), pitch, window,
                             [&](int i, const Element &element) { values[i] = element; });
    }

    template <bool Integer> DEVICE void load(uint64_t start, uint64_t pitch, twq_type type, Window window) {
        map([](uint32_t) { return 0; });
        if (Integer && type == TWQ_TYPE_I8) {
            load_elements<int8_t>(start, pitch, window);
        } else if (type_bytes(type) == 4) {
            load_elements<uint32_t>(start, pitch, window);
        } else {
            load_elements<uint16_t>(start, pitch, window);
            map([&](uint32_t half) { return __float_as_uint(widen(half, type == TWQ_TYPE_BF16)); });
        }
    }

    DEVICE void convert_integers() {
        map([](uint32_t bits) { return __float_as_uint(float(int(bits))); });
    }

    DEVICE void scale(uint32_t factor, bool integer, bool exact) {
        if (exact) {
            map([&](uint32_t value) { return factor * value; });
            return;
        }
        if (integer) {
            convert_integers();
        }
        map_floats([&](float value) { return __uint_as_float(factor) * value; });
    }

    DEVICE void add(Patch &addend, uint32_t factor, bool integer, bool exact) {
        if (exact) {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                values[i] += factor * addend.values[i];
            }
            return;
        }
        if (integer) {
            addend.convert_integers();
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = __float_as_uint(
                fmaf(__uint_as_float(factor), __uint_as_float(addend.values[i]), __uint_as_float(values[i])));
        }
    }

    /* GELU's tanh form and SiLU are both x times the logistic function of an odd polynomial in x. */
    DEVICE void activate(twq_activation activation, bool exact) {
        constexpr float GELU_LINEAR = 1.5957691216057308f; /* twice the square root of 2 / pi */
        constexpr float GELU_CUBIC = 0.044715f * GELU_LINEAR;
        /* Too small to change a result. Zero would make a NaN of an infinite x. */
        constexpr float SILU_CUBIC = 0x1p-100f;
        constexpr float LOG2_E = 1.4426950408889634f;
        if (activation == TWQ_ACTIVATION_NONE) {
            return;
        }
        if (exact) {
            map([](uint32_t value) { return max(0, int(value)); });
        } else if (activation == TWQ_ACTIVATION_RELU) {
            map_floats([](float x) { return x < 0 ? 0 : x; });
        } else {
            float linear = LOG2_E * (activation == TWQ_ACTIVATION_GELU ? GELU_LINEAR : 1);
            float cubic = LOG2_E * (activation == TWQ_ACTIVATION_GELU ? GELU_CUBIC : SILU_CUBIC);
            map_floats([&](float x) { return times_logistic(x, -x * (linear + cubic * x * x)); });
        }
    }
};
