#version 450
// result = a * x + y. An invocation takes VECTORS vectors, a workgroup apart, so that accesses coalesce.
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 256) in;
layout(binding = 0) readonly restrict buffer X { vec4 x[]; };
layout(binding = 1) readonly restrict buffer Y { vec4 y[]; };
layout(binding = 2) writeonly restrict buffer Result { vec4 result[]; };
layout(push_constant) uniform Params {
    uint count; // of vectors
    float a;
};

const uint VECTORS = 2;

void main() {
    uint first = gl_WorkGroupID.x * gl_WorkGroupSize.x * VECTORS + gl_LocalInvocationID.x;
    [[unroll]] for (uint turn = 0; turn < VECTORS; turn++) {
        uint i = first + turn * gl_WorkGroupSize.x;
        if (i < count) {
            result[i] = a * x[i] + y[i];
        }
    }
}
