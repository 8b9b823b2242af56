#version 450
// The last phase of split-K: adds up the splits' partial sums, always in the same order, and applies the epilogue.
//
// The task's A holds the partial sums, in padded rows. Its k is the number of splits, and its split_depth is the
// bytes from one split's sums to the next's. Each invocation computes four neighbouring outputs.
#extension GL_GOOGLE_include_directive : require
#include "task.glsl"
#include "memory.glsl"
#define BLOCK_ROWS 1
#include "epilogue.glsl"

const uint PARTS_IN_FLIGHT = 8;

void main() {
    uint quad = begin_task() * THREADS + gl_LocalInvocationID.x;
    uint row_quads = divide_up(task.n, 4);
    uint row = quad / row_quads;
    uint column = quad % row_quads * 4;
    if (row >= task.m) {
        return;
    }
    Address first = address_of(A, row, column, 4);
    uvec4 total = uvec4(0);
    for (uint part = 0; part < task.k; part += PARTS_IN_FLIGHT) {
        uvec4 parts[PARTS_IN_FLIGHT];
        [[unroll]] for (uint index = 0; index < PARTS_IN_FLIGHT; index++) {
            parts[index] = part + index < task.k ? load16(A, first + (part + index) * task.split_depth) : uvec4(0);
        }
        [[unroll]] for (uint index = 0; index < PARTS_IN_FLIGHT; index++) {
            total = add_quads(total, parts[index]);
        }
    }
    finish_block(row, 1, column, uvec4[](total));
}
