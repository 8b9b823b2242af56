#version 450
// An inclusive prefix sum. reduction.comp has already summed each segment, so no workgroup waits for another.
// A workgroup walks its segment in tiles of one vector per invocation, and carries the total along.
#extension GL_GOOGLE_include_directive : require
#include "workgroup_sum.glsl"

layout(binding = 0) readonly restrict buffer Values { uvec4 values[]; };
layout(binding = 1) readonly restrict buffer Sums { uint segment_sums[]; };
layout(binding = 2) writeonly restrict buffer Result { uvec4 result[]; };
layout(push_constant) uniform Params {
    uint segment; // in vectors; a multiple of the tile
};

void main() {
    uint position = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
    uint earlier = 0;
    for (uint i = position; i < gl_WorkGroupID.x; i += gl_WorkGroupSize.x) {
        earlier += segment_sums[i];
    }
    uint carry = workgroup_sum(earlier);

    for (uint tile = 0; tile < segment; tile += gl_WorkGroupSize.x) {
        uint i = gl_WorkGroupID.x * segment + tile + position;
        uvec4 sums = values[i];
        sums.y += sums.x;
        sums.z += sums.y;
        sums.w += sums.z;
        uint in_subgroup = subgroupExclusiveAdd(sums.w);
        barrier();
        uvec2 in_tile = sum_subgroups(subgroupAdd(sums.w));
        result[i] = sums + (carry + in_tile.x + in_subgroup);
        carry += in_tile.y;
    }
}
