/* From a pass of a Vulkan plan, or from a group, to launches. */
#include <string.h>

#include "shaders/gemm/planner.h"

enum { QUAD_ELEMENTS = 4, WORD_BYTES = 4 };

/* The bindings of the shaders that use no addresses. The addend is the bias if there is one, else C. */
enum { SLOT_A, SLOT_B, SLOT_OUT, SLOT_ADDEND, SLOT_COUNT };

/* One launch being put together. */
typedef struct gemm_launch {
    gemm_task task;
    twq_range bindings[SLOT_COUNT];
    uint64_t products;
    uint64_t workgroups; /* for each product; these two count what has been gathered and not yet launched */
    uint64_t flops;
} gemm_launch;

static uint32_t factor_bits(const gemm_problem *problem, double factor) {
    if (problem->exact) {
        return (uint32_t)(int32_t)factor;
    }
    float real = (float)factor;
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static uint32_t task_options(const gemm_problem *problem) {
    bool has_bias = problem->bias.range.size > 0;
    return problem->activation | (problem->c.range.size > 0 ? GEMM_ADDS_C : 0) |
           (has_bias ? GEMM_ADDS_BIAS : 0) | (problem->out.type != problem->sum_type ? GEMM_NARROW_OUT : 0) |
           (has_bias && problem->bias.type != problem->sum_type ? GEMM_NARROW_BIAS : 0) |
           (problem->exact ? GEMM_EXACT : 0);
}

/* The planner has made sure that all fits in 32 bits. */
static void fill_task(const gemm_problem *problem, uint64_t split_depth, gemm_task *task) {
    const gemm_matrix *matrices[GEMM_ROLES] = {&problem->a, &problem->b, &problem->c, &problem->out,
                                               &problem->bias};
    for (size_t role = 0; role < GEMM_ROLES; role++) {
        task->starts[role] = range_address(matrices[role]->range);
        task->strides[role][0] = (uint32_t)matrices[role]->strides[0];
        task->strides[role][1] = (uint32_t)matrices[role]->strides[1];
        if (role != GEMM_BIAS) {
            task->leading[role] = (uint32_t)matrices[role]->leading;
        }
    }
    task->m = (uint32_t)problem->m;
    task->n = (uint32_t)problem->n;
    task->k = (uint32_t)problem->k;
    task->split_depth = (uint32_t)max_u64(split_depth, 1);
    task->alpha = factor_bits(problem, problem->alpha);
    task->beta = factor_bits(problem, problem->beta);
    task->options = (uint16_t)task_options(problem);
    task->inner_batches = (uint16_t)problem->batches[0];
}

/* Widens a range to an offset that can be bound, and to whole words. *start is where the range starts in it.
 */
static twq_range widen(const twq_device *device, twq_range range, uint64_t *start) {
    *start = range.offset % max_u64(device->info.binding_alignment, GEMM_VECTOR_BYTES);
    return (twq_range){range.buffer, range.offset - *start, round_up(*start + range.size, WORD_BYTES)};
}

/* Beside a bias, C must be the output. A slot with nothing to read gets the output's range. */
static void bind_matrices(const twq_device *device, const gemm_problem *problem, gemm_launch *launch) {
    uint64_t *starts = launch->task.starts;
    twq_range out = widen(device, problem->out.range, &starts[GEMM_OUT]);
    twq_range c = problem->c.range.size > 0 ? widen(device, problem->c.range, &starts[GEMM_C]) : out;
    launch->bindings[SLOT_A] =
        problem->a.range.size > 0 ? widen(device, problem->a.range, &starts[GEMM_A]) : out;
    launch->bindings[SLOT_B] =
        problem->b.range.size > 0 ? widen(device, problem->b.range, &starts[GEMM_B]) : out;
    launch->bindings[SLOT_OUT] = out;
    launch->bindings[SLOT_ADDEND] =
        problem->bias.range.size > 0 ? widen(device, problem->bias.range, &starts[GEMM_BIAS]) : c;
}

static gemm_launch begin_launch(const twq_device *device, const gemm_problem *problem, uint64_t split_depth,
                                bool bound) {
    gemm_launch launch = {.products = gemm_products(problem)};
    fill_task(problem, split_depth, &launch.task);
    if (bound) {
        bind_matrices(device, problem, &launch);
    }
    return launch;
}

/* `workgroups` for each product, over x and z. */
static twq_size3 grid_of(const twq_device *device, uint64_t workgroups, uint64_t products) {
    uint64_t layers = divide_up(workgroups, device->info.max_groups.x);
    return twq_groups((uint32_t)divide_up(workgroups, layers), (uint32_t)products, (uint32_t)layers);
}

static twq_status add_launch(operation *work, const twq_kernel *kernel, uint64_t workgroups,
                             const gemm_launch *launch) {
    twq_size3 groups = grid_of(queue_device(work->queue), workgroups, launch->products);
    return operation_launch(work, kernel, groups, launch->bindings, &launch->task);
}

static bool is_bound(const gemm_plan *plan) {
    return ((const gemm_variant *)plan->variant)->family == GEMM_BOUND;
}

static uint64_t count_tiles(const gemm_problem *problem, twq_shape tile) {
    return divide_up(problem->m, tile.m) * divide_up(problem->n, tile.n);
}

/* How many of `count` further workgroups, of `flops` each, still fit into a launch. A launch is bounded by
 * what a submission may hold, and by the grid's x. One that is cut ends with a full wave, so no SM idles. */
static uint64_t count_fitting(const twq_device *device, const gemm_plan *plan, const gemm_launch *launch,
                              uint64_t count, uint64_t flops) {
    uint64_t bound = max_submission_flops(&device->info);
    uint64_t room = min_u64((bound - min_u64(launch->flops, bound)) / flops,
                            device->info.max_groups.x - launch->workgroups);
    if (count <= room) {
        return count;
    }
    uint64_t wave = gemm_vulkan_sm_count(device) * ((const gemm_variant *)plan->variant)->resident;
    uint64_t total = launch->workgroups + room;
    if (total == 0) {
        return 1;
    }
    return launch->products == 1 && total > wave ? room - min_u64(room, total % wave) : room;
}

/* Launches the workgroups that have been gathered. The next launch continues their numbering. */
static twq_status launch_gathered(operation *work, const twq_kernel *kernel, gemm_launch *launch) {
    TRY(add_launch(work, kernel, launch->workgroups, launch));
    work->steps.items[work->steps.count - 1].launch.flops = launch->flops;
    launch->task.first_workgroup += (uint32_t)launch->workgroups;
    launch->workgroups = 0;
    launch->flops = 0;
    return TWQ_OK;
}

/* Adds workgroups that sum `depth` of k, and launches whenever a launch is full. At least one is left
 * gathered. */
static twq_status gather(operation *work, const twq_kernel *kernel, const gemm_plan *plan,
                         gemm_launch *launch, uint64_t count, uint64_t depth) {
    uint64_t flops = gemm_vulkan_tile_flops(plan->tile, depth) * launch->products;
    while (count > 0) {
        uint64_t fitting = count_fitting(queue_device(work->queue), plan, launch, count, flops);
        launch->workgroups += fitting;
        launch->flops += fitting * flops;
        count -= fitting;
        TRY(count > 0 ? launch_gathered(work, kernel, launch) : TWQ_OK);
    }
    return TWQ_OK;
}

/* The workgroups for each product in the first launch that multiplies. */
static uint64_t first_launch_size(const twq_device *device, const gemm_problem *problem,
                                  const gemm_plan *plan, uint64_t workgroups) {
    gemm_launch empty = {.products = plan->pass[0] * plan->pass[1]};
    uint64_t depth = min_u64(plan->split_depth, problem->k);
    return count_fitting(device, plan, &empty, workgroups,
                         gemm_vulkan_tile_flops(plan->tile, depth) * empty.products);
}

uint32_t gemm_vulkan_multiply_launches(const twq_device *device, const gemm_problem *problem,
                                       const gemm_plan *plan) {
    uint32_t launches = 0;
    for (uint64_t left = count_tiles(problem, plan->tile) * plan->split_k; left > 0; launches++) {
        left -= first_launch_size(device, problem, plan, left);
    }
    return launches;
}

bool gemm_vulkan_copies_c(const gemm_problem *problem, const gemm_plan *plan) {
    twq_range c = problem->c.range;
    twq_range out = problem->out.range;
    return is_bound(plan) && problem->bias.range.size > 0 && c.size > 0 &&
           (c.buffer != out.buffer || c.offset != out.offset);
}

/* Sizes the variant as the planner did. */
static twq_status find_multiplier(twq_device *device, const gemm_problem *problem, const gemm_plan *plan,
                                  bool grouped, twq_kernel **kernel) {
    gemm_geometry geometry = {
        .variant = plan->variant,
        .fragment = plan->units == TWQ_UNITS_MATRIX ? gemm_vulkan_fragment(device, problem) : NULL,
        .alignment = plan->alignment,
    };
    gemm_vulkan_size(device, problem, &geometry);
    return gemm_vulkan_multiplier(device, problem, &geometry, task_options(problem), grouped, kernel);
}

/* out = 1 * A * B + beta * C, with nothing else. */
static gemm_problem plain(const gemm_problem *problem, double beta) {
    gemm_problem result = *problem;
    result.alpha = 1;
    result.beta = beta;
    result.exact = problem->sum_type == TWQ_TYPE_I32;
    result.c.range = beta != 0 ? problem->c.range : (twq_range){0};
    result.bias.range = (twq_range){0};
    result.activation = TWQ_ACTIVATION_NONE;
    return result;
}

/* What the launch that multiplies computes. */
static gemm_problem main_problem(const gemm_pass *pass, const gemm_plan *plan) {
    if (plan->split_k == 1) {
        return pass->problem;
    }
    gemm_problem sums = plain(&pass->problem, 0);
    sums.out = pass->partials;
    return sums;
}

twq_status gemm_vulkan_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                                twq_kernel **kernel, twq_size3 *groups) {
    gemm_problem problem = main_problem(pass, plan);
    uint64_t workgroups = count_tiles(&problem, plan->tile) * plan->split_k;
    *groups = grid_of(device, first_launch_size(device, &problem, plan, workgroups), gemm_products(&problem));
    return find_multiplier(device, &problem, plan, false, kernel);
}

static twq_status multiply(operation *work, const gemm_problem *problem, const gemm_plan *plan,
                           uint32_t splits) {
    twq_device *device = queue_device(work->queue);
    twq_kernel *kernel;
    TRY(find_multiplier(device, problem, plan, false, &kernel));
    gemm_launch launch = begin_launch(device, problem, plan->split_depth, is_bound(plan));
    TRY(gather(work, kernel, plan, &launch, count_tiles(problem, plan->tile) * splits,
               min_u64(plan->split_depth, problem->k)));
    return launch_gathered(work, kernel, &launch);
}

static twq_status pack(operation *work, const gemm_problem *problem, const gemm_matrix *from,
                       const gemm_matrix *to) {
    gemm_problem copy = {.m = from->rows, .n = from->columns, .a = *from, .out = *to};
    for (int level = 0; level < GEMM_LEVELS; level++) {
        copy.batches[level] = to->strides[level] != 0 ? problem->batches[level] : 1;
    }
    twq_device *device = queue_device(work->queue);
    twq_kernel *kernel;
    TRY(gemm_vulkan_packer(device, from->type, &kernel));
    gemm_launch launch = begin_launch(device, &copy, 0, false);
    uint64_t chunks = from->rows * divide_up(from->columns * from->element_bytes, GEMM_VECTOR_BYTES);
    return add_launch(work, kernel, divide_up(chunks, GEMM_PACK_INVOCATIONS), &launch);
}

static twq_status sum(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    twq_device *device = queue_device(work->queue);
    twq_kernel *kernel;
    TRY(gemm_vulkan_summer(device, pass->problem.a.type, is_bound(plan), &kernel));
    gemm_problem parts = pass->problem;
    parts.a = pass->partials;
    parts.k = plan->split_k;
    gemm_launch launch = begin_launch(device, &parts, pass->split_stride * sizeof(float), is_bound(plan));
    uint64_t quads = parts.m * divide_up(parts.n, QUAD_ELEMENTS);
    return add_launch(work, kernel, divide_up(quads, GEMM_SUM_INVOCATIONS), &launch);
}

static twq_status lower_steps(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    if (plan->pack_a) {
        TRY(pack(work, &pass->problem, &pass->unpacked_a, &pass->problem.a));
    }
    if (plan->pack_b) {
        TRY(pack(work, &pass->problem, &pass->unpacked_b, &pass->problem.b));
    }
    gemm_problem problem = main_problem(pass, plan);
    TRY(multiply(work, &problem, plan, plan->split_k));
    return plan->split_k > 1 ? sum(work, pass, plan) : TWQ_OK;
}

twq_status gemm_vulkan_lower(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    if (!gemm_vulkan_copies_c(&pass->problem, plan)) {
        return lower_steps(work, pass, plan);
    }
    gemm_problem copy = plain(&pass->problem, 1);
    copy.k = 0;
    TRY(multiply(work, &copy, plan, 1));
    gemm_pass in_place = *pass;
    in_place.problem.c = in_place.problem.out;
    return lower_steps(work, &in_place, plan);
}

/* Fills a table of tasks, and after it the number of each task's first tile. Deep
 * products come first, so that the launch does not end with a few long workgroups. */
static void fill_tables(const gemm_problem *problems, size_t count, twq_shape tile, gemm_task *tasks) {
    uint32_t *first_tiles = (uint32_t *)(tasks + count);
    double mean_depth = 0;
    for (size_t index = 0; index < count; index++) {
        mean_depth += (double)problems[index].k / (double)count;
    }
    uint64_t tiles = 0;
    size_t filled = 0;
    for (int deep = 1; deep >= 0; deep--) {
        for (size_t index = 0; index < count; index++) {
            const gemm_problem *problem = &problems[index];
            if (((double)problem->k > mean_depth) == deep) {
                fill_task(problem, problem->k, &tasks[filled]);
                first_tiles[filled++] = (uint32_t)tiles;
                tiles += count_tiles(problem, tile);
            }
        }
    }
}

twq_status gemm_vulkan_lower_group(operation *work, const gemm_problem *problems, size_t count,
                                   const gemm_plan *plan, twq_range scratch) {
    twq_kernel *kernel;
    TRY(find_multiplier(queue_device(work->queue), &problems[0], plan, true, &kernel));
    uint64_t table_bytes = gemm_vulkan_table_bytes(count);
    gemm_task *tasks = arena_allocate(&work->memory, 1, table_bytes);
    if (!tasks) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    fill_tables(problems, count, plan->tile, tasks);
    twq_range tables;
    TRY(operation_upload(work, tasks, table_bytes, &tables));
    if (scratch.size > 0) {
        /* Every workgroup searches the tables, which would be slow across the bus. */
        scratch.size = tables.size = table_bytes;
        TRY(operation_copy(work, scratch, tables));
        tables = scratch;
    }
    gemm_launch launch = {.task = {.m = (uint32_t)count}, .products = 1};
    launch.task.starts[GEMM_A] = range_address(tables);
    launch.task.starts[GEMM_B] = range_address(tables) + count * sizeof(gemm_task);
    for (const gemm_task *task = tasks; task < tasks + count; task++) {
        uint64_t tiles = divide_up(task->m, plan->tile.m) * divide_up(task->n, plan->tile.n);
        TRY(gather(work, kernel, plan, &launch, tiles, task->k));
    }
    return launch_gathered(work, kernel, &launch);
}
