/* The CUDA backend's objects, the macros that call the driver in a device's context, and the functions of the
 * backend's table. core/backend.h gives the contracts of those functions. */
#ifndef TWINQ_CUDA_OBJECTS_H
#define TWINQ_CUDA_OBJECTS_H

#include "backends/cuda/api.h"
#include "backends/cuda/translate/image_plan.h"
#include "base/array.h"
#include "shader/cuda_binary/cubin.h"
#include "shader/cuda_binary/symbols.h"

/* The size of a kernel's argument space, and the most arguments that a native kernel may take. */
enum { CUDA_MAX_PARAMS_BYTES = 4096, CUDA_MAX_ARGUMENTS = 1024 };

/* How many deferred buffers or images a request looks through for one to reuse. */
enum { CUDA_DEFERRED_SEARCH_LENGTH = 64 };

/* The texture objects of one image or one buffer (images/textures.h). The device's lock guards the head of
 * the list.
 */
typedef struct texture_cache {
    struct cached_texture *newest;
} texture_cache;

/* What a device keeps for its images. */
typedef struct device_images {
    backend_image *deferred;     /* destroyed images that are not freed yet, which count in deferred_bytes */
    backend_kernel *copy_kernel; /* that of images/copy.cu */
    CUdeviceptr locks;           /* 0 until a kernel needs them (translate/device/image_atomic.cuh) */
} device_images;

struct backend_driver {
    arena memory; /* holds the adapters and all that the driver_report points to */
    adapter *adapters;
    size_t adapter_count;
};

typedef struct sm_group sm_group;         /* partition.c */
typedef struct launcher launcher;         /* steering/indirect.c */
typedef struct driver_graph driver_graph; /* node.h */

struct backend_device {
    CUdevice handle;
    CUcontext context;        /* the primary context, which twinq shares with the CUDA runtime API */
    const adapter *described; /* the device's entry among the driver's adapters */
    CUmemoryPool pool;        /* NULL if the device has no stream-ordered allocation */
    /* The stream for the backend's own small jobs, such as allocating from the pool. It never waits for a
     * queue or for the program's work. */
    CUstream internal_stream;
    /* The transfer kernels of cuda/transfer.cu. */
    backend_kernel *copy_kernel;
    backend_kernel *fill_kernel;
    /* The kernels of steering/kernels.cu. They are NULL if the toolkit or the driver is too old for them. */
    backend_kernel *setter_kernel;
    backend_kernel *decider_kernel;

    mutex launcher_lock; /* guards the next field */
    ARRAY(launcher) launchers;

    mutex graph_lock;                    /* guards the next field */
    ARRAY(driver_graph) deferred_graphs; /* destroyed graphs that the driver still has (node.h) */

    /* The lock guards all the fields below it. */
    mutex lock;
    backend_event *spare_events[2]; /* lists of events to reuse: [0] untimed, [1] timed */
    backend_buffer *deferred;       /* destroyed buffers whose memory is not freed yet (buffer.c) */
    uint64_t deferred_bytes;        /* the sum of their capacities */
    ARRAY(CUstream) streams;        /* the streams that twinq created for queues */
    sm_group *sm_groups;            /* NULL until the first partition is created */
    size_t sm_group_count;
    device_images images;
};

/* Where a buffer's memory comes from. */
typedef enum buffer_source {
    BUFFER_POOLED,     /* device memory from the stream-ordered pool */
    BUFFER_UNPOOLED,   /* device memory from cuMemAlloc, on a device that has no pool */
    BUFFER_PINNED,     /* page-locked host memory from cuMemHostAlloc */
    BUFFER_REGISTERED, /* the program's own host memory (pin.h) */
    BUFFER_IMPORTED,   /* an allocation that another backend exported */
    BUFFER_WRAPPED,    /* the program's own device pointer */
} buffer_source;

typedef struct host_pin host_pin;

struct backend_buffer {
    backend_device *device;
    buffer_source source;
    CUdeviceptr address;
    void *pointer;             /* the host's address, or NULL for device memory */
    uint64_t capacity;         /* the size of the memory, which may be more than was asked for */
    CUexternalMemory external; /* set only for an imported buffer */
    backend_buffer *next_deferred;
    texture_cache textures;
    void *name; /* NVTX's record of its label, or NULL (labels.h) */

    /* Only a BUFFER_REGISTERED buffer uses these. */
    ARRAY(host_pin *) pins;   /* twinq's registrations that the buffer overlaps */
    bool spans_registrations; /* it overlaps several registrations, counting the program's own */
    bool abandoned;           /* the program has destroyed it */
};

struct backend_kernel {
    backend_device *device;
    void *name; /* NVTX's record of its label, or NULL (labels.h) */
    CUlibrary library;
    CUkernel handle;     /* can be launched in any context, including a partition's */
    CUfunction function; /* the same kernel, loaded in the primary context */
    twq_size3 workgroup_size;
    uint32_t dynamic_shared_bytes;
    bool overlaps_launch; /* it is launched with programmatic dependent launch */
    bool cooperative;     /* it synchronises its grid, so it needs a cooperative launch */
    bool translated;      /* it is a shader, and not a native kernel */

    /* For a shader, the number of bindings in its one argument, and what its images add to that. */
    size_t slot_count;
    image_plan images;

    /* For a native kernel, where each argument's value comes from, and how the driver lays the arguments
     * out. */
    twq_argument *arguments;
    argument_layout layout;

    cubin_symbols variables; /* a native kernel's global variables */
    arena memory;            /* holds them */
};

struct backend_queue {
    backend_device *device;
    CUstream stream;
    bool wrapped;                    /* the stream is the program's own */
    struct CUgreenCtx_st *partition; /* NULL if the queue may use all SMs */
};

struct backend_event {
    backend_device *device;
    CUevent handle;
    bool timed;
    backend_event *next_spare;
};

/* Calls a driver function in the device's context, and evaluates to its status. The calling thread's current
 * context is the same afterwards as before. */
#define CUDA(device, function, ...) \
    cuda_pop_context((cuda_push_context(device), cu.function(__VA_ARGS__)), #function)

/* Like CUDA, but it ignores a failure and does not set the error message. It is meant for cleaning up. */
#define CUDA_QUIET(device, function, ...) \
    ((void)(cuda_push_context(device), cu.function(__VA_ARGS__)), (void)cuda_pop_context(CUDA_SUCCESS, NULL))

static inline void cuda_push_context(const backend_device *device) {
    cu.cuCtxPushCurrent(device->context);
}

/* Restores the thread's context, and returns the status of the call that was made since cuda_push_context. */
static inline twq_status cuda_pop_context(CUresult result, const char *function) {
    CUcontext left = NULL;
    cu.cuCtxPopCurrent(&left);
    return cuda_status(result, function);
}

/* The device address of a range, or 0 for an empty binding. */
static inline CUdeviceptr cuda_address(backend_range range) {
    return range.buffer ? range.buffer->address + range.offset : 0;
}

/* Returns one of a device's attributes, or 0 if the driver does not know it. */
uint32_t cuda_attribute(CUdevice handle, CUdevice_attribute attribute);

/* Creates one of the backend's own kernels, whose arguments are all params. */
twq_status cuda_load_own_kernel(backend_device *device, bytes fatbin, const char *entry,
                                uint32_t workgroup_size, backend_kernel **kernel);

/* Whether all the streams that twinq created are idle. The caller holds the device's lock. */
bool cuda_queues_are_idle(const backend_device *device);

/* These free the deferred buffers and graphs, or only the graphs. They may wait until the device is idle. */
void cuda_free_deferred(backend_device *device);
void cuda_free_deferred_graphs(backend_device *device);
void cuda_free_spare_events(backend_device *device);

/* Calls cuda_free_deferred if enough is deferred, and the queues are idle. */
void cuda_free_deferred_if_due(backend_device *device);

/* Loads the kernel that copies images. */
twq_status cuda_open_images(backend_device *device);

/* Frees the rest of `device->images`, after the deferred ones. */
void cuda_close_images(backend_device *device);

/* Gives an event that has not been recorded. */
twq_status cuda_event_take(backend_device *device, bool timed, backend_event **event);

/* Whether the toolkit, the driver and the GPU all have what partitions need. */
bool cuda_has_partitions(CUdevice handle);

/* Gives the queue the SMs that `desc` asks for and a stream on them, and reports how many SMs it got. Call
 * cuda_partition_destroy afterwards even if this fails. That call does nothing for a queue without a
 * partition. */
twq_status cuda_partition_create(backend_queue *queue, const twq_queue_desc *desc, int priority,
                                 uint64_t *sm_count);
void cuda_partition_destroy(backend_queue *queue);

/* The functions of the table. Each is defined in the file that is named after its object, except
 * cuda_buffer_abandon, which is in pin.c. */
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
twq_status cuda_graph_repeat(backend_queue *queue, backend_graph *graph, const repeat_request *request,
                             uint32_t *enqueued);
twq_status cuda_graph_replay_timed(backend_queue *queue, backend_graph *graph, backend_event **times);
void cuda_graph_name(backend_graph *graph, const char *label);
twq_status cuda_timeline_import(backend_device *device, os_handle handle, backend_timeline **timeline);
void cuda_timeline_destroy(backend_timeline *timeline);
twq_status cuda_timeline_enqueue(backend_queue *queue, backend_timeline *timeline, uint64_t value,
                                 bool signal);
twq_status cuda_tensor_map_encode(backend_device *device, const tensor_view *view, void *map);

#endif
