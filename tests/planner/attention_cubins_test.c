/* The planner of attention's cubins, on described GPUs from sm_75 to sm_120. */
#include <stdlib.h>

#include "base/numbers.h"
#include "cuda/attention/launch.h"
#include "planner/trial.h"

typedef struct planned_attention {
    planned_device *on;
    twq_attention_shape shape;
    twq_attention_desc desc;
} planned_attention;

static twq_attention_operand make_operand(planned_device *on, uint64_t elements) {
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(on->device, TWQ_DESC(twq_buffer_desc, .size = 2 * elements), &buffer));
    return (twq_attention_operand){.range = twq_whole(buffer)};
}

static planned_attention attention_open(planned_device *on, twq_attention_shape shape, twq_type type,
                                        uint32_t flags) {
    uint64_t query_elements = shape.batch * shape.heads * shape.queries * shape.depth;
    twq_attention_operand keys = make_operand(on, shape.batch * shape.key_heads * shape.keys * shape.depth);
    twq_attention_desc desc = {sizeof desc,   .q = make_operand(on, query_elements),   .k = keys,
                               .v = keys,     .out = make_operand(on, query_elements), .type = type,
                               .flags = flags};
    return (planned_attention){on, shape, desc};
}

static void attention_close(planned_attention *attention) {
    twq_buffer_destroy(attention->desc.q.range.buffer);
    twq_buffer_destroy(attention->desc.k.range.buffer);
    twq_buffer_destroy(attention->desc.out.range.buffer);
}

static twq_choice choice_at(const planned_attention *attention, size_t index) {
    twq_choice choice = {.struct_size = sizeof choice};
    OK(twq_attention_get_choice(attention->on->device, attention->shape, &attention->desc, index, &choice));
    return choice;
}

static const cuda_attention_launch *params_of(const recorded_launch *launch) {
    if (starts_with(launch->kernel->entry, "wgmma")) {
        return &((const cuda_attention_wgmma_launch *)launch->params)->attention;
    }
    return (const cuda_attention_launch *)launch->params;
}

/* The launches must fit the device, and take each tile once. The tiles must cover every row. */
static void check_choice(const planned_attention *attention, const twq_choice *choice) {
    const planned_device *on = attention->on;
    twq_attention_shape shape = attention->shape;
    twq_attention_desc desc = attention->desc;
    desc.kernel = choice->name;
    recorded_launch_count = 0;
    OK(twq_attention(on->queue, shape, &desc));

    bool splits = strstr(choice->name, "+split") != NULL;
    uint64_t tiles = 0;
    for (size_t index = 0; index + splits < recorded_launch_count; index++) {
        const recorded_launch *launch = &recorded_launches[index];
        cr_assert_leq(launch->kernel->shared_bytes, on->info.max_shared_bytes, "%s", choice->name);
        cr_assert_eq(params_of(launch)->first_tile, tiles, "%s", choice->name);
        cr_assert_leq(launch->groups.x, params_of(launch)->end_tile - tiles, "%s", choice->name);
        tiles = params_of(launch)->end_tile;
    }
    const cuda_attention_launch *params = params_of(&recorded_launches[0]);
    const cuda_attention_order *order = &params->order;
    uint64_t stacks = (uint64_t)order->last_section * order->section_stacks + order->last_section_stacks;
    cr_assert_eq(tiles, stacks * order->query_tiles, "%s", choice->name);
    cr_assert_eq(stacks, shape.batch * shape.key_heads * order->head_tiles * params->splits);
    cr_assert_geq((uint64_t)order->query_tiles * params->tile_queries, shape.queries);
    cr_assert_geq((uint64_t)order->head_tiles * params->tile_heads, shape.heads / shape.key_heads);
    cr_assert_leq(params->tile_queries * params->tile_heads,
                  strtoul(strchr(choice->name, '_') + 1, NULL, 10));
    cr_assert_eq(params->splits > 1, splits);
    if (splits) {
        uint64_t parts = shape.batch * shape.heads * shape.queries * params->splits;
        cr_assert_str_eq(recorded_launches[recorded_launch_count - 1].kernel->entry, "merge");
        cr_assert_leq(params->parts + parts * params->part_columns * sizeof(float), params->part_totals);
        cr_assert_leq(params->part_totals + parts * 2 * sizeof(float), params->parts + choice->scratch_bytes);
        cr_assert(described_is_allocated(params->parts, choice->scratch_bytes));
    }
}

static void check_random_problems(planned_device *on) {
    uint64_t random = on->info.compute_capability;
    bool is_turing = on->info.compute_capability == 75;
    for (unsigned trial = 0; trial < 64; trial++) {
        twq_attention_shape shape = {.batch = 1 + random_below(&random, 5)};
        shape.key_heads = 1 + random_below(&random, 8);
        shape.heads = shape.key_heads * (1 + random_below(&random, 9));
        shape.queries = 1 + random_below(&random, trial % 2 ? 5000 : 20);
        shape.keys = 1 + random_below(&random, 40000);
        shape.depth = round_up(1 + random_below(&random, is_turing ? 128 : 256), trial % 3 ? 8 : 1);
        twq_type type = trial & 4 && !is_turing ? TWQ_TYPE_BF16 : TWQ_TYPE_F16;
        planned_attention attention = attention_open(on, shape, type, trial & 8 ? TWQ_ATTENTION_CAUSAL : 0);
        attention.desc.kernel_set = TWQ_KERNEL_SET_CUDA;
        for (size_t index = 0; index < choice_at(&attention, 0).choice_count; index++) {
            twq_choice choice = choice_at(&attention, index);
            check_choice(&attention, &choice);
        }
        attention_close(&attention);
    }
}

static twq_choice best_for(planned_device *on, twq_attention_shape shape, twq_type type) {
    planned_attention attention = attention_open(on, shape, type, 0);
    twq_choice best = choice_at(&attention, 0);
    attention_close(&attention);
    return best;
}

static const described_gpu *const gpus[] = {&t4, &a100, &rtx_3090, &orin, &h100, &b200, &rtx_5090};
static const twq_attention_shape prompt = {4, 32, 32, 4096, 4096, 128};
static const twq_attention_shape one_token = {1, 8, 1, 1, 32768, 128};

Test(attention_cubins, every_choice_can_run) {
    for (size_t index = 0; index <= COUNT_OF(gpus); index++) {
        planned_device on =
            index < COUNT_OF(gpus) ? planned_open(gpus[index], false) : planned_open_importing(true);
        check_random_problems(&on);
        planned_close(&on);
    }
}

Test(attention_cubins, the_first_choice_suits_the_problem) {
    for (size_t index = 0; index < COUNT_OF(gpus); index++) {
        planned_device on = planned_open(gpus[index], false);
        cr_assert_str_eq(best_for(&on, prompt, TWQ_TYPE_F16).name,
                         gpus[index] == &h100 ? "wgmma_128" : "mma_64");
        cr_assert(strstr(best_for(&on, one_token, TWQ_TYPE_F16).name, "+split"));
        planned_close(&on);
    }
}

Test(attention_cubins, a_long_imported_launch_is_cut) {
    planned_device on = planned_open_importing(true);
    planned_attention attention =
        attention_open(&on, (twq_attention_shape){1, 32, 8, 65536, 65536, 128}, TWQ_TYPE_F16, 0);
    twq_choice best = choice_at(&attention, 0);
    check_choice(&attention, &best);
    cr_assert_gt(recorded_launch_count, 1);
    for (size_t index = 0; index < recorded_launch_count; index++) {
        cr_assert_leq(recorded_launches[index].flops, max_submission_flops(&on.info));
    }
    attention_close(&attention);
    planned_close(&on);
}

Test(attention_cubins, shaders_take_what_the_cubins_cannot) {
    planned_device on = planned_open(&t4, true);
    twq_attention_shape deep = {1, 2, 2, 100, 100, 256};
    cr_assert_eq(best_for(&on, prompt, TWQ_TYPE_BF16).kernel_set, TWQ_KERNEL_SET_SHADERS);
    cr_assert_eq(best_for(&on, deep, TWQ_TYPE_F16).kernel_set, TWQ_KERNEL_SET_SHADERS);
    planned_close(&on);

    on = planned_open_importing(false);
    cr_assert_eq(best_for(&on, prompt, TWQ_TYPE_F16).kernel_set, TWQ_KERNEL_SET_SHADERS);
    planned_close(&on);
}
