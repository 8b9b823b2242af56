// What the kernels on the matrix units share: a subgroup's sums, and the layout of a step in shared memory.
//
// A workgroup computes TILE_M x TILE_N outputs. Its subgroups form a grid with SUBGROUPS_M rows, and each
// accumulates its PART_M x PART_N in fragments of the device's shape. A step of TILE_K is multiplied in slices
// that are one fragment deep. A fragment's rows are at least 8 bytes long. All sizes are powers of two, except that
// PART_M can be any number of fragments if A is not transposed.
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

const int LAYOUT_A = TRANSPOSED_A ? gl_CooperativeMatrixLayoutColumnMajor : gl_CooperativeMatrixLayoutRowMajor;
const int LAYOUT_B = TRANSPOSED_B ? gl_CooperativeMatrixLayoutColumnMajor : gl_CooperativeMatrixLayoutRowMajor;

#define Sums coopmat<Sum, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>
#define FragmentOfA coopmat<Element, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA>
#define FragmentOfB coopmat<Element, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB>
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
