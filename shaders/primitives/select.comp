#version 450
// Packs the elements whose flags are set, in a single pass.
//
// A workgroup loads a tile's flags (tile.glsl), keeps a bit of each, and counts them. It then waits for the number
// selected before the tile (look_back.glsl). Only then are the elements loaded, part by part, so a tile can be far
// larger than the registers, and the wait is a small share of its time. A run with no selected element is skipped.
// Each subgroup packs a row in shared memory, from where it stores neighbouring elements together.
//
// A lane keeps a part's flags in one word, so RUNS * RUN_ELEMENTS is at most 32. The tiles are aligned to the input.
#extension GL_GOOGLE_include_directive : require
#include "shaders/primitives/common.glsl"
#include "shaders/primitives/memory.glsl"
#include "shaders/primitives/values.glsl"
#include "shaders/primitives/lanes.glsl"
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

// For each part, a bit for each of this lane's elements that is selected, with those of the first row lowest.
uint selections[MOST_PARTS];

// Returns the number of elements that the subgroup selects.
Value load_selections(uint tile) {
    uvec4 flags[MOST_PARTS][RUNS];
    [[unroll]] for (uint part = 0; part < MOST_PARTS; part++) {
        [[unroll]] for (uint row = 0; row < RUNS; row++) {
            flags[part][row] = uvec4(0);
        }
        if (part < subgroup_parts()) {
            load_part(SECOND, params.second_start, SECOND_BYTES, find_part(tile, part), uvec2(0), flags[part]);
        }
    }
    uint count = 0;
    [[unroll]] for (uint part = 0; part < MOST_PARTS; part++) {
        selections[part] = 0;
        [[unroll]] for (uint row = 0; row < RUNS; row++) {
            selections[part] |= bits_of_flags(flags[part][row]) << row * RUN_ELEMENTS;
        }
        count += bitCount(selections[part]);
    }
    return Value(read_last_lane(sum_up_to_lane(count)), 0, 0, 0);
}

// Takes the first of the selections. Shifting the rest keeps the array in registers.
uint take_selection() {
    uint selection = selections[0];
    [[unroll]] for (uint part = 1; part < MOST_PARTS; part++) {
        selections[part - 1] = selections[part];
    }
    return selection;
}

uint bits_of_row(uint selection, uint row) {
    return selection >> row * RUN_ELEMENTS & (1u << RUN_ELEMENTS) - 1;
}

// Loads at least the selected elements. Only those within the array can be selected.
void load_elements(Part part, uint selection, out uvec4 runs[RUNS]) {
    bool has_runs = !has(PRIMITIVE_INDICES) && has_whole_runs(part, params.in_start, IN_BYTES);
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        runs[row] = uvec4(0);
        if (has_runs && bits_of_row(selection, row) != 0) {
            runs[row] = load(IN, locate_run(params.in_start, IN_BYTES, part, row), RUN_ELEMENTS * IN_BYTES);
        }
    }
    if (has_runs) {
        return;
    }
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
            uvec2 element = to_words(part.first + run_position(row) + position);
            if (!has(PRIMITIVE_INDICES) && (bits_of_row(selection, row) >> position & 1) != 0) {
                element = load(IN, locate_run(params.in_start, IN_BYTES, part, row) + position * IN_BYTES, IN_BYTES).xy;
            }
            set_element(runs[row], position, IN_BYTES, IN_BYTES == 2 ? element & 0xffff : element);
        }
    }
}

// Stores the selected elements of a row at `address`, and returns how many they are. `bits` are this lane's flags.
uint store_row(uvec4 run, uint bits, Address address) {
    const uint HIGH_WORDS = SUBGROUPS * ROW_ELEMENTS;
    uint row_start = SUBGROUP * ROW_ELEMENTS;
    uint through_lane = sum_up_to_lane(bitCount(bits));
    uint count = read_last_lane(through_lane);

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
    if (!begin_tile(tile)) {
        return;
    }
    Value selected;
    [[dont_unroll]] do {
        selected = load_selections(tile);
        publish_total(tile, selected);
    } while (!look_back(tile));
    store_total(selected);

    Address address = locate(params.out_start, to_index(prefix.xy), IN_BYTES);
    [[dont_unroll]] for (uint part = 0; part < subgroup_parts(); part++) {
        uint selection = take_selection();
        uvec4 runs[RUNS];
        load_elements(find_part(tile, part), selection, runs);
        [[unroll]] for (uint row = 0; row < RUNS; row++) {
            address += store_row(runs[row], bits_of_row(selection, row), address) * IN_BYTES;
        }
    }
}
