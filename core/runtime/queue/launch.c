/* The command twq_launch: checking a launch against its kernel and its device, lowering it to a step, and
 * updating it in a graph. */
#include "base/options.h"
#include "runtime/debug/commands.h"
#include "runtime/kernel/arguments.h"
#include "runtime/kernel/variable.h"
#include "runtime/memory/address.h"
#include "runtime/queue/queue.h"
#include "shader/cuda_binary/cooperative.h"

/* The arguments of a launch, apart from its grid. A graph keeps a deep copy, from which an update
 * lowers the launch again. */
typedef struct launch_recipe {
    twq_kernel *kernel;
    twq_launch_desc desc;
} launch_recipe;

static twq_status check_groups(const twq_device_info *info, twq_size3 groups) {
    twq_size3 most = info->max_groups;
    if (groups.x > most.x || groups.y > most.y || groups.z > most.z) {
        return FAIL(TWQ_ERROR_LIMIT, "the grid is %u x %u x %u groups, but max_groups of %s is %u x %u x %u",
                    groups.x, groups.y, groups.z, info->id, most.x, most.y, most.z);
    }
    return TWQ_OK;
}

static twq_status check_resident(const operation *work, const twq_kernel *kernel, twq_size3 groups) {
    if (!kernel->report.cooperative) {
        return TWQ_OK;
    }
    twq_figure sm_count = work->recorded ? kernel->device->info.sm_count : work->queue->report.sm_count;
    return cooperative_check_grid(groups, kernel->report.resident_groups.value, sm_count.value);
}

/* Declares what the kernel accesses through addresses. If the launch does not list that, the operation holds
 * an epoch instead, which stands for every addressable buffer. */
static twq_status use_reaches(operation *work, const twq_kernel *kernel, const twq_launch_desc *desc) {
    if (!desc->reaches) {
        if (desc->reach_count > 0) {
            return FAIL(TWQ_ERROR_INVALID, "reaches is NULL, but reach_count is %zu", desc->reach_count);
        }
        if (!kernel->interface.uses_addresses) {
            return TWQ_OK;
        }
        epoch_kind kind = work->recorded ? EPOCH_OF_GRAPH : EPOCH_OF_QUEUE;
        return address_epoch_begin(kernel->device, kind, &work->epoch);
    }
    for (size_t i = 0; i < desc->reach_count; i++) {
        const twq_reach *reach = &desc->reaches[i];
        TRY(range_check_numbered(kernel->device, reach->range, "reach", i));
        if (reach->access > TWQ_ACCESS_READ_WRITE || reach->reserved) {
            return FAIL(TWQ_ERROR_INVALID,
                        "reach %zu has access %u and reserved %u, "
                        "but they must be a TWQ_ACCESS_* value and 0",
                        i, reach->access, reach->reserved);
        }
        TRY(operation_use(work, reach->range, reach->access ? reach->access : TWQ_ACCESS_READ_WRITE));
    }
    return TWQ_OK;
}

/* Keeps the recipe, with copies of the program's arrays that it points to. */
static twq_status keep_recipe(operation *work, launch_recipe recipe) {
    twq_launch_desc *desc = &recipe.desc;
    desc->label = NULL;
    desc->params_size = recipe.kernel->interface.params_size;
    desc->params = arena_copy(&work->memory, desc->params, desc->params_size);
    desc->bindings = arena_copy(&work->memory, desc->bindings, desc->binding_count * sizeof(twq_range));
    const twq_reach *reaches =
        arena_copy(&work->memory, desc->reaches, desc->reach_count * sizeof(twq_reach));
    if (!desc->params || !desc->bindings || !reaches) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    desc->reaches = desc->reaches ? reaches : NULL; /* NULL and an empty list mean different things */
    return operation_keep_recipe(work, &recipe, sizeof recipe);
}

static twq_status lower_launch(operation *work, const launch_recipe *recipe, twq_size3 groups) {
    twq_kernel *kernel = recipe->kernel;
    const twq_device *device = work->queue->device;
    if (kernel->epilogue) {
        return FAIL(TWQ_ERROR_INVALID, "the kernel is an epilogue, which runs only as a part of a GEMM");
    }
    TRY(kernel_check_device(kernel, device));
    TRY(check_groups(&device->info, groups));
    TRY(check_resident(work, kernel, groups));
    TRY(kernel_check_arguments(kernel, &recipe->desc));
    TRY(operation_use_bindings(work, kernel, recipe->desc.bindings));
    TRY(variables_use(work, kernel));
    TRY(use_reaches(work, kernel, &recipe->desc));
    work->kernel = retain(kernel);
    debug_check_grid(work, groups);
    if (kernel->monitored) {
        work->bindings =
            arena_copy(&work->memory, recipe->desc.bindings, recipe->desc.binding_count * sizeof(twq_range));
        TRY(work->bindings ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY);
    }
    if (work->recorded) {
        TRY(keep_recipe(work, *recipe));
    }
    return operation_launch(work, kernel, groups, recipe->desc.bindings, recipe->desc.params);
}

twq_status twq_launch(twq_queue *queue, twq_kernel *kernel, twq_size3 groups, const twq_launch_desc *desc) {
    REQUIRE(queue);
    REQUIRE(kernel);
    launch_recipe recipe = {.kernel = kernel};
    TRY(READ_DESC(twq_launch_desc, desc, &recipe.desc));
    const char *label = recipe.desc.label ? recipe.desc.label : kernel->label;
    operation *work = NULL;
    twq_status status = operation_begin(queue, &launch_operation, label, &work);
    if (status == TWQ_OK) {
        status = operation_end(work, lower_launch(work, &recipe, groups));
    }
    return error_prefix(status, "launch \"%s\"", label);
}

twq_status twq_graph_update_launch(twq_graph *graph, size_t command, twq_size3 groups, const void *params,
                                   size_t params_size) {
    REQUIRE(graph);
    operation *work = NULL;
    const void *recorded = NULL;
    TRY(graph_begin_update(graph, command, &launch_operation, &work, &recorded));
    launch_recipe recipe = *(const launch_recipe *)recorded;
    if (params || params_size > 0) {
        recipe.desc.params = params;
        recipe.desc.params_size = params_size;
    }
    twq_status status = operation_end(work, lower_launch(work, &recipe, groups));
    return error_prefix(status, "update of command %zu", command);
}
