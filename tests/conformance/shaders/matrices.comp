// Each subgroup takes its own A, B and C, and stores P = A B + C by rows and a function of it by columns.
// A is read by rows from an array of uvec4, 16 bytes in; B, in either layout, from shared memory.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_bfloat16 : enable
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 1;
layout(constant_id = 2) const uint N = 1;
layout(constant_id = 3) const uint K = 1;

#define MATRIX(type, rows, columns, use) coopmat<type, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
#define SUMS(type) MATRIX(type, M, N, Accumulator)
const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor, BY_COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;
const uint PITCH = 48, AREA = PITCH * PITCH, SUBGROUPS = 2; // every matrix lies in a square of this pitch

layout(binding = 0) readonly buffer A { uvec4 a_quads[]; };
layout(binding = 1) readonly buffer B { INPUT b_values[]; };
layout(binding = 2) buffer C { SUM c_values[]; };
layout(binding = 3) writeonly buffer D { SUM d_values[]; };
layout(binding = 4) readonly buffer E { float16_t e_values[]; };
shared INPUT staged[SUBGROUPS * AREA];

SUMS(SUM) twice_plus_three(SUMS(SUM) x) {
#ifdef GL_EXT_bfloat16
    SUMS(SUM) terms[2] = {x * SUM(4), -SUMS(SUM)(SUM(3))};
#else // A glslang of before that extension makes invalid SPIR-V of such an initialiser.
    SUMS(SUM) terms[2];
    terms[0] = x * SUM(4);
    terms[1] = -SUMS(SUM)(SUM(3));
#endif
    return terms[0] / SUMS(SUM)(SUM(2)) - terms[1 + gl_WorkGroupID.x];
}

void main() {
    // Never run. Synchronization validation reports false hazards on a buffer that only matrices touch.
    if (gl_WorkGroupID.x > 0) {
        d_values[0] = c_values[0]++ + SUM(a_quads[0].x) + SUM(e_values[0]);
    }
    for (uint i = gl_LocalInvocationIndex; i < SUBGROUPS * AREA; i += gl_WorkGroupSize.x) {
        staged[i] = b_values[i];
    }
    barrier();
    uint start = gl_SubgroupID * AREA;
    MATRIX(INPUT, M, K, A) a;
    MATRIX(INPUT, K, N, B) b;
    SUMS(SUM) c;
    coopMatLoad(a, a_quads, 1 + start * INPUT_BYTES / 16, PITCH * INPUT_BYTES / 16, BY_ROWS);
    coopMatLoad(b, staged, start, PITCH, B_LAYOUT);
    coopMatLoad(c, c_values, start, PITCH, BY_ROWS);
    SUMS(SUM) product = coopMatMulAdd(a, b, c);
    coopMatStore(product, c_values, start, PITCH, BY_ROWS);

    SUMS(SUM) mapped = twice_plus_three(product) - c;
    for (int i = 0; i < mapped.length(); i++) {
        mapped[i] += c[i] * c[i];
    }
#if CONVERTS
    SUMS(float16_t) extra;
    coopMatLoad(extra, e_values, start, PITCH, BY_COLUMNS);
    mapped = mapped + SUMS(SUM)(extra + SUMS(float16_t)(c));
#endif
    coopMatStore(mapped, d_values, start, PITCH, BY_COLUMNS);
}
