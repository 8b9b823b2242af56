#version 450
// The Vulkan backend's guard of an indirect launch. It copies the launch's three counts to where
// vkCmdDispatchIndirect reads them, or writes an empty grid if one of them is 0 or past the device's limit.

layout(local_size_x = 1) in;

layout(binding = 0) writeonly buffer Guarded { uint guarded[3]; };
layout(binding = 1) readonly buffer Words { uint words[]; };

layout(push_constant) uniform Params {
    uvec3 max_groups;
    uint first; // the index of the first count in `words`
};

void main() {
    uvec3 groups = uvec3(words[first], words[first + 1], words[first + 2]);
    // A count of 0 wraps around, and so fails the same test as one that is too large.
    if (any(greaterThanEqual(groups - 1, max_groups))) {
        groups = uvec3(0);
    }
    guarded = uint[](groups.x, groups.y, groups.z);
}
