/* Merges the parts of an attention whose keys were split, and writes the output.
 *
 * A "team" of lanes takes four columns of a row. Its members divide the parts among them, and then merge
 * what they have with shuffles, always in the same order. The members lie far apart in their warp, so that
 * neighbouring lanes read neighbouring columns. */
#include "cuda/attention/results.cuh"
#include "cuda/common/dependent_launch.cuh"

/* The sums of some of a row's keys. */
struct Part {
    float reference, total;
    float4 sums;

    DEVICE void merge(const Part &other, float scale) {
        float raised = fmaxf(reference, other.reference);
        float own = shrinkage(reference, raised, scale);
        float others = shrinkage(other.reference, raised, scale);
        auto mixed = [&](float first, float second) { return fmaf(first, own, second * others); };
        *this = {raised,
                 mixed(total, other.total),
                 {mixed(sums.x, other.sums.x), mixed(sums.y, other.sums.y), mixed(sums.z, other.sums.z),
                  mixed(sums.w, other.sums.w)}};
    }

    DEVICE Part of_lane_at(int distance) const {
        auto taken = [&](float value) { return __shfl_xor_sync(ALL_LANES, value, distance); };
        return {taken(reference), taken(total), {taken(sums.x), taken(sums.y), taken(sums.z), taken(sums.w)}};
    }
};

DEVICE Part empty_part() {
    return {minus_infinity(), 0, {}};
}

DEVICE Part load_part(const cuda_attention_launch &launch, uint32_t row, uint32_t column, uint32_t split) {
    if (split >= launch.splits) {
        return empty_part();
    }
    uint64_t part = uint64_t(row) * launch.splits + split;
    float2 totals = in_global<const float2>(launch.part_totals + part * sizeof(float2));
    uint64_t sums = launch.parts + (part * launch.part_columns + column) * sizeof(float);
    return {totals.x, totals.y, in_global<const float4>(sums)};
}

extern "C" __global__ void __launch_bounds__(CUDA_MERGE_THREADS)
    merge(const __grid_constant__ cuda_merge_launch params) {
    const cuda_attention_launch &launch = params.attention;
    uint32_t thread = blockIdx.x * CUDA_MERGE_THREADS + threadIdx.x;
    uint32_t members = 1 << params.team_shift;
    uint32_t warp_teams = WARP_THREADS >> params.team_shift;
    uint32_t member = thread % WARP_THREADS / warp_teams;
    uint32_t team = thread / WARP_THREADS * warp_teams + thread % warp_teams;
    uint32_t row_teams = launch.part_columns / CUDA_MERGE_COLUMNS;
    uint32_t row = min(team / row_teams, params.rows - 1);
    uint32_t column = team % row_teams * CUDA_MERGE_COLUMNS;
    uint32_t head = row / launch.queries;
    uint64_t address =
        row_address(launch.out, head / launch.heads, head % launch.heads, row % launch.queries);

    allow_next_launch();
    wait_for_previous_launch();
    Part merged = empty_part();
#pragma unroll 1
    for (uint32_t split = member; split < launch.splits; split += CUDA_MERGE_PARTS_AT_ONCE * members) {
        Part parts[CUDA_MERGE_PARTS_AT_ONCE];
#pragma unroll
        for (int i = 0; i < CUDA_MERGE_PARTS_AT_ONCE; i++) {
            parts[i] = load_part(launch, row, column, split + i * members);
        }
#pragma unroll
        for (int i = 0; i < CUDA_MERGE_PARTS_AT_ONCE; i++) {
            merged.merge(parts[i], launch.scale);
        }
    }
    for (uint32_t distance = warp_teams; distance < WARP_THREADS; distance *= 2) {
        merged.merge(merged.of_lane_at(distance), launch.scale);
    }
    if (member != 0 || team / row_teams >= params.rows) {
        return;
    }
    float factor = mean_factor(merged.total);
    uint2 pairs = Float16Types::dispatch(params.type, [&](auto element) {
        return uint2{element.round_pair(merged.sums.x * factor, merged.sums.y * factor),
                     element.round_pair(merged.sums.z * factor, merged.sums.w * factor)};
    });
    address += column * CUDA_ATTENTION_ELEMENT_BYTES;
    if (out_is_aligned(launch)) {
        store_four<true>(address, launch.depth - column, pairs);
    } else {
        store_four<false>(address, launch.depth - column, pairs);
    }
}
