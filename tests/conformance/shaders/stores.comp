// Stores through every layout into buffers whose other bytes must stay as they are.
#version 450
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require

struct Mixed {
    uvec2 pair;
    uvec4 quad;
};
struct Nest {
    uint items[2];
    bool flag;
};
layout(binding = 0, std430) buffer Std430 {
    uvec3 triples[2];
    layout(row_major) mat2x3 by_rows;
    Nest nest430;
};
layout(binding = 1, std140) buffer Std140 {
    mat2 padded;
    Nest nest140;
};
layout(binding = 2, scalar) buffer Scalar {
    uint first;
    Mixed mixed[2];
    u8vec3 bytes[2];
    f16vec3 halves;
    uint16_t shorts[3];
};

void main() {
    triples[1] = uvec3(1, 2, 3);
    triples[0].zx = uvec2(4, 5);
    by_rows = mat2x3(1, 2, 3, 4, 5, 6);
    by_rows[1] = by_rows[1].zyx;
    nest430 = Nest(uint[](6, 7), true);
    padded[1] = vec2(7, 8);
    nest140 = nest430;
    mixed[1] = Mixed(uvec2(8, 9), uvec4(10, 11, 12, 13));
    bytes[1] = u8vec3(1, 2, 3);
    halves.yz = f16vec2(1, -2);
    shorts[1] = uint16_t(0x1234);
}
