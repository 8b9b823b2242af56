#version 450
// GEMM on the ordinary cores, for devices on which tiled.comp would run out of registers. With DOT defined, it
// multiplies packed inputs with dot-product instructions. quads.glsl describes the tiling.
//
// Pipeline: none. A step is fetched, stored to shared memory and multiplied. That leaves most of the registers to
// the sums. Other workgroups hide the waits.
#extension GL_GOOGLE_include_directive : require
#ifdef DOT
#extension GL_EXT_spirv_intrinsics : require
#endif
#define BLOCK_ROWS 1
#define STAGES 1
#include "quads.glsl"
#include "parking.glsl"

#ifdef DOT
#include "dot.glsl"
#else
void share_step(bool of_last_step) {
    share_fetched(0, of_last_step);
}

uint multiply_add(uint a, uint b, uint sum) {
    if (SUM_TYPE == I32) {
        return a * b + sum;
    }
    return floatBitsToUint(fma(uintBitsToFloat(a), uintBitsToFloat(b), uintBitsToFloat(sum)));
}
#endif

uvec4 sums[PART_M * QUADS_N];

void multiply_step() {
    [[dont_unroll]] for (uint depth = 0; depth < DEPTHS; depth++) {
        uvec4 a[QUADS_M];
        [[unroll]] for (uint quad = 0; quad < QUADS_M; quad++) {
            a[quad] = quads[quad_at(A, depth, lane_place().x) + quad * LANES_M];
        }
        [[unroll]] for (uint quad = 0; quad < QUADS_N; quad++) {
            uvec4 b = quads[quad_at(B, depth, lane_place().y) + quad * LANES_N];
            [[unroll]] for (uint row = 0; row < PART_M; row++) {
                [[unroll]] for (uint column = 0; column < 4; column++) {
                    uint index = row * QUADS_N + quad;
                    sums[index][column] = multiply_add(a[row / 4][row % 4], b[column], sums[index][column]);
                }
            }
        }
    }
}

void multiply_tile(uint steps) {
    fetch_last_step(steps);
    share_step(true);
    [[dont_unroll]] for (uint left = steps; left > 0; left--) {
        barrier();
        multiply_step();
        if (left > 1) {
            fetch_step(left < steps);
            barrier();
            share_step(false);
        }
    }
}

// Registers cannot be indexed at run time. So each iteration finishes the first quad of sums and moves the others up.
void finish_tile() {
    uvec2 first = corner + lane_place() * 4;
    [[dont_unroll]] for (uint done = 0; done < PART_M * QUADS_N; done++) {
        uint row = done / QUADS_N;
        finish_block(first.x + row / 4 * LANES_M * 4 + row % 4, 1, first.y + done % QUADS_N * LANES_N * 4,
                     uvec4[](sums[0]));
        [[unroll]] for (uint index = 1; index < PART_M * QUADS_N; index++) {
            sums[index - 1] = sums[index];
        }
    }
}

void main() {
    if (!begin_tile()) {
        return;
    }
    park_task();
    [[unroll]] for (uint index = 0; index < PART_M * QUADS_N; index++) {
        sums[index] = uvec4(0);
    }
    uint steps = begin_fetching();
    if (steps > 0) {
        multiply_tile(steps);
    }
    resume_task();
    finish_tile();
}
