#version 450
// Resizes an image through a linear sampler. Each invocation makes one texel of the result.

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba8) writeonly restrict uniform image2D result;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    vec2 position = (vec2(texel) + 0.5) / vec2(imageSize(result));
    imageStore(result, texel, textureLod(source, position, 0));
}
