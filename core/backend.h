/* The table that a backend fills.
 *
 * The runtime checks every argument, counts references and orders destruction, so a backend sees only valid,
 * non-empty work, and destroys an object only after the GPU has finished with it and its children are gone.
 * A call that fails sets the error message and leaves nothing behind. Calls on one queue come from one thread
 * at a time; all others may come from any threads at once. */
#ifndef TWINQ_BACKEND_H
#define TWINQ_BACKEND_H

#include "base/os/system.h"
#include "shader/shader.h"

/* Each backend defines these for itself. */
typedef struct backend_driver backend_driver;
typedef struct backend_device backend_device;
typedef struct backend_buffer backend_buffer;
typedef struct backend_kernel backend_kernel;
typedef struct backend_queue backend_queue;
typedef struct backend_event backend_event;
typedef struct backend_graph backend_graph;
typedef struct backend_timeline backend_timeline;

/* The vendor's handles behind an object, or the program's own to be wrapped. Unused fields are zero. */
typedef struct vendor_handles {
    int ordinal;                     /* CUDA device */
    void (*get_instance_proc)(void); /* Vulkan device, as are the next five */
    void *instance;
    void *physical_device;
    void *device;
    const void *device_create_info;
    uint32_t api_version;
    void *queue;     /* a stream or a VkQueue */
    uint32_t family; /* of the VkQueue */
    uint64_t buffer; /* a device pointer or a VkBuffer */
    uint32_t usage;  /* of the VkBuffer */
} vendor_handles;

/* How an SM hands out its resources, for occupancy; the totals are in twq_device_info. Zero if unknown. */
typedef struct sm_model {
    uint32_t partitions;       /* that the register file and the subgroup slots are divided between */
    uint32_t register_granule; /* a subgroup's registers, over all its lanes, round up to this */
    uint32_t shared_granule;
    uint32_t shared_reserved; /* bytes that each workgroup takes beyond its own */
} sm_model;

/* A device that could be opened. The runtime sets info.id and info.backend. */
typedef struct adapter {
    twq_device_info info;
    sm_model sm;
    const char
        *compiler; /* changes whenever kernel_create could give another binary: part of the cache key */
    int ordinal;   /* the backend's own number for it */
    bool hidden;   /* the user has ruled it out, so it is used only when asked for by UUID */
} adapter;

/* What opening a backend found. It lives until the driver is closed. */
typedef struct driver_report {
    const char *version;
    const char *diagnosis; /* as twq_backend_info.diagnosis */
    const adapter *adapters;
    size_t adapter_count;
} driver_report;

typedef struct device_request {
    int ordinal;
    bool checked;
    const vendor_handles *wrapped; /* Vulkan: the program's own device; then there is no driver or ordinal */
} device_request;

typedef struct device_report {
    adapter opened; /* lives as long as the device; for a wrapped device, only what the program enabled */
    vendor_handles handles;
} device_report;

typedef struct buffer_request {
    uint64_t size;
    twq_memory memory;
    bool shareable;
    void *host_memory;
    bool read_only; /* of host_memory: nothing can write it */
    bool may_alias; /* another VkBuffer, or another mapping of a file, may be the same memory */
    const vendor_handles *wrapped;
    os_handle imported;      /* with imported_bytes > 0: another API's memory. Consumed on success. */
    uint64_t imported_bytes; /* of the whole allocation, which is dedicated to the buffer */
} buffer_request;

typedef struct buffer_report {
    void *pointer;     /* NULL for device memory */
    uint64_t address;  /* 0 if the buffer has none */
    bool storage_only; /* it cannot be bound to a uniform block */
    vendor_handles handles;
} buffer_report;

/* Exactly one of `module` and `cuda` is set. */
typedef struct kernel_request {
    const char *label;
    const shader *module;
    bounds_checks checks;   /* of the module */
    uint32_t subgroup_size; /* 0: the device's default */
    /* One of source, ptx and binary is set, and the workgroup size is complete. Defines and include
     * directories are among its options. Arguments are in range, but not yet checked against the driver's
     * sizes. */
    const twq_cuda_desc *cuda;
    bool overlaps_launch; /* native: it waits with griddepcontrol, so it may start before the previous one
                             ends */
    /* What an earlier kernel_create or `compile` gave for the same request; empty if there is none. A backend
     * that cannot use it compiles afresh. */
    const void *binary;
    size_t binary_size;
} kernel_request;

typedef struct kernel_report {
    bytes
        binary; /* for the cache, if anything was compiled that the request alone determines; caller frees */
    bool compiled;
    uint32_t subgroup_size;
    twq_figure registers;
    twq_figure shared_bytes;
    twq_figure local_bytes;
    twq_figure binary_bytes;
    twq_figure resident_groups;      /* per SM, if the driver has a calculator */
    const twq_param_info *arguments; /* native: the driver's offset and size of each; lives with the kernel */
    size_t argument_count;
} kernel_report;

/* Code for a shader, made with no device. */
typedef enum compile_target { TARGET_SOURCE, TARGET_PTX, TARGET_CUBIN } compile_target;

typedef struct compile_request {
    const shader *module;
    compile_target target;
    uint32_t architecture;
    bounds_checks checks;
} compile_request;

typedef struct queue_request {
    twq_queue_desc desc;
    const vendor_handles *wrapped;
} queue_request;

typedef struct queue_report {
    uint32_t family;
    twq_figure hardware_queue;
    twq_figure sm_count;
    vendor_handles handles;
} queue_report;

/* `buffer` is NULL for an unused slot and for an empty range. */
typedef struct backend_range {
    backend_buffer *buffer;
    uint64_t offset;
    uint64_t size;
} backend_range;

typedef enum step_kind { STEP_LAUNCH, STEP_COPY, STEP_FILL } step_kind;

/* One piece of GPU work. Nothing that it points to outlives the call that it is passed to. */
typedef struct step {
    step_kind kind;
    union {
        struct {
            backend_kernel *kernel;
            twq_size3 groups;
            uint32_t params_size;          /* the kernel's own */
            const backend_range *bindings; /* one per slot */
            const void *params;            /* readable up to the next multiple of 4 */
            uint64_t flops;                /* its arithmetic, where that is known; else 0 */
        } launch;
        struct {
            backend_range to, from; /* at any offsets, of one size, not overlapping */
        } copy;
        struct {
            backend_range range; /* at any offset and size */
            uint32_t pattern;    /* the buffer's byte i gets byte i % 4 of this, little-endian */
        } fill;
    };
} step;

/* The most arithmetic that one Vulkan submission holds, so that a slow GPU ends it before the driver's
 * watchdog fires, which may be after 2 s. A backend cannot cut a launch, so whoever knows `flops` keeps each
 * within it. */
static inline uint64_t max_submission_flops(const twq_device_info *device) {
    const uint64_t teraflop = UINT64_C(1000000000000);
    return device->type == TWQ_DEVICE_DISCRETE ? 2 * teraflop : teraflop / 2;
}

/* Nodes come sorted by level, and each depends only on nodes of lower levels. A backend may order them by
 * their dependencies, or simply level after level. */
typedef struct graph_node {
    const step *work;
    uint32_t level;
    uint32_t dependency_count;
    const uint32_t *dependencies; /* indices of nodes, each once */
} graph_node;

/* A tiled view of a tensor for the tensor memory accelerator, innermost dimension first. */
enum { TENSOR_MAX_RANK = 5, TENSOR_MAP_BYTES = 128 };

typedef struct tensor_view {
    uint64_t address;
    twq_type type;
    uint32_t rank;
    uint64_t sizes[TENSOR_MAX_RANK];
    uint64_t strides[TENSOR_MAX_RANK]; /* in bytes; strides[0] is not used */
    uint32_t box[TENSOR_MAX_RANK];
    uint32_t swizzle_bytes; /* 0, 32, 64 or 128 */
} tensor_view;

typedef struct backend {
    const char *name;

    /* An unusable backend succeeds with no adapters and a diagnosis. */
    twq_status (*driver_open)(const twq_context_desc *desc, backend_driver **driver, driver_report *report);
    void (*driver_close)(backend_driver *driver);

    twq_status (*device_create)(backend_driver *driver, const device_request *request,
                                backend_device **device, device_report *report);
    void (*device_destroy)(backend_device *device);
    twq_status (*device_free_memory)(backend_device *device, twq_figure *free_bytes);

    twq_status (*buffer_create)(backend_device *device, const buffer_request *request,
                                backend_buffer **buffer, buffer_report *report);
    /* Never waits for work on any queue. */
    void (*buffer_destroy)(backend_buffer *buffer);
    /* Optional: the program has destroyed a buffer over its own memory, and may free that memory before the
     * runtime calls buffer_destroy. */
    void (*buffer_abandon)(backend_buffer *buffer);
    /* Vulkan only: a new handle to a shareable buffer's allocation. */
    twq_status (*buffer_export)(backend_buffer *buffer, os_handle *handle, uint64_t *allocation_bytes);

    twq_status (*kernel_create)(backend_device *device, const kernel_request *request,
                                backend_kernel **kernel, kernel_report *report);
    void (*kernel_destroy)(backend_kernel *kernel);
    /* CUDA only. PTX and cubin results are valid as kernel_request.binary. */
    twq_status (*compile)(const compile_request *request, bytes *code);

    twq_status (*queue_create)(backend_device *device, const queue_request *request, backend_queue **queue,
                               queue_report *report);
    /* Steps may be left that were enqueued but never flushed. */
    void (*queue_destroy)(backend_queue *queue);
    /* The step runs after all earlier work of the queue, and sees its writes. */
    twq_status (*queue_enqueue)(backend_queue *queue, const step *work);
    /* Vulkan only: the next steps or replay use these ranges of shareable buffers, which do not overlap. The
     * queue acquires them from the other API, and releases them by the next call of this or of queue_flush.
     */
    twq_status (*queue_own)(backend_queue *queue, const backend_range *ranges, size_t count);
    /* If it fails short of device loss, the work stays enqueued and the flush can be repeated. */
    twq_status (*queue_flush)(backend_queue *queue);
    /* The event is of the same device, and was flushed. */
    twq_status (*queue_wait)(backend_queue *queue, backend_event *event);

    /* Does not flush. Once the event has completed, the host sees all that earlier work wrote. */
    twq_status (*event_record)(backend_queue *queue, bool timed, backend_event **event);
    /* From any thread, before its queue is destroyed; the event need not have completed. */
    void (*event_destroy)(backend_event *event);
    /* The event was flushed, or the timeout is 0. */
    twq_status (*event_wait)(backend_event *event, uint64_t timeout_ns);
    /* Both are timed and have completed. */
    twq_status (*event_elapsed)(backend_event *start, backend_event *end, double *seconds);

    /* The nodes, and all that they point to, stay as they are during every later call on the graph, except
     * for what graph_update names. Calls on one graph come from one thread at a time. */
    twq_status (*graph_create)(backend_device *device, const graph_node *nodes, size_t count,
                               backend_graph **graph);
    void (*graph_destroy)(backend_graph *graph);
    /* Optional: a launch node has become another launch. Earlier replays keep the old one. Without this slot,
     * or if it fails, the runtime creates a new graph. */
    twq_status (*graph_update)(backend_graph *graph, size_t node);
    /* Orders as queue_enqueue does. */
    twq_status (*graph_replay)(backend_queue *queue, backend_graph *graph);

    /* A timeline semaphore between the two APIs. Vulkan creates it and sets *handle; CUDA imports *handle,
     * and consumes it on success. */
    twq_status (*timeline_create)(backend_device *device, os_handle *handle, backend_timeline **timeline);
    void (*timeline_destroy)(backend_timeline *timeline);
    /* Enqueues a signal of the value after earlier work, or a wait for it before later work. */
    twq_status (*timeline_enqueue)(backend_queue *queue, backend_timeline *timeline, uint64_t value,
                                   bool signal);

    /* CUDA only: writes TENSOR_MAP_BYTES, at any alignment. Out-of-range elements read as zero. */
    twq_status (*tensor_map_encode)(backend_device *device, const tensor_view *view, void *map);
} backend;

/* The registry: backends/registry.c. */
enum { BACKEND_COUNT = 2 };
const backend *backend_get(twq_backend which);

#endif
