/* The planners of sort, on described GPUs from sm_75 to sm_120. */
#include "base/numbers.h"
#include "planner/trial.h"
#include "shaders/sort/params.h"

static twq_range make_array(planned_device *on, twq_type type, uint64_t count) {
    twq_buffer *buffer = NULL;
    if (type != TWQ_TYPE_NONE) {
        OK(twq_buffer_create(on->device, TWQ_DESC(twq_buffer_desc, .size = count * twq_type_size(type)),
                             &buffer));
    }
    return buffer ? twq_whole(buffer) : (twq_range){0};
}

/* Returns the best choice. If `runs`, the sort's launches are left in recorded_launches. */
static twq_choice plan_sort(planned_device *on, twq_type key_type, twq_type value_type, uint64_t count,
                            bool runs) {
    const twq_sort_desc *desc =
        TWQ_DESC(twq_sort_desc, .keys = make_array(on, key_type, count),
                 .values = make_array(on, value_type, count), .key_type = key_type, .value_type = value_type);
    twq_choice choice = {.struct_size = sizeof choice};
    OK(twq_sort_get_choice(on->device, count, desc, 0, &choice));
    recorded_launch_count = 0;
    if (runs) {
        OK(twq_sort(on->queue, count, desc));
    }
    twq_buffer_destroy(desc->keys.buffer);
    twq_buffer_destroy(desc->values.buffer);
    return choice;
}

Test(sort_plans, large_sorts_take_the_cubins_that_fit) {
    static const described_gpu *const gpus[] = {&t4, &rtx_3090, &h100, &rtx_5090};
    for (size_t index = 0; index < COUNT_OF(gpus); index++) {
        planned_device on = planned_open(gpus[index], true);
        bool is_turing = gpus[index] == &t4;
        cr_assert_str_eq(plan_sort(&on, TWQ_TYPE_U32, TWQ_TYPE_U32, 1 << 24, false).name,
                         is_turing ? "runs_small+starts" : "runs_large+starts");
        if (is_turing) {
            cr_assert_eq(plan_sort(&on, TWQ_TYPE_U64, TWQ_TYPE_NONE, 1 << 24, false).kernel_set,
                         TWQ_KERNEL_SET_SHADERS);
        }
        planned_close(&on);
    }

    planned_device on = planned_open(&h100, false);
    cr_assert_eq(plan_sort(&on, TWQ_TYPE_F64, TWQ_TYPE_U64, 10, false).kernel_set, TWQ_KERNEL_SET_CUDA);
    planned_close(&on);

    on = planned_open_importing(false);
    cr_assert_eq(plan_sort(&on, TWQ_TYPE_U32, TWQ_TYPE_NONE, 1 << 24, false).kernel_set,
                 TWQ_KERNEL_SET_SHADERS);
    planned_close(&on);
}

Test(sort_plans, small_sorts_take_few_launches) {
    planned_device on = planned_open(&h100, true);
    plan_sort(&on, TWQ_TYPE_U32, TWQ_TYPE_U32, 8192, true);
    cr_assert_eq(recorded_launch_count, 1);
    plan_sort(&on, TWQ_TYPE_U32, TWQ_TYPE_U32, 100000, true);
    cr_assert_eq(recorded_launch_count, 8);
    planned_close(&on);
}

/* Three digits in place would need a copy of the whole capacity. A fourth pass takes its place. */
Test(sort_plans, a_count_on_the_device_takes_two_launches_a_pass) {
    enum { CAPACITY = 1 << 22 };
    planned_device on = planned_open(&h100, true);
    const twq_sort_desc *desc =
        TWQ_DESC(twq_sort_desc, .keys = make_array(&on, TWQ_TYPE_U32, CAPACITY), .key_type = TWQ_TYPE_U32,
                 .bit_count = 20, .device_count = make_array(&on, TWQ_TYPE_U32, 1));
    recorded_launch_count = 0;
    OK(twq_sort(on.queue, CAPACITY, desc));
    cr_assert_eq(recorded_launch_count, 8);
    twq_buffer_destroy(desc->keys.buffer);
    twq_buffer_destroy(desc->device_count.buffer);
    planned_close(&on);
}

/* Each of the two passes must scatter every tile once, in launches that stay within one submission. */
Test(sort_plans, a_count_past_32_bits_is_cut_into_launches) {
    const uint64_t count = UINT64_C(1) << 34;
    planned_device on = planned_open(&b200, true);
    cr_assert_eq(plan_sort(&on, TWQ_TYPE_F16, TWQ_TYPE_NONE, count, true).kernel_set, TWQ_KERNEL_SET_SHADERS);
    uint64_t next_tile[2] = {0};
    size_t scatters = 0;
    for (const recorded_launch *launch = recorded_launches;
         launch < recorded_launches + recorded_launch_count; launch++) {
        const struct sort_params *params = (const void *)launch->params;
        cr_assert_leq(launch->flops, max_submission_flops(&on.info));
        if (starts_with(launch->kernel->label, "sort scatter")) {
            uint64_t *next = &next_tile[params->first_bit / SORT_DIGIT_BITS];
            cr_assert_not_null(strstr(launch->kernel->label, "wide"));
            cr_assert_eq(params->first_tile, *next);
            *next += launch->groups.x;
            scatters++;
            cr_assert(described_is_allocated(params->tile_rows, *next * SORT_ROW_BYTES));
            cr_assert(described_is_allocated(params->out_keys, count * sizeof(uint16_t)));
        }
    }
    cr_assert_gt(scatters, 2);
    cr_assert_eq(next_tile[0], next_tile[1]);
    cr_assert_eq(next_tile[0], divide_up(count, UINT64_C(256) * 22),
                 "the tiles are not those of tiles_large");
    planned_close(&on);
}
