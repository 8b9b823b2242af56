#ifndef TWINQ_RUNTIME_DEVICE_H
#define TWINQ_RUNTIME_DEVICE_H

#include "base/array.h"
#include "runtime/context.h"

struct twq_device {
    object counted;
    twq_context *context;
    const backend *backend;
    native_device *native;
    twq_device_info info;
    sm_model sm;
    const char *compiler;
    vendor_handles handles;
    bool checked;
    atomic_bool lost;

    mutex builtins_lock;
    ARRAY(twq_kernel *) builtins; /* the library's own kernels; they hold no reference to the device */

    mutex lock; /* guards what follows */
    char loss[512];
    ARRAY(twq_queue *) queues; /* whose handles the program still holds */
    unsigned queues_created;
    struct address_epoch *epoch;
};

/* Opens a device. `chosen` is NULL for a wrapped Vulkan device. */
twq_status device_open(twq_context *context, twq_backend which, const adapter *chosen,
                       const device_request *request, twq_device **device);

/* Fails if the device is lost, or belongs to the process that this one forked from. */
twq_status device_check(twq_device *device);

/* Returns a backend call's status, and makes a loss of the device stick with the current message. */
twq_status device_note(twq_device *device, twq_status status);

/* Fails with TWQ_ERROR_UNSUPPORTED, naming each feature that the device lacks. */
twq_status device_require(const twq_device *device, twq_features features);

/* Releases what the finished work of every queue was keeping alive. */
void device_collect(twq_device *device);

#endif
