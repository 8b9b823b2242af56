/* Storing a warp's 16 rows of results: to the output, or with a split to scratch memory. */
#pragma once

#include "cuda/attention/softmax.cuh"

/* The factor that turns a row's sums into their mean. A row that saw no key gives zeros. */
DEVICE float mean_factor(float total) {
    return total == 0 ? 0 : __fdividef(1, total);
}

DEVICE bool out_is_aligned(const cuda_attention_launch &launch) {
    return launch.out_alignment >= sizeof(uint2);
}

/* Stores four neighbouring elements of the output, or fewer if the row ends after `left` of them. */
template <bool Aligned> DEVICE void store_four(uint64_t address, int left, uint2 pairs) {
    if constexpr (Aligned) {
        /* As C, this would become a branch around each store. */
        asm volatile("{ .reg .pred p; setp.gt.s32 p, %1, 0; @p st.global.v2.u32 [%0], {%2, %3}; }"
                     :
                     : "l"(address), "r"(left), "r"(pairs.x), "r"(pairs.y)
                     : "memory");
    } else {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (i < left) {
                in_global<uint16_t>(address + i * CUDA_ATTENTION_ELEMENT_BYTES) =
                    (i < 2 ? pairs.x : pairs.y) >> i % 2 * 16;
            }
        }
    }
}

/* Neighbouring lanes trade a pair, so that each has four adjacent columns and a row's lanes fill a sector. */
template <twq_type Type, bool Aligned, int Slabs>
DEVICE void store_row(const Slab (&results)[Slabs], int row, float factor, uint64_t address, int columns) {
    uint32_t lane = current_lane();
    bool is_odd = lane % 2;
    int first_column = (is_odd ? 8 : 0) + lane / 2 % 2 * 4;
    auto pair_at = [&](int i) {
        const uint32_t *pair = &results[i / SLAB_REGISTERS][i % SLAB_REGISTERS];
        return Element<Type>::round_pair(__uint_as_float(pair[0]) * factor,
                                         __uint_as_float(pair[1]) * factor);
    };
#pragma unroll
    for (int i = 2 * row; i < Slabs * SLAB_REGISTERS; i += 8) {
        uint32_t left = pair_at(i);
        uint32_t right = pair_at(i + 4);
        uint32_t traded = __shfl_xor_sync(ALL_LANES, is_odd ? left : right, 1);
        int column = first_column + slab_column_of(i);
        store_four<Aligned>(address + column * CUDA_ATTENTION_ELEMENT_BYTES, columns - column,
                            is_odd ? uint2{traded, right} : uint2{left, traded});
    }
}

template <int Slabs>
DEVICE void store_part(const cuda_attention_launch &launch, const Slab (&results)[Slabs], int row,
                       uint64_t part, float2 totals) {
    uint32_t first_column = current_lane() % ROW_LANES * 2;
    uint64_t address = launch.parts + (part * launch.part_columns + first_column) * sizeof(float);
#pragma unroll
    for (int i = 2 * row; i < Slabs * SLAB_REGISTERS; i += 4) {
        const uint32_t *pair = &results[i / SLAB_REGISTERS][i % SLAB_REGISTERS];
        if (first_column + slab_column_of(i) < launch.part_columns) {
            in_global<uint2>(address + slab_column_of(i) * sizeof(float)) = {pair[0], pair[1]};
        }
    }
    if (first_column == 0) {
        in_global<float2>(launch.part_totals + part * sizeof(float2)) = totals;
    }
}

/* Aligned promises that out_is_aligned holds. */
template <twq_type Type, bool Aligned, int Slabs>
DEVICE void store_results(const cuda_attention_launch &launch, const Tile &tile, uint32_t warp,
                          const Slab (&results)[Slabs], const Softmax &softmax) {
#pragma unroll
    for (int row = 0; row < LANE_ROWS; row++) {
        TileRow place = lane_row(launch, warp, row);
        bool exists = place.exists(tile);
        float total = softmax.total(row);
        uint64_t address = row_address(launch.out, tile, place);
        if (launch.splits > 1) {
            uint64_t head = uint64_t(tile.batch) * launch.heads + tile.first_head + place.head;
            uint64_t part =
                (head * launch.queries + tile.first_query + place.query) * launch.splits + tile.split;
            if (exists) {
                store_part(launch, results, row, part, {softmax.reference[row], total});
            }
        } else if (Aligned || out_is_aligned(launch)) {
            store_row<Type, true>(results, row, mean_factor(total), address, exists ? launch.depth : 0);
        } else {
            store_row<Type, false>(results, row, mean_factor(total), address, exists ? launch.depth : 0);
        }
    }
}
