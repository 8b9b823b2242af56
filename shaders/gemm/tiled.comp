#version 450
// GEMM on the ordinary cores, for every type but f64. quads.glsl describes the tiling.
//
// Pipeline: shared memory has two stages. While one step is multiplied from one stage, the next is fetched into
// registers. It is then widened to the sums' type and stored to the other stage, with one row for each k.
#extension GL_GOOGLE_include_directive : require
#define STAGES 2
#include "quads.glsl"

uvec4 sums[QUADS_M * QUADS_N][4];
uvec4 values_a[2][QUADS_M];
uvec4 values_b[2][QUADS_N];

void load_values(uint stage, uint depth) {
    [[unroll]] for (uint quad = 0; quad < QUADS_M; quad++) {
        values_a[depth % 2][quad] = quads[stage + quad_at(A, depth, lane_place().x) + quad * LANES_M];
    }
    [[unroll]] for (uint quad = 0; quad < QUADS_N; quad++) {
        values_b[depth % 2][quad] = quads[stage + quad_at(B, depth, lane_place().y) + quad * LANES_N];
    }
}

void multiply_values(uint depth) {
    [[unroll]] for (uint row = 0; row < PART_M; row++) {
        [[unroll]] for (uint quad = 0; quad < QUADS_N; quad++) {
            uint block = row / 4 * QUADS_N + quad;
            uint a = values_a[depth % 2][row / 4][row % 4];
            sums[block][row % 4] = multiply_add_quad(a, values_b[depth % 2][quad], sums[block][row % 4]);
        }
    }
}

void multiply_tile(uint steps) {
    fetch_last_step(steps);
    share_fetched(0, true);
    barrier();
    load_values(0, 0);

    uint stage = 0;
    [[dont_unroll]] for (uint left = steps; left > 0; left--) {
        if (left > 1) {
            fetch_step(left < steps);
        }
        [[unroll]] for (uint depth = 0; depth < TILE_K - 1; depth++) {
            load_values(stage, depth + 1);
            multiply_values(depth);
        }
        // In the final iteration this stores and loads stale values, which are never used.
        stage = STAGE_QUADS - stage;
        share_fetched(stage, false);
        barrier();
        load_values(stage, 0);
        multiply_values(TILE_K - 1);
    }
}

// Registers cannot be indexed at run time. So each iteration finishes the first block of sums and moves the others
// up, and one copy of the epilogue's code serves them all.
void finish_tile() {
    const uint BLOCKS = QUADS_M * QUADS_N;
    uvec2 first = corner + lane_place() * 4;
    [[dont_unroll]] for (uint done = 0; done < BLOCKS; done++) {
        finish_block(first.x + done / QUADS_N * LANES_M * 4, 1, first.y + done % QUADS_N * LANES_N * 4, sums[0]);
        [[unroll]] for (uint block = 1; block < BLOCKS; block++) {
            sums[block - 1] = sums[block];
        }
    }
}

void main() {
    if (!begin_tile()) {
        return;
    }
    [[unroll]] for (uint row = 0; row < PART_M; row++) {
        [[unroll]] for (uint quad = 0; quad < QUADS_N; quad++) {
            sums[row / 4 * QUADS_N + quad][row % 4] = uvec4(0);
        }
    }
    uint steps = begin_fetching();
    if (steps > 0) {
        multiply_tile(steps);
    }
    finish_tile();
}
