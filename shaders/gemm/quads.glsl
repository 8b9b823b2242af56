// What the kernels on the ordinary cores share: the grid of invocations, and the layout of a step in shared memory.
// The kernel defines STAGES, the number of steps that shared memory holds.
//
// A workgroup computes TILE_M x TILE_N outputs. Its invocations form a grid of LANES_M x LANES_N, and each computes
// several blocks of 4 x 4 outputs. An invocation's blocks are spread over the tile, so that neighbouring invocations
// read neighbouring quads (four elements) of shared memory. All sizes are powers of two, and a tile is at least 4
// invocations high and 8 wide.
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

// A stage has a row for each depth. A depth is one k, or with DOT defined, as many as fill a word.
#ifdef DOT
#define DEPTHS (TILE_K * INPUT_BYTES / 4)
#define CHUNK_DEPTHS 4
#else
#define DEPTHS TILE_K
#define CHUNK_DEPTHS CHUNK_ELEMENTS
#endif
const uint QUADS_OF_A = DEPTHS * TILE_M / 4;
const uint STAGE_QUADS = QUADS_OF_A + DEPTHS * TILE_N / 4;
shared uvec4 quads[STAGES * STAGE_QUADS];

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
        quad ^= depth / CHUNK_DEPTHS % 4 * 2 % (operand == A ? LANES_M : LANES_N);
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
            uvec4 values = quad_of_chunk(chunk, part);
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
