#version 450
// A shader with as many invocations, shared words and live values as its constants ask for.
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint SHARED_WORDS = 0;
layout(constant_id = 2) const uint LIVE_VALUES = 4;

layout(binding = 0) buffer Numbers { float numbers[]; };
shared float words[SHARED_WORDS + 1];

void main() {
    uint lane = gl_LocalInvocationID.x;
    float factor = numbers[lane];
    if (SHARED_WORDS > 0) {
        words[lane] = factor;
        barrier();
        factor = words[uint(factor)];
    }
    float values[LIVE_VALUES];
    [[unroll]] for (uint i = 0; i < LIVE_VALUES; i++) {
        values[i] = factor + i;
    }
    [[dont_unroll]] for (uint left = uint(numbers[0]); left > 0; left--) {
        [[unroll]] for (uint i = 0; i < LIVE_VALUES; i++) {
            values[i] = fma(values[i], factor, values[(i + 1) % LIVE_VALUES]);
        }
    }
    numbers[lane] = values[0];
}
