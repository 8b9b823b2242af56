#version 450
// Reads each element, adds 1 to it `fmas` times by FMA, and writes it. An invocation has two vectors, which
// gives it eight independent chains.
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 128) in;
const uint UNROLLED = 16;

layout(binding = 0) writeonly buffer Results { vec4 results[]; };
layout(binding = 1) readonly buffer Inputs { vec4 inputs[]; };
layout(push_constant) uniform Params {
    uint fmas;
    float one;
};

void main() {
    uint first = 2 * gl_WorkGroupID.x * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
    uint second = first + gl_WorkGroupSize.x;
    vec4 x = inputs[first];
    vec4 y = inputs[second];
    vec4 ones = vec4(one);
    for (uint block = 0; block < fmas / UNROLLED; block++) {
        [[unroll]] for (uint i = 0; i < UNROLLED; i++) {
            x = fma(x, ones, ones);
            y = fma(y, ones, ones);
        }
    }
    for (uint i = 0; i < fmas % UNROLLED; i++) {
        x = fma(x, ones, ones);
        y = fma(y, ones, ones);
    }
    results[first] = x;
    results[second] = y;
}
