/* Launches: checking one against its kernel and its device, and lowering it to a step. */
#include "runtime/queue/launch.h"

#include "base/options.h"
#include "runtime/debug/grids.h"
#include "runtime/image/bindings.h"
#include "runtime/kernel/arguments.h"
#include "runtime/kernel/variable.h"
#include "runtime/memory/address.h"
#include "runtime/queue/queue.h"
#include "shader/cuda_binary/cooperative.h"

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

static twq_status use_indirect_grid(operation *work, const twq_kernel *kernel, twq_range groups) {
    TRY(range_check_words(kernel->device, groups, 3, "the grid"));
    if (kernel->report.cooperative) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "the kernel synchronises its grid, so the grid must come from the host");
    }
    return operation_use(work, groups, TWQ_ACCESS_READ);
}

static twq_status check_grid(operation *work, const launch_recipe *recipe) {
    if (recipe->is_indirect) {
        return use_indirect_grid(work, recipe->kernel, recipe->indirect);
    }
    TRY(check_groups(&recipe->kernel->device->info, recipe->groups));
    return check_resident(work, recipe->kernel, recipe->groups);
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
    arena *memory = &work->memory;
    size_t bindings_size = desc->binding_count * sizeof(twq_range);
    desc->label = NULL;
    desc->params_size = recipe.kernel->interface.params_size;
    desc->params = arena_copy(memory, desc->params, desc->params_size);
    desc->bindings = arena_copy(memory, desc->bindings, bindings_size);
    desc->images = arena_copy(memory, desc->images, desc->image_count * sizeof(twq_image_binding));
    recipe.recorded = arena_copy(memory, recipe.recorded, bindings_size);
    const twq_reach *reaches = arena_copy(memory, desc->reaches, desc->reach_count * sizeof(twq_reach));
    if (!desc->params || !desc->bindings || !desc->images || !recipe.recorded || !reaches) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    desc->reaches = desc->reaches ? reaches : NULL; /* NULL and an empty list mean different things */
    return operation_keep_recipe(work, &recipe, sizeof recipe);
}

/* A launch of a kernel that uses only images may leave out the ranges, which are then all zero. */
static twq_status supply_ranges(operation *work, const twq_kernel *kernel, twq_launch_desc *desc) {
    const shader_interface *interface = &kernel->interface;
    if (desc->binding_count > 0 || desc->image_count == 0) {
        return TWQ_OK;
    }
    for (size_t slot = 0; slot < interface->slot_count; slot++) {
        if (interface->slots[slot].info.access && slot_takes_range(&interface->slots[slot].info)) {
            return TWQ_OK;
        }
    }
    desc->binding_count = interface->slot_count;
    desc->bindings = ARENA_NEW(&work->memory, twq_range, interface->slot_count);
    return desc->bindings ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

static twq_status add_step(operation *work, const launch_recipe *recipe,
                           const backend_image_binding *images) {
    const twq_launch_desc *desc = &recipe->desc;
    twq_size3 groups = recipe->is_indirect ? twq_groups(1, 1, 1) : recipe->groups;
    TRY(operation_launch(work, recipe->kernel, groups, desc->bindings, desc->params));
    if (work->steps.count > 0) {
        work->steps.items[0].launch.images = images;
        work->steps.items[0].launch.indirect = range_for_backend(recipe->indirect);
    }
    return TWQ_OK;
}

twq_status launch_lower(operation *work, launch_recipe recipe) {
    twq_kernel *kernel = recipe.kernel;
    twq_launch_desc *desc = &recipe.desc;
    const backend_image_binding *images = NULL;
    if (kernel->epilogue) {
        return FAIL(TWQ_ERROR_INVALID, "the kernel is an epilogue, which runs only as a part of a GEMM");
    }
    TRY(kernel_check_device(kernel, work->queue->device));
    TRY(check_grid(work, &recipe));
    TRY(supply_ranges(work, kernel, desc));
    TRY(kernel_check_arguments(kernel, desc));
    recipe.recorded = recipe.recorded ? recipe.recorded : desc->bindings;
    TRY(operation_use_bindings(work, kernel, recipe.recorded));
    TRY(images_bind(work, kernel, desc, &images));
    TRY(variables_use(work, kernel));
    TRY(use_reaches(work, kernel, desc));
    work->kernel = retain(kernel);
    work->indirect = recipe.indirect;
    debug_check_grid(kernel->device, work->label, recipe.groups);
    if (kernel->monitored) {
        work->bindings = arena_copy(&work->memory, desc->bindings, desc->binding_count * sizeof(twq_range));
        TRY(work->bindings ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY);
    }
    TRY(work->recorded ? keep_recipe(work, recipe) : TWQ_OK);
    return add_step(work, &recipe, images);
}

static twq_status launch(twq_queue *queue, launch_recipe recipe, const twq_launch_desc *desc) {
    twq_kernel *kernel = recipe.kernel;
    REQUIRE(queue);
    REQUIRE(kernel);
    TRY(READ_DESC(twq_launch_desc, desc, &recipe.desc));
    const char *label = recipe.desc.label ? recipe.desc.label : kernel->label;
    operation *work = NULL;
    twq_status status = operation_begin(queue, &launch_operation, label, &work);
    if (status == TWQ_OK) {
        status = operation_end(work, launch_lower(work, recipe));
    }
    return error_prefix(status, "launch \"%s\"", label);
}

twq_status twq_launch(twq_queue *queue, twq_kernel *kernel, twq_size3 groups, const twq_launch_desc *desc) {
    return launch(queue, (launch_recipe){.kernel = kernel, .groups = groups}, desc);
}

twq_status twq_launch_indirect(twq_queue *queue, twq_kernel *kernel, twq_range groups,
                               const twq_launch_desc *desc) {
    return launch(queue, (launch_recipe){.kernel = kernel, .is_indirect = true, .indirect = groups}, desc);
}
