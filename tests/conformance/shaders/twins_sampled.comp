#version 450
// Reads an image in every way that samplers allow, once for each position of a list (image_twins.c).
#extension GL_EXT_samplerless_texture_functions : require

layout(local_size_x = 64) in;
struct Position {
    ivec4 texel; // w is the level
    vec4 point;
    uvec4 value;
};
layout(binding = 0) readonly buffer Positions { Position positions[]; };
layout(binding = 1) writeonly buffer Results { uvec4 results[][12]; };
layout(binding = 2) uniform SAMPLER combined;
layout(binding = 3) uniform TEXTURE separate;
layout(binding = 4) uniform sampler samplers[2];

VECTOR sample_with(TEXTURE image, sampler how, vec4 point) {
    return textureLod(SAMPLER(image, how), point.PLACE, point.w);
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    ivec4 texel = positions[i].texel;
    vec4 point = positions[i].point;
    results[i][0] = BITS(texelFetch(combined, texel.PLACE, 0));
    results[i][1] = BITS(texelFetch(separate, texel.PLACE, texel.w));
    results[i][2] = BITS(textureLod(combined, point.PLACE, 0));
    results[i][3] = BITS(textureLod(combined, point.PLACE, point.w));
    results[i][4] = BITS(textureLodOffset(combined, point.PLACE, point.w, ivec3(-8, 7, 1).AXES));
    results[i][5] = BITS(textureGrad(combined, point.PLACE, point.yzx.AXES / 8, point.zxy.AXES / 8));
    results[i][6] = BITS(sample_with(separate, samplers[gl_WorkGroupID.x % 2], point));
    results[i][7].PLACE = textureSize(separate, texel.w);
    results[i][7].w = textureQueryLevels(combined);
#if GATHERS
    results[i][8] = BITS(textureGather(combined, point.PLACE, 0));
    results[i][9] = BITS(textureGather(combined, point.PLACE, 3));
    results[i][10] = BITS(textureGatherOffset(SAMPLER(separate, samplers[1]), point.PLACE, ivec2(3, -5), 1));
#endif
}
