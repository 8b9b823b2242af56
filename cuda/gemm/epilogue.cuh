/* The epilogue of the GEMM kernels: out = activation(alpha * accumulators + beta * C + bias), passed through
 * the program's own function if the kernel is fused with one, converted to the output's type and stored. The
 * tensor-core kernels have their own form of it in slab_epilogue.cuh, and f64 has one in double_epilogue.cuh.
 *
 * Every option is a run-time branch around a short unrolled loop, so no kernel is compiled once per option. A
 * kernel passes its accumulators through here one OutputFragment at a time, from a loop that is not unrolled,
 * so that it holds a single copy of this code.
 *
 * The arithmetic is f32, to which i32 accumulators are converted and from which they are rounded back. A
 * product that is marked `exact` stays in i32 throughout. */
#pragma once

#include "cuda/common/memory.cuh"
#include "cuda/gemm/entry.cuh"
#include "cuda/gemm/tiles.cuh"
#include "cuda/gemm/types.cuh"

/* A position in the output, and how many rows and columns may be written from there on. Either count is zero
 * or negative if the position lies outside the matrix. */
struct Window {
    uint32_t row, column;
    int rows, columns;

    DEVICE Window moved(int down, int right) const {
        return {row + down, column + right, rows - down, columns - right};
    }

    DEVICE bool is_empty() const {
        return rows <= 0 || columns <= 0;
    }

    /* Returns the address of this position in the matrix that begins at `start`. */
    DEVICE uint64_t address_in(uint64_t start, uint64_t pitch, int element_bytes) const {
        return start + row * pitch + uint64_t(column) * element_bytes;
    }
};

DEVICE Window tile_window(const Tile &tile, int width) {
    int columns = min(width, int(tile.product->n - tile.column));
    return {tile.row, tile.column, int(tile.product->m - tile.row), columns};
}

/* Returns the address of a window in the output of the tile's batch and split. */
DEVICE uint64_t out_address(const cuda_gemm_launch &launch, const Tile &tile, Window window) {
    const cuda_matrix &out = tile.product->out;
    uint64_t start = tile.start_of(out) + tile.split * launch.split_stride;
    return window.address_in(start, out.pitch, ResultTypes::bytes(launch.out_type));
}

/* GELU and SiLU are x times a function that has long been zero here. Bounding x by this makes minus infinity
 * give zero too. The bound also drops a NaN, but the function of x still carries that to the result. */
constexpr float LEAST_FACTOR = -128;

/* Returns x / (1 + 2^exponent), with two special-function instructions. */
DEVICE float times_logistic(float x, float exponent) {
    float power;
    float logistic;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(logistic) : "f"(1 + power));
    return fmaxf(x, LEAST_FACTOR) * logistic;
}

DEVICE uint32_t i32_to_f32(uint32_t bits) {
    return __float_as_uint(float(int(bits)));
}

/* Rounds to nearest even, and saturates. A NaN gives 0. */
DEVICE uint32_t f32_to_i32(uint32_t bits) {
    return __float2int_rn(__uint_as_float(bits));
}

DEVICE uint8_t saturate_to_i8(uint32_t bits) {
    return max(-128, min(127, int(bits)));
}

constexpr float GELU_LINEAR = 1.5957691216057308f; /* twice the square root of 2 / pi */
constexpr float GELU_CUBIC = 0.044715f * GELU_LINEAR;

/* GELU with one special-function instruction instead of two, for results that are rounded to 16 bits.
 * On Hopper the error is below 2^-16 of x. It has not been measured on other GPUs. */
constexpr bool HAS_QUICK_GELU = __CUDA_ARCH__ == 900;

DEVICE uint32_t quick_gelu(uint32_t bits) {
    float x = __uint_as_float(bits);
    float tangent;
    asm("tanh.approx.f32 %0, %1;" : "=f"(tangent) : "f"(x * (GELU_LINEAR / 2 + GELU_CUBIC / 2 * x * x)));
    return __float_as_uint(fmaxf(x, LEAST_FACTOR) * fmaf(tangent, 0.5f, 0.5f));
}

/* These apply an activation. map(function) must replace the bits of each value by function(bits). */

/* ReLU is the only one that an exact product can have. */
template <class Map> DEVICE void apply_relu(bool exact, Map map) {
    if (exact) {
        map([](uint32_t bits) { return max(0, int(bits)); });
    } else {
        map([](uint32_t bits) { return __uint_as_float(bits) < 0 ? 0 : bits; });
    }
}

/* GELU's tanh form and SiLU share their code: both are x * logistic(linear * x + cubic * x^3). */
template <class Map> DEVICE void activate_smoothly(twq_activation activation, Map map) {
    /* SiLU has no cubic term, but zero times an infinite x would be NaN. This is too small to matter. */
    constexpr float SILU_CUBIC = 0x1p-100f;
    constexpr float LOG2_E = 1.4426950408889634f;
    float linear = LOG2_E * (activation == TWQ_ACTIVATION_GELU ? GELU_LINEAR : 1);
    float cubic = LOG2_E * (activation == TWQ_ACTIVATION_GELU ? GELU_CUBIC : SILU_CUBIC);
    map([&](uint32_t bits) {
        float x = __uint_as_float(bits);
        return __float_as_uint(times_logistic(x, -x * (linear + cubic * x * x)));
    });
}

template <class Map> DEVICE void activate(twq_activation activation, bool exact, Map map) {
    if (activation == TWQ_ACTIVATION_RELU) {
        apply_relu(exact, map);
    } else if (activation != TWQ_ACTIVATION_NONE) {
        activate_smoothly(activation, map);
    }
}

/* The results that one thread passes through the epilogue at a time. They lie in Rows rows that are RowStride
 * apart. Each row has Vectors vectors of VectorLength neighbouring columns, which start VectorStride columns
 * apart. For <2, 8, 3, 8, 2>, the order of `values` is:
 *
 *     column   0  1  ...  8  9  ...  16  17
 *     row 0    0  1       4  5        8   9
 *     row 8    2  3       6  7       10  11
 *
 * The Window that the functions take is at the position of values[0]. Their parameter MayBeInteger is false
 * in kernels whose accumulators are always f32, and leaves the code for integers out of those. */
template <int Rows, int RowStride, int Vectors, int VectorStride, int VectorLength> struct OutputFragment {
    static constexpr int COUNT = Rows * Vectors * VectorLength;
    uint32_t values[COUNT]; /* the bits of f32 or i32 values */

    /* Applies the whole epilogue, and stores the values that lie inside the window. */
    template <bool MayBeInteger>
    DEVICE void finish(const cuda_gemm_launch &launch, const Tile &tile, Window window) {
        const cuda_product &product = *tile.product;
        bool integer = MayBeInteger && has_integer_accumulators(launch);
        bool exact = MayBeInteger && product.exact;
        scale(product.alpha, integer, exact);
        /* C and the bias share one copy of the code: the bias is a matrix with a pitch of 0. */
#pragma unroll 1
        for (int is_bias = 0; is_bias < 2; is_bias++) {
            const cuda_matrix &matrix = is_bias ? product.bias : product.c;
            if (matrix.address) {
                twq_type type = is_bias ? product.bias_type : launch.out_type;
                uint32_t one = exact ? 1 : __float_as_uint(1);
                OutputFragment addend;
                addend.template load<MayBeInteger>(tile.start_of(matrix), matrix.pitch, type, window);
                add_scaled(addend, is_bias ? one : uint32_t(product.beta), integer, exact);
            }
        }
        activate(launch.activation, exact, [&](auto function) { map(function); });
        if constexpr (IS_FUSED) {
            apply_own_epilogue(launch, tile.product_number(launch), window);
        }
        if (integer && !exact) {
            map(f32_to_i32);
        }
        store<MayBeInteger>(out_address(launch, tile, window), product.out.pitch, launch.out_type, window);
    }

    /* Loads the values from the matrix that begins at `start`, and widens them to the accumulators' type.
     * Those outside the window become zero. */
    template <bool MayBeInteger>
    DEVICE void load(uint64_t start, uint64_t pitch, twq_type type, Window window) {
        map([](uint32_t) { return 0; });
        if (MayBeInteger && type == TWQ_TYPE_I8) {
            load_elements<int8_t>(start, pitch, window);
        } else if (ResultTypes::conversion(type) == Conversion::NONE) {
            load_elements<uint32_t>(start, pitch, window);
        } else {
            load_elements<uint16_t>(start, pitch, window);
            map([&](uint32_t bits) { return accumulator_bits(widen_float16(bits, type)); });
        }
    }

  private:
    DEVICE static constexpr int row_of(int i) {
        return i / VectorLength % Rows * RowStride;
    }

    DEVICE static constexpr int column_of(int i) {
        return i / (VectorLength * Rows) * VectorStride + i % VectorLength;
    }

    /* Past the edge the last row or column repeats. With no branch, the loads start together. */
    DEVICE void apply_own_epilogue(const cuda_gemm_launch &launch, uint32_t product_number, Window window) {
        if (window.is_empty()) {
            return;
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = call_epilogue(launch, values[i], window.row + min(row_of(i), window.rows - 1),
                                      window.column + min(column_of(i), window.columns - 1), product_number);
        }
    }

    static_assert(ResultTypes::MASK ==
                      TypeSet<TWQ_TYPE_I8, TWQ_TYPE_I32, TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32>::MASK,
                  "store and load need a branch for each result type");

    /* Converts the values to a result type, and stores those inside the window. `to` is the
     * window's address. */
    template <bool MayBeInteger>
    DEVICE void store(uint64_t to, uint64_t pitch, twq_type type, Window window) {
        if (ResultTypes::conversion(type) == Conversion::FLOAT16) {
            uint32_t pairs[COUNT / 2];
            round_pairs(pairs, values, type);
            store_words<uint16_t>(to, pitch, window, pairs);
        } else if (MayBeInteger && type == TWQ_TYPE_I8) {
            for_each_element<uint8_t>(to, pitch, window,
                                      [&](int i, uint8_t &element) { element = saturate_to_i8(values[i]); });
        } else {
            store_words<uint32_t>(to, pitch, window, values);
        }
    }

    /* Stores elements that are packed into words, as whole vectors if the alignment allows. */
    template <class Storage>
    DEVICE static void store_words(uint64_t to, uint64_t pitch, Window window, const uint32_t *words) {
        constexpr int PER_WORD = sizeof(uint32_t) / sizeof(Storage);
        struct alignas(sizeof(Storage) * VectorLength) Vector {
            uint32_t words[VectorLength / PER_WORD];
        };
        if ((to | pitch) % sizeof(Vector) == 0 && window.columns % VectorLength == 0) {
            for_each_element<Storage, VectorLength>(to, pitch, window, [&](int i, Storage &element) {
                Vector vector;
#pragma unroll
                for (int j = 0; j < VectorLength / PER_WORD; j++) {
                    vector.words[j] = words[i / PER_WORD + j];
                }
                reinterpret_cast<Vector &>(element) = vector;
            });
        } else {
            for_each_element<Storage>(to, pitch, window, [&](int i, Storage &element) {
                element = words[i / PER_WORD] >> (i % PER_WORD * 16);
            });
        }
    }

    template <class Function> DEVICE void map(Function function) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = function(values[i]);
        }
    }

    template <class Function> DEVICE void map_floats(Function function) {
        map([&](uint32_t bits) { return __float_as_uint(function(__uint_as_float(bits))); });
    }

    /* Calls function(i, element) for every Stride-th value that lies inside the window, with the element of a
     * matrix that is at the position of values[i]. `address` is the window's address in that matrix. */
    template <class Storage, int Stride = 1, class Function>
    DEVICE static void for_each_element(uint64_t address, uint64_t pitch, Window window, Function function) {
#pragma unroll
        for (int i = 0; i < COUNT; i += Stride) {
            if (row_of(i) < window.rows && column_of(i) < window.columns) {
                function(i, (&in_global<Storage>(address + row_of(i) * pitch))[column_of(i)]);
            }
        }
    }

    template <class Storage> DEVICE void load_elements(uint64_t start, uint64_t pitch, Window window) {
        for_each_element<const Storage>(window.address_in(start, pitch, sizeof(Storage)), pitch, window,
                                        [&](int i, const Storage &element) { values[i] = element; });
    }

    /* Multiplies the values by a factor. Unless the product is exact, they are f32 afterwards. */
    DEVICE void scale(uint32_t factor, bool integer, bool exact) {
        if (exact) {
            map([&](uint32_t value) { return factor * value; });
            return;
        }
        if (integer) {
            map(i32_to_f32);
        }
        map_floats([&](float value) { return __uint_as_float(factor) * value; });
    }

    DEVICE void add_scaled(OutputFragment &addend, uint32_t factor, bool integer, bool exact) {
        if (exact) {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                values[i] += factor * addend.values[i];
            }
            return;
        }
        if (integer) {
            addend.map(i32_to_f32);
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] = __float_as_uint(
                fmaf(__uint_as_float(factor), __uint_as_float(addend.values[i]), __uint_as_float(values[i])));
        }
    }
};
