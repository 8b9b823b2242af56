// Moves each element to its place after one pass, which the tables of params.h give.
//
// A workgroup sorts a tile in shared memory (rank.glsl), so that neighbouring invocations write neighbouring elements.
// The keys go first, and then the values take the same way.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "shaders/sort/common.glsl"
#include "shaders/sort/rank.glsl"

// For each digit, what turns a place in the sorted tile into a place in the output. The high words follow the low ones.
shared uint offsets[IS_WIDE != 0 ? 2 * SORT_DIGITS : SORT_DIGITS];

// Does the work of starts.comp for one band, and leaves the result in `offsets`. An invocation reads four digits.
void sum_bands(uint own_band, uint bands) {
    const uint QUADS = SORT_DIGITS / 4;
    const uint SLICES = THREADS > QUADS ? THREADS / QUADS : 1;
    const uint BATCH = 8;
    for (uint digit = thread_index(); digit < SORT_DIGITS; digit += THREADS) {
        offsets[digit] = 0;
    }
    barrier();
    for (uint work = thread_index(); work < SLICES * QUADS; work += THREADS) {
        uint quad = work % QUADS;
        uvec4 sums = uvec4(0);
        for (uint first = work / QUADS; first < bands; first += BATCH * SLICES) {
            FOR_EACH(i, BATCH) {
                // A band past the last is loaded as the last and then ignored, so that the loads need no branches.
                uint band = first + i * SLICES;
                uvec4 words = load_words(band_row(min(band, bands - 1), band < own_band ? 1 : 0) + 16 * quad);
                sums += band < bands ? words : uvec4(0);
            }
        }
        [[unroll]] for (uint i = 0; i < 4; i++) {
            atomicAdd(offsets[4 * quad + i], sums[i]);
        }
    }
}

// The parts of the place of a tile's first key with some digit: its band's place, in xy, and its own within the band.
uvec3 load_start(uint tile, uint band, uint digit) {
    uvec3 start = uvec3(0, 0, load_word(tile_row(tile) + 4 * digit));
    if (params.sums_bands == 0) {
        start.x = load_word(band_row(band, 0) + 4 * digit);
        start.y = IS_WIDE != 0 ? load_word(band_row(band, 1) + 4 * digit) : 0;
    }
    return start;
}

void set_offset(uint digit, uvec3 start, uint start_in_tile) {
    uvec2 band_start = params.sums_bands != 0 ? uvec2(offsets[digit], 0) : start.xy;
    uvec2 offset = add(band_start, uvec2(start.z - start_in_tile, start.z < start_in_tile ? ~0u : 0u));
    offsets[digit] = offset.x;
    if (IS_WIDE != 0) {
        offsets[SORT_DIGITS + digit] = offset.y;
    }
}

Size output_place(uint digit, uint place) {
    if (IS_WIDE != 0) {
        return size_of(uvec2(offsets[digit], offsets[SORT_DIGITS + digit])) + place;
    }
    return Size(offsets[digit] + place);
}

// These two write the first `valid` staged elements. They are called with a constant for a full tile.
void write_keys(Pass pass, uint valid, out Size targets[ITEMS]) {
    FOR_EACH(i, ITEMS) {
        uint place = i * THREADS + thread_index();
        if (i >= tile_rounds) {
            targets[i] = 0;
            continue;
        }
        uvec2 key = staged(KEYS, place);
        targets[i] = output_place(digit_of(key, pass), place);
        if (WRITES_KEYS && (valid == tile_size() || place < valid)) {
            store_element(size_of(params.out_keys) + targets[i] * KEY_BYTES, KEY_BYTES, key);
        }
    }
}

void write_values(uint valid, Size targets[ITEMS]) {
    FOR_EACH(i, ITEMS) {
        uint place = i * THREADS + thread_index();
        if (i < tile_rounds && (valid == tile_size() || place < valid)) {
            store_element(size_of(params.out_values) + targets[i] * VALUE_BYTES, VALUE_BYTES, staged(VALUES, place));
        }
    }
}

void move_tile(Size count) {
    uint rounds = tile_rounds;
    uint tiles = tile_count(count);
    uint tile = params.first_tile + gl_WorkGroupID.x;
    if (tile >= tiles) {
        return;
    }
    uint band = tile / tiles_per_band(tiles);
    uint valid = elements_in_tile(count, tile);
    Pass pass = pass_from(params.first_bit);

    uvec2 keys[ITEMS];
    load_tile(KEYS, tile, valid, first_element(rounds), LANES, keys);
    uvec3 starts[OWN_DIGITS];
    if (owns_digits()) {
        FOR_EACH(i, OWN_DIGITS) {
            starts[i] = load_start(tile, band, own_digit(i));
        }
    }
    if (params.sums_bands != 0) {
        sum_bands(band, band_count(tiles));
    }

    uint places[ITEMS];
    uint starts_in_tile[OWN_DIGITS];
    rank_keys(keys, pass, rounds, places);
    scan_counters(starts_in_tile);
    if (owns_digits()) {
        FOR_EACH(i, OWN_DIGITS) {
            set_offset(own_digit(i), starts[i], starts_in_tile[i]);
        }
    }
    place_keys(keys, pass, rounds, places);
    stage(KEYS, keys, places, rounds);

    // The values are loaded only now, into the registers that the keys have left.
    uvec2 values[ITEMS];
    if (VALUE_BYTES != 0) {
        load_tile(VALUES, tile, valid, first_element(rounds), LANES, values);
    }
    barrier();
    Size targets[ITEMS];
    if (valid == tile_size()) {
        write_keys(pass, tile_size(), targets);
    } else {
        write_keys(pass, valid, targets);
    }
    if (VALUE_BYTES == 0) {
        return;
    }

    barrier();
    stage(VALUES, values, places, rounds);
    barrier();
    if (valid == tile_size()) {
        write_values(tile_size(), targets);
    } else {
        write_values(valid, targets);
    }
}

void main() {
    Size count = element_count();
    if (has_few(count)) {
        tile_rounds = FEW_ITEMS;
        move_tile(count);
    } else {
        move_tile(count);
    }
}
