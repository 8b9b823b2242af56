#version 450
// Computes the softmax of each row of 4,096 values. A workgroup holds its row in registers, so it reads the row
// only once. Subgroups must have at least 4 invocations. The file includes no other, because the benchmark also
// compiles it from its text.
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require

#ifndef LOWEST
#define LOWEST -1e30
#endif

layout(local_size_x = 256) in;
layout(binding = 0) readonly restrict buffer Rows { vec4 rows[]; };
layout(binding = 1) writeonly restrict buffer Result { vec4 result[]; };

const uint VECTORS = 4;

shared float subgroup_maxima[gl_WorkGroupSize.x / 4];
shared float subgroup_sums[gl_WorkGroupSize.x / 4];

float workgroup_max(vec4 values) {
    float most = subgroupMax(max(max(values.x, values.y), max(values.z, values.w)));
    if (subgroupElect()) {
        subgroup_maxima[gl_SubgroupID] = most;
    }
    barrier();
    for (uint i = gl_SubgroupInvocationID; i < gl_NumSubgroups; i += gl_SubgroupSize) {
        most = max(most, subgroup_maxima[i]);
    }
    return subgroupMax(most);
}

float workgroup_sum(vec4 values) {
    float sum = subgroupAdd(values.x + values.y + values.z + values.w);
    if (subgroupElect()) {
        subgroup_sums[gl_SubgroupID] = sum;
    }
    barrier();
    sum = 0;
    for (uint i = gl_SubgroupInvocationID; i < gl_NumSubgroups; i += gl_SubgroupSize) {
        sum += subgroup_sums[i];
    }
    return subgroupAdd(sum);
}

void main() {
    uint first = gl_WorkGroupID.x * gl_WorkGroupSize.x * VECTORS + gl_LocalInvocationID.x;
    vec4 values[VECTORS];
    vec4 maxima = vec4(LOWEST);
    [[unroll]] for (uint i = 0; i < VECTORS; i++) {
        values[i] = rows[first + i * gl_WorkGroupSize.x];
        maxima = max(maxima, values[i]);
    }
    float most = workgroup_max(maxima);
    vec4 sums = vec4(0);
    [[unroll]] for (uint i = 0; i < VECTORS; i++) {
        values[i] = exp(values[i] - most);
        sums += values[i];
    }
    float scale = 1 / workgroup_sum(sums);
    [[unroll]] for (uint i = 0; i < VECTORS; i++) {
        result[first + i * gl_WorkGroupSize.x] = values[i] * scale;
    }
}
