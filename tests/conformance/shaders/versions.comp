// Compiled to each version of SPIR-V. Those before 1.3 use BufferBlock, and 1.6 uses LocalSizeId.
#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float scale = 1;
layout(constant_id = 2) const bool reversed = false;

struct Pair {
    float value;
    uint count;
};
layout(binding = 0) buffer Pairs { Pair pairs[]; };
layout(binding = 1) uniform Offset { Pair offset; };
shared Pair staged[gl_WorkGroupSize.x];

void main() {
    uint i = gl_LocalInvocationIndex;
    staged[i] = pairs[i];
    barrier();
    Pair pair = staged[reversed ? gl_WorkGroupSize.x - 1 - i : i];
    Pair added = offset;
    pairs[i] = Pair(pair.value * scale + added.value, pair.count + added.count + pairs.length());
}
