// Several sets, an array of buffers, an unused slot, lengths of ranges, and one buffer bound twice.
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Results { uint results[]; };
layout(binding = 2) readonly buffer Part { uint head; uvec2 items[]; } parts[3];
layout(set = 2, binding = 0) coherent buffer First { uint first[]; };
layout(set = 2, binding = 1) coherent buffer Second { uint second[]; };
layout(push_constant) uniform Params { uint chosen; };

void main() {
    uint i = gl_LocalInvocationIndex;
    results[i] = parts[chosen].items[i % 2].y + 1000 * parts[0].head;
    uint before = second[i];
    first[i] = 500 + i;
    memoryBarrierBuffer();
    results[4 + i] = second[i] - before;
    if (i == 0) {
        results[8] = parts[chosen].items.length() + 100 * parts[1].items.length() + 10000 * results.length();
    }
}
