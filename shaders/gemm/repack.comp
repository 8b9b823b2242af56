#version 450
// Repacks an input: copies the task's A, which has m rows and n columns at any alignment, to the aligned and
// padded rows of its output. Each invocation copies one chunk of 16 bytes.
#extension GL_GOOGLE_include_directive : require
#include "task.glsl"
#include "memory.glsl"

void main() {
    uint chunk = begin_task() * THREADS + gl_LocalInvocationID.x;
    uint row_chunks = divide_up(task.n, CHUNK_ELEMENTS);
    uint row = chunk / row_chunks;
    uint column = chunk % row_chunks * CHUNK_ELEMENTS;
    if (row >= task.m) {
        return;
    }
    Address from = address_of(A, row, column, INPUT_BYTES);
    uint skip = uint(from) % CHUNK_BYTES;
    uint count = min(task.n - column, CHUNK_ELEMENTS) * INPUT_BYTES;
    Address end = address_of(A, task.m - 1, task.n, INPUT_BYTES);
    uvec4 low = load_piece_before(A, from - skip, CHUNK_BYTES, end);
    uvec4 high = load_piece_before(A, from - skip + ((skip + count - 1) & CHUNK_BYTES), CHUNK_BYTES, end);
    store16(address_of(OUT, row, column, INPUT_BYTES), keep_bytes(realign(low, high, skip), count));
}
