// Sums a value over a workgroup of 256 invocations. Subgroups must have at least 4 invocations.
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 256) in;

shared uint subgroup_sums[gl_WorkGroupSize.x / 4];

// Returns the sum of the subgroups before the caller's own in x, and the sum of all subgroups in y. There must
// be a barrier between two calls.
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
