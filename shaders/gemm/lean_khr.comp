#version 450
// GEMM on the matrix units, for devices on which khr.comp would run out of registers. fragments.glsl describes
// the tiling.
//
// Pipeline: none. A step is fetched, stored to shared memory and multiplied, and each fragment is loaded only when
// it is needed. That leaves most of the registers to the sums. Other workgroups hide the waits.
#extension GL_GOOGLE_include_directive : require
#define BLOCK_ROWS 1
#include "fragments.glsl"
#include "parking.glsl"
#include "strips.glsl"

// `rows` is how many rows of the subgroup's part lie within the output.
void multiply_step(uint rows) {
    [[dont_unroll]] for (uint slice = 0; slice < SLICES; slice++) {
        FragmentOfB b[FRAGMENTS_N];
        [[unroll]] for (uint column = 0; column < FRAGMENTS_N; column++) {
            coopMatLoad(b[column], cells, fragment_cell(B, column * FRAGMENT_N, slice), PITCH_B, LAYOUT_B);
        }
        [[unroll]] for (uint row = 0; row < FRAGMENTS_M; row++) {
            // The branch does more than skip work. Intel's compiler puts each product in new registers, and copies
            // it back only at the end of the block. In one block, the sums would take twice the registers.
            if (row * FRAGMENT_M < rows) {
                FragmentOfA a;
                coopMatLoad(a, cells, fragment_cell(A, row * FRAGMENT_M, slice), PITCH_A, LAYOUT_A);
                [[unroll]] for (uint column = 0; column < FRAGMENTS_N; column++) {
                    sums[row][column] = coopMatMulAdd(a, b[column], sums[row][column]);
                }
            }
        }
    }
}

void multiply_tile(uint steps) {
    uint rows = tile_size().x - min(tile_size().x, part_corner().x);
    fetch_last_step(steps);
    share_fetched(true);
    [[dont_unroll]] for (uint left = steps; left > 0; left--) {
        barrier();
        multiply_step(rows);
        if (left > 1) {
            fetch_step(left < steps);
            barrier();
            share_fetched(false);
        }
    }
}

void main() {
    if (!begin_tile()) {
        return;
    }
    park_task();
    [[unroll]] for (uint row = 0; row < FRAGMENTS_M; row++) {
        [[unroll]] for (uint column = 0; column < FRAGMENTS_N; column++) {
            sums[row][column] = Sums(Sum(0));
        }
    }
    uint steps = begin_fetching();
    if (steps > 0) {
        multiply_tile(steps);
    }
    // Its barrier also frees shared memory for the strips.
    resume_task();
    finish_tile();
}
