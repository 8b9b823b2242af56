// Brings the inputs into registers, TILE_K of k at a step, in chunks of 16 bytes along the stored rows.
//
// The last step, which alone can be partial, is fetched first, so that the main loop tests no bounds. Past m
// or n it reads the edge again: that only feeds sums which are never stored. A chunk of a row that is not
// aligned is cut out of the two aligned pieces that hold it.
//
// `operand` is A or B, and `index` counts an invocation's chunks of it. Both must fold to constants.

const uint CHUNKS_A = (TILE_M * TILE_K / CHUNK_ELEMENTS + THREADS - 1) / THREADS;
const uint CHUNKS_B = (TILE_N * TILE_K / CHUNK_ELEMENTS + THREADS - 1) / THREADS;

#define FOR_EACH_CHUNK(operand, index)                          \
    [[unroll]] for (uint operand = A; operand <= B; operand++) \
        [[unroll]] for (uint index = 0; index < (operand == A ? CHUNKS_A : CHUNKS_B); index++)

Address cursors[2];     // the step to fetch next, rounded down to a chunk
uint misalignments[2];  // what the rounding took off
uint edge_bytes[2];     // of each of this invocation's chunks, within m or n
uint first_offsets[2];  // from the cursor to this invocation's first chunk
uint edge_offsets[2];   // and to its column in the last row there is
uvec4 low_chunks[CHUNKS_A + CHUNKS_B];
uvec4 high_chunks[CHUNKS_A + CHUNKS_B];
uint last_depth;

bool rows_run_along_k(uint operand) {
    return operand == A ? !TRANSPOSED_A : TRANSPOSED_B;
}

uint tile_width(uint operand) {
    return operand == A ? TILE_M : TILE_N;
}

uint tile_rows(uint operand) {
    return rows_run_along_k(operand) ? tile_width(operand) : TILE_K;
}

uint row_chunks(uint operand) {
    return (rows_run_along_k(operand) ? TILE_K : tile_width(operand)) / CHUNK_ELEMENTS;
}

uint slot_of(uint operand, uint index) {
    return operand == A ? index : CHUNKS_A + index;
}

// Eight neighbouring invocations take rows that lie apart, so that their stores to padded rows of shared memory
// fall into different banks.
uint chunk_row(uint operand, uint index) {
    uint row = gl_LocalInvocationID.x / row_chunks(operand);
    if (row_chunks(operand) == 4) {
        row = (row & ~7u) | (row & 1) << 2 | (row & 7) >> 1;
    }
    return row + index * (THREADS / row_chunks(operand));
}

uint chunk_column(uint operand) {
    return gl_LocalInvocationID.x % row_chunks(operand);
}

// A small tile has fewer chunks than the workgroup has invocations.
bool chunk_exists(uint operand, uint index) {
    return tile_rows(operand) * row_chunks(operand) >= THREADS || chunk_row(operand, index) < tile_rows(operand);
}

uint row_bytes(uint operand) {
    return task.leading[operand] * INPUT_BYTES;
}

Address step_bytes(uint operand) {
    return Address(rows_run_along_k(operand) ? 1 : task.leading[operand]) * (TILE_K * INPUT_BYTES);
}

// Gives the number of steps.
uint begin_fetching() {
    uint steps = divide_up(tile_depth(), TILE_K);
    last_depth = tile_depth() - (steps - 1) * TILE_K;
    [[unroll]] for (uint operand = A; operand <= B; operand++) {
        bool along_k = rows_run_along_k(operand);
        uvec2 first = uvec2(corner[operand], split * task.split_depth);
        Address start = address_of(operand, along_k ? first.x : first.y, along_k ? first.y : first.x, INPUT_BYTES);
        misalignments[operand] = ALIGNMENT == CHUNK_BYTES ? 0 : uint(start) % CHUNK_BYTES;
        cursors[operand] = start - misalignments[operand];

        uint width = min((operand == A ? task.m : task.n) - corner[operand], tile_width(operand));
        uint column = along_k ? chunk_column(operand) : min(chunk_column(operand), (width - 1) / CHUNK_ELEMENTS);
        uint in_row = misalignments[operand] + column * CHUNK_BYTES;
        edge_bytes[operand] = along_k ? CHUNK_BYTES : min(width * INPUT_BYTES - column * CHUNK_BYTES, CHUNK_BYTES);
        first_offsets[operand] = in_row + chunk_row(operand, 0) * row_bytes(operand);
        edge_offsets[operand] = in_row + ((along_k ? width : TILE_K) - 1) * row_bytes(operand);
    }
    return steps;
}

uint chunk_offset(uint operand, uint index) {
    uint offset = first_offsets[operand] + index * (THREADS / row_chunks(operand)) * row_bytes(operand);
    bool may_pass_edge = rows_run_along_k(operand) || tile_rows(operand) * row_chunks(operand) < THREADS;
    return may_pass_edge ? min(offset, edge_offsets[operand]) : offset;
}

// Touches no aligned piece that holds none of the chunk's first `count` bytes.
void fetch_chunk(uint operand, uint slot, Address step, uint offset, uint count) {
    if (ALIGNMENT == CHUNK_BYTES) {
        low_chunks[slot] = load16(operand, step + offset);
    } else if (ALIGNMENT == 8) {
        low_chunks[slot] = uvec4(load8(operand, step + offset), load8(operand, step + offset + (count > 8 ? 8 : 0)));
    } else {
        low_chunks[slot] = load16(operand, step + (offset & -CHUNK_BYTES));
        high_chunks[slot] = load16(operand, step + ((offset + count - 1) & -CHUNK_BYTES));
    }
}

// The bytes of a chunk that the last step uses.
uint last_bytes(uint operand, uint index) {
    if (rows_run_along_k(operand)) {
        return clamp(int(last_depth * INPUT_BYTES - chunk_column(operand) * CHUNK_BYTES), 0, int(CHUNK_BYTES));
    }
    return chunk_row(operand, index) < last_depth ? edge_bytes[operand] : 0;
}

void fetch_last_step(uint steps) {
    FOR_EACH_CHUNK(operand, index) {
        uint slot = slot_of(operand, index);
        uint count = last_bytes(operand, index);
        fetch_chunk(operand, slot, cursors[operand] + (steps - 1) * step_bytes(operand),
                    count > 0 ? chunk_offset(operand, index) : misalignments[operand], max(count, 1));
    }
}

// Fetches the other steps in order, one a call.
void fetch_next_step() {
    FOR_EACH_CHUNK(operand, index) {
        uint slot = slot_of(operand, index);
        fetch_chunk(operand, slot, cursors[operand], chunk_offset(operand, index), edge_bytes[operand]);
    }
    cursors[A] += step_bytes(A);
    cursors[B] += step_bytes(B);
}

// Zero where it lies past k.
uvec4 fetched_chunk(uint operand, uint index, bool of_last_step) {
    uint slot = slot_of(operand, index);
    uvec4 chunk = low_chunks[slot];
    if (ALIGNMENT < 8) {
        chunk = realign(chunk, high_chunks[slot], chunk_offset(operand, index));
    }
    return of_last_step ? keep_bytes(chunk, last_bytes(operand, index)) : chunk;
}
