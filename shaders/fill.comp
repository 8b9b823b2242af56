#version 450
// The Vulkan backend's fill with a pattern of 8 bytes, which vkCmdFillBuffer cannot do. The destination is a whole
// number of aligned 16-byte vectors. Each invocation stores four of them, a workgroup's width apart.

const uint INVOCATIONS = 128;
const uint VECTORS_PER_INVOCATION = 4;

layout(local_size_x = INVOCATIONS) in;

layout(binding = 0) writeonly buffer To { uvec4 to[]; };

layout(push_constant) uniform Params {
    uvec2 pattern;
    uint count; // how many vectors to fill
};

void main() {
    uint first = VECTORS_PER_INVOCATION * INVOCATIONS * gl_WorkGroupID.x + gl_LocalInvocationID.x;
    for (uint i = 0; i < VECTORS_PER_INVOCATION; i++) {
        uint vector = first + i * INVOCATIONS;
        if (vector < count) {
            to[vector] = pattern.xyxy;
        }
    }
}
