#version 450
// The tiniest useful kernel: one invocation adds 1 to a counter in memory, `ticks` times over.
layout(local_size_x = 1) in;

layout(binding = 0) volatile buffer Counter { uint counter; };
layout(push_constant) uniform Params { uint ticks; };

void main() {
    for (uint i = 0; i < ticks; i++) {
        counter += 1;
    }
}
