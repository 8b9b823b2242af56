#version 450
// A 3 x 3 binomial blur from one storage image to another, clamped at the edges. Each invocation makes one
// texel, and leaves the sharing of neighbours to the caches.
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0, rgba8) readonly restrict uniform image2D source;
layout(binding = 1, rgba8) writeonly restrict uniform image2D result;

void main() {
    ivec2 texel = ivec2(gl_GlobalInvocationID.xy);
    ivec2 last = imageSize(source) - 1;
    vec4 sum = vec4(0);
    [[unroll]] for (int y = -1; y <= 1; y++) {
        [[unroll]] for (int x = -1; x <= 1; x++) {
            float weight = (2 - abs(x)) * (2 - abs(y)) / 16.0;
            sum += weight * imageLoad(source, clamp(texel + ivec2(x, y), ivec2(0), last));
        }
    }
    imageStore(result, texel, sum);
}
