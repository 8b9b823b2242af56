#include "runtime/device/device.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/options.h"
#include "runtime/debug/messages.h"
#include "runtime/kernel/kernel.h"

static void device_free(object *self) {
    twq_device *device = (twq_device *)self;
    for (size_t i = 0; i < device->builtins.count; i++) {
        kernel_free_builtin(device->builtins.items[i]);
    }
    if (device->backend_object) {
        device->backend->device_destroy(device->backend_object);
    }
    free(device->builtins.items);
    free(device->tuning_entries);
    free(device->queues.items);
    free((void *)device->shareable.items);
    free((void *)device->buffers.items);
    mutex_destroy(&device->builtins_lock);
    mutex_destroy(&device->cubin_check_lock);
    mutex_destroy(&device->tuning_lock);
    mutex_destroy(&device->lock);
    release(device->context);
    free(device);
}

static twq_status open_backend_object(twq_device *device, twq_backend which, const adapter *chosen,
                                      const device_request *request) {
    backend_device *created = NULL;
    device_report report = {0};
    TRY(context_open_device(device->context, which, request, &created, &report));
    device->backend_object = created;
    device->info = report.opened.info;
    if (chosen) {
        device->info.id = chosen->info.id;
    } else {
        snprintf(device->wrapped_id, sizeof device->wrapped_id, "%s:wrapped", device->backend->name);
        device->info.id = device->wrapped_id;
    }
    device->info.backend = which;
    device->sm = report.opened.sm;
    device->cubins = report.opened.cubins;
    device->reports_spills = report.opened.reports_spills;
    device->compiler = report.opened.compiler;
    device->handles = report.handles;
    return TWQ_OK;
}

twq_status device_open(twq_context *context, twq_backend which, const adapter *chosen,
                       const device_request *request, twq_device **device) {
    twq_device *made = NEW(twq_device);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&made->counted, device_free);
    mutex_create(&made->builtins_lock);
    mutex_create(&made->cubin_check_lock);
    mutex_create(&made->tuning_lock);
    mutex_create(&made->lock);
    made->context = retain(context);
    made->backend = backend_get(which);
    static atomic_uint opened_count;
    made->number = atomic_fetch_add(&opened_count, 1) + 1;
    made->checked = request->checked || checks_are_forced();
    twq_status status = open_backend_object(made, which, chosen, request);
    if (status == TWQ_OK) {
        status = device_load_environment_tuning(made);
    }
    if (status != TWQ_OK) {
        release(made);
        return error_prefix(status, "opening %s", chosen ? chosen->info.id : "the program's device");
    }
    *device = made;
    return TWQ_OK;
}

void twq_device_destroy(twq_device *device) {
    release(device);
}

twq_status twq_device_get_info(twq_device *device, twq_device_info *info) {
    REQUIRE(device);
    return WRITE_INFO(twq_device_info, info, &device->info);
}

twq_status twq_device_get_free_memory(twq_device *device, twq_figure *free_bytes) {
    REQUIRE(device);
    REQUIRE(free_bytes);
    TRY(device_check(device));
    device_retire_finished(device, 0);
    return device_track_loss(device, device->backend->device_free_memory(device->backend_object, free_bytes));
}

twq_status device_check(twq_device *device) {
    TRY(check_drivers_usable());
    /* The message needs no lock here, because it is written only once, before `lost` is set. */
    return atomic_load(&device->lost) ? FAIL(TWQ_ERROR_DEVICE_LOST, "%s", device->loss_message) : TWQ_OK;
}

/* Builds the device's loss message from the current error message and the last kernels. The caller
 * holds the device's lock. */
static void write_loss_message(twq_device *device) {
    error_prefix(TWQ_ERROR_DEVICE_LOST, "%s is lost", device->info.id);
    size_t count = min_u64(device->recent_kernel_count, RECENT_KERNEL_COUNT);
    for (size_t i = 0; i < count; i++) {
        error_append("%s \"%s\"", i == 0 ? "; the last kernels launched, newest first:" : ",",
                     device->recent_kernels[(device->recent_kernel_count - 1 - i) % RECENT_KERNEL_COUNT]);
    }
    snprintf(device->loss_message, sizeof device->loss_message, "%s", twq_last_error());
}

twq_status device_track_loss(twq_device *device, twq_status status) {
    if (status != TWQ_ERROR_DEVICE_LOST) {
        return status;
    }
    mutex_lock(&device->lock);
    if (!atomic_load(&device->lost)) {
        write_loss_message(device);
        atomic_store(&device->lost, true);
    }
    mutex_unlock(&device->lock);
    return FAIL(TWQ_ERROR_DEVICE_LOST, "%s", device->loss_message);
}

void device_remember_kernel(twq_device *device, const char *label) {
    mutex_lock(&device->lock);
    const char *newest = device->recent_kernels[(device->recent_kernel_count - 1) % RECENT_KERNEL_COUNT];
    /* A kernel that is launched many times in a row takes only one place in the ring. */
    if (strncmp(newest, label, RECENT_LABEL_BYTES - 1) != 0) {
        char *slot = device->recent_kernels[device->recent_kernel_count++ % RECENT_KERNEL_COUNT];
        size_t length = min_u64(strlen(label), RECENT_LABEL_BYTES - 1);
        memcpy(slot, label, length);
        slot[length] = '\0';
    }
    mutex_unlock(&device->lock);
}

void error_append_features(twq_features features) {
    const char *separator = "";
    while (features) {
        twq_features lowest = features & -features;
        const char *name = twq_feature_name(lowest);
        error_append("%s%s", separator, name ? name : "a feature unknown to this version");
        separator = ", ";
        features &= ~lowest;
    }
}

twq_status device_require(const twq_device *device, twq_features features) {
    twq_features missing = features & ~device->info.features;
    if (!missing) {
        return TWQ_OK;
    }
    error_set("%s lacks ", device->info.id);
    error_append_features(missing);
    return TWQ_ERROR_UNSUPPORTED;
}

bool same_gpu(const twq_device_info *a, const twq_device_info *b) {
    return strcmp(a->uuid, b->uuid) == 0;
}
