#include "runtime/kernel/limits.h"

#include <inttypes.h>

static twq_status check_workgroup(const twq_device_info *device, twq_size3 size) {
    twq_size3 most = device->max_workgroup_size;
    if (size.x > most.x || size.y > most.y || size.z > most.z ||
        (double)size.x * size.y * size.z > device->max_invocations) {
        return FAIL(TWQ_ERROR_LIMIT,
                    "the workgroup is %" PRIu32 " x %" PRIu32 " x %" PRIu32 ", but %s takes at most %" PRIu32
                    " x %" PRIu32 " x %" PRIu32 " and %" PRIu32 " invocations in all",
                    size.x, size.y, size.z, device->id, most.x, most.y, most.z, device->max_invocations);
    }
    return TWQ_OK;
}

static twq_status check_subgroup_size(const twq_device_info *device, uint32_t size) {
    if ((size & (size - 1)) != 0) {
        return FAIL(TWQ_ERROR_INVALID, "subgroup_size is %" PRIu32 ", which is no power of two", size);
    }
    if (size != 0 && (size < device->min_subgroup_size || size > device->max_subgroup_size)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "subgroup_size is %" PRIu32 ", but %s has subgroups of %" PRIu32 " to %" PRIu32, size,
                    device->id, device->min_subgroup_size, device->max_subgroup_size);
    }
    return TWQ_OK;
}

static twq_status check_bindings(const twq_device *device, const shader_interface *interface) {
    const twq_device_info *info = &device->info;
    size_t count = 0;
    for (size_t slot = 0; slot < interface->slot_count; slot++) {
        const twq_binding_info *binding = &interface->slots[slot].info;
        uint64_t most = binding->uniform ? info->max_uniform_bytes : info->max_binding_bytes;
        if (binding->access && binding->min_size > most) {
            return FAIL(TWQ_ERROR_LIMIT,
                        "the block of slot %zu has %" PRIu64 " bytes, but %s binds at most %" PRIu64, slot,
                        binding->min_size, info->id, most);
        }
        /* A backend that binds only the used slots has its own limits for images and samplers. */
        if ((binding->access && binding->kind == TWQ_SLOT_BUFFER) ||
            device->backend->capabilities.passes_unused_slots) {
            count++;
        }
    }
    if (count > info->max_bindings) {
        return FAIL(TWQ_ERROR_LIMIT, "it has %zu bindings, but %s takes at most %" PRIu32, count, info->id,
                    info->max_bindings);
    }
    return TWQ_OK;
}

twq_status kernel_check_limits(const twq_device *device, const shader_interface *interface,
                               uint32_t subgroup_size) {
    const twq_device_info *info = &device->info;
    TRY(check_subgroup_size(info, subgroup_size));
    TRY(check_workgroup(info, interface->workgroup_size));
    if (interface->shared_bytes > info->max_shared_bytes) {
        return FAIL(TWQ_ERROR_LIMIT,
                    "it needs %" PRIu32 " bytes of shared memory, but %s has at most %" PRIu32,
                    interface->shared_bytes, info->id, info->max_shared_bytes);
    }
    if (interface->params_size > info->max_params_bytes) {
        return FAIL(TWQ_ERROR_LIMIT, "it has %" PRIu32 " bytes of params, but %s takes at most %" PRIu32,
                    interface->params_size, info->id, info->max_params_bytes);
    }
    return check_bindings(device, interface);
}

static twq_status check_matrices(const twq_device_info *device, const shader *module,
                                 uint32_t subgroup_size) {
    uint32_t width = module->interface.workgroup_size.x;
    if (width % subgroup_size != 0) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "the workgroup's x is %" PRIu32
                    ", but cooperative matrices on %s need whole subgroups of %" PRIu32,
                    width, device->id, subgroup_size);
    }
    /* The second cooperative-matrix extension allows flexible sizes, which the device's list of
     * shapes does not describe. */
    twq_features flexible = module->interface.features & TWQ_FEATURE_COOPERATIVE_MATRIX2;
    twq_status status = flexible & device->features ? TWQ_OK : shader_check_matrices(module, device);
    if (status == TWQ_ERROR_UNSUPPORTED && flexible) {
        error_append(", and lacks cooperative_matrix2 for other shapes");
    }
    return status;
}

twq_status kernel_check_shader(const twq_device *device, const shader *module, uint32_t subgroup_size,
                               bool trusted) {
    twq_features needed = module->interface.features & ~FEATURES_WITH_PARTS;
    /* A device without the first cooperative matrix has no part of the second. */
    if (!(device->info.features & TWQ_FEATURE_COOPERATIVE_MATRIX)) {
        needed |= module->interface.features & TWQ_FEATURE_COOPERATIVE_MATRIX2;
    }
    twq_status status = device_require(device, needed);
    if (status != TWQ_OK) {
        return shader_locate_features(status, module, needed & ~device->info.features);
    }
    TRY(kernel_check_limits(device, &module->interface, subgroup_size));
    if (trusted || !(needed & TWQ_FEATURE_COOPERATIVE_MATRIX)) {
        return TWQ_OK;
    }
    return check_matrices(&device->info, module, subgroup_size ? subgroup_size : device->info.subgroup_size);
}
