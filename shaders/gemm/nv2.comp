#version 450
// GEMM on the matrix units, through VK_NV_cooperative_matrix2.
//
// Tiling: a workgroup holds its TILE_M x TILE_N as one matrix, which the driver spreads over the subgroups.
//
// Pipeline: the driver builds it. It overlaps loads with multiplying only within straight-line code, and only
// where it can see that the loads are aligned and need no clamping. So a tile that lies wholly inside the output
// runs its whole steps in an unrolled loop with no clamping.
//
// Limits: the inputs are f16 or bf16, their rows are aligned to 16 bytes, and no matrix spans 2 GiB. The
// epilogue is expanded for every element, so its options are a specialization constant.
#extension GL_GOOGLE_include_directive : require
#extension GL_NV_cooperative_matrix2 : require
#include "cooperative.glsl"
#include "task.glsl"
#include "memory.glsl"
#include "activation.glsl"
#include "elements.glsl"

layout(constant_id = GEMM_ID_NV2_UNROLLED_STEPS) const uint UNROLLED_STEPS = 4;
layout(constant_id = GEMM_ID_NV2_OPTIONS) const uint OPTIONS = 0;

const bool NARROW = (OPTIONS & NARROW_OUT) != 0;

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Elements { Element values[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Floats { float values[]; };

#define Matrix(Type, rows, columns, Use) coopmat<Type, gl_ScopeWorkgroup, rows, columns, gl_MatrixUse##Use>
#define Sums Matrix(float, TILE_M, TILE_N, Accumulator)
Sums sums;

// Tensor layouts with different clamp modes have different types, so the code that they share has to be macros.
#define DECLARE_LAYOUT(name, Clamp, size, leading)                                                 \
    tensorLayoutNV<2, gl_CooperativeMatrixClampMode##Clamp##NV> name =                             \
        createTensorLayoutNV(2, gl_CooperativeMatrixClampMode##Clamp##NV);                         \
    name = setTensorLayoutStrideNV(setTensorLayoutDimensionNV(name, size.x, size.y), leading, 1)

// The masks change nothing, but show the alignment to the compiler.
#define DECLARE_INPUT_LAYOUTS(Clamp)                                                               \
    DECLARE_LAYOUT(layout_a, Clamp, stored_size(A), task.leading[A] & -CHUNK_ELEMENTS);            \
    DECLARE_LAYOUT(layout_b, Clamp, stored_size(B), task.leading[B] & -CHUNK_ELEMENTS)

#define LOAD_INPUT(matrix, operand, place, TRANSPOSED, row, rows, column, columns)                 \
    if (TRANSPOSED) {                                                                              \
        coopMatLoadTensorNV(matrix, Elements(tile_start(operand)).values, 0,                       \
                            sliceTensorLayoutNV(place, column, columns, row, rows),                \
                            createTensorViewNV(2, false, 1, 0));                                   \
    } else {                                                                                       \
        coopMatLoadTensorNV(matrix, Elements(tile_start(operand)).values, 0,                       \
                            sliceTensorLayoutNV(place, row, rows, column, columns));               \
    }

#define MULTIPLY_STEP(step)                                                                        \
    Matrix(Element, TILE_M, TILE_K, A) a;                                                          \
    Matrix(Element, TILE_K, TILE_N, B) b;                                                          \
    LOAD_INPUT(a, A, layout_a, TRANSPOSED_A, 0, TILE_M, (step) * TILE_K, TILE_K)                   \
    LOAD_INPUT(b, B, layout_b, TRANSPOSED_B, (step) * TILE_K, TILE_K, 0, TILE_N)                   \
    sums = coopMatMulAdd(a, b, sums)

// The rows and columns of an input that this workgroup reads.
uvec2 stored_size(uint operand) {
    uvec2 size = uvec2(operand == A ? tile_size().x : tile_size().y, tile_depth());
    return rows_run_along_k(operand) ? size : size.yx;
}

void multiply_tile() {
    uint step = 0;
    if (tile_size() == uvec2(TILE_M, TILE_N)) {
        DECLARE_INPUT_LAYOUTS(Undefined);
        [[dont_unroll]] for (; step + UNROLLED_STEPS <= tile_depth() / TILE_K; step += UNROLLED_STEPS) {
            [[unroll]] for (uint index = 0; index < UNROLLED_STEPS; index++) {
                MULTIPLY_STEP(step + index);
            }
        }
    }
    DECLARE_INPUT_LAYOUTS(Constant);
    [[dont_unroll]] for (; step < divide_up(tile_depth(), TILE_K); step++) {
        MULTIPLY_STEP(step);
    }
}

// Declares `base`, an aligned address at or just before the tile's part of a matrix, and `place`, a layout that
// finds that part from there. The bias has only one row, so any stride that exceeds its length will do.
#define DECLARE_PLACE(Clamp, matrix, narrow)                                                       \
    uint element_bytes = narrow ? INPUT_BYTES : 4;                                                 \
    Address start = address_of(matrix, corner.x, corner.y, element_bytes);                         \
    Address base = start - uint(start) % CHUNK_BYTES;                                              \
    uint skip = uint(start - base) / element_bytes;                                                \
    uvec2 size = uvec2(matrix == BIAS ? 1 : tile_size().x, skip + tile_size().y);                  \
    DECLARE_LAYOUT(place, Clamp, size, matrix == BIAS ? 2 * TILE_N : task.leading[matrix % 4]);    \
    place = sliceTensorLayoutNV(place, 0, TILE_M, skip, TILE_N)

float widen_element(const Bytes2 element, const uint block[2], const uint within[2]) {
    return uintBitsToFloat(widen(uvec4(uint(element.value)), INPUT_TYPE).x);
}

// Loads the tile's part of C or of the bias. Clamping to the edge repeats the bias's one row down the tile.
Sums load_addend(uint matrix, bool narrow) {
    DECLARE_PLACE(ClampToEdge, matrix, narrow);
    Sums terms;
    if (narrow) {
        coopMatLoadTensorNV(terms, Elements(base).values, 0, place, widen_element);
    } else {
        coopMatLoadTensorNV(terms, Floats(base).values, 0, place);
    }
    return terms;
}

// Applies the activation. The driver's conversion to bf16 truncates, so this also rounds such a result first.
float finish_element(const uint row, const uint column, const float value) {
    vec4 result = activate(vec4(value), OPTIONS);
    if (NARROW && INPUT_TYPE == BF16) {
        result = uintBitsToFloat(unpack_quad(pack_quad(floatBitsToUint(result)), BF16));
    }
    return result.x;
}

void finish_tile() {
    sums *= uintBitsToFloat(task.alpha);
    if ((OPTIONS & ADDS_C) != 0) {
        sums += load_addend(C, NARROW) * uintBitsToFloat(task.beta);
    }
    if ((OPTIONS & ADDS_BIAS) != 0) {
        sums += load_addend(BIAS, (OPTIONS & NARROW_BIAS) != 0);
    }
    coopMatPerElementNV(sums, sums, finish_element);
    DECLARE_PLACE(Constant, OUT, NARROW);
    if (NARROW) {
        // No device has accumulators of bf16, so the result is converted to a matrix for use as A.
        coopMatStoreTensorNV(Matrix(Element, TILE_M, TILE_N, A)(sums), Elements(base).values, 0, place);
    } else {
        coopMatStoreTensorNV(sums, Floats(base).values, 0, place);
    }
}

void main() {
    if (!begin_tile()) {
        return;
    }
    sums = Sums(0);
    multiply_tile();
    finish_tile();
}
