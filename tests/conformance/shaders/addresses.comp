// Walks a linked list in one buffer, and writes to another by address arithmetic.
#version 450
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 4) in;

layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node {
    Node next;
    uvec2 values;
};
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
layout(buffer_reference, buffer_reference_align = 4) buffer Quad { uvec4 value; };
layout(push_constant) uniform Params {
    Node head;
    uvec2 results;
};

void main() {
    uint i = gl_LocalInvocationIndex, sum = 0;
    Node node = head;
    for (uint step = 0; step <= i && uint64_t(node) != 0; step++) {
        sum = sum * 10 + node.values[step % 2];
        node = node.next;
    }
    Word words = Word(results);
    (words + i).value = sum;
    atomicAdd(words[4].value, sum);
    if (i == 0) {
        Quad(uint64_t(words) + 20).value = uvec4(1, 2, 3, uvec2(head.next).x - uvec2(head).x);
    }
}
