#version 450
// Scans an array in a single pass, so each element is read once and each result is written once.
//
// A workgroup loads a tile into registers (tile.glsl), and adds it up. One of its subgroups then finds the total of
// the tiles before it (look_back.glsl). Last, each subgroup scans its part row by row with shuffles, and stores it.
// The tiles are aligned to the output. An input with another alignment is loaded element by element.
#extension GL_GOOGLE_include_directive : require
#include "shaders/primitives/common.glsl"
#include "shaders/primitives/memory.glsl"
#include "shaders/primitives/values.glsl"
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

// This and total_of_part must add in the same order.
Value recompute_part(Part part) {
    Value total = neutral_value();
    [[dont_unroll]] for (uint row = 0; row < RUNS; row++) {
        total = combine(total, total_of_run(gather_run(IN, params.in_start, IN_BYTES, part, row, neutral_element())));
    }
    return combine_lanes(total, LANES);
}

Value total_of_part(uvec4 runs[RUNS]) {
    Value total = neutral_value();
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        total = combine(total, total_of_run(runs[row]));
    }
    return combine_lanes(total, LANES);
}

// Combines the values of this lane and those before it.
Value scan_lanes(Value value) {
    if (ARITHMETIC == PRIMITIVE_INTEGER_SUM && !IS_WIDE) {
        return Value(sum_up_to_lane(value.x), 0, 0, 0);
    }
    for (uint distance = 1; distance < LANES; distance *= 2) {
        Value earlier = read_lane(value, (LANE - distance) % LANES);
        value = LANE >= distance ? combine(earlier, value) : value;
    }
    return value;
}

// Returns the results of this lane's run. `carry` is the total of the part's earlier rows, and gains this one. The
// prefix is added last, so that small floats add up before they meet a large one.
uvec4 scan_row(uvec4 run, Value prefix, inout Value carry) {
    Value inclusive = scan_lanes(total_of_run(run));
    Value previous = read_lane(inclusive, (LANE - 1) % LANES);
    Value before = LANE > 0 ? combine(carry, previous) : carry;
    carry = combine(carry, read_lane(inclusive, LANES - 1));

    uvec4 results = uvec4(0);
    [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
        Value after = combine(before, to_value(element_of(run, position, IN_BYTES)));
        Value result = combine(prefix, has(PRIMITIVE_EXCLUSIVE) ? before : after);
        set_element(results, position, RESULT_BYTES, to_result(result));
        before = after;
    }
    return results;
}

void store_part(Part part, uvec4 runs[RUNS]) {
    if (has_whole_runs(part, params.out_start, RESULT_BYTES)) {
        [[unroll]] for (uint row = 0; row < RUNS; row++) {
            store(OUT, locate_run(params.out_start, RESULT_BYTES, part, row), RUN_ELEMENTS * RESULT_BYTES, runs[row]);
        }
        return;
    }
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        Address address = locate_run(params.out_start, RESULT_BYTES, part, row);
        [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
            if (holds(part, run_position(row) + position)) {
                uvec2 bits = element_of(runs[row], position, RESULT_BYTES);
                store(OUT, address + position * RESULT_BYTES, RESULT_BYTES, uvec4(bits, 0, 0));
            }
        }
    }
}

void main() {
    uint tile;
    if (!take_tile(tile)) {
        return;
    }
    Part part = find_part(tile, SUBGROUP);
    uvec4 runs[RUNS];
    load_part(IN, params.in_start, IN_BYTES, part, neutral_element(), runs);

    Value prefix = find_prefix(tile, total_of_part(runs));

    Value carry = neutral_value();
    [[unroll]] for (uint row = 0; row < RUNS; row++) {
        runs[row] = scan_row(runs[row], prefix, carry);
    }
    store_part(part, runs);

    // Among floats the neutral element is a NaN, but the result for no elements is an infinity.
    if (HAS_KEY && has(PRIMITIVE_EXCLUSIVE) && tile == 0 && invocation_index() == 0 && holds(part, params.skew)) {
        store(OUT, to_index(params.out_start), RESULT_BYTES, uvec4(params.identity, 0, 0));
    }
}
