#version 450
// Loads and stores images and texel buffers, once for each position of a list (image_twins.c).
#extension GL_EXT_shader_image_load_formatted : require

layout(local_size_x = 64) in;
struct Position {
    ivec4 texel; // w is the index in a texel buffer
    vec4 point;
    uvec4 value;
};
layout(binding = 0) readonly buffer Positions { Position positions[]; };
layout(binding = 1) writeonly buffer Results { uvec4 results[][12]; };
layout(binding = 2 FORMAT) readonly uniform IMAGE source;
layout(binding = 3 FORMAT) uniform IMAGE changed;
layout(binding = 4) uniform FETCHED_BUFFER fetched;
layout(binding = 5 FORMAT) uniform STORED_BUFFER stored;

void main() {
    uint i = gl_GlobalInvocationID.x;
    ivec4 texel = positions[i].texel;
    VECTOR value = FROM_BITS(positions[i].value);
    results[i][0] = BITS(imageLoad(source, texel.PLACE));
    results[i][1] = BITS(imageLoad(changed, texel.PLACE));
    imageStore(changed, texel.PLACE, value);
    results[i][2] = BITS(imageLoad(changed, texel.PLACE));
    results[i][3] = BITS(texelFetch(fetched, texel.w));
    results[i][4] = BITS(imageLoad(stored, texel.w));
    imageStore(stored, texel.w, value);
    results[i][5] = BITS(imageLoad(stored, texel.w));
    results[i][6].PLACE = imageSize(changed);
    results[i][7].xy = ivec2(textureSize(fetched), imageSize(stored));
}
