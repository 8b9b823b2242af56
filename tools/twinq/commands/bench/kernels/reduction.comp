#version 450
// Each workgroup sums one segment of the input. A second launch of one workgroup sums the sums.
#extension GL_GOOGLE_include_directive : require
#include "workgroup_sum.glsl"

layout(binding = 0) readonly restrict buffer Values { uvec4 values[]; };
layout(binding = 1) writeonly restrict buffer Sums { uint sums[]; };
layout(push_constant) uniform Params {
    uint segment; // in vectors
};

void main() {
    uint first = gl_WorkGroupID.x * segment;
    uvec4 partial = uvec4(0);
    for (uint i = gl_LocalInvocationID.x; i < segment; i += gl_WorkGroupSize.x) {
        partial += values[first + i];
    }
    uint sum = workgroup_sum(partial.x + partial.y + partial.z + partial.w);
    if (gl_LocalInvocationID.x == 0) {
        sums[gl_WorkGroupID.x] = sum;
    }
}
