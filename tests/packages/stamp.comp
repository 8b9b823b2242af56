// stamp-0.1.twq is this shader as twinq 0.1 packaged it, with --arch 75 --arch 90.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Words { uint words[]; };
layout(push_constant) uniform Params { uint value; };

void main() {
    words[gl_LocalInvocationIndex] = value;
}
