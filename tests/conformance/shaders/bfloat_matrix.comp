#version 460
// Rounds a matrix of f32 to bf16. A device's only matrices of bf16 are factors, and sums become those only with
// NVIDIA's second extension.
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_bfloat16 : require

layout(local_size_x = 32) in;
layout(binding = 0) buffer Wide { float wide[]; };
layout(binding = 1) buffer Narrow { uint narrow[]; };

void main() {
    // Never run. Synchronization validation reports false hazards on a buffer that only matrices touch.
    if (gl_WorkGroupID.x > 0) {
        narrow[0] += uint(wide[0]++);
    }
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> sums;
    coopMatLoad(sums, wide, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
    coopMatStore(coopmat<bfloat16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>(sums), narrow, 0, 8,
                 gl_CooperativeMatrixLayoutRowMajor);
}
