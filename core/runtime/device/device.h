/* An open device. Every buffer, kernel, queue and graph holds a reference to its device, and any number of
 * threads may use a device at once. choice.c decides which device to open. */
#ifndef TWINQ_RUNTIME_DEVICE_DEVICE_H
#define TWINQ_RUNTIME_DEVICE_DEVICE_H

#include "base/array.h"
#include "runtime/device/context.h"
#include "runtime/memory/address.h"

/* When a device is lost, the message names this many of the kernels that ran last, with
 * labels cut to this size. */
enum { RECENT_KERNEL_COUNT = 4, RECENT_LABEL_BYTES = 64 };

/* A completed timed event, and the time that traces give to it. Backends measure only the time between two
 * events, so traces place every other event relative to such a mark. */
typedef struct clock_mark {
    twq_event *event; /* a reference, or NULL if there is no mark */
    double seconds;
} clock_mark;

/* A fault that has been shown on standard error (runtime/debug/messages.c). */
enum { SHOWN_SUBJECTS = 251 };
typedef struct shown_subject {
    uint64_t subject;
    unsigned count;
} shown_subject;

/* Built-in kernels, sorted by label. */
typedef ARRAY(twq_kernel *) kernel_array;

struct twq_device {
    /* These fields do not change once the device is open. */
    object counted;
    twq_context *context;
    const backend *backend;
    backend_device *backend_object;
    twq_device_info info;
    char wrapped_id[32]; /* holds the text of info.id if the device wraps one of the program's */
    sm_model sm;
    cubin_import cubins;
    bool reports_spills;  /* see adapter.reports_spills */
    const char *compiler; /* see adapter.compiler */
    vendor_handles handles;
    unsigned number; /* identifies the device in traces, counting from 1 across the process */
    bool checked;    /* by TWQ_DEVICE_CHECKED or by TWINQ_CHECKED */

    /* Every command reads these, without taking a lock. */
    atomic_bool lost;
    atomic_bool has_shareable;            /* `shareable` is not empty */
    atomic_size_t images_needing_access;  /* see runtime/image/access.h */
    atomic_bool is_tuned;                 /* `tuning_entries` is not empty */
    atomic_uint_fast64_t destroyed_bytes; /* the total size of the buffers that the program has destroyed */

    /* The library's own kernels that have been built so far. The device owns them, and they
     * hold no reference to it. The lock also guards the kernels that the device's epilogues own. */
    mutex builtins_lock;
    kernel_array builtins;

    /* The outcome of checking that the device runs imported cubins (cuda/common/self_check.h). */
    mutex cubin_check_lock;
    atomic_int cubin_check;

    /* The entries of the tuning file that was loaded last, sorted. core/ops/common/tuning_file keeps them. */
    mutex tuning_lock;
    struct tuning_entry *tuning_entries;
    size_t tuning_entry_count;

    mutex lock;              /* guards the fields below */
    char loss_message[1024]; /* written once, before `lost` is set */

    /* A ring of the labels of the last kernels, and how many labels have ever been put in it. */
    char recent_kernels[RECENT_KERNEL_COUNT][RECENT_LABEL_BYTES];
    size_t recent_kernel_count;

    /* The mark that traces measure this device's events from. */
    clock_mark clock;

    /* The queues that the program has not destroyed. Only the first `busy_queue_count` can
     * have closed batches. */
    ARRAY(twq_queue *) queues;
    size_t busy_queue_count;
    unsigned queues_created; /* gives each queue its number */

    shown_subject shown[SHOWN_SUBJECTS];

    /* These hold no references. An epoch or a buffer removes itself when it is freed. */
    address_epoch *newest_epochs[EPOCH_KINDS];
    ARRAY(twq_buffer *) shareable; /* the buffers that were created with TWQ_BUFFER_SHAREABLE */
    ARRAY(twq_buffer *) buffers;   /* on a checked device, all that have an address */
};

/* The compute capability for which the device's native kernels are compiled, or 0 if it has none. */
static inline uint32_t device_architecture(const twq_device *device) {
    return device->info.compute_capability ? device->info.compute_capability : device->cubins.architecture;
}

/* Opens the adapter `chosen` of a backend. `chosen` is NULL if the request wraps a
 * device of the program's. */
twq_status device_open(twq_context *context, twq_backend which, const adapter *chosen,
                       const device_request *request, twq_device **device);

/* Fails if the device is lost, or if check_drivers_usable fails. Call it before giving
 * the backend any work. */
twq_status device_check(twq_device *device);

/* Pass the status of a backend call through this, and it is returned unchanged. The first
 * TWQ_ERROR_DEVICE_LOST marks the device as lost, and its message is repeated for every
 * later call on the device. */
twq_status device_track_loss(twq_device *device, twq_status status);

/* Remembers that a kernel was launched, so that the message can name it if the device is lost. */
void device_remember_kernel(twq_device *device, const char *label);

/* Fails with TWQ_ERROR_UNSUPPORTED if the device lacks any of the features, and names those that it lacks. */
twq_status device_require(const twq_device *device, twq_features features);

/* Retires the finished batches of all the device's queues, which frees what only they were keeping alive. It
 * waits for flushed work to finish for up to `timeout_ns` in total. queue/list.c implements it. */
void device_retire_finished(twq_device *device, uint64_t timeout_ns);

/* Loads the tuning file that TWINQ_TUNING names, if any. It reports a bad file on standard error, and fails
 * only for lack of memory. Only the operations can read their entries, so core/ops/common implements it. */
twq_status device_load_environment_tuning(twq_device *device);

/* Appends the names of the features to the error message, separated by commas. */
void error_append_features(twq_features features);

/* Whether two devices are the same physical GPU, possibly seen through different backends. */
bool same_gpu(const twq_device_info *a, const twq_device_info *b);

#endif
