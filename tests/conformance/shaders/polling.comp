// The first workgroup polls a flag, for a bounded time, that the second sets once it has seen the first start.
#version 450
layout(binding = 0) QUALIFIER buffer Flags { uint started, flag, seen; };

void main() {
    const uint patience = 1 << 20;
    if (gl_WorkGroupID.x == 0) {
        uint value = flag;
        started = 1 + value;
        for (uint i = 0; i < patience && value == 0; i++) {
            value = flag;
        }
        seen = value;
    } else {
        uint value = 0;
        for (uint i = 0; i < patience && value == 0; i++) {
            value = started;
        }
        flag = 41 + value;
    }
}
