// Counts the digits of each band and fills in the tables, which params.h describes.
//
// A workgroup goes through its band tile by tile, with one histogram in shared memory. Before each tile, it writes that
// out as the tile's row. The next tile is loaded while this one is counted. A band has fewer than 2^32 keys.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "shaders/sort/common.glsl"
#include "shaders/sort/digit_scan.glsl"

shared uint histogram[SORT_DIGITS];

void write_band_rows(uint band, uint counts[OWN_DIGITS]) {
    uint total = 0;
    FOR_EACH(i, OWN_DIGITS) {
        total += counts[i];
    }
    uint smaller = sum_before_own_digits(total);
    if (owns_digits()) {
        FOR_EACH(i, OWN_DIGITS) {
            store_word(band_row(band, 0) + 4 * own_digit(i), smaller);
            smaller += counts[i];
            store_word(band_row(band, 1) + 4 * own_digit(i), smaller);
        }
    }
}

void count_band(Size count) {
    // The last band comes first, so that the L2 cache ends up with the keys that are scattered first.
    uint band = params.bands - 1 - gl_WorkGroupID.x;
    uint tiles = tile_count(count);
    if (params.sums_bands != 0 && band >= band_count(tiles)) {
        return;
    }
    uint first_tile = band * tiles_per_band(tiles);
    uint end_tile = min(first_tile + tiles_per_band(tiles), tiles);
    Pass pass = pass_from(params.first_bit);

    uvec2 keys[ITEMS];
    if (first_tile < end_tile) {
        load_tile(KEYS, first_tile, elements_in_tile(count, first_tile), thread_index(), THREADS, keys);
    }
    uint counts[OWN_DIGITS];
    FOR_EACH(i, OWN_DIGITS) {
        counts[i] = 0;
        if (owns_digits()) {
            histogram[own_digit(i)] = 0;
        }
    }
    for (uint tile = first_tile; tile < end_tile; tile++) {
        uint digits[ITEMS];
        FOR_EACH(i, ITEMS) {
            digits[i] = digit_of(keys[i], pass);
        }
        if (tile + 1 < end_tile) {
            load_tile(KEYS, tile + 1, elements_in_tile(count, tile + 1), thread_index(), THREADS, keys);
        }
        barrier();
        FOR_EACH(i, ITEMS) {
            if (i < tile_rounds) {
                atomicAdd(histogram[digits[i]], 1);
            }
        }
        barrier();
        if (owns_digits()) {
            FOR_EACH(i, OWN_DIGITS) {
                store_word(tile_row(tile) + 4 * own_digit(i), counts[i]);
                counts[i] = histogram[own_digit(i)];
            }
        }
    }
    write_band_rows(band, counts);
}

void main() {
    Size count = element_count();
    if (has_few(count)) {
        tile_rounds = FEW_ITEMS;
        count_band(count);
    } else {
        count_band(count);
    }
}
