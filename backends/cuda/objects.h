/* The CUDA backend's objects, and the slots of its table. */
#ifndef TWINQ_CUDA_OBJECTS_H
#define TWINQ_CUDA_OBJECTS_H

#include "backends/cuda/api.h"
#include "base/array.h"

enum { CUDA_MAX_PARAMS_BYTES = 4096, CUDA_MAX_ARGUMENTS = 1024 };

struct backend_driver {
    arena memory;
    adapter *adapters;
    size_t adapter_count;
};

typedef struct sm_group {
    CUdevResource resource;
    const backend_queue *owner;
} sm_group;

struct backend_device {
    CUdevice handle;
    CUcontext context; /* the primary one */
    const adapter *described;
    CUmemoryPool pool; /* NULL if the device has no stream-ordered allocation */
    CUstream chores;   /* for the backend's own small jobs: it never waits for a queue or for the program */
    backend_kernel *copy_kernel;
    backend_kernel *fill_kernel;

    mutex lock;                     /* guards what follows */
    backend_event *spare_events[2]; /* untimed and timed */
    backend_buffer *parked;         /* destroyed, but freeing them would wait for the device */
    uint64_t parked_bytes;
    ARRAY(CUstream) streams;
    sm_group *sm_groups; /* NULL until the first partition */
    size_t sm_group_count;
};

typedef enum buffer_source {
    BUFFER_POOLED,
    BUFFER_PLAIN,
    BUFFER_PINNED,
    BUFFER_REGISTERED,
    BUFFER_IMPORTED,
    BUFFER_WRAPPED,
} buffer_source;

typedef struct host_pin host_pin;

struct backend_buffer {
    backend_device *device;
    buffer_source source;
    CUdeviceptr address;
    void *pointer;
    uint64_t capacity;
    CUexternalMemory external;
    backend_buffer *next_parked;
    ARRAY(host_pin *) pins; /* the registrations that a registered buffer lies in */
    bool in_pieces;         /* it lies in several, the program's own included */
    bool abandoned;         /* the program has destroyed it */
};

struct backend_kernel {
    backend_device *device;
    CUlibrary library;
    CUkernel handle;     /* runs in any context, a partition's too */
    CUfunction function; /* the same in the primary context */
    twq_size3 workgroup_size;
    uint32_t dynamic_shared_bytes;
    bool overlaps_launch;
    bool translated;
    size_t slot_count;       /* translated */
    twq_argument *arguments; /* native, as is the layout */
    twq_param_info *layout;
    size_t argument_count;
};

struct backend_queue {
    backend_device *device;
    CUstream stream;
    bool wrapped;
    CUgreenCtx partition;
};

struct backend_event {
    backend_device *device;
    CUevent handle;
    bool timed;
    backend_event *next_spare;
};

/* Calls a function in the device's context, leaves the caller's as it was, and evaluates to the status. */
#define CUDA(device, function, ...) cuda_leave((cuda_enter(device), cu.function(__VA_ARGS__)), #function)

/* The same for cleaning up: a failure changes nothing, not even the error message. */
#define CUDA_QUIET(device, function, ...) \
    ((void)(cuda_enter(device), cu.function(__VA_ARGS__)), (void)cuda_leave(CUDA_SUCCESS, NULL))

static inline void cuda_enter(const backend_device *device) {
    cu.cuCtxPushCurrent(device->context);
}

static inline twq_status cuda_leave(CUresult result, const char *function) {
    CUcontext left = NULL;
    cu.cuCtxPopCurrent(&left);
    return cuda_status(result, function);
}

/* A step as a kernel launch. It points into itself and into the step. */
typedef struct cuda_launch {
    const backend_kernel *kernel;
    twq_size3 groups;
    void *arguments[CUDA_MAX_ARGUMENTS];
    uint64_t values[CUDA_MAX_ARGUMENTS]; /* also holds the CUDA_MAX_PARAMS_BYTES of a translated shader */
} cuda_launch;

/* These turn a step of each kind into a launch: of the step's own kernel, or of one of the device's transfer
 * kernels. */
void cuda_prepare_launch(const step *work, cuda_launch *launch);
void cuda_prepare_copy(const backend_device *device, const step *work, cuda_launch *launch);
void cuda_prepare_fill(const backend_device *device, const step *work, cuda_launch *launch);

static inline CUdeviceptr cuda_address(backend_range range) {
    return range.buffer ? range.buffer->address + range.offset : 0;
}

/* 0 if the driver does not know it. */
uint32_t cuda_attribute(CUdevice handle, CUdevice_attribute attribute);

/* Whether a copy must be done by a kernel, and not by the driver. */
bool cuda_copy_needs_kernel(const step *work);

/* Pins a buffer's host_memory and finds its address. cuda_unpin must follow, after a failure too. */
twq_status cuda_pin(backend_buffer *buffer, const buffer_request *request);
void cuda_unpin(backend_buffer *buffer);

/* Shared by whoever starts work on the GPU, so that none starts while a registration is being renewed. */
extern shared_lock cuda_pins_in_use;

/* How many registrations have been renewed. Read it with that lock held. */
extern uint64_t cuda_pin_renewals;

/* Really frees the parked buffers, which may wait for the device. */
void cuda_free_parked(backend_device *device);
void cuda_free_spare_events(backend_device *device);

twq_status cuda_partition_create(backend_queue *queue, const twq_queue_desc *desc, uint64_t *sm_count);
void cuda_partition_destroy(backend_queue *queue);

twq_status cuda_driver_open(const twq_context_desc *desc, backend_driver **driver, driver_report *report);
void cuda_driver_close(backend_driver *driver);
twq_status cuda_device_create(backend_driver *driver, const device_request *request, backend_device **device,
                              device_report *report);
void cuda_device_destroy(backend_device *device);
twq_status cuda_device_free_memory(backend_device *device, twq_figure *free_bytes);
twq_status cuda_buffer_create(backend_device *device, const buffer_request *request, backend_buffer **buffer,
                              buffer_report *report);
void cuda_buffer_destroy(backend_buffer *buffer);
void cuda_buffer_abandon(backend_buffer *buffer);
twq_status cuda_kernel_create(backend_device *device, const kernel_request *request, backend_kernel **kernel,
                              kernel_report *report);
void cuda_kernel_destroy(backend_kernel *kernel);
twq_status cuda_queue_create(backend_device *device, const queue_request *request, backend_queue **queue,
                             queue_report *report);
void cuda_queue_destroy(backend_queue *queue);
twq_status cuda_queue_enqueue(backend_queue *queue, const step *work);
twq_status cuda_queue_flush(backend_queue *queue);
twq_status cuda_queue_wait(backend_queue *queue, backend_event *event);
twq_status cuda_event_record(backend_queue *queue, bool timed, backend_event **event);
void cuda_event_destroy(backend_event *event);
twq_status cuda_event_wait(backend_event *event, uint64_t timeout_ns);
twq_status cuda_event_elapsed(backend_event *start, backend_event *end, double *seconds);
twq_status cuda_graph_create(backend_device *device, const graph_node *nodes, size_t count,
                             backend_graph **graph);
void cuda_graph_destroy(backend_graph *graph);
twq_status cuda_graph_update(backend_graph *graph, size_t node);
twq_status cuda_graph_replay(backend_queue *queue, backend_graph *graph);
twq_status cuda_timeline_import(backend_device *device, os_handle handle, backend_timeline **timeline);
void cuda_timeline_destroy(backend_timeline *timeline);
twq_status cuda_timeline_enqueue(backend_queue *queue, backend_timeline *timeline, uint64_t value,
                                 bool signal);
twq_status cuda_tensor_map_encode(backend_device *device, const tensor_view *view, void *map);

#endif
