#include "conformance/steering/kernels.h"

const char census_source[] =
    "#version 450\n"
    "layout(local_size_x = 8) in;\n"
    "layout(binding = 0) buffer Census { uint invocations, group_ids, sizes[3], grid[3]; };\n"
    "layout(push_constant) uniform Params { uint weight; };\n"
    "void main() {\n"
    "    uvec3 id = gl_WorkGroupID;\n"
    "    atomicAdd(invocations, weight);\n"
    "    if (gl_LocalInvocationIndex == 0) atomicAdd(group_ids, 1 + id.x + 100 * id.y + 10000 * id.z);\n"
    "    for (int i = 0; i < 3; i++) {\n"
    "        if (gl_GlobalInvocationID == uvec3(0)) atomicAdd(sizes[i], gl_NumWorkGroups[i]);\n"
    "        if (weight == 77) atomicExchange(grid[i], 1);\n"
    "    }\n"
    "}\n";

twq_kernel *make_census(fixture *f) {
    return make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = census_source, .label = "census"));
}

twq_status launch_census(twq_queue *queue, twq_kernel *kernel, twq_range grid, twq_range counts,
                         uint32_t weight) {
    return twq_launch_indirect(queue, kernel, grid,
                               TWQ_DESC(twq_launch_desc, .bindings = &counts, .binding_count = 1,
                                        .params = &weight, .params_size = sizeof weight));
}

void census_add(census *counts, twq_size3 grid, uint32_t weight) {
    uint32_t groups = grid.x * grid.y * grid.z;
    if (groups == 0) {
        return;
    }
    counts->invocations += groups * CENSUS_GROUP_SIZE * weight;
    for (uint32_t i = 0; i < groups; i++) {
        counts->group_ids += 1 + i % grid.x + 100 * (i / grid.x % grid.y) + 10000 * (i / grid.x / grid.y);
    }
    counts->sizes = twq_groups(counts->sizes.x + grid.x, counts->sizes.y + grid.y, counts->sizes.z + grid.z);
}

void expect_census(twq_queue *queue, twq_range counts, census expected, const char *what) {
    census got;
    OK(twq_read(queue, &got, counts.buffer, counts.offset, sizeof got));
    cr_expect(memcmp(&got, &expected, offsetof(census, grid)) == 0,
              "%s: %u invocations, ids %u and sizes %u %u %u, but expected %u, %u and %u %u %u", what,
              got.invocations, got.group_ids, got.sizes.x, got.sizes.y, got.sizes.z, expected.invocations,
              expected.group_ids, expected.sizes.x, expected.sizes.y, expected.sizes.z);
}
