// A sum over a workgroup of 256, for subgroups of 4 or more.
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 256) in;

shared uint subgroup_sums[gl_WorkGroupSize.x / 4];

// Gives every invocation the sum of the subgroups before its own, and of all. Two calls need a barrier between.
uvec2 sum_subgroups(uint subgroup_sum) {
    if (subgroupElect()) {
        subgroup_sums[gl_SubgroupID] = subgroup_sum;
    }
    barrier();
    uvec2 sums = uvec2(0);
    for (uint i = gl_SubgroupInvocationID; i < gl_NumSubgroups; i += gl_SubgroupSize) {
        sums += uvec2(i < gl_SubgroupID ? subgroup_sums[i] : 0, subgroup_sums[i]);
    }
    return subgroupAdd(sums);
}

uint workgroup_sum(uint value) {
    return sum_subgroups(subgroupAdd(value)).y;
}
