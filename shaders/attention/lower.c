/* Each pass launches the main kernel and, if that writes partial results, combine.comp.
 *
 * One launch may hold only so much arithmetic, or a slow GPU would trip its driver's watchdog. So a kernel
 * may take several launches, each of which continues the numbering of the workgroups. */
#include "shaders/attention/lower.h"

#include <math.h>
#include <string.h>

#include "ops/common/scratch.h"
#include "shaders/attention/kernels.h"
#include "shaders/attention/params.h"
#include "shaders/attention/passes.h"
#include "shaders/common/binding.h"
#include "shaders/common/sm_count.h"

enum { FLOPS_PER_ELEMENT = 4 /* a multiply-add for the score, and one for the sum */ };

typedef struct launch_arguments {
    attention_task task;
    twq_range bindings[ATTENTION_OPERANDS];
} launch_arguments;

/* Tells the shader where a range is. */
static void place_range(const twq_device *device, const attention_plan *plan, size_t index, twq_range range,
                        launch_arguments *launch) {
    uint64_t start = range_address(range);
    if (attention_shader_is_bound(plan)) {
        start = shader_binding_start(device, range, ATTENTION_VECTOR_BYTES);
        launch->bindings[index] = shader_binding(range, start);
    }
    launch->task.starts[index] = start;
}

/* The planner has made sure that every number fits its field. */
static launch_arguments describe_pass(const twq_device *device, const attention_problem *pass,
                                      const attention_plan *plan) {
    launch_arguments launch = {.task = {
                                   .starts[ATTENTION_LENGTHS] = range_address(pass->key_lengths),
                                   .key_heads = pass->key_heads,
                                   .group = attention_group(pass),
                                   .queries = pass->queries,
                                   .keys = pass->keys,
                                   .before = pass->before,
                                   .after = pass->after,
                                   .splits = plan->splits,
                                   .options = pass->depth,
                               }};
    float scale = (float)(pass->scale / log(2));
    memcpy(&launch.task.scale, &scale, sizeof scale);
    const attention_operand *operands[ATTENTION_OPERANDS] = {[ATTENTION_Q] = &pass->q,
                                                             [ATTENTION_K] = &pass->k,
                                                             [ATTENTION_V] = &pass->v,
                                                             [ATTENTION_OUT] = &pass->out};
    for (size_t index = 0; index < ATTENTION_OPERANDS; index++) {
        place_range(device, plan, index, operands[index]->range, &launch);
        launch.task.batch_strides[index] = (uint32_t)operands[index]->batch_stride;
        launch.task.head_strides[index] = (uint32_t)operands[index]->head_stride;
        launch.task.row_bytes[index] = (uint32_t)(operands[index]->row_stride * ATTENTION_ELEMENT_BYTES);
    }
    return launch;
}

/* Launches `workgroups` in all, and at most `most` at a time. */
static twq_status launch_in_parts(operation *work, const twq_kernel *kernel, launch_arguments *launch,
                                  uint64_t workgroups, uint64_t most, uint64_t workgroup_flops) {
    most = min_u64(most, queue_device(work->queue)->info.max_groups.x);
    for (uint64_t first = 0; first < workgroups; first += most) {
        uint64_t count = min_u64(most, workgroups - first);
        launch->task.first_workgroup = (uint32_t)first;
        TRY(operation_launch(work, kernel, twq_groups((uint32_t)count, 1, 1), launch->bindings,
                             &launch->task));
        operation_state_flops(work, count * workgroup_flops);
    }
    return TWQ_OK;
}

/* The key heads whose tiles are interleaved. The number must divide those of the pass. */
static uint32_t bunch_of(const attention_problem *pass) {
    const attention_shader_tuning *tuned = &attention_shader_tuned;
    uint64_t head_bytes = 2 * max_u64(pass->keys, 1) * pass->depth * ATTENTION_ELEMENT_BYTES;
    uint32_t bunch = (uint32_t)max_u64(min_u64(tuned->max_bunch, tuned->max_bunch_bytes / head_bytes), 1);
    while (pass->batch * pass->key_heads % bunch != 0) {
        bunch--;
    }
    return bunch;
}

/* `partials` is empty if the kernel is to write the output itself. */
static twq_status launch_main(operation *work, const attention_problem *pass, const attention_plan *plan,
                              const attention_shader_geometry *geometry, twq_range partials) {
    twq_device *device = queue_device(work->queue);
    twq_kernel *kernel = NULL;
    TRY(attention_shader_main_kernel(device, pass->type, geometry, &kernel));
    launch_arguments launch = describe_pass(device, pass, plan);
    launch.task.options |= bunch_of(pass) << ATTENTION_OPTION_BUNCH_SHIFT;
    launch.task.options |= attention_has_lengths(pass) ? ATTENTION_OPTION_HAS_LENGTHS : 0;
    if (partials.size > 0) {
        launch.task.options |= ATTENTION_OPTION_PARTIAL;
        place_range(device, plan, ATTENTION_OUT, partials, &launch);
    }
    if (attention_shader_copies_lengths(pass, plan)) {
        /* The binding begins with the copy of the lengths, at the start of the scratch memory. */
        uint64_t gap = partials.offset - pass->key_lengths.offset;
        launch.bindings[ATTENTION_OUT] = pass->key_lengths;
        launch.bindings[ATTENTION_OUT].size = gap + partials.size;
        launch.task.starts[ATTENTION_LENGTHS] = 0;
        launch.task.starts[ATTENTION_OUT] = gap;
    }

    uint64_t steps = max_u64(divide_up(attention_shader_most_steps(pass, geometry), plan->splits), 1);
    uint64_t flops = steps * geometry->step_keys * geometry->tile_rows * geometry->depth * FLOPS_PER_ELEMENT;
    uint64_t workgroups =
        attention_shader_tiles(pass, geometry) * pass->batch * pass->key_heads * plan->splits;
    /* A workgroup cannot be cut, however long it is. A launch that is cut short ends with a whole wave. */
    uint64_t most = max_u64(max_submission_flops(&device->info) / flops, 1);
    uint64_t wave = shader_sm_count(device) * attention_shader_resident(device, geometry);
    if (most < workgroups && most > wave) {
        most -= most % wave;
    }
    return launch_in_parts(work, kernel, &launch, workgroups, most, flops);
}

/* As many invocations share a chunk as it takes to fill the device, but each gets at least two splits. */
static uint32_t count_sharers(const twq_device *device, uint64_t chunks, uint32_t splits) {
    const attention_shader_tuning *tuned = &attention_shader_tuned;
    uint64_t filling = shader_sm_count(device) * tuned->combine_invocations;
    uint32_t sharers = 1;
    while (sharers < tuned->max_sharers && 4 * sharers <= splits && chunks * sharers < filling) {
        sharers *= 2;
    }
    return sharers;
}

static twq_status launch_combine(operation *work, const attention_problem *pass, const attention_plan *plan,
                                 const attention_shader_geometry *geometry, twq_range partials) {
    twq_device *device = queue_device(work->queue);
    twq_kernel *kernel = NULL;
    TRY(attention_shader_combine_kernel(device, pass->type, geometry, &kernel));
    uint64_t chunks = attention_output_rows(pass) * divide_up(pass->depth, ATTENTION_CHUNK_ELEMENTS);
    uint32_t sharers = count_sharers(device, chunks, plan->splits);
    launch_arguments launch = describe_pass(device, pass, plan);
    launch.task.options |= sharers << ATTENTION_OPTION_BUNCH_SHIFT;
    launch.task.keys = pass->batch * pass->key_heads;
    place_range(device, plan, ATTENTION_Q, partials, &launch);
    uint64_t workgroups = divide_up(chunks * sharers, attention_shader_tuned.combine_invocations);
    return launch_in_parts(work, kernel, &launch, workgroups, UINT64_MAX, 0);
}

static twq_status lower_pass(operation *work, attention_problem pass, const attention_plan *plan,
                             const attention_shader_geometry *geometry, twq_range scratch) {
    if (attention_shader_copies_lengths(&pass, plan)) {
        twq_range copy = scratch_take(&scratch, pass.key_lengths.size);
        TRY(operation_copy(work, copy, pass.key_lengths));
        pass.key_lengths = copy;
    }
    twq_range partials = scratch_take(&scratch, attention_shader_partial_bytes(&pass, plan));
    TRY(launch_main(work, &pass, plan, geometry, partials));
    return partials.size > 0 ? launch_combine(work, &pass, plan, geometry, partials) : TWQ_OK;
}

twq_status attention_shader_lower(operation *work, const attention_problem *problem,
                                  const attention_plan *plan, twq_range scratch) {
    attention_shader_geometry geometry;
    attention_shader_size(queue_device(work->queue), problem, plan->variant, &geometry); /* it has fitted */
    for (uint32_t sequence = 0; sequence < problem->batch;
         sequence += plan->words[ATTENTION_PASS_SEQUENCES]) {
        for (uint32_t head = 0; head < problem->key_heads; head += plan->words[ATTENTION_PASS_KEY_HEADS]) {
            TRY(lower_pass(work, attention_shader_pass(problem, plan, sequence, head), plan, &geometry,
                           scratch));
        }
    }
    return TWQ_OK;
}
