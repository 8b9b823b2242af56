/* Turns the phases of a pass, or a group, into launches.
 *
 * One launch may hold only so much arithmetic, or a slow GPU would trip its driver's watchdog.
 * So the workgroups that multiply are gathered until a launch is full, and the next launch
 * continues their numbering. */
#include "shader/epilogue.h"
#include "shaders/gemm/kernels.h"
#include "shaders/gemm/planner.h"

enum { QUAD_ELEMENTS = 4, WORD_BYTES = 4, WORD_BITS = 32 };

/* A launch that is being put together. */
typedef struct pending_launch {
    gemm_task task;
    twq_range bindings[EPILOGUE_PARAMS_BINDING + 1 + EPILOGUE_MAX_SLOTS];
    uint64_t products;
    uint64_t workgroups; /* for each product, gathered and not yet launched */
    uint64_t flops;      /* of those workgroups, over all the products */
} pending_launch;

_Static_assert(GEMM_BINDING_COUNT <= EPILOGUE_PARAMS_BINDING, "an epilogue's bindings follow the shader's");

static bool is_bound(const gemm_plan *plan) {
    return gemm_shader_is_bound(plan->variant);
}

static void set_scales(gemm_task *task, uint64_t start) {
    task->strides[GEMM_SPARE_SCALES_LOW].y = (uint32_t)start;
    task->strides[GEMM_SPARE_SCALES_HIGH].y = (uint32_t)(start >> WORD_BITS);
}

static void set_factors(const gemm_problem *problem, gemm_task *task) {
    uint64_t alpha = gemm_factor_bits(problem, problem->alpha);
    uint64_t beta = gemm_factor_bits(problem, problem->beta);
    task->alpha = (uint32_t)alpha;
    task->beta = (uint32_t)beta;
    if (problem->sum_type == TWQ_TYPE_F64) {
        task->strides[GEMM_SPARE_ALPHA_HIGH].y = (uint32_t)(alpha >> WORD_BITS);
        task->strides[GEMM_SPARE_BETA_HIGH].y = (uint32_t)(beta >> WORD_BITS);
    }
}

/* The planner has made sure that every number fits its field, and that the spare words are free. */
static void fill_task(const gemm_problem *problem, uint64_t split_depth, gemm_task *task) {
    const gemm_matrix *matrices[GEMM_TASK_MATRICES];
    matrices[GEMM_TASK_A] = &problem->a;
    matrices[GEMM_TASK_B] = &problem->b;
    matrices[GEMM_TASK_C] = &problem->c;
    matrices[GEMM_TASK_OUT] = &problem->out;
    matrices[GEMM_TASK_BIAS] = &problem->bias;
    for (size_t index = 0; index < GEMM_TASK_MATRICES; index++) {
        const gemm_matrix *matrix = matrices[index];
        task->starts[index] = range_address(matrix->range);
        task->strides[index] = (shader_uvec2){(uint32_t)matrix->strides[0], (uint32_t)matrix->strides[1]};
        if (index != GEMM_TASK_BIAS) {
            task->leading[index] = (uint32_t)matrix->leading;
        }
    }
    task->m = (uint32_t)problem->m;
    task->n = (uint32_t)problem->n;
    task->k = (uint32_t)problem->k;
    task->split_depth = (uint32_t)max_u64(split_depth, 1);
    set_factors(problem, task);
    if (gemm_is_quantized(problem)) {
        set_scales(task, range_address(problem->scales.range));
        task->strides[GEMM_SPARE_GROUP_SIZE].y = (uint32_t)problem->group_size;
    }
    if (problem->epilogue.function) {
        task->strides[GEMM_SPARE_FIRST_PRODUCT].y = (uint32_t)problem->epilogue.first_product;
    }
    task->options = gemm_shader_options(problem);
    task->options |= (uint32_t)problem->batches[0] << GEMM_OPTION_INNER_BATCHES_SHIFT;
}

/* The binding for a matrix: its range, widened to an offset that can be bound and to whole words. *start gets
 * the matrix's offset within it. Every slot must be bound, so a matrix that is not used gets `unused`. */
static twq_range binding_for(const twq_device *device, const gemm_matrix *matrix, twq_range unused,
                             uint64_t *start) {
    if (!gemm_is_used(matrix)) {
        return unused;
    }
    twq_range range = matrix->range;
    *start = range.offset % max_u64(device->info.binding_alignment, GEMM_VECTOR_BYTES);
    return (twq_range){range.buffer, range.offset - *start, round_up(*start + range.size, WORD_BYTES)};
}

static void bind_matrices(const twq_device *device, const gemm_problem *problem, pending_launch *launch) {
    uint64_t *starts = launch->task.starts;
    twq_range out = binding_for(device, &problem->out, (twq_range){0}, &starts[GEMM_TASK_OUT]);
    twq_range c = binding_for(device, &problem->c, out, &starts[GEMM_TASK_C]);
    launch->bindings[GEMM_BINDING_A] = binding_for(device, &problem->a, out, &starts[GEMM_TASK_A]);
    launch->bindings[GEMM_BINDING_B] = binding_for(device, &problem->b, out, &starts[GEMM_TASK_B]);
    launch->bindings[GEMM_BINDING_OUT] = out;
    launch->bindings[GEMM_BINDING_ADDEND] = binding_for(device, &problem->bias, c, &starts[GEMM_TASK_BIAS]);
    if (gemm_is_quantized(problem)) {
        /* Only widen.comp has both bindings and scales, and it adds nothing. */
        uint64_t start = 0;
        launch->bindings[GEMM_BINDING_ADDEND] = binding_for(device, &problem->scales, out, &start);
        set_scales(&launch->task, start);
    }
}

static twq_status bind_epilogue(operation *work, const gemm_epilogue *given, const twq_kernel *fused,
                                twq_range *bindings) {
    const shader_interface *own = &given->function->interface;
    for (size_t slot = 0; slot < own->slot_count; slot++) {
        bindings[fused->interface.slot_count - own->slot_count + slot] = given->bindings[slot];
    }
    if (own->params_size == 0) {
        return TWQ_OK;
    }
    return operation_upload(work, given->params, own->params_size, &bindings[EPILOGUE_PARAMS_BINDING]);
}

static twq_status begin_launch(operation *work, const twq_kernel *kernel, const gemm_problem *problem,
                               uint64_t split_depth, bool bound, pending_launch *launch) {
    launch->task = (gemm_task){0};
    launch->products = gemm_product_count(problem);
    launch->workgroups = 0;
    launch->flops = 0;
    fill_task(problem, split_depth, &launch->task);
    if (bound) {
        bind_matrices(queue_device(work->queue), problem, launch);
    }
    return problem->epilogue.function ? bind_epilogue(work, &problem->epilogue, kernel, launch->bindings)
                                      : TWQ_OK;
}

/* The grid's y counts the products. Each has `workgroups`, which spread over x and z if x alone
 * is too small. */
static twq_size3 grid_for(const twq_device *device, uint64_t workgroups, uint64_t products) {
    uint64_t layers = divide_up(workgroups, device->info.max_groups.x);
    return twq_groups((uint32_t)divide_up(workgroups, layers), (uint32_t)products, (uint32_t)layers);
}

static twq_status add_launch(operation *work, const twq_kernel *kernel, uint64_t workgroups,
                             const pending_launch *launch) {
    twq_size3 groups = grid_for(queue_device(work->queue), workgroups, launch->products);
    return operation_launch(work, kernel, groups, launch->bindings, &launch->task);
}

/* How many of `count` more workgroups, with `flops` each, still fit into a launch. The limits are the
 * arithmetic of one submission, and the grid's x. */
static uint64_t count_fitting(const twq_device *device, const gemm_plan *plan, const pending_launch *launch,
                              uint64_t count, uint64_t flops) {
    uint64_t max_flops = max_submission_flops(&device->info);
    uint64_t room = min_u64((max_flops - min_u64(launch->flops, max_flops)) / flops,
                            device->info.max_groups.x - launch->workgroups);
    if (count <= room) {
        return count;
    }
    uint64_t total = launch->workgroups + room;
    if (total == 0) {
        return 1; /* a workgroup cannot be cut, however long it is */
    }
    /* A launch that is cut short ends with a whole wave, so that no SM idles at its end. */
    const gemm_shader_variant *variant = plan->variant;
    uint64_t wave = gemm_shader_sm_count(device) * variant->resident;
    return launch->products == 1 && total > wave ? room - min_u64(room, total % wave) : room;
}

static twq_status launch_gathered(operation *work, const twq_kernel *kernel, pending_launch *launch) {
    TRY(add_launch(work, kernel, launch->workgroups, launch));
    work->steps.items[work->steps.count - 1].launch.flops = launch->flops;
    launch->task.first_workgroup += (uint32_t)launch->workgroups;
    launch->workgroups = 0;
    launch->flops = 0;
    return TWQ_OK;
}

/* Gathers `count` workgroups that each sum `depth` of k, and launches whenever a launch is full. It always
 * leaves some gathered, so the caller ends with launch_gathered. */
static twq_status gather(operation *work, const twq_kernel *kernel, const gemm_plan *plan,
                         pending_launch *launch, uint64_t count, uint64_t depth) {
    uint64_t flops = gemm_shader_tile_flops(plan, depth) * launch->products;
    while (count > 0) {
        uint64_t fitting = count_fitting(queue_device(work->queue), plan, launch, count, flops);
        launch->workgroups += fitting;
        launch->flops += fitting * flops;
        count -= fitting;
        if (count > 0) {
            TRY(launch_gathered(work, kernel, launch));
        }
    }
    return TWQ_OK;
}

/* With bindings there is no slot for both C and the bias. So a first launch copies C to the output, and the
 * rest of the pass reads it from there. */
static bool must_copy_c(const gemm_problem *problem, const gemm_plan *plan) {
    twq_range c = problem->c.range;
    twq_range out = problem->out.range;
    return is_bound(plan) && gemm_is_used(&problem->bias) && gemm_is_used(&problem->c) &&
           (c.buffer != out.buffer || c.offset != out.offset);
}

static gemm_problem copying_problem(const gemm_problem *problem) {
    gemm_problem copy = gemm_without_epilogue(problem, 1);
    copy.k = 0;
    return copy;
}

/* The problem as it stands after that copy, if there is one. */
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
        gemm_problem copy = copying_problem(&pass->problem);
        TRY(gemm_shader_multiply_kernel(device, &copy, plan, false, &kernel));
    }
    return gemm_splits(plan) ? gemm_shader_sum_kernel(device, &pass->problem, plan, &kernel) : TWQ_OK;
}

twq_status gemm_shader_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                                gemm_launches *launches) {
    gemm_problem problem = gemm_multiplied_problem(pass, plan);
    pending_launch empty = {.products = gemm_product_count(&problem)};
    uint64_t flops = gemm_shader_tile_flops(plan, min_u64(plan->split_depth, problem.k)) * empty.products;
    uint64_t workgroups = gemm_product_tiles(&problem, plan->tile) * plan->split_k;
    launches->groups =
        grid_for(device, count_fitting(device, plan, &empty, workgroups, flops), empty.products);
    launches->count = plan->repack_a + plan->repack_b + must_copy_c(&pass->problem, plan) + gemm_splits(plan);
    for (uint64_t left = workgroups; left > 0; launches->count++) {
        left -= count_fitting(device, plan, &empty, left, flops);
    }
    TRY(build_other_phases(device, pass, plan));
    return gemm_shader_multiply_kernel(device, &problem, plan, plan->for_group, &launches->kernel);
}

static twq_status repack(operation *work, const gemm_pass *pass, const gemm_plan *plan, gemm_operand input) {
    twq_device *device = queue_device(work->queue);
    gemm_problem copy = repacking_problem(pass, input);
    twq_kernel *kernel;
    TRY(repacking_kernel(device, &copy, plan, &kernel));
    pending_launch launch;
    TRY(begin_launch(work, kernel, &copy, 0, is_bound(plan), &launch));
    uint64_t chunks = copy.m * divide_up(copy.n * copy.out.element_bytes, GEMM_VECTOR_BYTES);
    return add_launch(work, kernel, divide_up(chunks, GEMM_REPACK_INVOCATIONS), &launch);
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
    pending_launch launch;
    TRY(begin_launch(work, kernel, problem, plan->split_depth, is_bound(plan), &launch));
    uint64_t workgroups = gemm_product_tiles(problem, plan->tile) * splits;
    TRY(gather(work, kernel, plan, &launch, workgroups, min_u64(plan->split_depth, problem->k)));
    return launch_gathered(work, kernel, &launch);
}

twq_status gemm_shader_lower_multiply(operation *work, const gemm_pass *pass, const gemm_plan *plan) {
    if (must_copy_c(&pass->problem, plan)) {
        gemm_problem copy = copying_problem(&pass->problem);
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
    sum.k = plan->split_k;
    pending_launch launch;
    TRY(begin_launch(work, kernel, &sum, pass->split_bytes, is_bound(plan), &launch));
    uint64_t invocations = sum.m * (sum.sum_type == TWQ_TYPE_F64 ? sum.n : divide_up(sum.n, QUAD_ELEMENTS));
    return add_launch(work, kernel, divide_up(invocations, GEMM_SUM_INVOCATIONS), &launch);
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
                fill_task(problem, problem->k, &tasks[written]);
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
    pending_launch launch = {.task.m = (uint32_t)count, .products = 1};
    launch.task.starts[GEMM_TASK_A] = range_address(tables);
    launch.task.starts[GEMM_TASK_B] = range_address(tables) + count * sizeof(gemm_task);
    for (const gemm_task *task = tasks; task < tasks + count; task++) {
        uint64_t tiles = divide_up(task->m, plan->tile.m) * divide_up(task->n, plan->tile.n);
        TRY(gather(work, kernel, plan, &launch, tiles, task->k));
    }
    return launch_gathered(work, kernel, &launch);
}
