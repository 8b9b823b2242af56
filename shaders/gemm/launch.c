#include "shaders/gemm/launch.h"

#include <string.h>

#include "shaders/common/binding.h"
#include "shaders/gemm/kernels.h"

enum { WORD_BITS = 32, HALF_WORD_BITS = 16 };

_Static_assert(GEMM_BINDING_COUNT <= EPILOGUE_PARAMS_BINDING, "an epilogue's bindings follow the shader's");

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

void gemm_fill_task(const gemm_problem *problem, uint64_t split_depth, gemm_task *task) {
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
        task->strides[GEMM_SPARE_FIRST_ROW].y = (uint32_t)problem->epilogue.first_row;
        task->strides[GEMM_SPARE_FIRST_PRODUCT].y = (uint32_t)problem->epilogue.first_product;
    }
    task->options = gemm_shader_options(problem);
    task->options |= (uint32_t)problem->batches[0] << GEMM_OPTION_INNER_BATCHES_SHIFT;
}

/* The binding for a matrix. *start gets the matrix's offset within it. Every slot must be bound, so a matrix
 * that is not used gets `unused`. */
static twq_range binding_for(const twq_device *device, const gemm_matrix *matrix, twq_range unused,
                             uint64_t *start) {
    if (!gemm_is_used(matrix)) {
        return unused;
    }
    *start = shader_binding_start(device, matrix->range, GEMM_VECTOR_BYTES);
    return shader_binding(matrix->range, *start);
}

static void bind_matrices(const twq_device *device, const gemm_problem *problem, gemm_launch *launch) {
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

twq_status gemm_launch_begin(operation *work, const twq_kernel *kernel, const gemm_problem *problem,
                             uint64_t split_depth, bool bound, gemm_launch *launch) {
    launch->task = (gemm_task){0};
    launch->products = gemm_product_count(problem);
    launch->workgroups = 0;
    launch->flops = 0;
    launch->resident = 1;
    launch->convolution = gemm_is_gathered(problem) ? problem : NULL;
    gemm_fill_task(problem, split_depth, &launch->task);
    if (bound) {
        bind_matrices(queue_device(work->queue), problem, launch);
    }
    return problem->epilogue.function ? bind_epilogue(work, &problem->epilogue, kernel, launch->bindings)
                                      : TWQ_OK;
}

twq_size3 gemm_launch_grid(const twq_device *device, uint64_t workgroups, uint64_t products) {
    uint64_t layers = divide_up(workgroups, device->info.max_groups.x);
    return twq_groups((uint32_t)divide_up(workgroups, layers), (uint32_t)products, (uint32_t)layers);
}

static uint32_t both_axes(uint32_t x, uint32_t y) {
    return x | y << HALF_WORD_BITS;
}

static gemm_gathered_task gathered_task(const gemm_task *task, const gemm_problem *problem) {
    const gemm_window *window = &problem->window;
    gemm_gathered_task packed = {
        .leading_a = task->leading[GEMM_TASK_A],
        .leading_c = task->leading[GEMM_TASK_C],
        .leading_out = task->leading[GEMM_TASK_OUT],
        .m = task->m,
        .n = task->n,
        .k = task->k,
        .split_depth = task->split_depth,
        .alpha = task->alpha,
        .beta = task->beta,
        .options = task->options,
        .first_workgroup = task->first_workgroup,
        .first_row = task->strides[GEMM_SPARE_FIRST_ROW].y,
        .first_product = task->strides[GEMM_SPARE_FIRST_PRODUCT].y,
        .channels = (uint32_t)max_u64(problem->a.columns, 1), /* the shaders divide by it */
        .height = window->height,
        .width = window->width,
        .out_height = window->out_height,
        .out_width = window->out_width,
        .taps = both_axes(window->filter_width, window->filter_height),
        .strides = both_axes(window->stride_x, window->stride_y),
        .dilations = both_axes(window->dilation_x, window->dilation_y),
        .paddings = both_axes(window->padding_left, window->padding_top),
    };
    memcpy(packed.starts, task->starts, sizeof packed.starts);
    return packed;
}

twq_status gemm_launch_add(operation *work, const twq_kernel *kernel, uint64_t workgroups,
                           const gemm_launch *launch) {
    twq_size3 groups = gemm_launch_grid(queue_device(work->queue), workgroups, launch->products);
    if (launch->convolution) {
        gemm_gathered_task packed = gathered_task(&launch->task, launch->convolution);
        return operation_launch(work, kernel, groups, launch->bindings, &packed);
    }
    return operation_launch(work, kernel, groups, launch->bindings, &launch->task);
}

uint64_t gemm_launch_room(const twq_device *device, const gemm_launch *launch, uint64_t count,
                          uint64_t flops) {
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
    uint64_t wave = shader_sm_count(device) * launch->resident;
    return launch->products == 1 && total > wave ? room - min_u64(room, total % wave) : room;
}

twq_status gemm_launch_flush(operation *work, const twq_kernel *kernel, gemm_launch *launch) {
    TRY(gemm_launch_add(work, kernel, launch->workgroups, launch));
    operation_state_flops(work, launch->flops);
    launch->task.first_workgroup += (uint32_t)launch->workgroups;
    launch->workgroups = 0;
    launch->flops = 0;
    return TWQ_OK;
}

twq_status gemm_launch_collect(operation *work, const twq_kernel *kernel, gemm_launch *launch, uint64_t count,
                               uint64_t tile_flops) {
    uint64_t flops = tile_flops * launch->products;
    while (count > 0) {
        uint64_t fitting = gemm_launch_room(queue_device(work->queue), launch, count, flops);
        launch->workgroups += fitting;
        launch->flops += fitting * flops;
        count -= fitting;
        if (count > 0) {
            TRY(gemm_launch_flush(work, kernel, launch));
        }
    }
    return TWQ_OK;
}
