// The tiles of a scan or a selection. A workgroup takes one tile, and each of its subgroups takes one or several
// neighbouring parts of that. A part has RUNS rows, and a row has a run for each lane, so that a subgroup's loads are
// contiguous:
//
//     part     |  row 0                  |  row 1                  | ...
//     lane     | 0000 1111 2222 ... LLLL | 0000 1111 2222 ... LLLL |
//
// The first tile begins `skew` elements before the array, which aligns the runs of the array that matters most.

layout(constant_id = PRIMITIVE_ID_MOST_PARTS) const uint MOST_PARTS = 1;

const uint ROW_ELEMENTS = LANES * RUN_ELEMENTS;
const uint PART_ELEMENTS = RUNS * ROW_ELEMENTS;

// A small array gets fewer parts, so that it has enough tiles to fill the device. take_tile sets this.
uint fitted_parts;

uint subgroup_parts() {
    return MOST_PARTS == 1 ? 1 : fitted_parts;
}

// This is a power of two.
uint tile_elements() {
    return SUBGROUPS * subgroup_parts() * PART_ELEMENTS;
}

// With PRIMITIVE_OUT_OF_ORDER, each stretch of this many tiles is taken from its end.
const uint REVERSED_TILES = 128;

// Where the elements end, counted from the start of the first tile.
Index tiles_end;

// An array with no elements still has one tile, which writes the total.
uint last_tile;

struct Part {
    Index first;     // the index of its first element, which wraps below zero in the first part
    uint begin, end; // its positions that lie within the array
};

// One of this subgroup's parts.
Part find_part(uint tile, uint part) {
    Index start = Index(tile) * tile_elements() + (SUBGROUP * subgroup_parts() + part) * PART_ELEMENTS;
    uint end = uint(min(tiles_end - min(tiles_end, start), Index(PART_ELEMENTS)));
    return Part(start - params.skew, start == 0 ? params.skew : 0, end);
}

// The position in its part at which this lane's run of a row starts.
uint run_position(uint row) {
    return row * ROW_ELEMENTS + LANE * RUN_ELEMENTS;
}

// Whether this element of the lane's run lies within the array.
bool holds(Part part, uint row, uint position) {
    bool has_begun = row > 0 || run_position(0) + position >= part.begin;
    return has_begun && int(row * ROW_ELEMENTS + position) < int(part.end - run_position(0));
}

// Whether all the part's runs lie within an array and are aligned, so that each can move in one access.
bool has_whole_runs(Part part, uvec2 start, uint bytes) {
    bool is_aligned = uint(locate(start, part.first, bytes)) % (RUN_ELEMENTS * bytes) == 0;
    return is_aligned && part.begin == 0 && part.end == PART_ELEMENTS;
}

Address locate_run(uvec2 start, uint bytes, Part part, uint row) {
    return locate(start, part.first + run_position(0), bytes) + row * ROW_ELEMENTS * bytes;
}

// Loads any run, element by element. `outside` stands in for those that are not in the array.
uvec4 gather_run(uint array, uvec2 start, uint bytes, Part part, uint row, uvec2 outside) {
    uvec4 run = uvec4(0);
    [[unroll]] for (uint position = 0; position < RUN_ELEMENTS; position++) {
        uvec2 element = outside;
        if (holds(part, row, position)) {
            element = load(array, locate_run(start, bytes, part, row) + position * bytes, bytes).xy;
        }
        set_element(run, position, bytes, element);
    }
    return run;
}

void load_part(uint array, uvec2 start, uint bytes, Part part, uvec2 outside, out uvec4 runs[RUNS]) {
    if (has_whole_runs(part, start, bytes)) {
        [[unroll]] for (uint row = 0; row < RUNS; row++) {
            runs[row] = load(array, locate_run(start, bytes, part, row), RUN_ELEMENTS * bytes);
        }
    } else {
        [[unroll]] for (uint row = 0; row < RUNS; row++) {
            runs[row] = gather_run(array, start, bytes, part, row, outside);
        }
    }
}

shared uint ticket;

// The workgroup's tile, which may lie past the last. A tile is fastest if all those before it have started. Where
// workgroups may not start in the order of their ids, a counter puts them in order.
uint take_tile() {
    tiles_end = element_count() + params.skew;
    // The host has chosen the parts for the greatest count. One in device memory may fit the grid with fewer.
    fitted_parts = params.parts;
    while (MOST_PARTS > 1 && fitted_parts > 1 && tiles_end <= Index(params.groups) * (tile_elements() / 2)) {
        fitted_parts /= 2;
    }
    fitted_parts = AS_UNIFORM(fitted_parts);
    last_tile = AS_UNIFORM(uint((max(tiles_end, Index(1)) - 1) >> findMSB(tile_elements())));
    uint tile = workgroup_index();
    if (has(PRIMITIVE_TAKES_TICKETS)) {
        if (invocation_index() == 0) {
            ticket = atomicAdd(SCRATCH_WORD(to_index(params.scratch_start)), 1);
        }
        barrier();
        tile = AS_UNIFORM(ticket);
    }
    if (has(PRIMITIVE_OUT_OF_ORDER) && tile <= last_tile) {
        uint first = tile - tile % REVERSED_TILES;
        tile = min(first + REVERSED_TILES - 1, last_tile) - (tile - first);
    }
    return tile;
}
