#version 450
// The Vulkan backend's copy or fill of whole words in a repeating graph, where it must be a dispatch so that an
// empty grid can skip it. Each invocation loads four words, a workgroup's width apart, before it stores any. The
// grid may be too small for all the words, and then goes round several times.

const uint INVOCATIONS = 128;
const uint WORDS_PER_INVOCATION = 4;
const uint GROUP_WORDS = INVOCATIONS * WORDS_PER_INVOCATION;

layout(local_size_x = INVOCATIONS) in;

layout(binding = 0) writeonly buffer To { uint to[]; };
layout(binding = 1) readonly buffer From { uint from[]; };

layout(push_constant) uniform Params {
    uvec2 pattern;   // a fill's first two words
    uint count;      // how many words to write
    uint to_first;   // the index in `to` of the first of them
    uint from_first; // likewise in `from`, for a copy
    uint is_copy;
};

void main() {
    uint stride = GROUP_WORDS * gl_NumWorkGroups.x;
    for (uint first = GROUP_WORDS * gl_WorkGroupID.x + gl_LocalInvocationID.x; first < count; first += stride) {
        uint words[WORDS_PER_INVOCATION];
        for (uint i = 0; i < WORDS_PER_INVOCATION; i++) {
            uint word = min(first + i * INVOCATIONS, count - 1);
            words[i] = is_copy != 0 ? from[from_first + word] : pattern[first % 2];
        }
        for (uint i = 0; i < WORDS_PER_INVOCATION; i++) {
            uint word = first + i * INVOCATIONS;
            if (word < count) {
                to[to_first + word] = words[i];
            }
        }
    }
}
