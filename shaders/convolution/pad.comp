#version 450
// Pads the channels of an input or a filter. It copies the task's A, which has m rows and k columns at any alignment,
// to its output, which has n columns, and fills the rest of each row with zeros. Each invocation writes 8 bytes.
#extension GL_GOOGLE_include_directive : require
#include "shaders/gemm/task.glsl"
#include "shaders/gemm/memory.glsl"
#include "params.h"

const uint PIECE_ELEMENTS = CONVOLUTION_PAD_BYTES / INPUT_BYTES;

void main() {
    uint piece = begin_task() * THREADS + gl_LocalInvocationID.x;
    uint row_pieces = task.n / PIECE_ELEMENTS;
    uint row = piece / row_pieces;
    uint column = piece % row_pieces * PIECE_ELEMENTS;
    if (row >= task.m) {
        return;
    }
    Address from = address_of(A, row, column, INPUT_BYTES);
    uvec2 words = uvec2(0);
    [[unroll]] for (uint index = 0; index < PIECE_ELEMENTS; index++) {
        uint offset = index * INPUT_BYTES;
        uint element = column + index < task.k ? load_element(A, from + offset, INPUT_BYTES) : 0;
        words[offset / 4] |= element << offset % 4 * 8;
    }
    store8(address_of(OUT, row, column, INPUT_BYTES), words);
}
