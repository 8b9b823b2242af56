/* twinq cannot see where a native kernel takes addresses from, so it must treat every such kernel as one that
 * uses them, unless its creator says otherwise. */
#include "support/overlays.h"

static const char source[] = "struct view { unsigned *words; unsigned long long count; };"
                             "__global__ void by_struct(view v) { v.words[0] = 7; }"
                             "__global__ void by_table(unsigned **table) { table[0][0] = 7; }";

static twq_kernel *make_native(fixture *f, const char *entry, twq_argument argument, uint32_t flags) {
    return make_kernel(f, TWQ_DESC(twq_kernel_desc, .flags = flags,
                                   .cuda = TWQ_DESC(twq_cuda_desc, .source = source, .entry = entry,
                                                    .workgroup_size = {1, 1, 1}, .arguments = &argument,
                                                    .argument_count = 1)));
}

/* Records a fill of a buffer and then a launch that has only the buffer's address, and checks whether the
 * graph orders the two. */
static void expect_ordered(fixture *f, twq_kernel *kernel, bool ordered) {
    twq_kernel_info info = {.struct_size = sizeof info};
    OK(twq_kernel_get_info(kernel, &info));
    cr_expect_eq(info.uses_addresses, ordered);
    twq_buffer *target = make_buffer(f, NULL, sizeof(uint32_t));
    uint64_t view[2] = {0, 1};
    OK(twq_buffer_get_address(target, &view[0]));
    twq_range table = twq_whole(make_buffer(f, view, sizeof view));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_fill(recorder, twq_whole(target), "", 1));
    OK(twq_launch(recorder, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &table, .binding_count = info.binding_count,
                           .params = view, .params_size = info.params_size)));
    cr_expect_eq(seal_graph(graph).dependency_count, ordered);
    twq_graph_destroy(graph);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, native_addresses, count_unless_the_creator_says_otherwise_cuda) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE);
    const twq_argument in_params = twq_param_argument(0, 2 * sizeof(uint64_t));
    const twq_argument in_table = twq_binding_argument(0, TWQ_ACCESS_READ);
    expect_ordered(f, make_native(f, "by_struct", in_params, 0), true);
    expect_ordered(f, make_native(f, "by_table", in_table, 0), true);
    expect_ordered(f, make_native(f, "by_table", in_table, TWQ_KERNEL_NO_ADDRESSES), false);
}
