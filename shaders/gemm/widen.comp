#version 450
// Repacks quantized weights: widens the task's B, which has m rows of n weights, into the aligned and padded rows of
// its output. Each invocation stores one chunk of 16 bytes.
#extension GL_GOOGLE_include_directive : require
#include "task.glsl"
#include "memory.glsl"
#include "elements.glsl"
#include "weights.glsl"

void main() {
    uint chunk = begin_task() * THREADS + gl_LocalInvocationID.x;
    uint row_chunks = task.n / CHUNK_ELEMENTS;
    uint row = chunk / row_chunks;
    uint column = chunk % row_chunks * CHUNK_ELEMENTS;
    if (row >= task.m) {
        return;
    }
    uvec2 weights = load_weights(address_of(B, row, weight_bytes(column), 1));
    uint scale = load_scale(scales_of_row(row) + scale_offset(column));
    store16(address_of(OUT, row, column, INPUT_BYTES), widen_weights(weights, scale));
}
