#version 450
// A link of a chain of launches. It adds to a count, and writes the grid of the next link.
layout(local_size_x = 1) in;

layout(binding = 0) buffer State {
    uint count;
    uint grid[3];
};
layout(push_constant) uniform Params { uint amount; };

void main() {
    if (gl_WorkGroupID.x == gl_NumWorkGroups.x - 1) {
        count += amount;
        grid = uint[](1, 1, 1);
    }
}
