#include "runtime/queue/operation.h"

#include <string.h>

#include "base/numbers.h"
#include "runtime/graph/graph.h"

const operation_kind launch_operation = {.name = "launch", .runs_kernels = true};
const operation_kind copy_operation = {.name = "copy", .copies = true};
const operation_kind fill_operation = {.name = "fill", .runs_kernels = false};

twq_status operation_begin(twq_queue *queue, const operation_kind *kind, const char *label,
                           operation **begun) {
    TRY(device_check(queue->device));
    if (queue->graph) {
        TRY(graph_check_unsealed(queue->graph));
    } else {
        TRY(queue_throttle(queue));
    }
    *begun = &queue->work;
    queue->work.queue = queue;
    queue->work.kind = kind;
    queue->work.label = label ? label : kind->name;
    queue->work.recorded = queue->graph != NULL;
    return TWQ_OK;
}

twq_status operation_end(operation *work, twq_status status) {
    if (work->recorded) {
        return graph_end_operation(work->queue->graph, work, status);
    }
    if (status == TWQ_OK) {
        status = queue_run(work->queue, work);
    }
    operation_clear(work);
    return status;
}

void operation_clear(operation *work) {
    for (size_t i = 0; i < work->uses.count; i++) {
        release(work->uses.items[i].range.buffer);
    }
    release(work->kernel);
    release(work->epoch);
    work->uses.count = 0;
    work->steps.count = 0;
    work->kernel = NULL;
    work->epoch = NULL;
    work->bindings = NULL;
    work->indirect = (twq_range){0};
    work->is_replayed = false;
    work->recipe = NULL;
    work->summary = NULL;
    work->deferred = (deferred_steps){0};
    arena_reset(&work->memory);
}

void operation_free(operation *work) {
    operation_clear(work);
    free(work->uses.items);
    free(work->steps.items);
    arena_free(&work->memory);
}

twq_status operation_use(operation *work, twq_range range, twq_access access) {
    if (!range.buffer) {
        return TWQ_OK;
    }
    if (access & TWQ_ACCESS_WRITE) {
        TRY(range_check_writable(range));
    }
    TRY(ARRAY_PUSH(&work->uses, (range_use){range, access}));
    retain(range.buffer);
    return TWQ_OK;
}

twq_status operation_use_bindings(operation *work, const twq_kernel *kernel, const twq_range *bindings) {
    for (size_t slot = 0; slot < kernel->interface.slot_count; slot++) {
        const twq_binding_info *info = &kernel->interface.slots[slot].info;
        if (info->access && slot_takes_range(info)) {
            TRY(operation_use(work, bindings[slot], info->access));
        }
    }
    return TWQ_OK;
}

twq_status scratch_grow(twq_device *device, uint64_t size, twq_buffer **buffer) {
    if (*buffer && (*buffer)->size >= size) {
        return TWQ_OK;
    }
    twq_buffer *larger = NULL;
    TRY(buffer_open(device, &(buffer_request){.size = size}, "scratch", &larger));
    twq_buffer_destroy(*buffer);
    *buffer = larger;
    return TWQ_OK;
}

twq_status operation_write_steps(operation *work, const deferred_steps *deferred, twq_buffer *scratch) {
    twq_range range = twq_part(scratch, 0, deferred->scratch_bytes);
    TRY(operation_use(work, range, TWQ_ACCESS_READ_WRITE));
    return deferred->write(work, deferred->job, range);
}

twq_status operation_with_scratch(operation *work, uint64_t scratch_bytes, step_writer *write,
                                  const void *job, size_t job_size) {
    if (scratch_bytes == 0) {
        return write(work, job, (twq_range){0});
    }
    if (work->recorded) {
        work->deferred = (deferred_steps){write, arena_copy(&work->memory, job, job_size), scratch_bytes};
        return work->deferred.job ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_queue *queue = work->queue;
    TRY(scratch_grow(queue->device, scratch_bytes, &queue->scratch));
    return operation_write_steps(work, &(deferred_steps){write, job, scratch_bytes}, queue->scratch);
}

twq_status operation_keep_recipe(operation *work, const void *recipe, size_t size) {
    if (!work->recorded) {
        return TWQ_OK;
    }
    work->recipe = arena_copy(&work->memory, recipe, size);
    return work->recipe ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

twq_status operation_launch(operation *work, const twq_kernel *kernel, twq_size3 groups,
                            const twq_range *bindings, const void *params) {
    if (groups.x == 0 || groups.y == 0 || groups.z == 0) {
        return TWQ_OK;
    }
    const shader_interface *interface = &kernel->interface;
    backend_range *ranges = ARENA_NEW(&work->memory, backend_range, interface->slot_count);
    void *params_copy = arena_allocate(&work->memory, round_up(interface->params_size, 4), 1);
    if (!ranges || !params_copy) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < interface->slot_count; i++) {
        if (interface->slots[i].info.access && slot_takes_range(&interface->slots[i].info)) {
            ranges[i] = range_for_backend(bindings[i]);
        }
    }
    if (interface->params_size > 0) {
        memcpy(params_copy, params, interface->params_size);
    }
    step launch = {
        .kind = STEP_LAUNCH,
        .label = work->label,
        .launch.kernel = kernel->backend_object,
        .launch.groups = groups,
        .launch.params_size = interface->params_size,
        .launch.bindings = ranges,
        .launch.params = params_copy,
    };
    return ARRAY_PUSH(&work->steps, launch);
}

twq_status operation_copy(operation *work, twq_range to, twq_range from) {
    step copy = {
        .kind = STEP_COPY, .label = work->label, .copy = {range_for_backend(to), range_for_backend(from)}};
    return to.size > 0 ? ARRAY_PUSH(&work->steps, copy) : TWQ_OK;
}

twq_status operation_fill(operation *work, twq_range range, uint64_t pattern) {
    step fill = {.kind = STEP_FILL, .label = work->label, .fill = {range_for_backend(range), pattern}};
    return range.size > 0 ? ARRAY_PUSH(&work->steps, fill) : TWQ_OK;
}
