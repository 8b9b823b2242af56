#version 450
// The Vulkan backend's copy within device memory. The destination is a whole number of aligned 16-byte vectors,
// and the source may have any alignment. Each invocation loads two vectors, a workgroup's width apart, before it
// stores either.

const uint INVOCATIONS = 128;

layout(local_size_x = INVOCATIONS) in;

layout(binding = 0) writeonly buffer To { uvec4 to[]; };
layout(binding = 1) readonly buffer FromVectors { uvec4 from_vectors[]; };
layout(binding = 1) readonly buffer FromWords { uint from_words[]; };

layout(push_constant) uniform Params {
    uint count; // how many vectors to copy
    uint skew;  // the source's offset in bytes within its binding
};

uvec4 load_skewed(uint vector) {
    uint first = 4 * vector + skew / 4;
    uvec4 low = uvec4(from_words[first], from_words[first + 1], from_words[first + 2], from_words[first + 3]);
    uint shift = 8 * (skew % 4);
    if (shift == 0) {
        return low;
    }
    return low >> shift | uvec4(low.yzw, from_words[first + 4]) << (32 - shift);
}

void main() {
    uint first = 2 * INVOCATIONS * gl_WorkGroupID.x + gl_LocalInvocationID.x;
    if (first >= count) {
        return;
    }
    uint second = first + INVOCATIONS < count ? first + INVOCATIONS : first;
    uvec4 vectors[2];
    if (skew == 0) {
        vectors = uvec4[](from_vectors[first], from_vectors[second]);
    } else {
        vectors = uvec4[](load_skewed(first), load_skewed(second));
    }
    to[first] = vectors[0];
    to[second] = vectors[1];
}
