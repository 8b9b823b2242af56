/* Turns the phases of a pass, or a group, into launches. */
#include "shaders/gemm/kernels.h"
#include "shaders/gemm/launch.h"
#include "shaders/gemm/planner.h"

enum { QUAD_ELEMENTS = 4 };

static bool is_bound(const gemm_plan *plan) {
    return gemm_shader_is_bound(plan->variant);
}

static bool must_copy_c(const gemm_problem *problem, const gemm_plan *plan) {
    return gemm_must_copy_c(problem, is_bound(plan));
}

static uint64_t resident_workgroups(const gemm_plan *plan) {
    const gemm_shader_variant *variant = plan->variant;
    return variant->resident;
}

/* The problem as it stands after C is copied, if it has to be. */
static gemm_problem after_copying_c(gemm_problem problem, const gemm_plan *plan) {
    if (must_copy_c(&problem, plan)) {
        problem.c = problem.out;
    }
    return problem;
}

/* The shaders that repack write an input's copy as the output of a task, which has the input's rows and
 * columns as its m and n. repack.comp reads the task's A, and widen.comp reads its B. */
static gemm_problem repacking_problem(const gemm_pass *pass, gemm_operand input) {
    const gemm_matrix *to = gemm_operand_matrix(&pass->problem, input);
    gemm_problem copy = {.m = to->rows, .n = to->columns, .out = *to};
    for (int level = 0; level < GEMM_LEVELS; level++) {
        copy.batches[level] = to->strides[level] != 0 ? pass->problem.batches[level] : 1;
    }
    if (input == GEMM_OPERAND_B && gemm_is_used(&pass->source_scales)) {
        copy.b = pass->source_b;
        copy.scales = pass->source_scales;
        copy.group_size = pass->problem.group_size;
    } else {
        copy.a = input == GEMM_OPERAND_A ? pass->source_a : pass->source_b;
    }
    return copy;
}

static bool is_repacked(const gemm_plan *plan, gemm_operand input) {
    return input == GEMM_OPERAND_A ? plan->repack_a : plan->repack_b;
}

static twq_status repacking_kernel(twq_device *device, const gemm_problem *copy, const gemm_plan *plan,
                                   twq_kernel **kernel) {
    return gemm_is_quantized(copy) ? gemm_shader_widen_kernel(device, copy, plan, kernel)
                                   : gemm_shader_repack_kernel(device, copy->out.type, kernel);
}

/* Builds the kernels that repack the inputs, copy C and add up the splits, if the plan has those phases. */
static twq_status build_other_phases(twq_device *device, const gemm_pass *pass, const gemm_plan *plan) {
    twq_kernel *kernel;
    for (gemm_operand input = GEMM_OPERAND_A; input <= GEMM_OPERAND_B; input++) {
        if (is_repacked(plan, input)) {
            gemm_problem copy = repacking_problem(pass, input);
            TRY(repacking_kernel(device, &copy, plan, &kernel));
        }
    }
    if (must_copy_c(&pass->problem, plan)) {
        gemm_problem copy = gemm_copying_c(&pass->problem);
        TRY(gemm_shader_multiply_kernel(device, &copy, plan, false, &kernel));
    }
    return gemm_splits(plan) ? gemm_shader_sum_kernel(device, &pass->problem, plan, &kernel) : TWQ_OK;
}

twq_status gemm_shader_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                                gemm_launches *launches) {
    gemm_problem problem = gemm_multiplied_problem(pass, plan);
    gemm_launch empty = {.resident = resident_workgroups(plan), .products = gemm_product_count(&problem)};
    uint64_t flops = gemm_shader_tile_flops(plan, min_u64(plan->split_depth, problem.k)) * empty.products;
    uint64_t workgroups = gemm_product_tiles(&problem, plan->tile) * plan->split_k;
    launches->groups =
        gemm_launch_grid(device, gemm_launch_room(device, &empty, workgroups, flops), empty.products);
    launches->count = plan->repack_a + plan->repack_b + must_copy_c(&pass->problem, plan) + gemm_splits(plan);
    for (uint64_t left = workgroups; left > 0; launches->count++) {
        left -= gemm_launch_room(device, &empty, left, flops);
    }
    TRY(build_other_phases(device, pass, plan));
    return gemm_shader_multiply_kernel(device, &problem, plan, plan->for_group, &launches->kernel);
}

static twq_status repack(operation *work, const gemm_pass *pass, const gemm_plan *plan, gemm_operand input) {
    twq_device *device = queue_device(work->queue);
    gemm_problem copy = repacking_problem(pass, input);
    twq_kernel *kernel;
    TRY(repacking_kernel(device, &copy, plan, &kernel));
    gemm_launch launch;
    TRY(gemm_launch_begin(work, kernel, &copy, 0, is_bound(plan), &launch));
    uint64_t chunks = copy.m * divide_up(copy.n * copy.out.element_bytes, GEMM_VECTOR_BYTES);
    return gemm_launch_add(work, kernel, divide_up(chunks, GEMM_REPACK_INVOCATIONS), &launch);
}

twq_status gemm_shader_lower_repack(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    for (gemm_operand input = GEMM_OPERAND_A; input <= GEMM_OPERAND_B; input++) {
        if (is_repacked(plan, input)) {
            TRY(repack(work, pass, plan, input));
        }
    }
    return TWQ_OK;
}

static twq_status multiply(operation *work, const gemm_problem *problem, const gemm_plan *plan,
                           uint32_t splits) {
    twq_device *device = queue_device(work->queue);
    twq_kernel *kernel;
    TRY(gemm_shader_multiply_kernel(device, problem, plan, false, &kernel));
    gemm_launch launch;
    TRY(gemm_launch_begin(work, kernel, problem, plan->split_depth, is_bound(plan), &launch));
    uint64_t workgroups = gemm_product_tiles(problem, plan->tile) * splits;
    uint64_t flops = gemm_shader_tile_flops(plan, min_u64(plan->split_depth, problem->k));
    launch.resident = resident_workgroups(plan);
    TRY(gemm_launch_collect(work, kernel, &launch, workgroups, flops));
    return gemm_launch_flush(work, kernel, &launch);
}

twq_status gemm_shader_lower_multiply(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    if (must_copy_c(&pass->problem, plan)) {
        gemm_problem copy = gemm_copying_c(&pass->problem);
        TRY(multiply(work, &copy, plan, 1));
    }
    gemm_problem problem = after_copying_c(gemm_multiplied_problem(pass, plan), plan);
    return multiply(work, &problem, plan, plan->split_k);
}

/* sum.comp and f64_sum.comp find the partial sums in a task's A, their count in k, and the bytes between
 * them in split_depth. */
twq_status gemm_shader_lower_sum(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    twq_device *device = queue_device(work->queue);
    twq_kernel *kernel;
    TRY(gemm_shader_sum_kernel(device, &pass->problem, plan, &kernel));
    gemm_problem sum = after_copying_c(pass->problem, plan);
    sum.a = pass->partials;
    sum.window = (gemm_window){0};
    sum.k = plan->split_k;
    gemm_launch launch;
    TRY(gemm_launch_begin(work, kernel, &sum, pass->split_bytes, is_bound(plan), &launch));
    uint64_t invocations = sum.m * (sum.sum_type == TWQ_TYPE_F64 ? sum.n : divide_up(sum.n, QUAD_ELEMENTS));
    return gemm_launch_add(work, kernel, divide_up(invocations, GEMM_SUM_INVOCATIONS), &launch);
}

/* Writes a group's two tables. The products with a k above the mean come first, so that the launch does not
 * end with a few long workgroups. */
static void write_tables(const gemm_problem *problems, size_t count, twq_shape tile, gemm_task *tasks) {
    uint32_t *first_tiles = (uint32_t *)(tasks + count);
    double mean_depth = 0;
    for (size_t index = 0; index < count; index++) {
        mean_depth += (double)problems[index].k / (double)count;
    }
    uint64_t tiles = 0;
    size_t written = 0;
    for (int deep = 1; deep >= 0; deep--) {
        for (const gemm_problem *problem = problems; problem < problems + count; problem++) {
            if (((double)problem->k > mean_depth) == deep) {
                gemm_fill_task(problem, problem->k, &tasks[written]);
                first_tiles[written++] = (uint32_t)tiles;
                tiles += gemm_product_tiles(problem, tile);
            }
        }
    }
}

twq_status gemm_shader_lower_group(operation *work, const gemm_problem *problems, size_t count,
                                   const gemm_plan *plan, twq_range scratch) {
    twq_kernel *kernel;
    TRY(gemm_shader_multiply_kernel(queue_device(work->queue), &problems[0], plan, true, &kernel));
    uint64_t table_bytes = gemm_shader_table_bytes(count);
    gemm_task *tasks = arena_allocate(&work->memory, 1, table_bytes);
    if (!tasks) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    write_tables(problems, count, plan->tile, tasks);
    twq_range tables;
    TRY(operation_upload(work, tasks, table_bytes, &tables));
    if (scratch.size > 0) {
        /* Every workgroup searches the tables, which would be slow across the bus. */
        tables.size = table_bytes;
        TRY(operation_copy(work, scratch, tables));
        tables = scratch;
    }
    /* A grouped shader finds the two tables in its params' A and B, and their length in m. */
    gemm_launch launch = {.task.m = (uint32_t)count, .resident = resident_workgroups(plan), .products = 1};
    launch.task.starts[GEMM_TASK_A] = range_address(tables);
    launch.task.starts[GEMM_TASK_B] = range_address(tables) + count * sizeof(gemm_task);
    for (const gemm_task *task = tasks; task < tasks + count; task++) {
        uint64_t tiles = divide_up(task->m, plan->tile.m) * divide_up(task->n, plan->tile.n);
        TRY(gemm_launch_collect(work, kernel, &launch, tiles, gemm_shader_tile_flops(plan, task->k)));
    }
    return gemm_launch_flush(work, kernel, &launch);
}
