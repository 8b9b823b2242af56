// Checks of accesses to bound buffers: that they fit, and that what they read has been written.

uvec2 table_address(const uint at) {
    return uvec2(table[at], table[at + 1]);
}

uvec2 advance(const uvec2 address, const uint bytes) {
    uint low = address.x + bytes;
    return uvec2(low, address.y + uint(low < bytes));
}

#if KEEPS_SHADOWS
layout(buffer_reference, buffer_reference_align = 4) buffer ShadowWord { uint bits; };

// Notes an access of `size` bytes at `offset` in the memory that an entry describes. Returns whether it reads
// only bytes that nothing has written. One written byte is enough, because a shader often loads a whole
// vector or struct to use a part of it.
bool reads_unwritten(const uint entry, const uint mode, const uint offset, const uint size,
                     const uint alignment) {
    uvec2 shadow = table_address(entry + ENTRY_SHADOW);
    if ((shadow.x | shadow.y) == 0) {
        return false;
    }
    uint first = table[entry + ENTRY_SKEW] + offset;
    uint written = 0;
    for (uint i = 0; i < (size - alignment + 2 * BYTES_PER_SHADOW_WORD - 1) / BYTES_PER_SHADOW_WORD; i++) {
        uint word = first / BYTES_PER_SHADOW_WORD + i;
        uint from = max(first, word * BYTES_PER_SHADOW_WORD);
        uint to = min(first + size, (word + 1) * BYTES_PER_SHADOW_WORD);
        if (from < to) {
            uint mask = (~0u >> (32 - 2 * (to - from))) << (2 * (from % BYTES_PER_SHADOW_WORD));
            ShadowWord place = ShadowWord(advance(shadow, word * 4));
            // Bits are only ever set, so those that a stale load shows are true.
            uint seen = place.bits & mask;
            if (has(mode, MODE_WRITES) ? seen != mask : (seen | written) == 0) {
                seen = atomicOr(place.bits, has(mode, MODE_WRITES) ? mask : 0, ACROSS_DEVICE) & mask;
            }
            written |= seen;
        }
    }
    return has(mode, MODE_READS) && written == 0;
}
#else
#define reads_unwritten(entry, mode, offset, size, alignment) false
#endif

// Checks `size` bytes at `offset + index * stride`, where the index is the one into the run-time array.
void monitor_buffer(const uint site, const bool in_range, const uvec4 indices, const uint mode, const uint slot,
                    const uint offset, const uint index, const uint stride, const uint size,
                    const uint alignment) {
    uint entry = TABLE_AT + TABLE_WORDS + min(slot, SLOT_COUNT - 1) * ENTRY_WORDS;
    uint bytes = table[entry + ENTRY_BYTES];
    uint room = bytes - size;
    bool fits = all(bvec3(size <= bytes, offset <= room, index <= (room - offset) / stride));
    uint fault = NO_FAULT;
    if (!in_range || (!fits && bytes != UNLIMITED_BYTES)) {
        fault = FAULT_RANGE;
    } else if (reads_unwritten(entry, mode, offset + index * stride, size, alignment)) {
        fault = FAULT_UNWRITTEN;
    }
    if (fault != NO_FAULT) {
        report(site, fault, indices, uvec2(0));
    }
}

// The distance from a cooperative matrix's first row to another, or the largest number if it is too far.
uint row_offset(const uint first, const uint row, const uint pitch) {
    uint high, low;
    umulExtended(row, pitch, high, low);
    return high != 0 || first + low < low ? ~0u : first + low;
}

// The lanes of the subgroup share the rows, which lie `pitch` bytes apart.
void monitor_buffer_matrix(const uint site, const bool in_range, const uvec4 indices, const uint mode,
                           const uint slot, const uint offset, const uint index, const uint stride,
                           const uint size, const uint alignment, const uint rows, const uint pitch) {
    [[dont_unroll]] for (uint row = lane(); row < rows; row += subgroup_size) {
        monitor_buffer(site, in_range, indices, mode, slot, row_offset(offset, row, pitch), index, stride, size,
                       alignment);
    }
}
