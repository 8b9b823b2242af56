// Reads, writes and adds far outside a range, which a checked device must survive.
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 0) buffer Quads { uvec4 quads[]; };
layout(binding = 1) buffer Results { uint results[]; };
layout(push_constant) uniform Params { uint outside[4]; };

void main() {
    uint i = gl_LocalInvocationIndex, far = outside[i];
    results[i] = words[far] | quads[far].w;
    barrier();
    words[far] = 7;
    quads[far] = uvec4(7);
    atomicOr(words[far], 7);
    results[4 + i] = i + 1;
}
