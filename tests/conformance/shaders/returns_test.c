/* Tests that a subgroup operation leaves out the invocations that have returned, wherever they did so. */
#include "support/fixture.h"

enum { INVOCATIONS = 4, GROUPS = 4, UNTOUCHED = 99 };

/* In workgroup g, the first g invocations return. Every subgroup has at least four. */
DEVICE_TEST(shaders, subgroups_forget_invocations_that_return_from_uniform_constructs) {
    NEED(f, TWQ_FEATURE_SHADERS | TWQ_FEATURE_SUBGROUP_BALLOT);
    SKIP_UNLESS(f, f->info.subgroup_size >= INVOCATIONS, "its subgroups are too small");
    static const char *const returns[] = {
        "if (group > 0) { if (id < group) { return; } }",
        "for (uint i = 0; i < group; i++) { if (id == i) { return; } }",
        "switch (group) { case 0: break; default: if (group < 9) { if (id < group) { return; } } }",
    };
    for (size_t form = 0; form < COUNT(returns); form++) {
        char glsl[512];
        (void)snprintf(glsl, sizeof glsl,
                       "#version 450\n#extension GL_KHR_shader_subgroup_ballot : require\n"
                       "layout(local_size_x = %d) in; layout(binding = 0) buffer Out { uint first[]; };\n"
                       "void main() { uint id = gl_LocalInvocationIndex, group = gl_WorkGroupID.x;\n%s\n"
                       "first[gl_GlobalInvocationID.x] = subgroupBroadcastFirst(id); }",
                       INVOCATIONS, returns[form]);
        uint32_t first[GROUPS][INVOCATIONS];
        twq_range all = twq_whole(make_buffer(f, NULL, sizeof first));
        OK(twq_fill(f->queue, all, &(uint32_t){UNTOUCHED}, sizeof(uint32_t)));
        OK(twq_launch(f->queue, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = glsl)),
                      twq_groups(GROUPS, 1, 1),
                      TWQ_DESC(twq_launch_desc, .bindings = &all, .binding_count = 1)));
        OK(twq_read(f->queue, first, all.buffer, 0, sizeof first));
        for (uint32_t group = 0; group < GROUPS; group++) {
            for (uint32_t id = 0; id < INVOCATIONS; id++) {
                cr_expect_eq(first[group][id], id < group ? UNTOUCHED : group, "%s: group %u, invocation %u",
                             returns[form], group, id);
            }
        }
    }
}
