#include "ops/common/command.h"

#include <string.h>

twq_status command_enqueue(twq_queue *queue, const operation_kind *kind, const char *label,
                           command_lowerer *lower, const void *recipe, const void *arguments) {
    operation *work;
    twq_status status = operation_begin(queue, kind, label, &work);
    if (status == TWQ_OK) {
        status = operation_end(work, lower(work, recipe, arguments));
    }
    return command_name_error(status, kind->name, label);
}

twq_status command_update(twq_graph *graph, size_t command, const operation_kind *kind,
                          command_lowerer *lower, const void *arguments) {
    operation *work;
    const void *recipe;
    twq_status status = graph_begin_update(graph, command, kind, &work, &recipe);
    if (status == TWQ_OK) {
        status = operation_end(work, lower(work, recipe, arguments));
    }
    return error_prefix(status, "update of %s command %zu", kind->name, command);
}

twq_status command_own_data(operation *work, const void **pointer, size_t size) {
    if (!*pointer) {
        return TWQ_OK;
    }
    *pointer = arena_copy(&work->memory, *pointer, size);
    return *pointer ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

twq_status command_own_string(operation *work, const char **pointer) {
    const void *string = *pointer;
    TRY(command_own_data(work, &string, string ? strlen(string) : 0));
    *pointer = string;
    return TWQ_OK;
}

twq_status command_use_ranges(operation *work, const twq_range *ranges, size_t count, twq_access access) {
    for (size_t index = 0; index < count; index++) {
        if (ranges[index].size > 0) {
            TRY(operation_use(work, ranges[index], access));
        }
    }
    return TWQ_OK;
}

twq_status command_name_error(twq_status status, const char *call, const char *label) {
    if (status == TWQ_OK) {
        return status;
    }
    if (label) {
        return error_prefix(status, "%s \"%s\"", call, label);
    }
    return error_prefix(status, "%s", call);
}
