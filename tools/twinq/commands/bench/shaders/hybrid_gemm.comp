#version 450
// Computes A x B^T from f16 inputs to f32 results, on the tensor cores and the ordinary cores at once.
//
// Eight subgroups (2 x 4) compute a tile of 8M x 8N in the upper rows of the output, with matrix instructions.
// Four more compute a strip of 4 * STRIP_ROWS rows below all those tiles, over the same columns, with FMAs. All
// of them read global memory directly, so there is no barrier.
//
// The inputs have the layout that block_k.comp makes, in which a fragment is contiguous. Sizes are whole tiles.
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 16;
layout(constant_id = 2) const uint N = 16;
layout(constant_id = 3) const uint K = 16;
layout(constant_id = 4) const uint STRIP_ROWS = 1;

const uint TENSOR_SUBGROUPS = 8, ORDINARY_SUBGROUPS = 4;
const uint SUBGROUPS_ACROSS = 4;
const uint FRAGMENTS_DOWN = 4, FRAGMENTS_ACROSS = 2; // per subgroup
const uint TILE_FRAGMENTS = 8;                       // along each side
const uint STRIP_HEIGHT = ORDINARY_SUBGROUPS * STRIP_ROWS;
const uint MAX_STRIP_HEIGHT = 8;
const uint BLOCK_VECTORS = K / 8;

layout(binding = 0) writeonly buffer Results { float results[]; };
layout(binding = 1) readonly buffer A { uvec4 a[]; };
layout(binding = 2) readonly buffer B { uvec4 b[]; };
layout(push_constant) uniform Params {
    uint rows;
    uint columns;
    uint k_blocks;
};

#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

void multiply_tile(uint subgroup) {
    uint row = (gl_WorkGroupID.y * TILE_FRAGMENTS + subgroup / SUBGROUPS_ACROSS * FRAGMENTS_DOWN) * M;
    uint column = (gl_WorkGroupID.x * TILE_FRAGMENTS + subgroup % SUBGROUPS_ACROSS * FRAGMENTS_ACROSS) * N;
    Sums sums[FRAGMENTS_DOWN * FRAGMENTS_ACROSS];
    [[unroll]] for (uint i = 0; i < FRAGMENTS_DOWN * FRAGMENTS_ACROSS; i++) {
        sums[i] = Sums(0);
    }
    for (uint block = 0; block < k_blocks; block++) {
        coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> right[FRAGMENTS_ACROSS];
        [[unroll]] for (uint j = 0; j < FRAGMENTS_ACROSS; j++) {
            coopMatLoad(right[j], b, (block * columns + column + j * N) * BLOCK_VECTORS, BLOCK_VECTORS,
                        gl_CooperativeMatrixLayoutColumnMajor);
        }
        [[unroll]] for (uint i = 0; i < FRAGMENTS_DOWN; i++) {
            coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left;
            coopMatLoad(left, a, (block * rows + row + i * M) * BLOCK_VECTORS, BLOCK_VECTORS,
                        gl_CooperativeMatrixLayoutRowMajor);
            [[unroll]] for (uint j = 0; j < FRAGMENTS_ACROSS; j++) {
                sums[i * FRAGMENTS_ACROSS + j] = coopMatMulAdd(left, right[j], sums[i * FRAGMENTS_ACROSS + j]);
            }
        }
    }
    [[unroll]] for (uint i = 0; i < FRAGMENTS_DOWN * FRAGMENTS_ACROSS; i++) {
        uint corner = (row + i / FRAGMENTS_ACROSS * M) * columns + column + i % FRAGMENTS_ACROSS * N;
        coopMatStore(sums[i], results, corner, columns, gl_CooperativeMatrixLayoutRowMajor);
    }
}

float add_products(float sum, uvec4 left, uvec4 right) {
    [[unroll]] for (uint i = 0; i < 4; i++) {
        vec2 x = unpackHalf2x16(left[i]);
        vec2 y = unpackHalf2x16(right[i]);
        sum = fma(x.y, y.y, fma(x.x, y.x, sum));
    }
    return sum;
}

// An invocation takes one column of the strip, which is as high as all four subgroups' rows.
void multiply_strip(uint invocation) {
    uint row = gl_NumWorkGroups.y * TILE_FRAGMENTS * M + gl_WorkGroupID.y * STRIP_HEIGHT;
    for (uint j = invocation; j < TILE_FRAGMENTS * N; j += ORDINARY_SUBGROUPS * gl_SubgroupSize) {
        uint column = gl_WorkGroupID.x * TILE_FRAGMENTS * N + j;
        float sums[MAX_STRIP_HEIGHT] = {0, 0, 0, 0, 0, 0, 0, 0};
        for (uint block = 0; block < k_blocks; block++) {
            [[unroll]] for (uint k = 0; k < BLOCK_VECTORS; k++) {
                uvec4 right = b[(block * columns + column) * BLOCK_VECTORS + k];
                [[unroll]] for (uint i = 0; i < STRIP_HEIGHT; i++) {
                    sums[i] = add_products(sums[i], a[(block * rows + row + i) * BLOCK_VECTORS + k], right);
                }
            }
        }
        [[unroll]] for (uint i = 0; i < STRIP_HEIGHT; i++) {
            results[(row + i) * columns + column] = sums[i];
        }
    }
}

void main() {
    uint invocation = (gl_SubgroupID - TENSOR_SUBGROUPS) * gl_SubgroupSize + gl_SubgroupInvocationID;
    if (gl_SubgroupID < TENSOR_SUBGROUPS) {
        multiply_tile(gl_SubgroupID);
    } else if (STRIP_ROWS > 0) {
        multiply_strip(invocation);
    }
}
