/* Builds a sort plan's kernels, and turns its passes into launches. */
#include <inttypes.h>
#include <stdio.h>

#include "base/embedded.h"
#include "shaders/common/binding.h"
#include "shaders/common/registers.h"
#include "shaders/common/sm_count.h"
#include "shaders/common/spirv.h"
#include "shaders/common/vendor.h"
#include "shaders/sort/planner.h"

enum { LABEL_BYTES = 96, WORD_BYTES = 4, WORD_BITS = 32, STARTS_THREADS = 256 };

/* The arithmetic that one element takes in each shader, by which a slow GPU's watchdog is kept quiet. */
enum { COUNT_FLOPS = 8, MOVE_FLOPS = 256 };

_Static_assert(SORT_PASS_BITS == SORT_DIGIT_BITS, "core and the shaders must agree on the passes");

typedef struct sort_module {
    const char *name;
    builtin_code forms[2][2]; /* by whether it has bindings, and then by whether its loops are rolled */
} sort_module;

#define SORT_MODULE(variable, name)                                       \
    EMBEDDED(sort_##name);                                                \
    EMBEDDED(sort_##name##_rolled);                                       \
    EMBEDDED(sort_##name##_bound);                                        \
    EMBEDDED(sort_##name##_bound_rolled);                                 \
    static const sort_module variable = {                                 \
        #name,                                                            \
        {{BUILTIN_CODE(sort_##name), BUILTIN_CODE(sort_##name##_rolled)}, \
         {BUILTIN_CODE(sort_##name##_bound), BUILTIN_CODE(sort_##name##_bound_rolled)}}}

SORT_MODULE(COUNT, count);
SORT_MODULE(SCATTER, scatter);
SORT_MODULE(SINGLE, single);
SORT_MODULE(STARTS, starts);

/* A plan's kernels. Those that it does not launch are NULL. */
typedef struct sort_kernels {
    twq_kernel *count, *starts;
    twq_kernel *move;      /* scatter.comp or single.comp */
    twq_kernel *move_keys; /* the same for the keys alone, if `move` has bindings and writes the values */
} sort_kernels;

/* Fills in the constants that depend only on the device, which the label therefore leaves out. */
static twq_status build_kernel(twq_device *device, const sort_module *module, bool is_bound,
                               uint32_t *constants, twq_kernel **kernel) {
    constants[SORT_CONSTANT_SUBGROUP] = shader_subgroup_size(device);
    constants[SORT_CONSTANT_MULTIPLIES_FAST] = shader_is_on_nvidia(&device->info);
    char label[LABEL_BYTES];
    (void)snprintf(label, sizeof label, "sort %s%s %" PRIu32 "x%" PRIu32 " %c%" PRIu32 "+%" PRIu32 "%s%s",
                   module->name, is_bound ? " bound" : "", constants[SORT_CONSTANT_THREADS],
                   constants[SORT_CONSTANT_ITEMS], constants[SORT_CONSTANT_IS_FLOAT] ? 'f' : 'i',
                   constants[SORT_CONSTANT_KEY_BYTES], constants[SORT_CONSTANT_VALUE_BYTES],
                   constants[SORT_CONSTANT_IS_WIDE] ? " wide" : "",
                   constants[SORT_CONSTANT_FEW_ITEMS] ? " or few" : "");
    spirv_kernel wanted = {.label = label,
                           .module = module->forms[is_bound][device->info.type == TWQ_DEVICE_CPU],
                           .constants = constants,
                           .constant_count = SORT_CONSTANT_COUNT};
    return spirv_kernel_build(device, &wanted, kernel);
}

static twq_status build_starts(twq_device *device, bool is_bound, twq_kernel **kernel) {
    uint32_t threads =
        device->info.max_workgroup_size.x >= STARTS_THREADS ? STARTS_THREADS : STARTS_THREADS / 2;
    uint32_t constants[SORT_CONSTANT_COUNT] = {[SORT_CONSTANT_THREADS] = threads, [SORT_CONSTANT_ITEMS] = 1};
    return build_kernel(device, &STARTS, is_bound, constants, kernel);
}

static twq_status build_kernels(twq_device *device, const sort_problem *problem, const sort_plan *plan,
                                sort_kernels *kernels) {
    const sort_variant *variant = plan->variant;
    sort_shape shape = sort_shape_of(device, problem, variant);
    uint32_t constants[SORT_CONSTANT_COUNT] = {
        [SORT_CONSTANT_THREADS] = shape.threads,
        [SORT_CONSTANT_ITEMS] = shape.items,
        [SORT_CONSTANT_KEY_BYTES] = problem->arrays[SORT_KEYS].element_bytes,
        [SORT_CONSTANT_IS_FLOAT] = problem->is_float,
        [SORT_CONSTANT_VALUE_BYTES] = problem->arrays[SORT_VALUES].element_bytes,
        [SORT_CONSTANT_IS_WIDE] = problem->count > UINT32_MAX,
        [SORT_CONSTANT_FEW_ITEMS] = shape.few_tile / shape.threads,
    };
    *kernels = (sort_kernels){0};
    const sort_module *mover = plan->is_single ? &SINGLE : &SCATTER;
    TRY(build_kernel(device, mover, variant->is_bound, constants, &kernels->move));
    constants[SORT_CONSTANT_VALUE_BYTES] = 0;
    if (variant->is_bound && sort_has_values(problem)) {
        TRY(build_kernel(device, mover, true, constants, &kernels->move_keys));
    }
    if (plan->is_single) {
        return TWQ_OK;
    }
    constants[SORT_CONSTANT_THREADS] = shape.count_threads;
    constants[SORT_CONSTANT_ITEMS] = shape.tile / shape.count_threads;
    constants[SORT_CONSTANT_FEW_ITEMS] = shape.few_tile / shape.count_threads;
    constants[SORT_CONSTANT_IS_WIDE] = 0;
    TRY(build_kernel(device, &COUNT, variant->is_bound, constants, &kernels->count));
    return plan->sums_bands ? TWQ_OK : build_starts(device, variant->is_bound, &kernels->starts);
}

twq_status sort_shader_build(twq_device *device, const sort_problem *problem, const sort_plan *plan,
                             twq_kernel **kernel) {
    sort_kernels kernels;
    TRY(build_kernels(device, problem, plan, &kernels));
    *kernel = kernels.move;
    return TWQ_OK;
}

/* What the launches of one command share. */
typedef struct launcher {
    operation *work;
    const twq_device *device;
    bool is_bound;
    uint64_t count;
    uint64_t tile; /* its elements */
    struct sort_params params;
    twq_range bindings[SORT_BINDING_COUNT];
} launcher;

uint64_t sort_binding_slack(const twq_device *device, twq_range range) {
    return shader_binding_start(device, range, WORD_BYTES);
}

/* Returns what a shader takes as the range's address. With bindings, it also binds the range. */
static uint64_t reach(launcher *launches, twq_range range, size_t slot) {
    if (!launches->is_bound) {
        return range_address(range);
    }
    uint64_t slack = sort_binding_slack(launches->device, range);
    launches->bindings[slot] = shader_binding(range, slack);
    return slack;
}

static shader_uvec2 words_of(uint64_t number) {
    return (shader_uvec2){(uint32_t)number, (uint32_t)(number >> WORD_BITS)};
}

static twq_status launch(launcher *launches, const twq_kernel *kernel, uint64_t groups, uint64_t flops) {
    operation *work = launches->work;
    TRY(operation_launch(work, kernel, twq_groups((uint32_t)groups, 1, 1), launches->bindings,
                         &launches->params));
    operation_state_flops(work, flops);
    return TWQ_OK;
}

/* Launches a workgroup for each tile, as many at a time as the grid and one submission allow. */
static twq_status launch_tiles(launcher *launches, const twq_kernel *kernel) {
    const twq_device_info *info = &launches->device->info;
    uint64_t tile_flops = launches->tile * MOVE_FLOPS;
    uint64_t most = min_u64(info->max_groups.x, max_submission_flops(info) / tile_flops);
    uint64_t tiles = divide_up(launches->count, launches->tile);
    for (uint64_t first = 0; first < tiles; first += most) {
        uint64_t groups = min_u64(most, tiles - first);
        launches->params.first_tile = (uint32_t)first;
        TRY(launch(launches, kernel, groups, groups * tile_flops));
    }
    return TWQ_OK;
}

/* A module with bindings finds the count in the tables' slot. If there are tables, it is copied into them. */
static twq_status reach_tables(launcher *launches, const sort_problem *problem, const sort_plan *plan,
                               twq_range tables) {
    struct sort_params *params = &launches->params;
    twq_range count = problem->device_count;
    params->device_count_bytes = (uint32_t)count.size;
    params->device_count = reach(launches, count, SORT_BINDING_TABLES);
    if (plan->is_single) {
        return TWQ_OK;
    }
    uint64_t start = reach(launches, tables, SORT_BINDING_TABLES);
    params->band_rows = start + SORT_BAND_ROWS_OFFSET;
    params->tile_rows = start + sort_tile_rows_offset(plan);
    if (!launches->is_bound || count.size == 0) {
        return TWQ_OK;
    }
    params->device_count = start;
    return operation_copy(launches->work, twq_part(tables.buffer, tables.offset, count.size), count);
}

static twq_status launch_pass(launcher *launches, const sort_plan *plan, const sort_kernels *kernels,
                              const sort_pass *pass) {
    struct sort_params *params = &launches->params;
    params->first_bit = pass->first_bit;
    params->end_bit = pass->end_bit;
    params->keys = reach(launches, pass->from[SORT_KEYS], SORT_BINDING_KEYS);
    params->values = reach(launches, pass->from[SORT_VALUES], SORT_BINDING_VALUES);
    params->out_keys = reach(launches, pass->to[SORT_KEYS], SORT_BINDING_OUT);
    if (kernels->count) {
        TRY(launch(launches, kernels->count, plan->bands, launches->count * COUNT_FLOPS));
    }
    if (kernels->starts) {
        TRY(launch(launches, kernels->starts, SORT_DIGITS / SORT_STARTS_DIGITS, 0));
    }
    if (pass->to[SORT_VALUES].buffer) {
        params->out_values = reach(launches, pass->to[SORT_VALUES], SORT_BINDING_OUT);
    }
    TRY(launch_tiles(launches, kernels->move));
    if (!kernels->move_keys) {
        return TWQ_OK;
    }
    /* The keys move after the values, since a single launch may sort them in place. */
    reach(launches, pass->to[SORT_KEYS], SORT_BINDING_OUT);
    return launch_tiles(launches, kernels->move_keys);
}

/* The most elements that get small tiles, of which the grid and the tables must have room for all. */
static uint32_t few_count(const twq_device *device, const sort_problem *problem, sort_shape shape) {
    uint64_t most_tiles = shader_sm_count(device) * sort_shader_tuning.few_tiles_per_sm;
    return (uint32_t)min_u64(divide_up(problem->count, shape.tile), most_tiles) * shape.few_tile;
}

twq_status sort_shader_lower(operation *work, const sort_problem *problem, const sort_plan *plan,
                             const sort_passes *passes) {
    const sort_variant *variant = plan->variant;
    twq_device *device = queue_device(work->queue);
    sort_kernels kernels;
    TRY(build_kernels(device, problem, plan, &kernels));
    sort_shape shape = sort_shape_of(device, problem, variant);
    launcher launches = {.work = work,
                         .device = device,
                         .is_bound = variant->is_bound,
                         .count = problem->count,
                         .tile = shape.tile,
                         .params = {.count = words_of(problem->count),
                                    .inverted_bits = words_of(problem->inverted_bits),
                                    .bands = plan->bands,
                                    .sums_bands = plan->sums_bands,
                                    .few_count = few_count(device, problem, shape),
                                    .one = 1}};
    TRY(reach_tables(&launches, problem, plan, passes->tables));
    for (size_t pass = 0; pass < passes->count; pass++) {
        TRY(launch_pass(&launches, plan, &kernels, &passes->items[pass]));
    }
    return TWQ_OK;
}
