#ifndef TWINQ_RUNTIME_DEVICE_DEVICE_H
#define TWINQ_RUNTIME_DEVICE_DEVICE_H

#include "base/array.h"
#include "runtime/device/context.h"
#include "runtime/memory/address.h"

enum { RECENT_KERNEL_COUNT = 4, RECENT_LABEL_BYTES = 64 };

/* A finished timed event and its place in traces. */
typedef struct clock_mark {
    twq_event *event;
    double seconds;
} clock_mark;

struct twq_device {
    object counted;
    twq_context *context;
    const backend *backend;
    backend_device *backend_object;
    twq_device_info info;
    char wrapped_id[32]; /* holds info.id if the device is wrapped */
    sm_model sm;
    const char *compiler;
    vendor_handles handles;
    unsigned number; /* within the process, from 1 */
    bool checked;
    atomic_bool lost;
    atomic_bool has_shareable;            /* `shareable` is not empty */
    atomic_uint_fast64_t destroyed_bytes; /* of all buffers so far: queues hurry to let go when it leaps */

    mutex builtins_lock;
    ARRAY(twq_kernel *) builtins; /* the library's own kernels; they hold no reference to the device */

    mutex lock; /* guards what follows */
    char loss[1024];
    char recent_kernels[RECENT_KERNEL_COUNT][RECENT_LABEL_BYTES]; /* a ring */
    size_t recent_kernel_count;
    clock_mark clock;
    ARRAY(twq_queue *) queues; /* whose handles the program still holds */
    size_t busy_queue_count;   /* only the first so many can have closed batches */
    unsigned queues_created;
    address_epoch *newest_epochs[EPOCH_KINDS]; /* no references: an epoch takes itself out */
    ARRAY(twq_buffer *) shareable;             /* it holds no references to them */
};

/* Opens a device. `chosen` is NULL for a wrapped device. */
twq_status device_open(twq_context *context, twq_backend which, const adapter *chosen,
                       const device_request *request, twq_device **device);

/* Fails if the device is lost, or as check_drivers_usable does. */
twq_status device_check(twq_device *device);

/* Returns a backend call's status, and makes a loss of the device stick with the current message. */
twq_status device_note(twq_device *device, twq_status status);

/* Fails with TWQ_ERROR_UNSUPPORTED, naming each feature that the device lacks. */
twq_status device_require(const twq_device *device, twq_features features);

/* Remembers a launch, for the message if the device is lost. */
void device_note_kernel(twq_device *device, const char *label);

/* Releases what the finished work of every queue was keeping alive, after waiting up to the timeout for the
 * work that has been flushed. */
void device_collect(twq_device *device, uint64_t timeout_ns);

/* Adds the names of the features to the error message. */
void error_append_features(twq_features features);

/* Whether two devices are one GPU. */
bool same_gpu(const twq_device_info *a, const twq_device_info *b);

#endif
