/* Quantized weights: signed integers of 8 or 4 bits, with a scale of f16 or bf16 for each group of them.
 *
 * A "run" is 32 neighbouring weights of a row. It lies within one group, and is aligned to 16 bytes.
 *
 * A weight is widened without a conversion instruction. Its bits are placed in the mantissa of a power of
 * two, which gives a float that is the weight plus a constant, and then the constant is subtracted. */
#pragma once

#include "cuda/common/divisor.cuh"
#include "cuda/common/panels.cuh"

constexpr int RUN_WEIGHTS = 32;
constexpr int RUN_CHUNKS = RUN_WEIGHTS * sizeof(uint16_t) / CHUNK_BYTES; /* of a widened run */

/* Returns a * b + c for two pairs of f16 or bf16. */
template <twq_type Type> DEVICE uint32_t multiply_add_pairs(uint32_t a, uint32_t b, uint32_t c) {
    uint32_t result;
    if constexpr (Type == TWQ_TYPE_F16) {
        asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    } else {
#if __CUDA_ARCH__ >= 800
        asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
#else
        using Bf16 = Element<TWQ_TYPE_BF16>;
        auto half = [&](int shift) {
            return fmaf(Bf16::widen(a >> shift), Bf16::widen(b >> shift), Bf16::widen(c >> shift));
        };
        result = Bf16::round_pair(half(0), half(16));
#endif
    }
    return result;
}

/* Returns (bits & mask) ^ flipped, as one instruction. */
DEVICE uint32_t mask_and_flip(uint32_t bits, uint32_t mask, uint32_t flipped) {
    uint32_t result;
    asm("lop3.b32 %0, %1, %2, %3, 0x6a;" : "=r"(result) : "r"(bits), "r"(mask), "r"(flipped));
    return result;
}

/* Widens the two weights of Bits bits that are at the bottom of each half of a word. */
template <twq_type Type, int Bits> DEVICE uint32_t widen_pair(uint32_t halves) {
    constexpr uint32_t BOTH = 0x10001;
    constexpr uint32_t NEGATIVE = 0x8000 * BOTH;
    constexpr uint32_t ONE = (Type == TWQ_TYPE_F16 ? 0x3c00 : 0x3f80) * BOTH;
    constexpr uint32_t POWER =
        (Type == TWQ_TYPE_F16 ? 0x6400 : 0x4300) * BOTH; /* its last place is worth 1 */
    constexpr uint32_t SIGN = (1 << (Bits - 1)) * BOTH;
    uint32_t raised;
    uint32_t constant;
    if constexpr (Type == TWQ_TYPE_BF16 && Bits == 8) {
        /* The mantissa has room for only seven bits. The sign bit goes into the constant, and doubles it. */
        raised = mask_and_flip(halves, SIGN - BOTH, POWER);
        constant = mask_and_flip(halves, SIGN, POWER | NEGATIVE);
    } else {
        raised = mask_and_flip(halves, 2 * SIGN - BOTH, POWER | SIGN);
        constant = POWER | SIGN | NEGATIVE;
    }
    return multiply_add_pairs<Type>(raised, ONE, constant);
}

/* A run of weights in registers, with its scale. */
template <int Bits> struct WeightRun {
    static constexpr int BYTES = RUN_WEIGHTS * Bits / 8;
    uint32_t words[BYTES / 4] = {};
    uint32_t scale = 0;

    DEVICE void load(uint64_t address, uint64_t scale_address) {
#pragma unroll
        for (int i = 0; i < BYTES / CHUNK_BYTES; i++) {
            /* The two chunks of a longer run share their sector, so the first must stay in L1. */
            uint4 chunk =
                Bits == 4 ? load_chunk_once(address) : in_global<const uint4>(address + i * CHUNK_BYTES);
            words[4 * i] = chunk.x;
            words[4 * i + 1] = chunk.y;
            words[4 * i + 2] = chunk.z;
            words[4 * i + 3] = chunk.w;
        }
        scale = in_global<const uint16_t>(scale_address);
    }

    /* Returns eight of the weights, widened but not scaled. `index` must be a compile-time constant. */
    template <twq_type Type> DEVICE uint4 unscaled_chunk(int index) const {
        auto pair = [&](int i) {
            uint32_t word = words[Bits == 4 ? index : 2 * index + i / 2];
            return widen_pair<Type, Bits>(Bits == 4 ? __byte_perm(word, word >> 4, 0x4400 + i * 0x1111)
                                                    : __byte_perm(word, 0, i % 2 ? 0x3322 : 0x1100));
        };
        return {pair(0), pair(1), pair(2), pair(3)};
    }

    /* The same for 4-bit weights and f16 with fewer instructions, in the order 0, 4, 1, 5, 2, 6, 3, 7. A
     * weight in the high half of a byte stays there, where it counts 16 times. */
    DEVICE uint4 interleaved_chunk(int index) const {
        constexpr uint32_t SIXTEENTHS = 0x2c002c00;
        constexpr uint32_t MINUS_72 = 0xd480d480; /* the power's sixteenth, and 8 */
        auto high = [](uint32_t word) {
            return multiply_add_pairs<TWQ_TYPE_F16>(mask_and_flip(word, 0x00f000f0, 0x64806480), SIXTEENTHS,
                                                    MINUS_72);
        };
        uint32_t word = words[index];
        return {widen_pair<TWQ_TYPE_F16, 4>(word), high(word), widen_pair<TWQ_TYPE_F16, 4>(word >> 8),
                high(word >> 8)};
    }

    /* Returns eight of the weights in their order, widened and scaled. */
    template <twq_type Type> DEVICE uint4 chunk(int index) const {
        constexpr uint32_t NEGATIVE_ZEROS = 0x80008000;
        uint32_t scales = __byte_perm(scale, 0, 0x1010);
        auto scaled = [&](uint32_t pair) { return multiply_add_pairs<Type>(pair, scales, NEGATIVE_ZEROS); };
        uint4 pairs = unscaled_chunk<Type>(index);
        return {scaled(pairs.x), scaled(pairs.y), scaled(pairs.z), scaled(pairs.w)};
    }
};

/* Some rows of a matrix of quantized weights. */
struct WeightRows {
    uint64_t address, pitch;             /* of the weights, from k = 0 on */
    uint64_t scale_address, scale_pitch; /* likewise */
    cuda_divisor group_size;

    /* Returns the rows from this one on. */
    DEVICE WeightRows from_row(uint32_t row) const {
        return {address + row * pitch, pitch, scale_address + row * scale_pitch, scale_pitch, group_size};
    }

    /* Returns the address of the scale of the first row's weight at k. */
    DEVICE uint64_t scale_of(uint32_t k) const {
        return scale_address + uint64_t(divide(k, group_size)) * sizeof(uint16_t);
    }

    /* Loads the first row's run that starts at k. */
    template <int Bits> DEVICE void load(WeightRun<Bits> &to, uint32_t k) const {
        to.load(address + k / (8 / Bits), scale_of(k));
    }
};

/* A thread's share of the weights of one step (panels.cuh), on its way to the panels. Threads threads share
 * Extent rows, and each takes one run in each pass. Only `rows` rows exist, and they end at `k_end`. The rest
 * becomes zero. */
template <int Bits, int Threads, int Extent> class WeightPanels {
    static constexpr int STEP_RUNS = CUDA_PANEL_ROW_BYTES / CHUNK_BYTES / RUN_CHUNKS;
    static constexpr int ROWS_PER_PASS = Threads / STEP_RUNS;

  public:
    static constexpr int PASSES = Extent / ROWS_PER_PASS;

    DEVICE WeightPanels(const WeightRows &weights, int rows, uint32_t k_end, int thread)
        : weights(weights), rows(rows), k_end(k_end), thread(thread) {
    }

    /* Starts to load a pass of the step that begins at `k_first`. */
    DEVICE void load(int pass, uint32_t k_first) {
        int row = thread / STEP_RUNS + pass * ROWS_PER_PASS;
        uint32_t k = k_first + thread % STEP_RUNS * RUN_WEIGHTS;
        runs[pass].scale = 0;
        if (row < rows && k < k_end) {
            weights.from_row(row).load(runs[pass], k);
        }
    }

    /* Widens a pass into the panels at `to`. */
    template <twq_type Type> DEVICE void store(int pass, uint32_t to) const {
#pragma unroll
        for (int i = 0; i < RUN_CHUNKS; i++) {
            uint32_t offset =
                swizzled(thread / STEP_RUNS, (thread % STEP_RUNS * RUN_CHUNKS + i) * CHUNK_BYTES);
            in_shared<uint4>(to + offset + pass * ROWS_PER_PASS * CUDA_PANEL_ROW_BYTES) =
                runs[pass].template chunk<Type>(i);
        }
    }

  private:
    WeightRows weights;
    int rows;
    uint32_t k_end;
    uint32_t thread;
    WeightRun<Bits> runs[PASSES];
};
