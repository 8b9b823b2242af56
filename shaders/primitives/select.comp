#version 450
// Packs the elements whose flags are set, in a single pass.
//
// A workgroup loads a tile's flags (tile.glsl), keeps a bit of each, and counts them. It then loads the elements,
// which arrive while one of its subgroups finds how many were selected before the tile (look_back.glsl). Last, each
// subgroup packs its part row by row in shared memory, from where it stores neighbouring elements together.
//
// A lane keeps its flags in one word, so RUNS * RUN_ELEMENTS is at most 32. The tiles are aligned to the input.
#extension GL_GOOGLE_include_directive : require
#include "shaders/primitives/common.glsl"
#include "shaders/primitives/memory.glsl"
#include "shaders/primitives/values.glsl"
#include "shaders/primitives/tile.glsl"
#include "shaders/primitives/look_back.glsl"

const uint ELEMENT_WORDS = IN_BYTES == 8 ? 2 : 1;

// Each subgroup's selected elements of one row. The high words of 64-bit elements follow all the low ones.
shared uint packed[ELEMENT_WORDS * SUBGROUPS * ROW_ELEMENTS];

// A bit for each flag of a run that is set.
uint bits_of_flags(uvec4 flags) {
    uint bits = 0;
    [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
        bits |= element_of(flags, position, SECOND_BYTES).x != 0 ? 1u << position : 0;
    }
    return bits;
}

Value count_lanes(uint count) {
    return Value(read_lane(sum_up_to_lane(count), LANES - 1), 0, 0, 0);
}

Value recompute_part(Part part) {
    uint count = 0;
    [[dont_unroll]] for (uint row = 0; row < RUNS; row++) {
        count += bitCount(bits_of_flags(gather_run(SECOND, params.second_start, SECOND_BYTES, part, row, uvec2(0))));
    }
    return count_lanes(count);
}

// A bit for each of this lane's elements that is selected, with those of the first row lowest.
uint load_selection(Part part) {
    uvec4 flags[RUNS];
    load_part(SECOND, params.second_start, SECOND_BYTES, part, uvec2(0), flags);
    uint selection = 0;
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        selection |= bits_of_flags(flags[row]) << row * RUN_ELEMENTS;
    }
    return selection;
}

void load_elements(Part part, out uvec4 runs[RUNS]) {
    if (!has(PRIMITIVE_INDICES)) {
        load_part(IN, params.in_start, IN_BYTES, part, uvec2(0), runs);
        return;
    }
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        runs[row] = uvec4(0);
        [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
            set_element(runs[row], position, IN_BYTES, to_words(part.first + run_position(row) + position));
        }
    }
}

// Stores the selected elements of a row at `address`, and returns how many they are. `bits` are this lane's flags.
uint store_row(uvec4 run, uint bits, Address address) {
    const uint HIGH_WORDS = SUBGROUPS * ROW_ELEMENTS;
    uint row_start = SUBGROUP * ROW_ELEMENTS;
    uint through_lane = sum_up_to_lane(bitCount(bits));
    uint count = read_lane(through_lane, LANES - 1);

    uint slot = row_start + through_lane - bitCount(bits);
    [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
        if ((bits >> position & 1) != 0) {
            uvec2 element = element_of(run, position, IN_BYTES);
            packed[slot] = element.x;
            if (ELEMENT_WORDS == 2) {
                packed[HIGH_WORDS + slot] = element.y;
            }
            slot++;
        }
    }
    synchronize_lanes();
    [[unroll]] for (uint step = 0; step < RUN_ELEMENTS; step++) {
        slot = row_start + step * LANES + LANE;
        uvec4 element = uvec4(packed[slot], packed[(ELEMENT_WORDS - 1) * HIGH_WORDS + slot], 0, 0);
        if (step * LANES + LANE < count) {
            store(OUT, address + LANE * IN_BYTES + step * LANES * IN_BYTES, IN_BYTES, element);
        }
    }
    synchronize_lanes();
    return count;
}

void main() {
    uint tile;
    if (!take_tile(tile)) {
        return;
    }
    Part part = find_part(tile, SUBGROUP);
    uint selection = load_selection(part);
    uvec4 runs[RUNS];
    load_elements(part, runs);

    Value before = find_prefix(tile, count_lanes(bitCount(selection)));

    Address address = locate(params.out_start, to_index(before.xy), IN_BYTES);
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        uint bits = selection >> row * RUN_ELEMENTS & (1u << RUN_ELEMENTS) - 1;
        address += store_row(runs[row], bits, address) * IN_BYTES;
    }
}
