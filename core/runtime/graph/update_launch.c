/* The calls that change a launch in a sealed graph. */
#include <inttypes.h>

#include "base/numbers.h"
#include "base/options.h"
#include "runtime/queue/launch.h"

static twq_status begin(twq_graph *graph, size_t command, operation **work, launch_recipe *recipe) {
    REQUIRE(graph);
    const void *recorded = NULL;
    TRY(graph_begin_update(graph, command, &launch_operation, work, &recorded));
    *recipe = *(const launch_recipe *)recorded;
    return TWQ_OK;
}

/* `status` is that of changing the recipe. */
static twq_status end(operation *work, size_t command, const launch_recipe *recipe, twq_status status) {
    status = operation_end(work, status == TWQ_OK ? launch_lower(work, *recipe) : status);
    return error_prefix(status, "update of command %zu", command);
}

twq_status twq_graph_update_launch(twq_graph *graph, size_t command, twq_size3 groups, const void *params,
                                   size_t params_size) {
    operation *work = NULL;
    launch_recipe recipe;
    TRY(begin(graph, command, &work, &recipe));
    recipe.groups = groups;
    if (params || params_size > 0) {
        recipe.desc.params = params;
        recipe.desc.params_size = params_size;
    }
    twq_status status = recipe.is_indirect
                            ? FAIL(TWQ_ERROR_INVALID, "the launch is indirect, so its grid cannot be set: "
                                                      "twq_graph_update_params changes its params")
                            : TWQ_OK;
    return end(work, command, &recipe, status);
}

twq_status twq_graph_update_params(twq_graph *graph, size_t command, const void *params, size_t params_size) {
    operation *work = NULL;
    launch_recipe recipe;
    TRY(begin(graph, command, &work, &recipe));
    recipe.desc.params = params;
    recipe.desc.params_size = params_size;
    return end(work, command, &recipe, TWQ_OK);
}

static twq_status check_within(twq_range range, size_t slot, twq_range recorded) {
    if (range.buffer != recorded.buffer) {
        return FAIL(TWQ_ERROR_INVALID,
                    "binding %zu was recorded with buffer \"%s\", and cannot move to another", slot,
                    recorded.buffer->label);
    }
    if (range.offset < recorded.offset ||
        !span_fits(range.offset - recorded.offset, range.size, recorded.size)) {
        return FAIL(TWQ_ERROR_INVALID,
                    "binding %zu would be the %" PRIu64 " bytes at offset %" PRIu64
                    " of buffer \"%s\", but must stay within the %" PRIu64 " bytes at offset %" PRIu64
                    " that it was recorded with",
                    slot, range.size, range.offset, range.buffer->label, recorded.size, recorded.offset);
    }
    return TWQ_OK;
}

static twq_status move_binding(operation *work, launch_recipe *recipe, size_t slot, twq_range range) {
    twq_launch_desc *desc = &recipe->desc;
    if (slot >= desc->binding_count) {
        return FAIL(TWQ_ERROR_INVALID, "there is no slot %zu: the kernel has %zu", slot, desc->binding_count);
    }
    const twq_binding_info *info = &recipe->kernel->interface.slots[slot].info;
    if (!slot_takes_range(info)) {
        return FAIL(TWQ_ERROR_INVALID, "slot %zu takes an image or a sampler, and not a range", slot);
    }
    if (!info->access) {
        return TWQ_OK; /* as in a launch, the range of an unused slot is ignored */
    }
    TRY(check_within(range, slot, recipe->recorded[slot]));
    twq_range *bindings = arena_copy(&work->memory, desc->bindings, desc->binding_count * sizeof *bindings);
    if (!bindings) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    bindings[slot] = range;
    desc->bindings = bindings;
    return TWQ_OK;
}

twq_status twq_graph_update_binding(twq_graph *graph, size_t command, size_t slot, twq_range range) {
    operation *work = NULL;
    launch_recipe recipe;
    TRY(begin(graph, command, &work, &recipe));
    return end(work, command, &recipe, move_binding(work, &recipe, slot, range));
}
