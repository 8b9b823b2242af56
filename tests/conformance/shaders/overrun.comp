// Saves an element of type ELEMENT and overwrites it, with no regard for the size of the buffer.
#version 450
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#ifndef INDEX
#define INDEX uint
#endif
layout(local_size_x = 64) in;
layout(binding = 0) buffer Elements { ELEMENT elements[]; };
layout(binding = 1) buffer Results { uvec4 results[]; };
layout(push_constant) uniform Params { uint first; };

void main() {
    uint i = gl_LocalInvocationIndex;
    INDEX at = INDEX(first + i);
#ifdef BY_COMPONENTS
    results[i] = uvec4(elements[at].x, elements[at].y, elements[at].z, elements[at].w);
#else
    results[i] = uvec4(WIDE(elements[at]) PADDING);
#endif
    elements[at] = ELEMENT(WIDE(i + 1));
}
