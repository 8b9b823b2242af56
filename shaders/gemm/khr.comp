#version 450
// GEMM on the matrix units, through VK_KHR_cooperative_matrix.
//
// Tiling: a workgroup computes TILE_M x TILE_N outputs. Its subgroups form a grid with SUBGROUPS_M rows, and each
// accumulates its PART_M x PART_N in fragments of the device's shape. A step of TILE_K is multiplied in slices
// that are one fragment deep.
//
// Pipeline: memory -> registers -> shared memory -> fragments. While one slice is multiplied, the next slice is
// loaded into fragments, and the next step is on its way from memory. Shared memory holds only one step, because
// within 48 KiB a larger tile gains more than a second stage would.
//
// Limits: all sizes are powers of two, a step has at least two slices, and a fragment's rows are at least 8
// bytes long.
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_basic : require
#include "cooperative.glsl"
#include "task.glsl"
#include "memory.glsl"
#include "epilogue.glsl"
#include "fetch.glsl"

layout(constant_id = GEMM_ID_KHR_SUBGROUPS_M) const uint SUBGROUPS_M = 2;
layout(constant_id = GEMM_ID_KHR_SUBGROUP_SIZE) const uint SUBGROUP_SIZE = 32;
layout(constant_id = GEMM_ID_KHR_FRAGMENT_M) const uint FRAGMENT_M = 16;
layout(constant_id = GEMM_ID_KHR_FRAGMENT_N) const uint FRAGMENT_N = 16;
layout(constant_id = GEMM_ID_KHR_FRAGMENT_K) const uint FRAGMENT_K = 16;

const uint SUBGROUPS = THREADS / SUBGROUP_SIZE;
const uint PART_M = TILE_M / SUBGROUPS_M;
const uint PART_N = TILE_N / (SUBGROUPS / SUBGROUPS_M);
const uint FRAGMENTS_M = PART_M / FRAGMENT_M;
const uint FRAGMENTS_N = PART_N / FRAGMENT_N;
const uint SLICES = TILE_K / FRAGMENT_K;

// This many rows of fragments of a step's last slice are multiplied while the next step goes to shared memory.
const uint ROWS_WHILE_SHARING = FRAGMENTS_M > 1 ? 1 : 0;

// Shared memory is an array of 16-byte cells, and a fragment can only start at a cell. So where its rows are
// 8 bytes long, a chunk is spread over two cells. Each row ends with a spare cell, which avoids bank conflicts.
//
//     | rows of A, PITCH_A cells each | rows of B, PITCH_B cells each |
const uint FRAGMENT_ROW_A = TRANSPOSED_A ? FRAGMENT_M : FRAGMENT_K;
const uint FRAGMENT_ROW_B = TRANSPOSED_B ? FRAGMENT_K : FRAGMENT_N;
const uint CELL_ELEMENTS_A = FRAGMENT_ROW_A < CHUNK_ELEMENTS ? FRAGMENT_ROW_A : CHUNK_ELEMENTS;
const uint CELL_ELEMENTS_B = FRAGMENT_ROW_B < CHUNK_ELEMENTS ? FRAGMENT_ROW_B : CHUNK_ELEMENTS;
const uint PITCH_A = (TRANSPOSED_A ? TILE_M : TILE_K) / CELL_ELEMENTS_A + 1;
const uint PITCH_B = (TRANSPOSED_B ? TILE_K : TILE_N) / CELL_ELEMENTS_B + 1;
const uint CELLS_A = (TRANSPOSED_A ? TILE_K : TILE_M) * PITCH_A;
const uint STEP_CELLS = CELLS_A + (TRANSPOSED_B ? TILE_N : TILE_K) * PITCH_B;

// The epilogue needs to know where each sum lies, which a fragment does not tell. So each subgroup passes its sums
// through a strip of the same memory, one row of fragments at a time.
const uint STRIP_QUADS = PART_N / 4;
const uint STRIP_PITCH = STRIP_QUADS + 2;
const uint STRIP_CELLS = FRAGMENT_M * STRIP_PITCH;

const uint CELLS = STEP_CELLS > SUBGROUPS * STRIP_CELLS ? STEP_CELLS : SUBGROUPS * STRIP_CELLS;
shared uvec4 cells[CELLS];

#define Sums coopmat<Sum, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>
coopmat<Element, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA> fragments_a[2][FRAGMENTS_M];
coopmat<Element, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB> fragments_b[2][FRAGMENTS_N];
Sums sums[FRAGMENTS_M][FRAGMENTS_N];

uvec2 part_corner() {
    return uvec2(gl_SubgroupID % SUBGROUPS_M * PART_M, gl_SubgroupID / SUBGROUPS_M * PART_N);
}

uint cell_elements(uint operand) {
    return operand == A ? CELL_ELEMENTS_A : CELL_ELEMENTS_B;
}

// The cell of an element of a step, counted from its input's first cell.
uint cell_at(uint operand, uint row, uint column) {
    return row * (operand == A ? PITCH_A : PITCH_B) + column / cell_elements(operand);
}

uint first_cell(uint operand) {
    return operand == A ? 0 : CELLS_A;
}

// The cell at which a fragment starts. `across` is its first row of A or column of B within the subgroup's part.
uint fragment_cell(uint operand, uint across, uint slice) {
    uint part = part_corner()[operand];
    uint depth = slice * FRAGMENT_K;
    if (rows_run_along_k(operand)) {
        return first_cell(operand) + cell_at(operand, part, 0) + cell_at(operand, across, depth);
    }
    return first_cell(operand) + cell_at(operand, 0, part) + cell_at(operand, depth, across);
}

// Stores the fetched step to shared memory.
void share_fetched(bool of_last_step) {
    FOR_EACH_CHUNK(slot) {
        if (chunk_exists(slot)) {
            uint operand = operand_of(slot);
            uint column = chunk_column(operand) * CHUNK_ELEMENTS;
            uint cell = first_cell(operand) + cell_at(operand, chunk_row(slot), column);
            uvec4 chunk = fetched_chunk(slot, of_last_step);
            cells[cell] = chunk;
            if (cell_elements(operand) < CHUNK_ELEMENTS) {
                cells[cell + 1] = chunk.zwzw;
            }
        }
    }
}

void load_slice(uint slice) {
    const int LAYOUT_A = TRANSPOSED_A ? gl_CooperativeMatrixLayoutColumnMajor : gl_CooperativeMatrixLayoutRowMajor;
    const int LAYOUT_B = TRANSPOSED_B ? gl_CooperativeMatrixLayoutColumnMajor : gl_CooperativeMatrixLayoutRowMajor;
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

void finish_tile() {
    const uint ROW_STEP = FRAGMENT_M / BLOCK_ROWS;
    uint strip = gl_SubgroupID * STRIP_CELLS;
    uvec2 first = corner + part_corner();
    [[dont_unroll]] for (uint current = 0; current < FRAGMENTS_M; current++) {
        // Registers cannot be indexed at run time, so an unrolled loop picks out the row.
        [[unroll]] for (uint row = 0; row < FRAGMENTS_M; row++) {
            if (row == current) {
                [[unroll]] for (uint column = 0; column < FRAGMENTS_N; column++) {
                    coopMatStore(sums[row][column], cells, strip + column * (FRAGMENT_N / 4), STRIP_PITCH,
                                 gl_CooperativeMatrixLayoutRowMajor);
                }
            }
        }
        subgroupBarrier();
        [[dont_unroll]]
        for (uint block = gl_SubgroupInvocationID; block < ROW_STEP * STRIP_QUADS; block += SUBGROUP_SIZE) {
            uvec2 place = uvec2(block / STRIP_QUADS, block % STRIP_QUADS);
            uvec4 values[BLOCK_ROWS];
            FOR_EACH_ROW(index) {
                values[index] = cells[strip + (place.x + index * ROW_STEP) * STRIP_PITCH + place.y];
            }
            finish_block(first.x + current * FRAGMENT_M + place.x, ROW_STEP, first.y + place.y * 4, values);
        }
        subgroupBarrier();
    }
}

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
