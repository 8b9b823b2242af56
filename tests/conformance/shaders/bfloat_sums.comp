#version 460
// Keeps sums in accumulators of bf16, which no product of most devices gives.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_bfloat16 : require

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint SIDE = 16;
layout(binding = 0) buffer Wide { float wide[]; };
layout(binding = 1) buffer Narrow { uint narrow[]; };

#define SUMS(type) coopmat<type, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseAccumulator>
const uint AREA = SIDE * SIDE;

void main() {
    // Never run. Synchronization validation reports false hazards on a buffer that only matrices touch.
    if (gl_WorkGroupID.x > 0) {
        narrow[0] += uint(wide[0]++);
    }
    // The wide matrix is rounded into the first narrow one. The second narrow one is widened, and then filled.
    SUMS(float) sums;
    SUMS(bfloat16_t) given;
    coopMatLoad(sums, wide, 0, SIDE, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(given, narrow, AREA / 2, SIDE / 2, gl_CooperativeMatrixLayoutRowMajor);
    coopMatStore(SUMS(bfloat16_t)(sums), narrow, 0, SIDE / 2, gl_CooperativeMatrixLayoutRowMajor);
    coopMatStore(SUMS(float)(given), wide, 0, SIDE, gl_CooperativeMatrixLayoutRowMajor);
    SUMS(bfloat16_t) filled = SUMS(bfloat16_t)(bfloat16_t(1.5));
    for (int i = 0; i < filled.length(); i++) {
        filled[i] = bfloat16_t(float(filled[i]) * 3);
    }
    coopMatStore(filled, narrow, AREA / 2, SIDE / 2, gl_CooperativeMatrixLayoutRowMajor);
}
