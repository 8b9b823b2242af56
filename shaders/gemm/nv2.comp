#version 450
// GEMM on the matrix units, through VK_NV_cooperative_matrix2.
//
// Tiling: a workgroup holds its TILE_M x TILE_N as one matrix, which the driver spreads over the subgroups.
// Pipeline: the driver's. It overlaps loads with products only within straight code, and only where it can see
// that they are aligned and need no clamping. So whole steps of inner tiles run unrolled, with no clamping.
// Limits: the inputs are f16 or bf16, their rows are aligned to 16 bytes, and no matrix spans 2 GiB. The
// epilogue is expanded for every element, so its options are a constant.
#extension GL_GOOGLE_include_directive : require
#extension GL_NV_cooperative_matrix2 : require
#include "cooperative.glsl"
#include "task.glsl"
#include "activation.glsl"

layout(constant_id = 10) const uint UNROLLED_STEPS = 4;
layout(constant_id = 11) const uint OPTIONS = 0;

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Elements { Element values[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Floats { float values[]; };

#define Tile(Type) coopmat<Type, gl_ScopeWorkgroup, TILE_M, TILE_N, gl_MatrixUseAccumulator>
Tile(float) sums;

// Of this workgroup's part of an input. The masks change nothing, but show the alignment to the compiler.
#define DECLARE_LAYOUT(name, CLAMP, operand, rows, columns)                          \
    tensorLayoutNV<2, CLAMP> name = createTensorLayoutNV(2, CLAMP);                  \
    name = setTensorLayoutDimensionNV(name, rows, columns);                          \
    name = setTensorLayoutStrideNV(name, task.leading[operand] & -CHUNK_ELEMENTS, 1)

#define DECLARE_LAYOUTS(CLAMP)                                                                             \
    DECLARE_LAYOUT(layout_a, CLAMP, A, TRANSPOSED_A ? depth : size.x, TRANSPOSED_A ? size.x : depth);      \
    DECLARE_LAYOUT(layout_b, CLAMP, B, TRANSPOSED_B ? size.y : depth, TRANSPOSED_B ? depth : size.y)

// A macro, since layouts that clamp and those that do not are different types.
#define MULTIPLY_STEP(step)                                                                              \
    {                                                                                                    \
        coopmat<Element, gl_ScopeWorkgroup, TILE_M, TILE_K, gl_MatrixUseA> tile_a;                       \
        coopmat<Element, gl_ScopeWorkgroup, TILE_K, TILE_N, gl_MatrixUseB> tile_b;                       \
        uint at = (step) * TILE_K;                                                                       \
        if (TRANSPOSED_A) {                                                                              \
            coopMatLoadTensorNV(tile_a, a.values, 0, sliceTensorLayoutNV(layout_a, at, TILE_K, 0, TILE_M), transposed); \
        } else {                                                                                         \
            coopMatLoadTensorNV(tile_a, a.values, 0, sliceTensorLayoutNV(layout_a, 0, TILE_M, at, TILE_K)); \
        }                                                                                                \
        if (TRANSPOSED_B) {                                                                              \
            coopMatLoadTensorNV(tile_b, b.values, 0, sliceTensorLayoutNV(layout_b, 0, TILE_N, at, TILE_K), transposed); \
        } else {                                                                                         \
            coopMatLoadTensorNV(tile_b, b.values, 0, sliceTensorLayoutNV(layout_b, at, TILE_K, 0, TILE_N)); \
        }                                                                                                \
        sums = coopMatMulAdd(tile_a, tile_b, sums);                                                      \
    }

void multiply_tile(uvec2 size) {
    Elements a = Elements(tile_start(A));
    Elements b = Elements(tile_start(B));
    tensorViewNV<2, false, 1, 0> transposed = createTensorViewNV(2, false, 1, 0);
    uint depth = tile_depth();
    uint step = 0;
    if (size == uvec2(TILE_M, TILE_N)) {
        DECLARE_LAYOUTS(gl_CooperativeMatrixClampModeUndefinedNV);
        [[dont_unroll]] for (; step + UNROLLED_STEPS <= depth / TILE_K; step += UNROLLED_STEPS) {
            [[unroll]] for (uint index = 0; index < UNROLLED_STEPS; index++) {
                MULTIPLY_STEP(step + index)
            }
        }
    }
    DECLARE_LAYOUTS(gl_CooperativeMatrixClampModeConstantNV);
    [[dont_unroll]] for (; step < divide_up(depth, TILE_K); step++) {
        MULTIPLY_STEP(step)
    }
}

// Declares `base`, an aligned address, and `place`, where the tile lies from there.
#define DECLARE_PLACE(CLAMP, matrix, narrow)                                             \
    uint element_bytes = narrow ? INPUT_BYTES : 4;                                       \
    Address start = address_of(matrix, corner.x, corner.y, element_bytes);               \
    Address base = start - uint(start) % CHUNK_BYTES;                                    \
    uint skip = uint(start) % CHUNK_BYTES / element_bytes;                               \
    tensorLayoutNV<2, CLAMP> place = createTensorLayoutNV(2, CLAMP);                     \
    place = setTensorLayoutDimensionNV(place, matrix == BIAS ? 1 : size.x, skip + size.y); \
    place = setTensorLayoutStrideNV(place, matrix == BIAS ? 2 * TILE_N : task.leading[matrix % 4], 1); \
    place = sliceTensorLayoutNV(place, 0, TILE_M, skip, TILE_N)

// Clamping to the edge repeats the bias's one row.
Tile(float) load_addend(uint matrix, bool narrow, uvec2 size) {
    DECLARE_PLACE(gl_CooperativeMatrixClampModeClampToEdgeNV, matrix, narrow);
    if (narrow) {
        Tile(Element) terms;
        coopMatLoadTensorNV(terms, Elements(base).values, 0, place);
        return Tile(float)(terms);
    }
    Tile(float) terms;
    coopMatLoadTensorNV(terms, Floats(base).values, 0, place);
    return terms;
}

float activate_element(const uint row, const uint column, const float value) {
    return activate(vec4(value), OPTIONS).x;
}

void finish_tile(uvec2 size) {
    const bool NARROW = (OPTIONS & NARROW_OUT) != 0;
    sums *= uintBitsToFloat(task.alpha);
    if ((OPTIONS & ADDS_C) != 0) {
        sums += load_addend(C, NARROW, size) * uintBitsToFloat(task.beta);
    }
    if ((OPTIONS & ADDS_BIAS) != 0) {
        sums += load_addend(BIAS, (OPTIONS & NARROW_BIAS) != 0, size);
    }
    if ((OPTIONS & ACTIVATION_MASK) != 0) {
        coopMatPerElementNV(sums, sums, activate_element);
    }
    DECLARE_PLACE(gl_CooperativeMatrixClampModeConstantNV, OUT, NARROW);
    if (NARROW) {
        coopMatStoreTensorNV(Tile(Element)(sums), Elements(base).values, 0, place);
    } else {
        coopMatStoreTensorNV(sums, Floats(base).values, 0, place);
    }
}

void main() {
    if (!begin_tile()) {
        return;
    }
    uvec2 size = tile_size();
    sums = Tile(float)(0);
    multiply_tile(size);
    finish_tile(size);
}
