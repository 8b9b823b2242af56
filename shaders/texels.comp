#version 450
// The Vulkan backend's copy between a box of an image and rows in a buffer. The image is bound as unsigned
// integers of its texels' size, so that the bits pass unchanged. TO_IMAGE gives the direction, and VOLUME says
// whether the image is 3-D or has 2-D layers.
//
// A workgroup copies a tile of 32 x 16 texels. Each invocation loads four texels of a column, 4 rows apart,
// before it stores any.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_image_load_formatted : require

const uint INVOCATIONS = 128;
const uint TILE_WIDTH = 32;
const uint ROWS_AT_ONCE = INVOCATIONS / TILE_WIDTH;
const uint TEXELS_PER_INVOCATION = 4;

layout(local_size_x = INVOCATIONS) in;

#if TO_IMAGE
#define ACCESS writeonly
#else
#define ACCESS readonly
#endif
#if VOLUME
layout(binding = 0) uniform ACCESS uimage3D image;
#else
layout(binding = 0) uniform ACCESS uimage2DArray image;
#endif

layout(buffer_reference, buffer_reference_align = 1) buffer Bytes1 { uint8_t value; };
layout(buffer_reference, buffer_reference_align = 2) buffer Bytes2 { uint16_t value; };
layout(buffer_reference, buffer_reference_align = 4) buffer Bytes4 { uint value; };
layout(buffer_reference, buffer_reference_align = 8) buffer Bytes8 { uvec2 value; };
layout(buffer_reference, buffer_reference_align = 16) buffer Bytes16 { uvec4 value; };

layout(push_constant) uniform Params {
    uvec3 offset; // the box's first texel
    uint texel_bytes;
    uvec3 size;
    uint row_bytes;
    uvec2 rows; // the address of the first row
};

// The rows span less than 4 GiB.
uvec2 address_of(uvec3 at) {
    uint carry;
    uint low = uaddCarry(rows.x, (at.z * size.y + at.y) * row_bytes + at.x * texel_bytes, carry);
    return uvec2(low, rows.y + carry);
}

uvec4 load(uvec3 at) {
#if TO_IMAGE
    uvec2 address = address_of(at);
    switch (texel_bytes) {
    case 1: return uvec4(uint(Bytes1(address).value));
    case 2: return uvec4(uint(Bytes2(address).value));
    case 4: return uvec4(Bytes4(address).value);
    case 8: return Bytes8(address).value.xyxy;
    default: return Bytes16(address).value;
    }
#else
    return imageLoad(image, ivec3(offset + at));
#endif
}

void store(uvec3 at, uvec4 texel) {
#if TO_IMAGE
    imageStore(image, ivec3(offset + at), texel);
#else
    uvec2 address = address_of(at);
    switch (texel_bytes) {
    case 1: Bytes1(address).value = uint8_t(texel.x); break;
    case 2: Bytes2(address).value = uint16_t(texel.x); break;
    case 4: Bytes4(address).value = texel.x; break;
    case 8: Bytes8(address).value = texel.xy; break;
    default: Bytes16(address).value = texel; break;
    }
#endif
}

void main() {
    uvec3 first = gl_WorkGroupID * uvec3(TILE_WIDTH, ROWS_AT_ONCE * TEXELS_PER_INVOCATION, 1) +
                  uvec3(gl_LocalInvocationID.x % TILE_WIDTH, gl_LocalInvocationID.x / TILE_WIDTH, 0);
    if (first.x >= size.x) {
        return;
    }
    uvec4 texels[TEXELS_PER_INVOCATION];
    [[unroll]] for (uint i = 0; i < TEXELS_PER_INVOCATION; i++) {
        texels[i] = load(uvec3(first.x, min(first.y + i * ROWS_AT_ONCE, size.y - 1), first.z));
    }
    [[unroll]] for (uint i = 0; i < TEXELS_PER_INVOCATION; i++) {
        if (first.y + i * ROWS_AT_ONCE < size.y) {
            store(first + uvec3(0, i * ROWS_AT_ONCE, 0), texels[i]);
        }
    }
}
