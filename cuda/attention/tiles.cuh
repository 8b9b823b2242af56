/* How an attention is cut into tiles, and the order in which they run.
 *
 * A "tile" is the rows of Q that a workgroup takes at once. It has `tile_queries` neighbouring queries of
 * each of `tile_heads` heads, which share a head of K and V. With few queries, a key is thus read once for
 * all those heads.
 *
 * A tile goes through its keys in "steps", backwards from the last key that any of its rows sees:
 *
 *                 key 0                                 length
 *                   |----------- visible ----------|      |
 *             | step 2    | step 1    | step 0     |
 *
 * So no step reaches past the sequence's length, where V may hold NaN. The last step may reach below key 0,
 * and loads zeros there. With a split, the steps are divided evenly among `splits` tiles.
 *
 * A "stack" is the tiles that differ only in their queries. Under a causal mask their lengths form a
 * triangle, so the workgroups finish together only if the longest come first. But then all stacks would be
 * in progress at once, and their keys would not stay in L2. So the stacks are grouped in "sections" that fit
 * there, and the tiles are sorted by length within each section. The sections rise and fall in turn, so that
 * neighbouring tiles always have similar lengths, and the last one falls. */
#pragma once

#include "cuda/attention/launch.h"
#include "cuda/common/divisor.cuh"
#include "cuda/common/memory.cuh"

struct Tile {
    uint32_t batch, key_head, split;
    uint32_t first_head, heads;
    uint32_t first_query, queries;
    int length;   /* of its sequence */
    int position; /* of its first query */
    int end_key;  /* where step 0 ends */
    int steps;
};

/* A range of keys. */
struct Band {
    int first;
    uint32_t count;

    DEVICE bool has(int key) const {
        return uint32_t(key) - uint32_t(first) < count;
    }
};

/* The keys that are seen from `low` looking back, and from `high` looking ahead. */
DEVICE Band band_between(const cuda_attention_launch &launch, const Tile &tile, int low, int high) {
    int first = max(tile.position + low - int(launch.before), 0);
    int end = min(tile.position + high + int(launch.after), tile.length - 1) + 1;
    return {first, uint32_t(end > first ? end - first : 0)};
}

/* Returns value % divisor, and leaves the quotient in `value`. */
DEVICE uint32_t take_digit(uint32_t &value, uint32_t divisor, cuda_divisor prepared) {
    uint32_t whole = value;
    value = divide(whole, prepared);
    return whole - value * divisor;
}

/* This reads the sequence's length, so it must come after wait_for_previous_launch. */
template <int StepKeys> DEVICE Tile find_tile(const cuda_attention_launch &launch, uint32_t index) {
    const cuda_attention_order &order = launch.order;
    uint32_t section = index;
    uint32_t rank = take_digit(section, order.section_stacks * order.query_tiles, order.by_section_tiles);
    uint32_t stack = section * order.section_stacks;
    stack += section == order.last_section
                 ? take_digit(rank, order.last_section_stacks, order.by_last_section_stacks)
                 : take_digit(rank, order.section_stacks, order.by_section_stacks);
    bool falls = (order.last_section - section) % 2 == 0;

    Tile tile;
    tile.first_query = (falls ? order.query_tiles - 1 - rank : rank) * launch.tile_queries;
    tile.queries = min(launch.queries - tile.first_query, launch.tile_queries);
    tile.split = take_digit(stack, launch.splits, order.by_splits);
    uint32_t head_in_group = take_digit(stack, order.head_tiles, order.by_head_tiles) * launch.tile_heads;
    tile.key_head = take_digit(stack, launch.key_heads, order.by_key_heads);
    tile.batch = stack;
    tile.first_head = tile.key_head * launch.group + head_in_group;
    tile.heads = min(launch.group - head_in_group, launch.tile_heads);

    tile.length = launch.keys;
    if (launch.key_lengths) {
        uint64_t address = launch.key_lengths + tile.batch * sizeof(uint32_t);
        tile.length = min(in_global<const uint32_t>(address), launch.keys);
    }
    tile.position = tile.length - int(launch.queries - tile.first_query);

    Band seen = band_between(launch, tile, 0, tile.queries - 1);
    uint32_t share = divide_up(seen.count, StepKeys);
    uint32_t longer = take_digit(share, launch.splits, order.by_splits);
    tile.steps = share + (tile.split < longer);
    tile.end_key = seen.first + seen.count - (tile.split * share + min(tile.split, longer)) * StepKeys;
    return tile;
}

/* A row of a tile. Its head and query count from the tile's first. */
struct TileRow {
    uint32_t head, query;

    DEVICE TileRow(const cuda_attention_launch &launch, uint32_t row) : head(row) {
        query = take_digit(head, launch.tile_queries, launch.by_tile_queries);
    }

    DEVICE bool exists(const Tile &tile) const {
        return head < tile.heads && query < tile.queries;
    }
};

DEVICE uint64_t row_address(const cuda_attention_operand &operand, uint32_t batch, uint32_t head,
                            uint32_t row) {
    return operand.address + batch * operand.batch_stride + head * operand.head_stride +
           row * operand.row_stride;
}

DEVICE uint64_t row_address(const cuda_attention_operand &operand, const Tile &tile, TileRow row) {
    return row_address(operand, tile.batch, tile.first_head + row.head, tile.first_query + row.query);
}
