#version 450
// Scans an array in a single pass, so each element is read once and each result is written once.
//
// A workgroup loads a tile into registers (tile.glsl), and publishes its total. While that travels, each subgroup scans
// its part row by row. The workgroup then waits for the total of the tiles before it (look_back.glsl), adds that, and
// stores the results.
//
// The tiles are aligned to the output. An input with another alignment is loaded element by element.
#extension GL_GOOGLE_include_directive : require
#include "shaders/primitives/common.glsl"
#include "shaders/primitives/memory.glsl"
#include "shaders/primitives/values.glsl"
#include "shaders/primitives/lanes.glsl"
#include "shaders/primitives/tile.glsl"
#include "shaders/primitives/look_back.glsl"

// The element that changes no result.
uvec2 neutral_element() {
    return to_result(neutral_value());
}

Value total_of_run(uvec4 run) {
    Value total = to_value(element_of(run, 0, IN_BYTES));
    [[unroll]] for (uint position = 1; position < RUN_ELEMENTS; position++) {
        total = combine(total, to_value(element_of(run, position, IN_BYTES)));
    }
    return total;
}

Value total_of_part(uvec4 runs[RUNS]) {
    Value total = neutral_value();
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        total = combine(total, total_of_run(runs[row]));
    }
    return combine_subgroup(total);
}

// The total of the lanes before this one. Only integers can be taken away again.
Value exclude_own(Value inclusive, Value own) {
    if (ARITHMETIC == PRIMITIVE_INTEGER_SUM) {
        return trim(Value(inclusive.x - own.x, inclusive.y - own.y - uint(inclusive.x < own.x), 0, 0));
    }
    return choose(LANE > 0, read_earlier_lane(inclusive, 1), neutral_value());
}

// This lane's results, as if nothing preceded the part.
uvec2 results[RUNS][RUN_ELEMENTS];

void scan_part(uvec4 runs[RUNS]) {
    Value earlier_rows = neutral_value();
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        Value own = total_of_run(runs[row]);
        Value inclusive = scan_subgroup(own);
        Value before = combine(earlier_rows, exclude_own(inclusive, own));
        earlier_rows = combine(earlier_rows, read_last_lane(inclusive));
        [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
            Value after = combine(before, to_value(element_of(runs[row], position, IN_BYTES)));
            results[row][position] = has(PRIMITIVE_EXCLUSIVE) ? before.xy : after.xy;
            before = after;
        }
    }
}

uvec2 finish(uint row, uint position) {
    return to_result(combine(prefix, Value(results[row][position], 0, 0)));
}

void store_part(Part part) {
    if (has_whole_runs(part, params.out_start, RESULT_BYTES)) {
        [[unroll]] for (uint row = 0; row < RUNS; row++) {
            uvec4 run = uvec4(0);
            [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
                set_element(run, position, RESULT_BYTES, finish(row, position));
            }
            store(OUT, locate_run(params.out_start, RESULT_BYTES, part, row), RUN_ELEMENTS * RESULT_BYTES, run);
        }
        return;
    }
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        Address address = locate_run(params.out_start, RESULT_BYTES, part, row);
        [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
            if (holds(part, row, position)) {
                store(OUT, address + position * RESULT_BYTES, RESULT_BYTES, uvec4(finish(row, position), 0, 0));
            }
        }
    }
}

void main() {
    uint tile;
    if (!begin_tile(tile)) {
        return;
    }
    Value part_total;
    [[dont_unroll]] do {
        uvec4 runs[RUNS];
        load_part(IN, params.in_start, IN_BYTES, find_part(tile, 0), neutral_element(), runs);
        part_total = total_of_part(runs);
        publish_total(tile, part_total);
        scan_part(runs);
    } while (!look_back(tile));

    Part part = find_part(tile, 0);
    store_part(part);
    store_total(part_total);

    // Among floats the neutral element is a NaN, but the result for no elements is an infinity.
    if (HAS_KEY && has(PRIMITIVE_EXCLUSIVE) && tile == 0 && invocation_index() == 0 && part.end > part.begin) {
        store(OUT, to_index(params.out_start), RESULT_BYTES, uvec4(params.identity, 0, 0));
    }
}
