/* The public calls that describe a kernel: its resources, its slots, its params and its constants. */
#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/options.h"
#include "runtime/kernel/kernel.h"

twq_figure kernel_shared_bytes(const twq_kernel *kernel) {
    twq_figure reported = kernel->report.shared_bytes;
    return reported.origin ? reported : figure(kernel->interface.shared_bytes, TWQ_ORIGIN_REFLECTION);
}

twq_status twq_kernel_get_info(twq_kernel *kernel, twq_kernel_info *info) {
    REQUIRE(kernel);
    const shader_interface *interface = &kernel->interface;
    const kernel_report *report = &kernel->report;
    const twq_kernel_info own = {
        .label = kernel->label,
        .features = interface->features,
        .workgroup_size = interface->workgroup_size,
        .subgroup_size = report->subgroup_size,
        .binding_count = interface->slot_count,
        .params_size = interface->params_size,
        .param_count = interface->param_count,
        .uses_addresses = interface->uses_addresses,
        .cached = !report->compiled,
        .registers = report->registers,
        .shared_bytes = kernel_shared_bytes(kernel),
        .local_bytes = report->local_bytes,
        .binary_bytes = report->binary_bytes,
        .spills = report->spills,
        .constant_count = interface->constant_count,
    };
    return WRITE_INFO(twq_kernel_info, info, &own);
}

twq_status twq_kernel_get_binding(twq_kernel *kernel, size_t slot, twq_binding_info *info) {
    REQUIRE(kernel);
    if (slot >= kernel->interface.slot_count) {
        return FAIL(TWQ_ERROR_INVALID, "kernel \"%s\" has no slot %zu: it has %zu", kernel->label, slot,
                    kernel->interface.slot_count);
    }
    return WRITE_INFO(twq_binding_info, info, &kernel->interface.slots[slot].info);
}

twq_status twq_kernel_get_param(twq_kernel *kernel, size_t index, twq_param_info *info) {
    REQUIRE(kernel);
    if (index >= kernel->interface.param_count) {
        return FAIL(TWQ_ERROR_INVALID, "kernel \"%s\" has no param %zu: it has %zu", kernel->label, index,
                    kernel->interface.param_count);
    }
    return WRITE_INFO(twq_param_info, info, &kernel->interface.params[index]);
}

twq_status twq_kernel_get_constant(twq_kernel *kernel, size_t index, twq_constant_info *info) {
    REQUIRE(kernel);
    if (index >= kernel->interface.constant_count) {
        return FAIL(TWQ_ERROR_INVALID, "kernel \"%s\" has no constant at index %zu: it has %zu",
                    kernel->label, index, kernel->interface.constant_count);
    }
    return WRITE_INFO(twq_constant_info, info, &kernel->interface.constants[index]);
}

twq_status twq_kernel_find_slot(twq_kernel *kernel, uint32_t set, uint32_t binding, size_t *slot) {
    REQUIRE(kernel);
    REQUIRE(slot);
    for (size_t i = 0; i < kernel->interface.slot_count; i++) {
        const twq_binding_info *info = &kernel->interface.slots[i].info;
        if (info->set == set && info->binding == binding) {
            *slot = i;
            return TWQ_OK;
        }
    }
    return FAIL(TWQ_ERROR_INVALID, "kernel \"%s\" has no set %" PRIu32 ", binding %" PRIu32, kernel->label,
                set, binding);
}

twq_status twq_kernel_find_named_slot(twq_kernel *kernel, const char *name, size_t *slot) {
    REQUIRE(kernel);
    REQUIRE(name);
    REQUIRE(slot);
    /* A variable of that name takes precedence over a block of that name. */
    const shader_slot *found = NULL;
    for (size_t i = 0; name[0] && i < kernel->interface.variable_count; i++) {
        const shader_slot *variable = &kernel->interface.variables[i];
        if (strcmp(variable->info.name, name) == 0) {
            found = variable;
            break;
        }
        if (!found && strcmp(variable->block_name, name) == 0) {
            found = variable;
        }
    }
    if (!found) {
        return FAIL(TWQ_ERROR_INVALID, "kernel \"%s\" has no buffer variable or block named \"%s\"",
                    kernel->label, name);
    }
    return twq_kernel_find_slot(kernel, found->info.set, found->info.binding, slot);
}
