/* The epilogue of the tensor-core kernels, whose warps hold their accumulators as slabs.
 * cuda/common/slabs.cuh explains slabs, strips and the staging buffer, and epilogue.cuh the arithmetic.
 *
 * Every option takes the same path, in three stages:
 *
 *     stage_bias, fetch   While the products are still running, the bias goes to shared memory, and the first
 *                         strips of C start on their way.
 *     apply               Alpha, the bias, C, the activation and the program's own epilogue each make one
 *                         pass over the accumulators, in place. An option that is not set costs one branch.
 *     PendingStores       The results are packed into strips and stored. A persistent kernel does that
 *                         while the tensor cores work on its next tile. */
#pragma once

#include "cuda/common/registers.cuh"
#include "cuda/common/slabs.cuh"
#include "cuda/gemm/own_epilogue.cuh"

/* A warp's part of a tile, as slabs that lie either side by side or one below the other. The last slab of a
 * row may be half empty. MayBeInteger is false in kernels whose accumulators are always f32. Defers is true
 * in kernels that store a tile's results while they multiply the next. */
template <int Rows, int Columns, bool MayBeInteger, bool Defers = false> struct WarpPart {
    static constexpr int COLUMNS = Columns;
    static constexpr bool STACKED = Rows > SLAB_ROWS;
    static constexpr int SLABS = Rows / SLAB_ROWS * divide_up(Columns, SLAB_COLUMNS);
    static constexpr int COUNT = Rows * Columns / WARP_THREADS; /* the accumulators of a lane */
    static constexpr int HALVES = COUNT / STRIP_REGISTERS;      /* of slabs */
    static constexpr bool MAY_BE_INTEGER = MayBeInteger;
    static_assert(!STACKED || Columns == SLAB_COLUMNS, "the slabs form one row or one column");

    using Accumulators = Slab[SLABS];

    /* The strips that can wait in registers. Together with the accumulators they may take 192, and one
     * more waits in the staging buffer. */
    static constexpr int SPARE_STRIPS = Defers ? (192 - COUNT) / STRIP_REGISTERS + 1 : 4;
    static constexpr int CAPACITY = STACKED ? SLABS : HALVES < SPARE_STRIPS ? HALVES : SPARE_STRIPS;

    DEVICE static int element_bytes(twq_type type) {
        return MayBeInteger && type == TWQ_TYPE_I8 ? 1 : ResultTypes::has_bytes<2>(type) ? 2 : 4;
    }
};

/* Returns the place of the strip that starts at a window. `address` is the window's. */
DEVICE StripPlace strip_at(uint64_t address, uint64_t pitch, Window window, int element_bytes) {
    return {address, pitch, window.rows, min(window.columns, strip_columns(element_bytes)) * element_bytes};
}

/* Applies all of the epilogue but the rounding. The whole warp must call its functions. */
template <class Part> class SlabEpilogue {
  public:
    using Accumulators = typename Part::Accumulators;

    DEVICE SlabEpilogue(const cuda_gemm_launch &launch, const Tile &tile, Window window, uint32_t staging)
        : launch(launch), tile(tile), product(*tile.product), window(window), staging(staging) {
    }

    /* Brings the warp's part of C into L2. It is worth calling some microseconds before `fetch`. */
    DEVICE void prefetch() const {
        static_assert(!Part::STACKED, "each lane takes one row");
        int row = current_lane();
        if (row < min(window.rows, SLAB_ROWS)) {
            int bytes = Part::element_bytes(launch.out_type);
            uint64_t address =
                window.moved(row, 0).address_in(tile.start_of(product.c), product.c.pitch, bytes);
            prefetch_to_l2(address, window.columns * bytes);
        }
    }

    DEVICE bool scales_or_adds_bias() const {
        return product.bias.address || uint32_t(product.alpha) != (is_exact() ? 1 : __float_as_uint(1));
    }

    /* Writes a word of the bias for each column to shared memory, in the type of the arithmetic. Within each
     * 16 columns, the four that a lane needs lie together. Another warp with the same columns may do this. */
    DEVICE void stage_bias(uint32_t to) const {
        if (!scales_or_adds_bias()) {
            return;
        }
        uint32_t lane = current_lane();
        uint32_t place = lane / 16 * 16 + lane % 8 / 2 * 4 + lane / 8 % 2 * 2 + lane % 2;
        OutputFragment<1, 0, Part::COLUMNS / WARP_THREADS, WARP_THREADS, 1> bias;
        Window own = {0, window.column + lane, product.bias.address != 0, window.columns - int(lane)};
        bias.template load<Part::MAY_BE_INTEGER>(tile.start_of(product.bias), 0, product.bias_type, own);
#pragma unroll
        for (int i = 0; i < bias.COUNT; i++) {
            in_shared<uint32_t>(to + (i * WARP_THREADS + place) * ACCUMULATOR_BYTES) =
                converts() ? i32_to_f32(bias.values[i]) : bias.values[i];
        }
        __syncwarp();
    }

    /* Starts to load C. The staging buffer must be free from here until `apply` returns. */
    DEVICE void fetch() {
        __syncwarp();
        /* Left undefined on one path, these would take their registers throughout the main loop. */
        fetched[0] = fetched[1] = {};
        if (product.c.address) {
            fetched[0].fetch(strip_of_c(0));
            fetched[1].fetch(strip_of_c(1));
        }
    }

    /* `bias` is where that is staged, which may be the staging buffer. This leaves values of the
     * accumulators' type. */
    DEVICE void apply(Accumulators &accumulators, uint32_t bias) {
        auto map = [&](auto function) {
#pragma unroll
            for (int i = 0; i < Part::COUNT; i++) {
                uint32_t &value = accumulators[i / SLAB_REGISTERS][i % SLAB_REGISTERS];
                value = function(value);
            }
        };
        if (converts()) {
            map(i32_to_f32);
        }
        if (scales_or_adds_bias()) {
            with_arithmetic([&](auto multiply_add) { scale_and_add_bias(accumulators, bias, multiply_add); });
            __syncwarp();
        }
        if (product.c.address) {
            add_c(accumulators);
        }
        auto map_in_loop = [&](auto function) {
            for_each_slab<Part::COUNT>(accumulators, [&](Slab &slab, int) {
#pragma unroll
                for (uint32_t &value : slab) {
                    value = function(value);
                }
            });
        };
        if (HAS_QUICK_GELU && !IS_FUSED && launch.activation == TWQ_ACTIVATION_GELU &&
            ResultTypes::has_bytes<2>(launch.out_type)) {
            map(quick_gelu);
        } else if (launch.activation > TWQ_ACTIVATION_RELU) {
            activate_smoothly(launch.activation, map_in_loop);
        } else if (launch.activation == TWQ_ACTIVATION_RELU) {
            apply_relu(is_exact(), map);
        }
#ifdef FUSED_ENTRY
        OwnEpilogue<Part>{launch, window, tile.product_number(launch)}.apply(accumulators);
#endif
        if (converts()) {
            map(f32_to_i32);
        }
    }

  private:
    const cuda_gemm_launch &launch;
    const Tile &tile;
    const cuda_product &product;
    Window window;
    uint32_t staging;
    FetchedStrip fetched[2]; /* the next even strip of C, and the next odd one */

    DEVICE bool is_exact() const {
        return Part::MAY_BE_INTEGER && product.exact;
    }

    /* Whether integers have to be converted to f32. */
    DEVICE bool converts() const {
        return Part::MAY_BE_INTEGER && has_integer_accumulators(launch) && !product.exact;
    }

    /* Calls a function with the multiply-add of the epilogue's arithmetic. */
    template <class Function> DEVICE void with_arithmetic(Function function) const {
        if (is_exact()) {
            function([](uint32_t a, uint32_t b, uint32_t c) { return a * b + c; });
        } else {
            function([](uint32_t a, uint32_t b, uint32_t c) {
                return __float_as_uint(fmaf(__uint_as_float(a), __uint_as_float(b), __uint_as_float(c)));
            });
        }
    }

    template <class MultiplyAdd>
    DEVICE void scale_and_add_bias(Accumulators &accumulators, uint32_t bias,
                                   MultiplyAdd multiply_add) const {
        uint32_t first = bias + current_lane() % 4 * sizeof(uint4);
#pragma unroll
        for (int i = 0; i < Part::COUNT; i += 8) {
            uint4 loaded = in_shared<uint4>(first + i * 2 % Part::COLUMNS * ACCUMULATOR_BYTES);
            const uint32_t terms[] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
            for (int j = 0; j < 8; j++) {
                uint32_t &value = accumulators[i / SLAB_REGISTERS][i % SLAB_REGISTERS + j];
                value = multiply_add(product.alpha, value, terms[j / 4 * 2 + j % 2]);
            }
        }
    }

    /* Strips are numbered slab by slab. One past the last is empty. */
    DEVICE StripPlace strip_of_c(int strip) const {
        int bytes = Part::element_bytes(launch.out_type);
        int slab = bytes == 4 ? strip / 2 : strip;
        int half = bytes == 4 ? strip % 2 * strip_columns(4) : 0;
        Window at = Part::STACKED ? window.moved(slab * SLAB_ROWS, half)
                                  : window.moved(0, slab * SLAB_COLUMNS + half);
        at.rows = slab < Part::SLABS ? at.rows : 0;
        return strip_at(at.address_in(tile.start_of(product.c), product.c.pitch, bytes), product.c.pitch, at,
                        bytes);
    }

    /* Widens the first half of a strip of a narrow type, and moves the second half up. */
    DEVICE void widen_half(Strip &addend, Strip &words) const {
        if (Part::MAY_BE_INTEGER && launch.out_type == TWQ_TYPE_I8) {
#pragma unroll
            for (int i = 0; i < STRIP_REGISTERS; i++) {
                addend[i] = int8_t(words[i / 2] >> (i % 2 * 8));
            }
        } else {
            Float16Types::dispatch(launch.out_type, [&](auto element) {
#pragma unroll
                for (int i = 0; i < STRIP_REGISTERS; i++) {
                    addend[i] = accumulator_bits(element.widen(words[i / 2] >> (i % 2 * 16)));
                }
            });
        }
#pragma unroll
        for (int i = 0; i < STRIP_REGISTERS / 2; i++) {
            words[i] = words[STRIP_REGISTERS / 2 + i];
        }
    }

    /* Adds to one half of a slab. */
    DEVICE void add_half(Accumulators &accumulators, Strip &addend, int index) const {
        if (converts()) {
#pragma unroll
            for (int i = 0; i < STRIP_REGISTERS; i++) {
                addend[i] = i32_to_f32(addend[i]);
            }
        }
        with_arithmetic([&](auto multiply_add) {
            with_constant<Part::HALVES>(index, [&](auto half) {
#pragma unroll
                for (int i = 0; i < STRIP_REGISTERS; i++) {
                    uint32_t &value = accumulators[half.VALUE / 2][half.VALUE % 2 * STRIP_REGISTERS + i];
                    value = multiply_add(product.beta, addend[i], value);
                }
            });
        });
    }

    /* Reads the strip of C that is next, and starts to fetch the one that is two further on. */
    DEVICE void next_strip(Strip &words, int strip, int element_bytes) {
        StripPlace place = strip_of_c(strip);
        StripPlace later = strip_of_c(strip + 2);
        with_constant<2>(strip % 2, [&](auto slot) {
            fetched[slot.VALUE].stage(staging);
            fetched[slot.VALUE].fetch(later);
        });
        if (!place.suits(CHUNK_BYTES)) {
            stage_unaligned_strip(staging, place);
        }
        __syncwarp();
        unstage_strip(words, staging, element_bytes);
        __syncwarp();
    }

    DEVICE void add_c(Accumulators &accumulators) {
        int bytes = Part::element_bytes(launch.out_type);
        Strip words = {};
#pragma unroll 1
        for (int half = 0; half < Part::HALVES; half++) {
            if (bytes == 4 || half % 2 == 0) {
                next_strip(words, bytes == 4 ? half : half / 2, bytes);
            }
            Strip addend;
            if (bytes == 4) {
                copy_registers(addend, words);
            } else {
                widen_half(addend, words);
            }
            add_half(accumulators, addend, half);
        }
    }
};
