#include "runtime/kernel/variable.h"

static twq_status wrap_variable(twq_device *device, const cubin_symbol *variable, twq_buffer **buffer) {
    const vendor_handles handles = {.buffer = variable->address};
    return buffer_open(device, &(buffer_request){.size = variable->size, .wrapped = &handles}, variable->name,
                       buffer);
}

twq_status variables_open(twq_kernel *kernel) {
    cubin_symbols variables = kernel->report.variables;
    if (variables.count == 0) {
        return TWQ_OK;
    }
    kernel->variables = ARENA_NEW(&kernel->memory, twq_buffer *, variables.count);
    if (!kernel->variables) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (; kernel->variable_count < variables.count; kernel->variable_count++) {
        size_t next = kernel->variable_count;
        TRY(wrap_variable(kernel->device, &variables.items[next], &kernel->variables[next]));
    }
    return TWQ_OK;
}

void variables_close(twq_kernel *kernel) {
    for (size_t i = 0; i < kernel->variable_count; i++) {
        release(kernel->variables[i]);
    }
}

twq_status variables_use(operation *work, const twq_kernel *kernel) {
    for (size_t i = 0; i < kernel->variable_count; i++) {
        const cubin_symbol *variable = &kernel->report.variables.items[i];
        TRY(operation_use(work, twq_part(kernel->variables[i], 0, variable->size),
                          variable->kind == SYMBOL_CONSTANT ? TWQ_ACCESS_READ : TWQ_ACCESS_READ_WRITE));
    }
    return TWQ_OK;
}

twq_status variable_get_buffer(twq_kernel *kernel, const char *name, twq_buffer **buffer) {
    size_t index = 0;
    twq_buffer *made = NULL;
    TRY(cubin_find_symbol(kernel->report.variables, "variable", name, &index));
    TRY(wrap_variable(kernel->device, &kernel->report.variables.items[index], &made));
    made->memory_owner = retain(kernel);
    /* With this entry, a buffer that wraps the variable's pointer keeps the kernel alive too. */
    twq_status status = made->origin ? TWQ_OK : owners_add(&made->by_address, made->place, made);
    if (status != TWQ_OK) {
        release(made);
        return status;
    }
    *buffer = made;
    return TWQ_OK;
}
