/* The planners of reduce, scan and select, on described GPUs and at sizes that no test machine holds. */
#include "base/numbers.h"
#include "planner/trial.h"
#include "shaders/primitives/params.h"
#include "shaders/primitives/tuning.h"

#define HUGE_COUNT (UINT64_C(1) << 34)

static const struct primitive_params *params_of(size_t launch) {
    return (const void *)recorded_launches[launch].params;
}

/* The last launch must have a workgroup for each of its tasks, within the grid's limits. */
static void assert_covered(const planned_device *on, size_t launches) {
    cr_assert_eq(recorded_launch_count, launches);
    twq_size3 groups = recorded_launches[launches - 1].groups;
    cr_assert(groups.x <= on->info.max_groups.x && groups.y <= on->info.max_groups.y);
    cr_assert_geq((uint64_t)groups.x * groups.y, params_of(launches - 1)->groups);
    cr_assert_eq(params_of(launches - 1)->count, HUGE_COUNT);
    recorded_launch_count = 0;
}

static twq_range make_array(planned_device *on, uint64_t size) {
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(on->device, TWQ_DESC(twq_buffer_desc, .size = size), &buffer));
    return twq_whole(buffer);
}

Test(primitive_plans, cover_a_count_past_32_bits) {
    planned_device on = planned_open(&b200, true);
    twq_range in = make_array(&on, HUGE_COUNT * 2);
    twq_range out = make_array(&on, HUGE_COUNT * 2);
    twq_range count = make_array(&on, 8);
    recorded_launch_count = 0;

    OK(twq_reduce(
        on.queue, TWQ_REDUCE_MAX, HUGE_COUNT,
        TWQ_DESC(twq_reduce_desc, .in = in, .out = out, .type = TWQ_TYPE_F16, .segment_length = 3)));
    uint64_t teams = primitive_tuning_for(&on.info)->short_segments.invocations / params_of(0)->team;
    cr_assert_geq(teams * params_of(0)->groups, divide_up(HUGE_COUNT, 3));
    assert_covered(&on, 1);

    OK(twq_scan(on.queue, TWQ_REDUCE_MIN, TWQ_SCAN_INCLUSIVE, HUGE_COUNT,
                TWQ_DESC(twq_scan_desc, .in = in, .out = out, .type = TWQ_TYPE_F16)));
    uint64_t tree_bytes =
        PRIMITIVE_TICKET_BYTES + UINT64_C(2) * params_of(1)->groups * PRIMITIVE_NODE_FACTOR * 4;
    cr_assert(described_is_allocated(params_of(1)->scratch_start, tree_bytes));
    assert_covered(&on, 2);

    OK(twq_select(on.queue, HUGE_COUNT,
                  TWQ_DESC(twq_select_desc, .in = in, .flags = in, .out = out, .selected_count = count,
                           .type = TWQ_TYPE_F16)));
    cr_assert_not_null(strstr(recorded_launches[1].kernel->label, "to 64"), "its counts have only 32 bits");
    assert_covered(&on, 2);

    twq_buffer_destroy(in.buffer);
    twq_buffer_destroy(out.buffer);
    twq_buffer_destroy(count.buffer);
    planned_close(&on);
}

Test(primitive_plans, need_a_shader_compiler) {
    planned_device on = planned_open(&h100, false);
    twq_range word = make_array(&on, 4);
    FAILS(
        twq_reduce(on.queue, TWQ_REDUCE_SUM, 0, TWQ_DESC(twq_reduce_desc, .out = word, .type = TWQ_TYPE_U32)),
        TWQ_ERROR_UNSUPPORTED, "cannot compile shaders");
    twq_buffer_destroy(word.buffer);
    planned_close(&on);
}
