#version 450
// The Vulkan backend's guard of indirect dispatches. Each invocation copies one grid to where
// vkCmdDispatchIndirect reads it. It writes an empty grid instead if a count is 0 or past the device's limit, or
// if a repeating graph has stopped.

layout(local_size_x = 128) in;

layout(binding = 0) writeonly buffer Guarded { uint guarded[]; };
layout(binding = 1) readonly buffer Grids { uint grids[]; };
layout(binding = 2) readonly buffer Condition { uint condition[]; };

const uint STOP_IF_ZERO = 1;
const uint STOP_IF_NONZERO = 2;

layout(push_constant) uniform Params {
    uvec3 max_groups;
    uint count; // how many grids there are
    uint first; // the index in `grids` at which they begin
    uint word;  // the index in `condition` of the word that may say stop
    uint stop;  // one of the constants above, or 0 if the word does not matter
};

void main() {
    if (gl_GlobalInvocationID.x >= count) {
        return;
    }
    uint at = 3 * gl_GlobalInvocationID.x;
    uvec3 groups = uvec3(grids[first + at], grids[first + at + 1], grids[first + at + 2]);
    bool has_stopped = stop == (condition[word] == 0 ? STOP_IF_ZERO : STOP_IF_NONZERO);
    // A count of 0 wraps around, and so fails the same test as one that is too large.
    if (has_stopped || any(greaterThanEqual(groups - 1, max_groups))) {
        groups = uvec3(0);
    }
    guarded[at] = groups.x;
    guarded[at + 1] = groups.y;
    guarded[at + 2] = groups.z;
}
