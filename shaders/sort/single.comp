// Sorts up to one tile of elements in one workgroup, through all the passes.
//
// The elements stay in registers, and change places through shared memory (rank.glsl). They are spread evenly over the
// teams, so that fewer elements take fewer rounds. All are read before any is written, so the sort may be in place.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "shaders/sort/common.glsl"
#include "shaders/sort/rank.glsl"

void exchange(uint array, inout uvec2 elements[ITEMS], uint places[ITEMS], uint rounds) {
    stage(array, elements, places, rounds);
    barrier();
    FOR_EACH(i, ITEMS) {
        if (i < rounds) {
            elements[i] = staged(array, first_element(rounds) + i * LANES);
        }
    }
    barrier();
}

void write(uvec2 address, uint bytes, uvec2 elements[ITEMS], uint count, uint rounds) {
    FOR_EACH(i, ITEMS) {
        uint element = first_element(rounds) + i * LANES;
        if (i < rounds && element < count) {
            store_element(size_of(address) + element * bytes, bytes, elements[i]);
        }
    }
}

void main() {
    uint count = uint(element_count());
    uint rounds = (count + THREADS - 1) / THREADS;
    uvec2 keys[ITEMS];
    uvec2 values[ITEMS];
    // The rounds that are not used would reach into the next team's elements.
    uint team_end = min(count, (team_index() + 1) * rounds * LANES);
    load_tile(KEYS, 0, team_end, first_element(rounds), LANES, keys);
    if (VALUE_BYTES != 0) {
        load_tile(VALUES, 0, team_end, first_element(rounds), LANES, values);
    }

    for (uint bit = params.first_bit; bit < params.end_bit; bit += SORT_DIGIT_BITS) {
        Pass pass = pass_from(bit);
        uint places[ITEMS];
        uint starts[OWN_DIGITS];
        rank_keys(keys, pass, rounds, places);
        scan_counters(starts);
        place_keys(keys, pass, rounds, places);
        exchange(KEYS, keys, places, rounds);
        if (VALUE_BYTES != 0) {
            exchange(VALUES, values, places, rounds);
        }
    }

    if (WRITES_KEYS) {
        write(params.out_keys, KEY_BYTES, keys, count, rounds);
    }
    if (VALUE_BYTES != 0) {
        write(params.out_values, VALUE_BYTES, values, count, rounds);
    }
}
