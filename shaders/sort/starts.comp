// Replaces the rows of each band by the places of its first keys, as params.h describes. All sums have 64 bits.
//
// A workgroup takes SORT_STARTS_DIGITS digits, and cuts the bands into one slice for each invocation of a digit. Each
// invocation adds up its slice, learns the other slices' sums from shared memory, and goes through its slice again.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "shaders/sort/common.glsl"

const uint SLICES = THREADS / SORT_STARTS_DIGITS;

// The bands whose rows are loaded at once.
const uint BATCH = 8;

// The sums of each slice's first rows, and of its second rows.
shared uvec2 slice_sums[2][SLICES][SORT_STARTS_DIGITS];

// Each result holds a band's word of the first row and of the second. Past `end`, they are 0.
void load_batch(uint first, uint end, uint digit, out uvec2 words[BATCH]) {
    FOR_EACH(i, BATCH) {
        words[i] = uvec2(0);
        if (first + i < end) {
            words[i].x = load_word(band_row(first + i, 0) + 4 * digit);
            words[i].y = load_word(band_row(first + i, 1) + 4 * digit);
        }
    }
}

void main() {
    uint column = gl_LocalInvocationIndex % SORT_STARTS_DIGITS;
    uint digit = gl_WorkGroupID.x * SORT_STARTS_DIGITS + column;
    uint slice = gl_LocalInvocationIndex / SORT_STARTS_DIGITS;
    uint slice_bands = (params.bands + SLICES - 1) / SLICES;
    uint begin = slice * slice_bands;
    uint end = min(begin + slice_bands, params.bands);

    uvec2 words[BATCH];
    uvec4 sums = uvec4(0);
    for (uint first = begin; first < end; first += BATCH) {
        load_batch(first, end, digit, words);
        FOR_EACH(i, BATCH) {
            sums = uvec4(add(sums.xy, uvec2(words[i].x, 0)), add(sums.zw, uvec2(words[i].y, 0)));
        }
    }
    slice_sums[0][slice][column] = sums.xy;
    slice_sums[1][slice][column] = sums.zw;
    barrier();

    uvec2 place = uvec2(0);
    for (uint other = 0; other < SLICES; other++) {
        place = add(place, slice_sums[other < slice ? 1 : 0][other][column]);
    }
    for (uint first = begin; first < end; first += BATCH) {
        load_batch(first, end, digit, words);
        FOR_EACH(i, BATCH) {
            if (first + i < end) {
                store_word(band_row(first + i, 0) + 4 * digit, place.x);
                store_word(band_row(first + i, 1) + 4 * digit, place.y);
            }
            place = add(place, uvec2(words[i].y - words[i].x, 0));
        }
    }
}
