#version 450
// Copies one range to another of the same size. A workgroup moves 8 KiB: each invocation loads four 16-byte
// vectors, a workgroup's width apart, before it stores any, so that enough loads are in flight.

const uint INVOCATIONS = 128;
const uint VECTORS_PER_INVOCATION = 4;

layout(local_size_x = INVOCATIONS) in;

layout(binding = 0) restrict writeonly buffer To { uvec4 to[]; };
layout(binding = 1) restrict readonly buffer From { uvec4 from[]; };

void main() {
    uint count = uint(to.length());
    uint first = gl_WorkGroupID.x * INVOCATIONS * VECTORS_PER_INVOCATION + gl_LocalInvocationID.x;
    uvec4 vectors[VECTORS_PER_INVOCATION];
    for (uint i = 0; i < VECTORS_PER_INVOCATION; i++) {
        vectors[i] = from[min(first + i * INVOCATIONS, count - 1)];
    }
    for (uint i = 0; i < VECTORS_PER_INVOCATION; i++) {
        if (first + i * INVOCATIONS < count) {
            to[first + i * INVOCATIONS] = vectors[i];
        }
    }
}
