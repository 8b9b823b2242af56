/* Plans and launches the shaders that look back: scan.comp and select.comp. */
#include "shaders/common/sm_count.h"
#include "shaders/primitives/launch.h"
#include "shaders/primitives/tuning.h"

/* The stalled variants run the same kernels as if workgroups never ran side by side. They are slow, and serve
 * to test that on any device. */
static const primitive_variant variants[] = {
    {.name = "look_back"},
    {.name = "bound_look_back", .is_bound = true},
    {.name = "stalled_look_back", .is_stalled = true},
    {.name = "bound_stalled_look_back", .is_bound = true, .is_stalled = true},
};

/* A stalled variant takes only so many tiles, which keeps it far from any watchdog. */
enum { MOST_STALLED_TILES = 2048 };

/* The elements by which the first tile starts early, so that the runs of one array are aligned. A scan's
 * unaligned stores would cost more than its unaligned loads. */
static uint32_t skew_of(const twq_device *device, const primitive_problem *problem,
                        const primitive_variant *variant, const primitive_geometry *geometry) {
    twq_range array = problem->out;
    uint32_t element_bytes = geometry->result_bytes;
    if (problem->kind == PRIMITIVE_SELECT) {
        array = problem->in.size > 0 ? problem->in : problem->second;
        element_bytes = problem->in.size > 0 ? geometry->in_bytes : geometry->second_bytes;
    }
    return (uint32_t)(primitive_array_start(device, variant, array) / element_bytes % geometry->run_elements);
}

/* The tree has room for twice as many nodes as there are tiles. A single tile needs none. */
static uint64_t tree_bytes(const primitive_geometry *geometry, uint64_t tiles) {
    uint64_t node_bytes = max_u64(geometry->result_bytes, sizeof(uint32_t)) * PRIMITIVE_NODE_FACTOR;
    return tiles > 1 ? PRIMITIVE_TICKET_BYTES + 2 * tiles * node_bytes : 0;
}

static void offer(plan_list *plans, const primitive_problem *problem, const primitive_variant *variant) {
    primitive_geometry geometry = primitive_shader_geometry(plans->device, problem, variant);
    uint64_t end = problem->count + skew_of(plans->device, problem, variant, &geometry);
    uint64_t thin_tiles = max_u64(divide_up(end, primitive_shader_reach(&geometry, geometry.invocations)), 1);
    uint64_t wanted =
        shader_sm_count(plans->device) * primitive_tuning_for(&plans->device->info)->select_groups;
    uint32_t parts = geometry.most_parts;
    while (parts > 1 && thin_tiles < parts * wanted) {
        parts /= 2;
    }
    uint64_t tiles = divide_up(thin_tiles, parts);
    if (!variant->is_stalled || tiles <= MOST_STALLED_TILES) {
        primitive_plan plan = {.variant = variant, .groups = (uint32_t)tiles, .parts = parts};
        primitive_offer(plans, problem, &plan, tree_bytes(&geometry, tiles));
    }
}

static void list(plan_list *plans, const primitive_problem *problem) {
    for (const primitive_variant *variant = variants; variant < variants + COUNT_OF(variants); variant++) {
        if (primitive_shader_fits(plans, problem, variant)) {
            offer(plans, problem, variant);
        }
    }
}

static uint32_t options_of(const primitive_problem *problem, const primitive_plan *plan,
                           const primitive_tuning *tuning) {
    const primitive_variant *variant = plan->variant;
    uint32_t options = problem->is_exclusive ? PRIMITIVE_EXCLUSIVE : 0;
    options |= problem->is_in_place ? PRIMITIVE_IN_PLACE : 0;
    options |= problem->kind == PRIMITIVE_SELECT && problem->in.size == 0 ? PRIMITIVE_INDICES : 0;
    options |= plan->groups > 1 && !tuning->starts_in_order ? PRIMITIVE_TAKES_TICKETS : 0;
    return options | (variant->is_stalled ? PRIMITIVE_OUT_OF_ORDER : 0);
}

static twq_status lower(operation *work, const primitive_problem *problem, const primitive_plan *plan,
                        twq_range scratch) {
    const twq_device *device = queue_device(work->queue);
    const primitive_tuning *tuning = primitive_tuning_for(&device->info);
    const primitive_variant *variant = plan->variant;
    primitive_geometry geometry = primitive_shader_geometry(device, problem, variant);
    primitive_launch launch;
    TRY(primitive_begin(work, problem, plan, scratch, &launch));
    launch.params.options |= options_of(problem, plan, tuning);
    launch.params.parts = plan->parts;
    launch.params.skew = skew_of(device, problem, variant, &geometry);
    launch.params.patience = variant->is_stalled ? 0 : tuning->patience;

    /* The kernel clears its own tree, because on CUDA two launches overlap, and a fill does not. */
    if (plan->groups > 1) {
        primitive_launch clear = launch;
        clear.params.options |= PRIMITIVE_CLEARS;
        uint64_t group_bytes = (uint64_t)geometry.invocations * PRIMITIVE_VECTOR_BYTES;
        TRY(primitive_add_launch(work, &clear, divide_up(tree_bytes(&geometry, plan->groups), group_bytes)));
    }
    TRY(primitive_add_launch(work, &launch, plan->groups));
    return launch.total_copy.size > 0 ? operation_copy(work, problem->total, launch.total_copy) : TWQ_OK;
}

const struct scan_planner scan_shader_planner = {{list, primitive_shader_build, lower}};
