#version 450
// Reorders a matrix from [row][k] to [block of k][row][k in the block], in vectors of 16 bytes. Each workgroup
// moves one row.
layout(local_size_x = 64) in;

layout(binding = 0) writeonly buffer Blocked { uvec4 blocked[]; };
layout(binding = 1) readonly buffer Plain { uvec4 plain[]; };
layout(push_constant) uniform Params {
    uint row_vectors;
    uint block_vectors;
};

void main() {
    uint row = gl_WorkGroupID.x;
    for (uint k = gl_LocalInvocationIndex; k < row_vectors; k += gl_WorkGroupSize.x) {
        uint block_row = k / block_vectors * gl_NumWorkGroups.x + row;
        blocked[block_row * block_vectors + k % block_vectors] = plain[row * row_vectors + k];
    }
}
