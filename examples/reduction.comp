// Adds up an array: each invocation takes a share, and each subgroup makes one atomic addition.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x_id = 0) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Total { uint total; };

void main() {
    uint sum = 0;
    for (uint i = gl_GlobalInvocationID.x; i < values.length(); i += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        sum += values[i];
    }
    sum = subgroupAdd(sum);
    if (subgroupElect()) {
        atomicAdd(total, sum);
    }
}
