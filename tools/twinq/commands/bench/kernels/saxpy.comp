#version 450
// result = a * x + y. Each invocation takes VECTORS vectors that lie a workgroup's width apart, so that
// neighbouring invocations access neighbouring memory.
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 256) in;
layout(binding = 0) readonly restrict buffer X { vec4 x[]; };
layout(binding = 1) readonly restrict buffer Y { vec4 y[]; };
layout(binding = 2) writeonly restrict buffer Result { vec4 result[]; };
layout(push_constant) uniform Params {
    uint count; // in vectors
    float a;
};

const uint VECTORS = 2;

void main() {
    uint first = gl_WorkGroupID.x * gl_WorkGroupSize.x * VECTORS + gl_LocalInvocationID.x;
    [[unroll]] for (uint vector = 0; vector < VECTORS; vector++) {
        uint i = first + vector * gl_WorkGroupSize.x;
        if (i < count) {
            result[i] = a * x[i] + y[i];
        }
    }
}
