#version 450
// Copies to a range of whole 16-byte vectors, one per invocation, from a source at any alignment.

layout(local_size_x = 128) in;

layout(binding = 0) writeonly buffer To { uvec4 to[]; };
layout(binding = 1) readonly buffer FromVectors { uvec4 from_vectors[]; };
layout(binding = 1) readonly buffer FromWords { uint from_words[]; };

layout(push_constant) uniform Params {
    uint skew; // the bytes that the source's binding starts before the source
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
    uint vector = gl_GlobalInvocationID.x;
    if (vector >= to.length()) {
        return;
    }
    if (skew == 0) {
        to[vector] = from_vectors[vector];
    } else {
        to[vector] = load_skewed(vector);
    }
}
