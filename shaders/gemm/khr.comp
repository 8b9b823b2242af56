#version 450
// GEMM on the matrix units, through VK_KHR_cooperative_matrix, for devices with many registers. fragments.glsl
// describes the tiling.
//
// Pipeline: memory -> registers -> shared memory -> fragments. While one slice is multiplied, the next slice is
// loaded into fragments, and the next step is on its way from memory. Shared memory holds only one step, because
// within 48 KiB a larger tile gains more than a second stage would.
//
// Limits: a step has at least two slices.
#extension GL_GOOGLE_include_directive : require
#include "fragments.glsl"

// This many rows of fragments of a step's last slice are multiplied while the next step goes to shared memory.
const uint ROWS_WHILE_SHARING = FRAGMENTS_M > 1 ? 1 : 0;

FragmentOfA fragments_a[2][FRAGMENTS_M];
FragmentOfB fragments_b[2][FRAGMENTS_N];

void load_slice(uint slice) {
    [[unroll]] for (uint row = 0; row < FRAGMENTS_M; row++) {
        uint cell = fragment_cell(A, row * FRAGMENT_M, slice);
        coopMatLoad(fragments_a[slice % 2][row], cells, cell, PITCH_A, LAYOUT_A);
    }
    [[unroll]] for (uint column = 0; column < FRAGMENTS_N; column++) {
        uint cell = fragment_cell(B, column * FRAGMENT_N, slice);
        coopMatLoad(fragments_b[slice % 2][column], cells, cell, PITCH_B, LAYOUT_B);
    }
}

void multiply_slice(uint slice, uint begin_row, uint end_row) {
    [[unroll]] for (uint row = begin_row; row < end_row; row++) {
        [[unroll]] for (uint column = 0; column < FRAGMENTS_N; column++) {
            sums[row][column] =
                coopMatMulAdd(fragments_a[slice % 2][row], fragments_b[slice % 2][column], sums[row][column]);
        }
    }
}

// Multiplies all slices of a step but the last. That one is left in fragments, so shared memory is free again.
void multiply_early_slices() {
    [[unroll]] for (uint slice = 0; slice < SLICES - 1; slice++) {
        load_slice(slice + 1);
        multiply_slice(slice, 0, FRAGMENTS_M);
    }
    barrier();
}

void multiply_tile(uint steps) {
    fetch_last_step(steps);
    share_fetched(true);
    if (steps > 1) {
        fetch_step(false);
    }
    barrier();
    load_slice(0);
    [[dont_unroll]] for (uint left = steps; left > 1; left--) {
        multiply_early_slices();

        // Multiplying the last slice hides the change to the next step. The final iteration fetches its step
        // again, which costs less than a branch.
        share_fetched(false);
        fetch_step(left > 2);
        multiply_slice(SLICES - 1, 0, ROWS_WHILE_SHARING);
        barrier();
        load_slice(0);
        multiply_slice(SLICES - 1, ROWS_WHILE_SHARING, FRAGMENTS_M);
    }
    multiply_early_slices();
    multiply_slice(SLICES - 1, 0, FRAGMENTS_M);
}

#include "strips.glsl"

void main() {
    if (!begin_tile()) {
        return;
    }
    [[unroll]] for (uint row = 0; row < FRAGMENTS_M; row++) {
        [[unroll]] for (uint column = 0; column < FRAGMENTS_N; column++) {
            sums[row][column] = Sums(Sum(0));
        }
    }
    uint steps = begin_fetching();
    if (steps > 0) {
        multiply_tile(steps);
    }
    finish_tile();
}
