// Adds up an array: each invocation sums a share of it, and each subgroup adds the sums of its invocations to
// the total with one atomic operation. Specialization constant 0 is the workgroup size.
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
