// Checks of accesses through addresses. The table lists the ranges that the launch may read, and those that
// it may write. An access that lies in none goes to a sink instead, so that the device survives to report it.

// For reading and for writing: the range that was found last, which the next access is likely to use too.
uint last_range[2];

void begin_addresses() {
    last_range[0] = table[TABLE_AT + TABLE_RANGES_AT];
    last_range[1] = last_range[0] + table[TABLE_AT + TABLE_READABLE_COUNT] * RANGE_WORDS;
}

bool is_at_most(const uvec2 a, const uvec2 b) {
    return mix(a.y < b.y, a.x <= b.x, a.y == b.y);
}

bool holds(const uint range, const uvec2 start, const uvec2 end) {
    return all(bvec3(is_at_most(table_address(range + RANGE_START), start), is_at_most(start, end),
                     is_at_most(end, table_address(range + RANGE_END))));
}

// The last range of a list that starts at or before the address. Each list begins with an empty range at 0.
uint find_range(const uint list, const uvec2 address) {
    uint range = table[TABLE_AT + TABLE_RANGES_AT] + list * table[TABLE_AT + TABLE_READABLE_COUNT] * RANGE_WORDS;
    [[dont_unroll]] for (uint count = table[TABLE_AT + TABLE_READABLE_COUNT + list]; count > 1; count -= count / 2) {
        uint middle = range + count / 2 * RANGE_WORDS;
        range = is_at_most(table_address(middle + RANGE_START), address) ? middle : range;
    }
    return range;
}

// Checks `rows` runs of `size` bytes that lie `pitch` apart, at an address that was derived from `root`.
// Returns the root to use in its place, and in z whether that is the same.
uvec3 monitor_address(const uint site, const bool in_range, const uvec4 indices, const uint mode,
                      const uvec2 root, const uvec2 address, const uint size, const uint alignment,
                      const uint rows, const uint pitch) {
    const uint list = has(mode, MODE_WRITES) ? 1 : 0;
    uvec2 end = advance(address, row_offset(size, rows - 1, pitch));
    bool is_good = holds(last_range[list], address, end);
    if (!is_good) {
        last_range[list] = find_range(list, address);
        is_good = holds(last_range[list], address, end);
    }
    is_good = is_good && address.x % alignment == 0;
    uint fault = in_range ? NO_FAULT : FAULT_RANGE;
    if (is_good) {
        uint offset = address.x - table[last_range[list] + RANGE_START];
        for (uint row = rows > 1 ? lane() : 0; row < rows; row += rows > 1 ? subgroup_size : 1) {
            if (reads_unwritten(last_range[list], mode, offset + row * pitch, size, alignment)) {
                fault = min(fault, FAULT_UNWRITTEN);
            }
        }
    } else {
        fault = min(fault, FAULT_ADDRESS);
    }
    if (fault != NO_FAULT) {
        report(site, fault, indices, address);
    }
    uvec2 sink = table_address(TABLE_AT + (list == 1 ? TABLE_TRASH_SINK : TABLE_ZERO_SINK));
    uvec2 moved = advance(uvec2(root.x, root.y + sink.y - address.y - uint(sink.x < address.x)), sink.x - address.x);
    return uvec3(mix(moved, root, bvec2(is_good)), uint(is_good));
}
