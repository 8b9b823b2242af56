#version 450
// GEMM on the ordinary cores, for every type.
//
// Tiling: a workgroup computes TILE_M x TILE_N outputs. Its invocations form a grid of LANES_M x LANES_N, and each
// computes several blocks of 4 x 4 outputs. An invocation's blocks are spread over the tile, so that neighbouring
// invocations read neighbouring quads (four elements) of shared memory.
//
// Pipeline: shared memory has two stages. While one step is multiplied from one stage, the next is fetched into
// registers. It is then widened to the sums' type and stored to the other stage, with one row for each k.
//
// Limits: all sizes are powers of two, and a tile is at least 4 invocations high and 8 wide.
#extension GL_GOOGLE_include_directive : require
#include "task.glsl"
#include "memory.glsl"
#include "epilogue.glsl"
#include "fetch.glsl"

layout(constant_id = GEMM_ID_TILED_PART_M) const uint PART_M = 4;

const uint LANES_M = TILE_M / PART_M;
const uint LANES_N = THREADS / LANES_M;
const uint QUADS_M = PART_M / 4;
const uint QUADS_N = TILE_N / LANES_N / 4;

// 32 consecutive invocations, which usually form a subgroup, cover a patch of 4 x 8 places in the grid.
const uint PATCH_M = 4, PATCH_N = 8;

const uint QUADS_OF_A = TILE_K * TILE_M / 4;
const uint STAGE_QUADS = QUADS_OF_A + TILE_K * TILE_N / 4;
shared uvec4 quads[2 * STAGE_QUADS];

uvec4 sums[QUADS_M * QUADS_N][4];
uvec4 values_a[2][QUADS_M];
uvec4 values_b[2][QUADS_N];

uvec2 lane_place() {
    uint lane = gl_LocalInvocationID.x;
    uint patch_number = lane / (PATCH_M * PATCH_N);
    uint patches_across = LANES_N / PATCH_N;
    return uvec2(patch_number / patches_across * PATCH_M + lane / PATCH_N % PATCH_M,
                 patch_number % patches_across * PATCH_N + lane % PATCH_N);
}

// The index of a quad within a stage. If an input's rows run along k, storing transposes it: each chunk is spread
// over several rows of shared memory. Those stores would all hit the same banks, so the quads of a row are
// swizzled, differently for each chunk.
uint quad_at(uint operand, uint depth, uint quad) {
    uint row_quads = tile_width(operand) / 4;
    if (rows_run_along_k(operand)) {
        quad ^= depth / CHUNK_ELEMENTS % 4 * 2 % (operand == A ? LANES_M : LANES_N);
    }
    return (operand == A ? 0 : QUADS_OF_A) + depth * row_quads + quad;
}

// Widens the fetched step and stores it to a stage of shared memory.
void share_fetched(uint stage, bool of_last_step) {
    FOR_EACH_CHUNK(slot) {
        if (!chunk_exists(slot)) {
            continue;
        }
        uint operand = operand_of(slot);
        uvec4 chunk = fetched_chunk(slot, of_last_step);
        uint row = chunk_row(slot);
        uint column = chunk_column(operand) * CHUNK_ELEMENTS;
        [[unroll]] for (uint part = 0; part < CHUNK_ELEMENTS / 4; part++) {
            uint word = part * INPUT_BYTES;
            uvec4 values = unpack_quad(uvec4(chunk[word], chunk[(word + 1) % 4], chunk.zw), INPUT_TYPE);
            if (rows_run_along_k(operand)) {
                uint first = stage + quad_at(operand, column, row / 4);
                [[unroll]] for (uint element = 0; element < 4; element++) {
                    quads[first + (part * 4 + element) * (tile_width(operand) / 4)][row % 4] = values[element];
                }
            } else {
                quads[stage + quad_at(operand, row, column / 4) + part] = values;
            }
        }
    }
}

void load_values(uint stage, uint depth) {
    [[unroll]] for (uint quad = 0; quad < QUADS_M; quad++) {
        values_a[depth % 2][quad] = quads[stage + quad_at(A, depth, lane_place().x) + quad * LANES_M];
    }
    [[unroll]] for (uint quad = 0; quad < QUADS_N; quad++) {
        values_b[depth % 2][quad] = quads[stage + quad_at(B, depth, lane_place().y) + quad * LANES_N];
    }
}

uvec4 multiply_add(uint a, uvec4 b, uvec4 sum) {
    if (SUM_TYPE == I32) {
        return a * b + sum;
    }
    return floatBitsToUint(fma(vec4(uintBitsToFloat(a)), uintBitsToFloat(b), uintBitsToFloat(sum)));
}

void multiply_values(uint depth) {
    [[unroll]] for (uint row = 0; row < PART_M; row++) {
        [[unroll]] for (uint quad = 0; quad < QUADS_N; quad++) {
            uint block = row / 4 * QUADS_N + quad;
            sums[block][row % 4] =
                multiply_add(values_a[depth % 2][row / 4][row % 4], values_b[depth % 2][quad], sums[block][row % 4]);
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
