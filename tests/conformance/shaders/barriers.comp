// A three-dimensional grid whose odd workgroups return before their barriers. The others sum their
// invocations' numbers in a tree, and the last one to finish adds up the sums that all of them published.
#version 450
#extension GL_KHR_memory_scope_semantics : require
#if MEMORY_MODEL
#pragma use_vulkan_memory_model
#endif
layout(local_size_x = 8, local_size_y = 4, local_size_z = 2) in;
layout(binding = 0) coherent buffer Sums {
    uint finished, total;
    uint sums[];
};
shared uint tree[64];

void main() {
    uvec3 groups = gl_NumWorkGroups;
    uint group = (gl_WorkGroupID.z * groups.y + gl_WorkGroupID.y) * groups.x + gl_WorkGroupID.x;
    uint group_count = groups.x * groups.y * groups.z;
    if (group % 2 == 1) {
        return;
    }
    uvec3 global = gl_GlobalInvocationID, local = gl_LocalInvocationID;
    uint i = gl_LocalInvocationIndex;
    tree[i] = (global.x + 100 * global.y + 10000 * global.z) * (local.x + 8 * local.y + 32 * local.z == i ? i : 0);
    for (uint step = 32; step > 0; step /= 2) {
        barrier();
        if (i < step) {
            tree[i] += tree[i + step];
        }
    }
    if (i != 0) {
        return;
    }
    sums[group] = tree[0];
#if MEMORY_MODEL
    uint ticket = atomicAdd(finished, 1, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer,
                            gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible);
#else
    memoryBarrierBuffer();
    uint ticket = atomicAdd(finished, 1);
    memoryBarrierBuffer();
#endif
    if (ticket == group_count / 2 - 1) {
        for (uint other = 0; other < group_count; other += 2) {
            total += sums[other];
        }
    }
}
