/* The online softmax of a warp's 16 rows, whose scores and results are slabs (slabs.cuh). A lane has a
 * quarter of the columns of two rows.
 *
 * Each row has a "reference": a score that it has seen, and that no other exceeds by more than a slack. A
 * key's weight is 2^((score - reference) * scale). When a reference rises, all that the row has summed so far
 * must shrink to match. With the slack that is rare, so most steps only check for it. */
#pragma once

#include "cuda/attention/tiles.cuh"
#include "cuda/common/slabs.cuh"

constexpr int LANE_ROWS = 2;
constexpr int ROW_LANES = 4;
constexpr int SLICE_KEYS = 16; /* those that one instruction multiplies by V */

/* The weights of a slice of keys, rounded and packed as the tensor cores take an A from registers. */
using Weights = uint32_t[4];

DEVICE float minus_infinity() {
    return __uint_as_float(0xff800000);
}

DEVICE float power_of_two(float exponent) {
    float power;
    asm volatile("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    return power;
}

/* The factor for sums whose reference rises from `from` to `to`. Both may be minus infinity. */
DEVICE float shrinkage(float from, float to, float scale) {
    return from == to ? 1.0f : power_of_two((from - to) * scale);
}

/* Calls function(value, row, column) for each of a lane's accumulators, which it may change. The row is 0 or
 * 1, and the column counts from the lane's first. */
template <int Slabs, class Function> DEVICE void for_each_value(Slab (&slabs)[Slabs], Function function) {
#pragma unroll
    for (int i = 0; i < Slabs * SLAB_REGISTERS; i++) {
        uint32_t &bits = slabs[i / SLAB_REGISTERS][i % SLAB_REGISTERS];
        float value = __uint_as_float(bits);
        function(value, slab_row_of(i) != 0, slab_column_of(i));
        bits = __float_as_uint(value);
    }
}

/* The tile's row that is row 0 or 1 of this lane, in the warp with this number. */
DEVICE TileRow lane_row(const cuda_attention_launch &launch, uint32_t warp, int row) {
    return TileRow(launch, warp * SLAB_ROWS + row * SLAB_ROWS / LANE_ROWS + current_lane() / ROW_LANES);
}

class Softmax {
  public:
    float reference[LANE_ROWS];

    DEVICE Softmax(const cuda_attention_launch &launch, const Tile &tile, uint32_t warp)
        : launch(launch), seen_by_all(band_between(launch, tile, tile.queries - 1, 0)) {
#pragma unroll
        for (int row = 0; row < LANE_ROWS; row++) {
            uint32_t query = min(lane_row(launch, warp, row).query, tile.queries - 1);
            seen[row] = band_between(launch, tile, query, query);
            seen[row].first -= current_lane() % ROW_LANES * 2;
            reference[row] = minus_infinity();
            offset[row] = 0;
            sum[row] = 0;
        }
    }

    /* Replaces the scores of a step by their weights. If it returns true, which it does in the whole warp or
     * not at all, `shrink` must be called before the weights are multiplied by V. */
    template <int Slabs> DEVICE bool weigh(Slab (&scores)[Slabs], int first_key) {
        if (!seen_by_all.has(first_key) || !seen_by_all.has(first_key + Slabs * SLAB_COLUMNS - 1)) {
            for_each_value(scores, [&](float &score, int row, int column) {
                score = seen[row].has(first_key + column) ? score : minus_infinity();
            });
        }
        /* Two chains for each row, so that an instruction need not wait for the one before it. */
        float most[LANE_ROWS][2] = {};
        for_each_value(scores, [&](float &score, int row, int column) {
            most[row][column % 2] = column < 2 ? score : fmaxf(most[row][column % 2], score);
        });
        float lane_most[LANE_ROWS] = {fmaxf(most[0][0], most[0][1]), fmaxf(most[1][0], most[1][1])};
        bool rises = __any_sync(ALL_LANES, is_past_slack(lane_most[0], 0) || is_past_slack(lane_most[1], 1) ||
                                               subtracts_first);
        if (rises) {
            raise(scores, lane_most);
        }
        float added[LANE_ROWS][2] = {{sum[0], 0}, {sum[1], 0}};
        for_each_value(scores, [&](float &score, int row, int column) {
            score = power_of_two(fmaf(score, launch.scale, offset[row]));
            added[row][column % 2] = column == 1 ? score : added[row][column % 2] + score;
        });
        sum[0] = added[0][0] + added[0][1];
        sum[1] = added[1][0] + added[1][1];
        return rises;
    }

    template <int Slabs> DEVICE void shrink(Slab (&results)[Slabs]) const {
        for_each_value(results, [&](float &result, int row, int) { result *= factor[row]; });
    }

    /* The sum of a whole row's weights. The whole warp must call it. */
    DEVICE float total(int row) const {
        float half = sum[row] + __shfl_xor_sync(ALL_LANES, sum[row], 1);
        return half + __shfl_xor_sync(ALL_LANES, half, 2);
    }

  private:
    /* One FMA gives a weight's exponent, as score * scale + offset. Past this size the offset's rounding
     * error would show, so the reference is subtracted from the scores first. */
    static constexpr float MAX_OFFSET = 256;

    const cuda_attention_launch &launch;
    Band seen_by_all;
    Band seen[LANE_ROWS]; /* moved by the lane's first column */
    float offset[LANE_ROWS];
    float sum[LANE_ROWS]; /* of this lane's columns */
    float factor[LANE_ROWS];
    bool subtracts_first = false;

    DEVICE bool is_past_slack(float score, int row) const {
        return score > reference[row] + launch.slack;
    }

    template <int Slabs> DEVICE void raise(Slab (&scores)[Slabs], const float (&lane_most)[LANE_ROWS]) {
        float subtracted[LANE_ROWS];
#pragma unroll
        for (int row = 0; row < LANE_ROWS; row++) {
            float most = fmaxf(lane_most[row], __shfl_xor_sync(ALL_LANES, lane_most[row], 1));
            most = fmaxf(most, __shfl_xor_sync(ALL_LANES, most, 2));
            float raised = is_past_slack(most, row) ? most : reference[row];
            factor[row] = shrinkage(reference[row], raised, launch.scale);
            sum[row] *= factor[row];
            reference[row] = raised;

            float finite = raised == minus_infinity() ? 0 : raised;
            bool is_large = fabsf(finite * launch.scale) > MAX_OFFSET;
            subtracted[row] = is_large ? finite : 0;
            offset[row] = is_large ? 0 : -finite * launch.scale;
        }
        subtracts_first = __any_sync(ALL_LANES, subtracted[0] != 0 || subtracted[1] != 0);
        if (subtracts_first) {
            for_each_value(scores, [&](float &score, int row, int) { score -= subtracted[row]; });
        }
    }
};

/* Rounds the weights of a step. Two neighbouring fragments of results are laid out like one of A. */
template <twq_type Type, int Slabs>
DEVICE void round_weights(Weights (&weights)[Slabs * SLICES], const Slab (&slabs)[Slabs]) {
#pragma unroll
    for (int i = 0; i < Slabs * SLAB_REGISTERS; i += 2) {
        const uint32_t *pair = &slabs[i / SLAB_REGISTERS][i % SLAB_REGISTERS];
        weights[i / 8][i / 2 % 4] =
            Element<Type>::round_pair(__uint_as_float(pair[0]), __uint_as_float(pair[1]));
    }
}
