#include "runtime/kernel/arguments.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"

/* The program's struct of params may have padding after its last member. So params_size may exceed what the
 * kernel takes, up to the next multiple of this. */
enum { PARAMS_PADDING = 16 };

static twq_status check_params(const twq_kernel *kernel, const twq_launch_desc *desc) {
    uint32_t size = kernel->interface.params_size;
    if (desc->params_size < size || desc->params_size > round_up(size, PARAMS_PADDING)) {
        return FAIL(TWQ_ERROR_INVALID, "params_size is %zu, but the kernel takes %u bytes", desc->params_size,
                    size);
    }
    if (size > 0 && !desc->params) {
        return FAIL(TWQ_ERROR_INVALID, "params is NULL, but the kernel takes %u bytes", size);
    }
    return TWQ_OK;
}

/* Formatting the role is slow, so it is done only for a range that fails. */
twq_status range_check_numbered(const twq_device *device, twq_range range, const char *role, size_t number) {
    if (range_check(device, range, role) == TWQ_OK) {
        return TWQ_OK;
    }
    char numbered[48];
    snprintf(numbered, sizeof numbered, "%s %zu", role, number);
    return range_check(device, range, numbered);
}

/* Only shaders have a rule of alignment. A native kernel gets a plain pointer. */
static twq_status check_alignment(const twq_device *device, const twq_binding_info *binding, size_t slot,
                                  twq_range range) {
    uint32_t alignment = binding->uniform ? device->info.uniform_alignment : device->info.binding_alignment;
    if (range.offset % alignment != 0) {
        return FAIL(TWQ_ERROR_INVALID, "binding %zu has offset %" PRIu64 ", but %s needs a multiple of %u",
                    slot, range.offset, device->info.id, alignment);
    }
    if (device->backend->capabilities.needs_aligned_binding_addresses &&
        range_address(range) % alignment != 0) {
        return FAIL(TWQ_ERROR_INVALID, "binding %zu is at a wrapped pointer that is not a multiple of %u",
                    slot, alignment);
    }
    return TWQ_OK;
}

static twq_status check_binding(const twq_kernel *kernel, size_t slot, twq_range range) {
    const twq_device_info *info = &kernel->device->info;
    const twq_binding_info *binding = &kernel->interface.slots[slot].info;
    TRY(range_check_numbered(kernel->device, range, "binding", slot));
    if (!kernel->is_native) {
        TRY(check_alignment(kernel->device, binding, slot, range));
    }
    if (range.size < binding->min_size) {
        return FAIL(TWQ_ERROR_INVALID,
                    "binding %zu has %" PRIu64 " bytes, but the shader's block needs %" PRIu64, slot,
                    range.size, binding->min_size);
    }
    if (binding->uniform && range.buffer && range.buffer->report.storage_only) {
        return FAIL(TWQ_ERROR_INVALID, "binding %zu is a uniform block, but its buffer lacks that usage",
                    slot);
    }
    uint64_t most = binding->uniform ? info->max_uniform_bytes : info->max_binding_bytes;
    if (range.size > most) {
        return FAIL(TWQ_ERROR_LIMIT, "binding %zu has %" PRIu64 " bytes, but %s of %s is %" PRIu64, slot,
                    range.size, binding->uniform ? "max_uniform_bytes" : "max_binding_bytes", info->id, most);
    }
    return TWQ_OK;
}

twq_status kernel_check_device(const twq_kernel *kernel, const twq_device *device) {
    if (kernel->device != device) {
        return FAIL(TWQ_ERROR_INVALID, "the kernel belongs to another device (%s) than the one in use (%s)",
                    kernel->device->info.id, device->info.id);
    }
    return TWQ_OK;
}

static twq_status refuse_binding_count(const shader_interface *interface, size_t given) {
    error_set("binding_count is %zu, but the kernel has %zu bindings", given, interface->slot_count);
    for (size_t slot = 0; slot < interface->slot_count; slot++) {
        if (interface->slots[slot].info.unsized) {
            error_append(": twq_kernel_desc.array_lengths says how many buffers \"%s\" has",
                         interface->slots[slot].info.name);
            break;
        }
    }
    return TWQ_ERROR_INVALID;
}

twq_status kernel_check_arguments(const twq_kernel *kernel, const twq_launch_desc *desc) {
    size_t count = kernel->interface.slot_count;
    TRY(check_params(kernel, desc));
    if (desc->binding_count != count) {
        return refuse_binding_count(&kernel->interface, desc->binding_count);
    }
    if (count > 0 && !desc->bindings) {
        return FAIL(TWQ_ERROR_INVALID, "bindings is NULL, but binding_count is %zu", count);
    }
    for (size_t slot = 0; slot < count; slot++) {
        const twq_binding_info *info = &kernel->interface.slots[slot].info;
        if (info->access && slot_takes_range(info)) {
            TRY(check_binding(kernel, slot, desc->bindings[slot]));
        }
    }
    return TWQ_OK;
}
