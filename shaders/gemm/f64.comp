#version 450
// GEMM in f64, on the ordinary cores. With EMULATED_F64 defined, it needs no f64 arithmetic of the device.
//
// Tiling: a workgroup computes TILE_M x TILE_N outputs. Its invocations form a grid of LANES_M x LANES_N, and each
// computes PART_M x PART_N outputs that lie a whole grid apart. Neighbouring invocations thus read neighbouring
// elements of shared memory, and store neighbouring outputs.
//
// Pipeline: while one step is multiplied from shared memory, the next is on its way into registers. The inputs are
// read element by element, so their alignment does not matter.
//
// Limits: all sizes are powers of two.
#extension GL_GOOGLE_include_directive : require
#include "task.glsl"
#include "memory.glsl"
#include "f64_epilogue.glsl"

layout(constant_id = GEMM_ID_TILED_PART_M) const uint PART_M = 64;

const uint LANES_M = TILE_M / PART_M;
const uint LANES_N = THREADS / LANES_M;
const uint PART_N = TILE_N / LANES_N;

// `slot` numbers the elements of a step that an invocation fetches, those of A first.
const uint SLOTS_A = (TILE_M * TILE_K + THREADS - 1) / THREADS;
const uint SLOTS = SLOTS_A + (TILE_N * TILE_K + THREADS - 1) / THREADS;

// Shared memory has a row for each k of the step. The spare element keeps stores down a column in different banks.
//
//     | TILE_M elements of A | TILE_N elements of B | spare |
const uint PITCH = TILE_M + TILE_N + 1;
shared F64Bits elements[TILE_K * PITCH];

F64Bits fetched[SLOTS];
F64Bits sums[PART_M * PART_N];

uint operand_of(uint slot) {
    return slot < SLOTS_A ? A : B;
}

// A slot's row of A or column of B within the tile, and its depth within the step. Neighbouring invocations take
// neighbours in memory. If a step has fewer elements than the workgroup has invocations, some places lie outside it.
uvec2 place_of(uint slot) {
    uint operand = operand_of(slot);
    uint number = (slot < SLOTS_A ? slot : slot - SLOTS_A) * THREADS + gl_LocalInvocationID.x;
    if (rows_run_along_k(operand)) {
        return uvec2(number / TILE_K, number % TILE_K);
    }
    return uvec2(number % tile_width(operand), number / tile_width(operand));
}

// Fetches the step that starts at these addresses, and has `depth` of k. What lies outside the matrices is zero.
void fetch_step(Address start_a, Address start_b, uint depth) {
    [[unroll]] for (uint slot = 0; slot < SLOTS; slot++) {
        uint operand = operand_of(slot);
        uvec2 place = place_of(slot);
        bool exists = all(lessThan(place, uvec2(tile_size()[operand], depth)));
        uvec2 stored = rows_run_along_k(operand) ? place : place.yx;
        uint offset = exists ? stored.x * row_bytes(operand) + stored.y * INPUT_BYTES : 0;
        fetched[slot] = mix(F64_ZERO, load8(operand, (operand == A ? start_a : start_b) + offset), bvec2(exists));
    }
}

void share_fetched() {
    [[unroll]] for (uint slot = 0; slot < SLOTS; slot++) {
        uint operand = operand_of(slot);
        uvec2 place = place_of(slot);
        if (all(lessThan(place, uvec2(tile_width(operand), TILE_K)))) {
            elements[place.y * PITCH + (operand == A ? 0 : TILE_M) + place.x] = fetched[slot];
        }
    }
}

uvec2 lane_place() {
    return uvec2(gl_LocalInvocationID.x / LANES_N, gl_LocalInvocationID.x % LANES_N);
}

void multiply_step() {
    [[dont_unroll]] for (uint depth = 0; depth < TILE_K; depth++) {
        F64Bits b[PART_N];
        [[unroll]] for (uint column = 0; column < PART_N; column++) {
            b[column] = elements[depth * PITCH + TILE_M + column * LANES_N + lane_place().y];
        }
        [[unroll]] for (uint row = 0; row < PART_M; row++) {
            F64Bits a = elements[depth * PITCH + row * LANES_M + lane_place().x];
            [[unroll]] for (uint column = 0; column < PART_N; column++) {
                sums[row * PART_N + column] = f64_multiply_add(a, b[column], sums[row * PART_N + column]);
            }
        }
    }
}

void multiply_tile() {
    Address start_a = tile_start(A), start_b = tile_start(B);
    fetch_step(start_a, start_b, min(tile_depth(), TILE_K));
    [[dont_unroll]] for (int left = int(tile_depth()); left > 0;) {
        share_fetched();
        barrier();
        left -= int(TILE_K);
        if (left > 0) {
            start_a += step_bytes(A);
            start_b += step_bytes(B);
            fetch_step(start_a, start_b, min(left, TILE_K));
        }
        multiply_step();
        barrier();
    }
}

// Registers cannot be indexed at run time. So each iteration finishes the first sum and moves the others up.
void finish_tile() {
    uvec2 first = corner + lane_place();
    [[dont_unroll]] for (uint done = 0; done < PART_M * PART_N; done++) {
        finish_element(first.x + done / PART_N * LANES_M, first.y + done % PART_N * LANES_N, sums[0]);
        [[unroll]] for (uint index = 1; index < PART_M * PART_N; index++) {
            sums[index - 1] = sums[index];
        }
    }
}

void main() {
    if (!begin_tile()) {
        return;
    }
    [[unroll]] for (uint index = 0; index < PART_M * PART_N; index++) {
        sums[index] = F64_ZERO;
    }
    if (tile_depth() > 0) {
        multiply_tile();
    }
    finish_tile();
}
