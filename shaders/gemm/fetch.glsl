// Fetches the inputs from memory into registers, one step of TILE_K at a time. The invocations of a workgroup
// share out the step's chunks, which are 16 bytes of a stored row each.
//
// Only the last step of k can be partial. It is fetched first, so that the main loop needs no bounds checks.
// Where a tile reaches past m or n, the edge is read again, which only affects sums that are never stored. If
// rows are not aligned, a chunk is cut out of the two aligned 16-byte pieces that hold it.
//
// A chunk of quantized weights is fetched as its eight integers and their scale, and widened when it is used. In
// a convolution, gather.glsl fetches the chunks of A.
//
// `operand` is A or B. `slot` numbers an invocation's own chunks, those of A first. Both must be constants once
// the loops are unrolled, so that the arrays below stay in registers.
#include "weights.glsl"

const uint CHUNKS_A = (TILE_M * TILE_K / CHUNK_ELEMENTS + THREADS - 1) / THREADS;
const uint CHUNKS = CHUNKS_A + (TILE_N * TILE_K / CHUNK_ELEMENTS + THREADS - 1) / THREADS;

#define FOR_EACH_CHUNK(slot) [[unroll]] for (uint slot = 0; slot < CHUNKS; slot++)

// These are indexed by operand.
Address cursors[2];    // the start of the step that was fetched last, rounded down to 16 bytes
uint misalignments[2]; // the bytes that this rounding took off
uint first_offsets[2]; // bytes from the cursor to this invocation's first chunk
uint edge_offsets[2];  // bytes from the cursor to the same column in the last row that exists
uint edge_bytes[2];    // how many bytes of each of this invocation's chunks lie within m or n

uint last_depth; // how much of k the last step has

// For quantized weights: the scales of the tile's first row, and the k of this invocation's chunks at the cursor.
Address tile_scales;
uint cursor_depth;

// What was fetched, by slot. The high chunk is the second aligned piece, which only unaligned rows need.
uvec4 low_chunks[CHUNKS];
uvec4 high_chunks[CHUNKS];

uint operand_of(uint slot) {
    return slot < CHUNKS_A ? A : B;
}

uint tile_rows(uint operand) {
    return rows_run_along_k(operand) ? tile_width(operand) : TILE_K;
}

uint row_chunks(uint operand) {
    return (rows_run_along_k(operand) ? TILE_K : tile_width(operand)) / CHUNK_ELEMENTS;
}

// The row of this invocation's first chunk.
// Where a row has four chunks, neighbouring invocations take rows that lie four apart, so that their stores
// to padded rows of shared memory fall into different banks.
uint first_row(uint operand) {
    uint row = gl_LocalInvocationID.x / row_chunks(operand);
    return row_chunks(operand) == 4 ? (row & ~7u) | (row & 1) << 2 | (row & 7) >> 1 : row;
}

uint rows_after_first(uint slot) {
    return (slot < CHUNKS_A ? slot : slot - CHUNKS_A) * (THREADS / row_chunks(operand_of(slot)));
}

uint chunk_row(uint slot) {
    return first_row(operand_of(slot)) + rows_after_first(slot);
}

uint chunk_column(uint operand) {
    return gl_LocalInvocationID.x % row_chunks(operand);
}

// Whether every invocation has a chunk in each of this operand's slots. A small tile has too few for that.
bool all_have_chunks(uint operand) {
    return tile_rows(operand) * row_chunks(operand) % THREADS == 0;
}

bool chunk_exists(uint slot) {
    return all_have_chunks(operand_of(slot)) || chunk_row(slot) < tile_rows(operand_of(slot));
}

uint chunk_offset(uint slot) {
    uint operand = operand_of(slot);
    uint offset = first_offsets[operand] + rows_after_first(slot) * row_bytes(operand);
    bool may_pass_edge = rows_run_along_k(operand) || !all_have_chunks(operand);
    return may_pass_edge ? min(offset, edge_offsets[operand]) : offset;
}

#ifdef GATHERED
#include "gather.glsl"
#define FOR_EACH_STORED_CHUNK(slot) [[unroll]] for (uint slot = CHUNKS_A; slot < CHUNKS; slot++)
#else
#define FOR_EACH_STORED_CHUNK FOR_EACH_CHUNK
#endif

void begin_operand(uint operand) {
    Address start = tile_start(operand);
    misalignments[operand] = is_aligned(operand) ? 0 : uint(start) % CHUNK_BYTES;
    cursors[operand] = start - misalignments[operand];

    uint width = tile_size()[operand];
    uint column = chunk_column(operand);
    uint rows = width;
    edge_bytes[operand] = CHUNK_BYTES;
    if (!rows_run_along_k(operand)) {
        column = min(column, (width - 1) / CHUNK_ELEMENTS);
        rows = TILE_K;
        edge_bytes[operand] = min(width * INPUT_BYTES - column * CHUNK_BYTES, CHUNK_BYTES);
    }
    uint stored_bytes = is_quantized(operand) ? weight_bytes(CHUNK_ELEMENTS) : CHUNK_BYTES;
    uint within_row = misalignments[operand] + column * stored_bytes;
    first_offsets[operand] = within_row + first_row(operand) * row_bytes(operand);
    edge_offsets[operand] = within_row + (rows - 1) * row_bytes(operand);
}

// Sets up both operands, and returns the number of steps.
uint begin_fetching() {
    uint steps = divide_up(tile_depth(), TILE_K);
    last_depth = tile_depth() - (steps - 1) * TILE_K;
#ifdef GATHERED
    begin_gathering();
#else
    begin_operand(A);
#endif
    begin_operand(B);
    if (QUANTIZED) {
        tile_scales = scales_of_row(corner.y);
        cursor_depth = split * task.split_depth + chunk_column(B) * CHUNK_ELEMENTS;
    }
    return steps;
}

// An input can end within a piece only in its last step, unless the piece is rounded down from an unaligned row.
uvec4 fetch_piece(uint operand, Address address, uint size, bool of_last_step) {
    return of_last_step || ALIGNMENT < 8 ? load_piece_before(operand, address, size, input_end(operand))
                                         : load_piece(operand, address, size);
}

// Fetches a chunk of which the first `count` bytes are needed. It reads only aligned pieces that hold some of
// those bytes.
void fetch_chunk(uint slot, Address step, uint offset, uint count, bool of_last_step) {
    uint operand = operand_of(slot);
    if (is_quantized(operand)) {
        low_chunks[slot].xy = load_weights(step + offset);
    } else if (ALIGNMENT == CHUNK_BYTES) {
        low_chunks[slot] = fetch_piece(operand, step + offset, CHUNK_BYTES, of_last_step);
    } else if (ALIGNMENT == 8) {
        uint second = count > 8 ? 8 : 0;
        low_chunks[slot] = uvec4(fetch_piece(operand, step + offset, 8, of_last_step).xy,
                                 fetch_piece(operand, step + offset + second, 8, of_last_step).xy);
    } else {
        uint last = offset + count - 1;
        low_chunks[slot] = fetch_piece(operand, step + (offset & -CHUNK_BYTES), CHUNK_BYTES, of_last_step);
        high_chunks[slot] = fetch_piece(operand, step + (last & -CHUNK_BYTES), CHUNK_BYTES, of_last_step);
    }
}

// Fetches the scales of this invocation's chunks of B, which all lie at one depth.
void fetch_scales(uint depth) {
    Address first = tile_scales + scale_offset(depth);
    [[unroll]] for (uint slot = CHUNKS_A; slot < CHUNKS; slot++) {
        low_chunks[slot].z = load_scale(first + min(chunk_row(slot), tile_size().y - 1) * scale_pitch());
    }
}

// How many bytes of a chunk lie within the matrix in the last step.
uint last_bytes(uint slot) {
    uint operand = operand_of(slot);
    if (rows_run_along_k(operand)) {
        int left = int(last_depth * INPUT_BYTES - chunk_column(operand) * CHUNK_BYTES);
        return clamp(left, 0, int(CHUNK_BYTES));
    }
    return chunk_row(slot) < last_depth ? edge_bytes[operand] : 0;
}

void fetch_last_step(uint steps) {
#ifdef GATHERED
    gather_last_step(steps);
#endif
    FOR_EACH_STORED_CHUNK(slot) {
        uint operand = operand_of(slot);
        uint count = last_bytes(slot);
        fetch_chunk(slot, cursors[operand] + (steps - 1) * step_bytes(operand),
                    count > 0 ? chunk_offset(slot) : misalignments[operand], max(count, 1), true);
    }
    if (QUANTIZED) {
        fetch_scales(min(cursor_depth + (steps - 1) * TILE_K, task.k - 1));
    }
}

// Fetches a whole step. The cursors start at the first step. If `next` is true, they advance by one first.
void fetch_step(bool next) {
#ifdef GATHERED
    gather_step(next);
#else
    cursors[A] += next ? step_bytes(A) : 0;
#endif
    cursors[B] += next ? step_bytes(B) : 0;
    FOR_EACH_STORED_CHUNK(slot) {
        fetch_chunk(slot, cursors[operand_of(slot)], chunk_offset(slot), edge_bytes[operand_of(slot)], false);
    }
    if (QUANTIZED) {
        cursor_depth += next ? TILE_K : 0;
        fetch_scales(cursor_depth);
    }
}

// Returns a fetched chunk, realigned or widened. In the last step, the bytes that lie past k are zero.
uvec4 fetched_chunk(uint slot, bool of_last_step) {
    uvec4 chunk = low_chunks[slot];
#ifdef GATHERED
    if (operand_of(slot) == A) {
        return chunk;
    }
#endif
    if (is_quantized(operand_of(slot))) {
        chunk = widen_weights(chunk.xy, chunk.z);
    } else if (ALIGNMENT < 8) {
        chunk = realign(chunk, high_chunks[slot], chunk_offset(slot));
    }
    return of_last_step ? keep_bytes(chunk, last_bytes(slot)) : chunk;
}
