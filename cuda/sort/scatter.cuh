/* Moves each element to its place after one pass.
 *
 * A workgroup of 16 warps takes one tile, and each warp a consecutive part of that, in rounds of 32 elements.
 *
 * 1. Each warp loads its keys, and counts their digits in a row of counters of its own.
 * 2. A scan, by digit and then by warp, turns each counter into a place in the sorted tile.
 * 3. Round by round, the lanes with the same digit find each other by ballots, take consecutive places from
 *    their counter, and stage their keys there. The time does not depend on the keys.
 * 4. The staged keys are written out. The values then take the same way, through the same memory.
 *
 * The elements of a tile that have one digit are a run. A store that covers only part of a sector is costly,
 * since the L2 cache must fetch the rest from memory. Every run has one at each end. So the tiles are as
 * large as two workgroups on an SM allow, and a warp writes whole runs, unless some are far longer than the
 * rest. */
#pragma once

#include "cuda/common/dependent_launch.cuh"
#include "cuda/sort/digits.cuh"

constexpr int SECTOR_BYTES = 32;

struct scatter_tables {
    union {
        uint32_t counters[WARPS][DIGITS];
        uint8_t staged_digits[WARPS * DIGITS * sizeof(uint32_t)]; /* kept for the values */
    };
    /* These are indexed by digit. An offset turns a place in the sorted tile into one in the output. */
    uint32_t offsets[DIGITS];
    uint2 runs[DIGITS]; /* the first place, and the one after the last */
    uint32_t warp_sums[DIGIT_WARPS];
};
static_assert(sizeof(scatter_tables) == CUDA_SORT_TABLES_SHARED_BYTES, "the host must know the size");

DEVICE uint32_t and_of_three(uint32_t a, uint32_t b, uint32_t c) {
    uint32_t result;
    asm("lop3.b32 %0, %1, %2, %3, 0x80;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

/* The lanes that have the same digit as this one. The integer units limit the kernel, so a ballot is inverted
 * by a multiply-add, which runs on other units. In this form, ptxas also tests seven bits in one instruction.
 */
DEVICE uint32_t peers_of(uint32_t digit, uint32_t minus_one) {
    uint32_t agreeing[CUDA_SORT_DIGIT_BITS];
#pragma unroll
    for (int bit = 0; bit < CUDA_SORT_DIGIT_BITS; bit++) {
        asm volatile("{ .reg .pred is_set; .reg .b32 bit;"
                     "  and.b32 bit, %1, %2;"
                     "  setp.ne.u32 is_set, bit, 0;"
                     "  vote.sync.ballot.b32 %0, is_set, 0xffffffff;"
                     "  @!is_set mad.lo.u32 %0, %0, %3, %3; }"
                     : "=&r"(agreeing[bit])
                     : "r"(digit), "r"(1 << bit), "r"(minus_one));
    }
    uint32_t peers = agreeing[0] & agreeing[1];
#pragma unroll
    for (int bit = 2; bit < CUDA_SORT_DIGIT_BITS; bit += 2) {
        peers = and_of_three(peers, agreeing[bit], agreeing[bit + 1]);
    }
    return peers;
}

template <int KeyBytes, int ValueBytes, int Items> struct tile_scatter {
    using key_type = held_type<KeyBytes>;
    using value_type = held_type<ValueBytes>;
    static constexpr bool HAS_VALUES = ValueBytes > 0;
    static constexpr uint32_t TILE = THREADS * Items;
    /* If no run is longer than this, the warps that write whole runs have about equal work. */
    static constexpr uint32_t LONG_RUN = 4 * TILE / DIGITS;
    /* There are registers for this many values while the keys are being written. */
    static constexpr int EARLY_VALUES = 64 / sizeof(value_type);
    static_assert(TILE <= sizeof scatter_tables::staged_digits, "each place needs a byte for its digit");

    const cuda_sort_launch &launch;
    scatter_tables &tables;
    uint32_t valid; /* the tile's elements, without the padding that fills up the last tile */

    const uint32_t lane = threadIdx.x % WARP_THREADS;
    const uint32_t warp = threadIdx.x / WARP_THREADS;
    const uint32_t first_element = warp * Items * WARP_THREADS + lane;

    template <class Element> DEVICE Element *staged() const {
        return reinterpret_cast<Element *>(&tables + 1);
    }

    /* Loads this thread's elements of the rounds from First to just before End. */
    template <int Bytes, int First, int End>
    DEVICE void load(uint64_t array, held_type<Bytes> (&elements)[Items]) const {
        const auto from =
            reinterpret_cast<const stored_type<Bytes> *>(array) + (blockIdx.x * TILE + first_element);
        if (valid == TILE) {
#pragma unroll
            for (int i = First; i < End; i++) {
                elements[i] = from[i * WARP_THREADS];
            }
            return;
        }
#pragma unroll
        for (int i = First; i < End; i++) {
            const bool exists = first_element + i * WARP_THREADS < valid;
            elements[i] = exists ? from[i * WARP_THREADS] : held_type<Bytes>(launch.padding_key);
        }
    }

    /* Does the work of starts.cuh for one band, and adds the result to the offsets. */
    DEVICE void sum_bands(uint32_t own_band) const {
        constexpr int QUADS = DIGITS / 4;
        const uint32_t quad = threadIdx.x % QUADS;
        uint4 sums = {};
#pragma unroll 4
        for (uint32_t band = threadIdx.x / QUADS; band < launch.bands; band += THREADS / QUADS) {
            const uint4 words =
                reinterpret_cast<const uint4 *>(band_row(band, band < own_band, launch))[quad];
            sums = {sums.x + words.x, sums.y + words.y, sums.z + words.z, sums.w + words.w};
        }
        __syncthreads();
        const uint32_t each[] = {sums.x, sums.y, sums.z, sums.w};
#pragma unroll
        for (int i = 0; i < 4; i++) {
            atomicAdd(&tables.offsets[(4 * quad + i) ^ launch.inverted], each[i]);
        }
    }

    /* Step 2, for the threads that own a digit. `start` is the run's place in the output, less what
     * sum_bands has found. Returns whether the run is long. */
    DEVICE bool scan_counters(uint32_t start) const {
        constexpr int BATCH = 4;
        const uint32_t digit = threadIdx.x ^ launch.inverted;
        uint32_t length = 0;
#pragma unroll
        for (int row = 0; row < WARPS; row++) {
            length += tables.counters[row][digit];
        }
        uint32_t place = sum_before_own_digit(length, tables.warp_sums);
        tables.offsets[digit] += start - place;
        tables.runs[digit] = {place, min(place + length, valid)};
#pragma unroll
        for (int first = 0; first < WARPS; first += BATCH) {
            uint32_t counts[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                counts[i] = tables.counters[first + i][digit];
            }
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                tables.counters[first + i][digit] = place;
                place += counts[i];
            }
        }
        return length > LONG_RUN;
    }

    /* Step 3. Each word of `places` gets those of two rounds. */
    DEVICE void stage_keys(const key_type (&keys)[Items], uint32_t (&places)[Items / 2]) const {
        const uint32_t lower_lanes = (1U << lane) - 1;
        const uint32_t higher_lanes = ~1U << lane;
        /* The compiler must work the digits out again, and not keep those of step 1 in registers. */
        const uint32_t shift = launch.shift & launch.minus_one;
#pragma unroll
        for (int i = 0; i < Items; i++) {
            const uint32_t digit = digit_of(keys[i], shift, launch);
            const uint32_t peers = peers_of(digit, launch.minus_one);
            const uint32_t place = tables.counters[warp][digit] + __popc(peers & lower_lanes);
            __syncwarp();
            if ((peers & higher_lanes) == 0) {
                tables.counters[warp][digit] = place + 1;
            }
            __syncwarp();
            staged<key_type>()[place] = keys[i];
            places[i / 2] = i % 2 == 0 ? place : __byte_perm(places[i / 2], place, 0x5410);
        }
    }

    template <bool AreKeys> DEVICE auto output() const {
        return reinterpret_cast<stored_type<AreKeys ? KeyBytes : ValueBytes> *>(AreKeys ? launch.out_keys
                                                                                        : launch.out_values);
    }

    /* A staged element, as it is stored. */
    template <bool AreKeys> DEVICE auto element_at(int place) const {
        if constexpr (AreKeys) {
            return as_integer<KeyBytes>(staged<key_type>()[place], launch);
        } else {
            return staged<value_type>()[place];
        }
    }

    /* Step 4, with equal work for all warps. A sector may be split between two of them. */
    template <bool AreKeys> DEVICE void write_by_places() const {
        constexpr int BATCH = HAS_VALUES ? 4 : 8;
#pragma unroll 1
        for (uint32_t first = threadIdx.x; first < valid; first += BATCH * THREADS) {
            uint32_t digits[BATCH];
            uint32_t targets[BATCH];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                const uint32_t place = first + i * THREADS;
                digits[i] = AreKeys ? digit_of(staged<key_type>()[place], launch.shift, launch)
                                    : tables.staged_digits[place];
                targets[i] = tables.offsets[digits[i]] + place;
            }
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                if (first + i * THREADS < valid) {
                    output<AreKeys>()[targets[i]] = element_at<AreKeys>(first + i * THREADS);
                }
            }
            if constexpr (AreKeys && HAS_VALUES) {
#pragma unroll
                for (int i = 0; i < BATCH; i++) {
                    tables.staged_digits[first + i * THREADS] = digits[i];
                }
            }
        }
    }

    /* Step 4, with a warp for each run. It begins at the start of a sector, so it splits none. */
    template <bool AreKeys> DEVICE void write_by_runs() const {
        constexpr int BYTES = AreKeys ? KeyBytes : ValueBytes;
        /* These steps are enough for most runs, and are taken without a branch. */
        constexpr int USUAL_STEPS = TILE / DIGITS / WARP_THREADS + 1;
#pragma unroll 2
        for (int turn = 0; turn < DIGITS / WARPS; turn++) {
            const uint32_t digit = turn * WARPS + warp;
            const uint2 run = tables.runs[digit];
            const auto start = output<AreKeys>() + (tables.offsets[digit] + run.x);
            const int first = lane - uint32_t(reinterpret_cast<uint64_t>(start)) % SECTOR_BYTES / BYTES;
            const int length = run.y - run.x;
            const auto to = start + first;
            const int place = run.x + first;
#pragma unroll
            for (int step = 0; step < USUAL_STEPS * WARP_THREADS; step += WARP_THREADS) {
                if (first + step < length && (step > 0 || first >= 0)) {
                    to[step] = element_at<AreKeys>(place + step);
                }
            }
#pragma unroll 1
            for (int step = USUAL_STEPS * WARP_THREADS; first + step < length; step += WARP_THREADS) {
                to[step] = element_at<AreKeys>(place + step);
            }
        }
    }

    template <bool AreKeys> DEVICE void write(bool has_long_run) const {
        if (has_long_run) {
            write_by_places<AreKeys>();
        } else {
            write_by_runs<AreKeys>();
        }
    }

    DEVICE void run(uint32_t band) const {
        key_type keys[Items];
        load<KeyBytes, 0, Items>(launch.keys, keys);
        uint32_t start = 0;
        if (threadIdx.x < DIGITS) {
            start = tile_row(blockIdx.x, launch)[threadIdx.x];
            start += launch.sums_bands ? 0 : band_row(band, 0, launch)[threadIdx.x];
        }
        if (launch.sums_bands) {
            sum_bands(band);
        }
        if (launch.float_bits != 0) {
#pragma unroll
            for (key_type &key : keys) {
                key = as_integer<KeyBytes>(key, launch);
            }
        }
        __syncwarp();
#pragma unroll
        for (const key_type key : keys) {
            atomicAdd(&tables.counters[warp][digit_of(key, launch.shift, launch)], 1);
        }
        __syncthreads();
        const bool has_long_run = __syncthreads_or(threadIdx.x < DIGITS && scan_counters(start));

        uint32_t places[Items / 2];
        stage_keys(keys, places);
        value_type values[Items];
        if constexpr (HAS_VALUES) {
            load<ValueBytes, 0, EARLY_VALUES>(launch.values, values);
        }
        __syncthreads();
        write<true>(has_long_run);
        if constexpr (HAS_VALUES) {
            load<ValueBytes, EARLY_VALUES, Items>(launch.values, values);
            __syncthreads();
#pragma unroll
            for (int i = 0; i < Items; i++) {
                staged<value_type>()[i % 2 == 0 ? places[i / 2] & 0xffff : places[i / 2] >> 16] = values[i];
            }
            __syncthreads();
            write<false>(has_long_run);
        }
    }
};

template <int KeyBytes, int ValueBytes, int Items> DEVICE void scatter_tile(const cuda_sort_launch &launch) {
    using scatter = tile_scatter<KeyBytes, ValueBytes, Items>;
    extern __shared__ uint4 shared_memory[];
    auto &tables = *reinterpret_cast<scatter_tables *>(shared_memory);
    const auto own_counters = reinterpret_cast<uint4 *>(tables.counters[threadIdx.x / WARP_THREADS]);
#pragma unroll
    for (int quad = 0; quad < DIGITS / 4; quad += WARP_THREADS) {
        own_counters[quad + threadIdx.x % WARP_THREADS] = {};
    }
    if (threadIdx.x < DIGITS) {
        tables.offsets[threadIdx.x] = 0;
    }
    wait_for_previous_launch();
    allow_next_launch();

    const uint32_t count = element_count(launch);
    const uint32_t tiles = divide_up(count, scatter::TILE);
    if (blockIdx.x < tiles) {
        const uint32_t valid = min(count - blockIdx.x * scatter::TILE, scatter::TILE);
        scatter{launch, tables, valid}.run(blockIdx.x / tiles_per_band(tiles, launch));
    }
}
