/* The contract between the runtime and a backend, which implements twinq on one GPU API.
 *
 * A backend fills in a `backend` table, at the end of this file, with its functions and its capabilities. The
 * runtime knows it only through that table. Most functions that create an object take a request, which says
 * what is wanted, and fill in a report, which says what was made.
 *
 * What the runtime guarantees:
 * - It has checked every argument. A backend sees only valid work, and never an empty launch, copy or fill.
 * - It counts references. It destroys an object only after the GPU has finished with it, and after destroying
 *   the objects that were created from it.
 * - Calls on one queue come from one thread at a time, and so do calls on one graph. All other calls may come
 *   from several threads at once.
 *
 * What a backend guarantees:
 * - A call that fails sets the error message (base/error.h), and leaves nothing for the runtime to clean up.
 * - It returns TWQ_ERROR_DEVICE_LOST only if the device can do no more work, because the runtime then refuses
 *   all further work on it. */
#ifndef TWINQ_BACKEND_H
#define TWINQ_BACKEND_H

#include "backend_images.h"
#include "base/os/system.h"
#include "shader/cuda_binary/symbols.h"
#include "shader/shader.h"

/* The backend objects. Each backend defines these structs for itself. To the runtime they are opaque. */
typedef struct backend_driver backend_driver;
typedef struct backend_buffer backend_buffer;
typedef struct backend_kernel backend_kernel;
typedef struct backend_queue backend_queue;
typedef struct backend_event backend_event;
typedef struct backend_graph backend_graph;
typedef struct backend_timeline backend_timeline;

/* The raw API's handles for an object, which the interop calls pass between the program and a backend.
 * In a report they are the handles behind an object of twinq's. In a request they are the program's
 * own, which the new object is to wrap and must never destroy. A field that does not apply to the
 * object or to the API is zero. */
typedef struct vendor_handles {
    /* For a device whose API identifies it by a number. */
    int ordinal;

    /* For a device whose API identifies it by handles. The fields are those of the public interop header. */
    void (*get_instance_proc)(void);
    void *instance;
    void *physical_device;
    void *device;
    const void *device_create_info;
    uint32_t api_version;

    /* For a queue: the API's queue or stream, and the queue family that it belongs to. */
    void *queue;
    uint32_t family;

    /* For a buffer: the API's handle or device pointer, and the usage flags that it was created with. */
    uint64_t buffer;
    uint32_t usage;
} vendor_handles;

/* ---- Drivers and devices ---- */

/* How a streaming multiprocessor (SM) allocates its resources to workgroups, which the runtime needs to
 * compute occupancy. The SM's totals are in twq_device_info. A field that is not known is zero. */
typedef struct sm_model {
    /* The register file and the subgroup slots are divided evenly into this many partitions. */
    uint32_t partitions;
    /* A subgroup takes this many of twq_device_info.sm_threads, even if it is smaller. */
    uint32_t slot_threads;
    /* A subgroup's registers, counted over all its lanes, are rounded up to a multiple of this. */
    uint32_t register_granule;
    /* A workgroup's shared memory is rounded up to a multiple of this many bytes. */
    uint32_t shared_granule;
    /* The driver adds this many bytes of shared memory to each workgroup, before that rounding. */
    uint32_t shared_reserved;
    /* twq_device_info.sm_groups counts barriers, which a workgroup of one subgroup does not need. */
    bool groups_count_barriers;
    /* SMs come in pairs, and a workgroup with no shared memory may spread over both. */
    bool paired;

    /* The rest tells the library's own kernels how large they may be, and what they may use. */

    /* The most 32-bit registers that an invocation can have. It is 0 where every kernel fits. */
    uint32_t invocation_registers;
    /* It has that many only in the smallest subgroups, because the registers belong to the subgroup. */
    bool prefers_small_subgroups;
    /* A value that is the same in all invocations still takes a register in each. */
    bool lacks_scalar_registers;
    /* If not 0, each group of this many lanes holds a whole copy of a cooperative matrix A or B. */
    uint32_t operand_lanes;
    /* Shaders can add two products of f16 to an f32 in one instruction, OpFDot2MixAcc32VALVE. */
    bool has_f16_dot;
} sm_model;

/* Describes a device that has no TWQ_FEATURE_CUDA_KERNELS, but whose API can import a cubin and launch it. It
 * is asked to do that only with the library's own, and only once they have passed a check
 * (cuda/common/self_check.h). They get no clusters, and do not overlap the launch before them. */
typedef struct cubin_import {
    uint32_t architecture;     /* the compute capability; 0 if the device imports nothing */
    uint32_t max_shared_bytes; /* of one workgroup of such a kernel */
    uint32_t sm_shared_bytes;  /* what those on one SM divide among them */
} cubin_import;

/* A device that the backend could open. */
typedef struct adapter {
    /* The backend fills in all of this but `id` and `backend`, which the runtime sets. */
    twq_device_info info;
    sm_model sm;
    cubin_import cubins;
    /* The driver says how much each kernel spills, so kernel_report.spills is known. */
    bool reports_spills;
    /* Identifies the driver and compiler versions. It is part of the kernel cache's key, so it must change
     * whenever kernel_create could produce a different binary from the same request. */
    const char *compiler;
    /* The backend's own number for the device, which comes back in device_request. */
    int ordinal;
    /* The user's environment rules the device out, so it is opened only if a selector gives its UUID. */
    bool hidden;
} adapter;

/* What driver_open found. All that it points to stays valid until driver_close. */
typedef struct driver_report {
    /* These two go into twq_backend_info. They may be empty, but not NULL. */
    const char *version;
    const char *diagnosis;
    const adapter *adapters;
    size_t adapter_count;
} driver_report;

typedef struct device_request {
    int ordinal;         /* which of the driver's adapters to open */
    bool checked;        /* the program asked for TWQ_DEVICE_CHECKED */
    bool needs_priority; /* it required TWQ_FEATURE_QUEUE_PRIORITY, which an adapter may offer only then */
    /* The program's own device, or NULL. If it is set, `ordinal` is unused and
     * device_create gets no driver. */
    const vendor_handles *wrapped;
    /* If this is set, the other fields are unused. The new device is a second, private one on the GPU of this
     * device, which imports cubins. It needs only one queue, and its loss does not affect the first. */
    const backend_device *twin;
} device_request;

typedef struct device_report {
    /* Describes the opened device, and stays valid as long as that does. For a wrapped device it lists only
     * the features that the program enabled. */
    adapter opened;
    vendor_handles handles;
} device_report;

/* ---- Buffers ---- */

/* The backend allocates new memory, unless one of `host_memory`, `wrapped` and `imported_bytes` is set. */
typedef struct buffer_request {
    uint64_t size; /* never 0 */
    twq_memory memory;
    bool shareable; /* buffer_export must be able to export the memory */

    /* The program's own host memory, to be made accessible to the GPU, or NULL. */
    void *host_memory;
    /* The pages of `host_memory` are mapped read-only. The runtime lets no step write them. */
    bool read_only;
    /* The program's own buffer, or NULL. */
    const vendor_handles *wrapped;
    /* The same bytes may also be reachable through another handle or address, and twinq cannot tell. This is
     * so if the program bound two buffers to one allocation, or mapped one file twice. */
    bool may_alias;

    /* If `imported_bytes` is not 0, the buffer uses memory that another backend's buffer_export gave: a whole
     * dedicated allocation of that size. The backend takes over the handle only if it succeeds. */
    os_handle imported;
    uint64_t imported_bytes;
} buffer_request;

typedef struct buffer_report {
    void *pointer;     /* where the host can access the memory; NULL for device memory */
    uint64_t address;  /* where kernels can access it; 0 if the buffer has no device address */
    bool storage_only; /* the buffer cannot be bound to a uniform block */
    /* `handles.buffer` is set only by a backend whose capabilities include `identifies_buffers_by_handle`. */
    vendor_handles handles;
} buffer_report;

/* ---- Kernels ---- */

/* A kernel is either a shader or a native kernel, so exactly one of `module` and `cuda` is set. */
typedef struct kernel_request {
    const char *label;
    uint32_t subgroup_size; /* 0 for the device's default */

    /* A validated shader that fits the device's features and limits, and the bounds checks
     * that it must get. */
    const shader *module;
    bounds_checks checks;

    /* A native kernel. Only a device with TWQ_FEATURE_CUDA_KERNELS is asked for one, except that a device
     * which imports cubins is asked for a `binary` of the library's own, whose arguments are all params. The
     * runtime has loaded its file, so exactly one of `source`, `ptx` and `binary` is set. It has also filled
     * in the whole workgroup size, and added the defines and include directories to the options. It compares
     * the described arguments with the driver's only afterwards, from the report, so the two may disagree. */
    const twq_cuda_desc *cuda;
    /* The native kernel waits for its predecessor by itself, with griddepcontrol. So the backend may start it
     * before the previous kernel of the queue has ended (programmatic dependent launch). For a shader, it
     * asks the backend to add that wait and do the same, if it can. */
    bool overlaps_launch;
    /* For a shader, a wish that this many workgroups fit on an SM, even if registers must spill. 0 is none.
     */
    uint32_t resident_groups;

    /* Code that kernel_create or `compile` produced earlier for the same request, from the cache
     * or from a package. The size is 0 if there is none. A backend that cannot use the code
     * compiles the kernel again. */
    const void *binary;
    size_t binary_size;
} kernel_request;

typedef struct kernel_report {
    /* Code for the cache, which comes back in kernel_request.binary. The runtime frees it. Leave it empty if
     * nothing was compiled, or if the result depends on more than the request, such as an included file. */
    bytes binary;
    /* The backend had to compile, because the request brought no code that it could use as it was. */
    bool compiled;
    uint32_t subgroup_size;

    /* The kernel's resources, as in twq_kernel_info. A figure that the driver does not give stays zero. */
    twq_figure registers;
    twq_figure shared_bytes;
    twq_figure local_bytes;
    twq_figure binary_bytes;
    twq_figure spills;
    /* How many workgroups fit on one SM, if the driver has an occupancy calculator. */
    twq_figure resident_groups;
    /* How many subgroups fit on one SM, if the compiler says. It need not allow for every resource. */
    twq_figure resident_subgroups;

    /* For a native kernel, the offset and size of each argument as the driver lays them out. The array stays
     * valid as long as the kernel does. */
    const twq_param_info *arguments;
    size_t argument_count;
    /* For a native kernel, the global variables of its code, with their addresses. They stay valid as long.
     */
    cubin_symbols variables;
    /* The native kernel synchronises its grid, so all groups of a launch must be resident at once. */
    bool cooperative;
} kernel_report;

/* The forms of native code that a shader can be compiled to ahead of time. */
typedef enum compile_target { TARGET_SOURCE, TARGET_PTX, TARGET_CUBIN } compile_target;

typedef struct compile_request {
    const shader *module;
    compile_target target;
    uint32_t architecture; /* a compute capability, such as 90 for sm_90 */
    bounds_checks checks;
    /* The module is an epilogue (shader/epilogue.h), for which TARGET_SOURCE gives a device function. */
    bool is_epilogue;
    /* These are as in kernel_request. */
    bool overlaps_launch;
    uint32_t resident_groups;
} compile_request;

/* ---- Queues and their work ---- */

typedef struct queue_request {
    twq_queue_desc desc;
    const vendor_handles *wrapped; /* the program's own queue or stream, or NULL */
} queue_request;

/* All but the handles go into twq_queue_info. */
typedef struct queue_report {
    uint32_t family;
    twq_figure hardware_queue;
    twq_figure sm_count;
    vendor_handles handles;
} queue_report;

/* A part of a buffer. A launch's binding is all zero if its slot is unused or its range is empty. */
typedef struct backend_range {
    backend_buffer *buffer;
    uint64_t offset;
    uint64_t size;
} backend_range;

/* Decide on a kind only with a `switch` that has no default. The compiler then lists every place that a
 * new kind must be added to. */
typedef enum step_kind { STEP_LAUNCH, STEP_COPY, STEP_FILL, STEP_IMAGE } step_kind;

/* The unit of work that a backend runs. The runtime lowers every command of the public API to a
 * list of steps. A step that is passed to queue_enqueue, and the arrays that it points to, are
 * valid only during that call. */
typedef struct step {
    step_kind kind;
    const char *label; /* its command's, for profilers and debuggers to show; may be NULL */
    union {
        struct {
            backend_kernel *kernel;
            twq_size3 groups;
            uint32_t params_size;          /* exactly the size that the kernel takes */
            const backend_range *bindings; /* one for each of the kernel's slots */
            const void *params;            /* readable up to the next multiple of 4 bytes */
            uint64_t flops;                /* how much arithmetic it does, or 0 if that is unknown */
            /* One for each slot, or NULL if the kernel has only plain buffers. */
            const backend_image_binding *images;
            /* If this has a buffer, the launch is indirect, and `groups` is not used. The range holds the
             * three counts at a multiple of 4 bytes, and the kernel itself may overwrite them. The backend
             * must do nothing if one of them is 0 or past max_groups. The kernel is the program's, and is not
             * cooperative. */
            backend_range indirect;
        } launch;

        /* The ranges have the same size and do not overlap. Offsets and size need not be aligned. */
        struct {
            backend_range to;
            backend_range from;
        } copy;

        /* The range need not be aligned. The pattern repeats from the start of the buffer, not of the range:
         * byte i of the buffer gets byte i % 8 of the little-endian pattern. */
        struct {
            backend_range range;
            uint64_t pattern;
        } fill;

        /* A copy between an image and a range, which ends with the last row's last texel. */
        struct {
            image_transfer transfer;
            backend_range range;
        } image;
    };
} step;

static inline bool step_is_indirect(const step *work) {
    return work->kind == STEP_LAUNCH && work->launch.indirect.buffer;
}

/* The most arithmetic that may go into one submission. A driver's watchdog may reset the GPU when a
 * submission has run for 2 seconds, and even a slow GPU should finish this much before then. A backend cannot
 * split a launch, so an operation that knows its `flops` must keep each of its launches within this bound. */
static inline uint64_t max_submission_flops(const twq_device_info *device) {
    const uint64_t teraflop = UINT64_C(1000000000000);
    return device->type == TWQ_DEVICE_DISCRETE ? 2 * teraflop : teraflop / 2;
}

/* A step in a graph. A graph's nodes are sorted by level, and a node depends only on nodes of
 * lower levels. So a backend may either follow the dependencies, or run one level after another
 * with a barrier in between. */
typedef struct graph_node {
    const step *work;
    uint32_t level;
    uint32_t dependency_count;
    const uint32_t *dependencies; /* the indices of the nodes that must finish first, without repeats */
    bool writes_grids;            /* it may write the grid of one of the graph's indirect launches */
} graph_node;

/* The passes that graph_repeat is asked for. */
typedef struct repeat_request {
    backend_range word; /* 4 bytes at a multiple of 4 */
    bool stops_if_zero; /* otherwise it stops if the word is not 0 */
    uint32_t passes;    /* at least 2 */
} repeat_request;

/* ---- TMA ---- */

enum { TENSOR_MAX_RANK = 5, TENSOR_MAP_BYTES = 128 };

/* TMA's im2col mode, for a tensor whose dimensions are the channel, x, y and the image. A copy takes the same
 * channels of several pixels. It walks them by the strides within a rectangle of each image, x first, and
 * goes on from one image to the next. Each array has x and then y. */
typedef struct tensor_im2col {
    uint16_t pixels;    /* in one copy; 0 if the mode is not used */
    uint8_t strides[2]; /* from 1 to 8 */
    int8_t first[2];    /* the rectangle's first pixel, counted from the image's first */
    int8_t last[2];     /* its last pixel, counted from the image's last */
} tensor_im2col;

/* A tensor in device memory, as the tensor memory accelerator (TMA) copies it tile by tile to and from shared
 * memory. Dimension 0 is the innermost, whose elements are adjacent. */
typedef struct tensor_view {
    uint64_t address;
    twq_type type;
    uint32_t rank;
    uint64_t sizes[TENSOR_MAX_RANK];   /* in elements */
    uint64_t strides[TENSOR_MAX_RANK]; /* in bytes; strides[0] is not used */
    uint32_t box[TENSOR_MAX_RANK];     /* the size of a tile, in elements */
    uint32_t swizzle_bytes;            /* the swizzle's span in shared memory: 32, 64, 128, or 0 for none */
    tensor_im2col im2col; /* if it is used, box[0] counts the channels and the rest of `box` is not */
} tensor_view;

/* ---- The table ---- */

/* The ways in which backends differ that the runtime must allow for. The runtime never asks which backend it
 * has. It looks in one of three places:
 * - twq_device_info.features, for what a program can ask about too, such as whether a
 *   device runs native kernels;
 * - the table's optional functions, for services that only some backends offer;
 * - this struct, for the rest. Each member decides one behaviour of the runtime. */
typedef struct backend_capabilities {
    /* When devices of two backends are equal in type and memory, as they are for one GPU, this backend's
     * device is chosen by default. A device that cannot compile shaders loses this advantage. */
    bool wins_ranking_ties;

    /* The API identifies a buffer by an opaque handle, and not by a pointer in the process's address space.
     * So the runtime recognises a wrapped buffer as one of its own by the handle. */
    bool identifies_buffers_by_handle;

    /* A kernel can dereference the host's pointer to mapped memory. So giving that pointer to the program
     * makes the buffer addressable, just as giving its device address does (runtime/memory/address.h). */
    bool kernels_follow_host_pointers;

    /* A shader receives each binding as a device address. So that address must be aligned, and not only the
     * offset into the buffer. The two differ if the buffer wraps a pointer of the program's. */
    bool needs_aligned_binding_addresses;

    /* A launch passes all of a kernel's slots, so those that it does not use count towards
     * max_bindings too. */
    bool passes_unused_slots;

    /* An allocation may end in the middle of a word, and the API's tools report an access to the rest of that
     * word. So the library's shaders must stop at a matrix's last byte. */
    bool allocates_exact_sizes;
} backend_capabilities;

/* A function that is marked optional may be NULL. A backend that never reports an adapter needs only
 * its names and driver_open. */
typedef struct backend {
    const char *name;     /* in lower case, as device ids and selectors spell it */
    const char *api_name; /* as a sentence spells it */
    backend_capabilities capabilities;
    const backend_images *images;

    /* Starts the API and lists its devices. If the API is missing or unusable, this still succeeds, with no
     * adapters and a diagnosis that tells the user why. */
    twq_status (*driver_open)(const twq_context_desc *desc, backend_driver **driver, driver_report *report);
    /* Not called if driver_open set *driver to NULL. */
    void (*driver_close)(backend_driver *driver);

    twq_status (*device_create)(backend_driver *driver, const device_request *request,
                                backend_device **device, device_report *report);
    void (*device_destroy)(backend_device *device);
    /* Tells how much device memory is free. */
    twq_status (*device_free_memory)(backend_device *device, twq_figure *free_bytes);

    /* After TWQ_ERROR_OUT_OF_DEVICE_MEMORY, the runtime frees what finished work was
     * holding and tries once more. */
    twq_status (*buffer_create)(backend_device *device, const buffer_request *request,
                                backend_buffer **buffer, buffer_report *report);
    /* Must not wait for the work of any queue. */
    void (*buffer_destroy)(backend_buffer *buffer);
    /* Optional. Tells the backend that the program has destroyed a buffer over the program's own memory. A
     * graph may keep the buffer alive, so the program may free or reuse that memory long before
     * buffer_destroy is called. */
    void (*buffer_abandon)(backend_buffer *buffer);
    /* Optional. Gives a new handle to the allocation of a shareable buffer, for another backend to import.
     * Without this function, the backend's buffers cannot be shareable. */
    twq_status (*buffer_export)(backend_buffer *buffer, os_handle *handle, uint64_t *allocation_bytes);

    /* The runtime does not check FEATURES_WITH_PARTS. So this must refuse a shader that uses a part of them
     * which the device lacks, with TWQ_ERROR_UNSUPPORTED. */
    twq_status (*kernel_create)(backend_device *device, const kernel_request *request,
                                backend_kernel **kernel, kernel_report *report);
    void (*kernel_destroy)(backend_kernel *kernel);
    /* Optional. Compiles a shader to native code without a driver or a device, for twq_compile. The caller
     * frees the code. A PTX or cubin result can later be passed as kernel_request.binary. */
    twq_status (*compile)(const compile_request *request, bytes *code);

    /* Optional. Loads the compiler behind `compile` and gives its version, or fails if there is none. */
    twq_status (*compiler_load)(int *version);
    /* Needed with compiler_load. Compiles a native kernel's `source` to a cubin, or to PTX if the compiler
     * does not know the architecture. The caller frees the code. */
    twq_status (*compile_source)(const twq_cuda_desc *desc, uint32_t architecture, bytes *code);

    twq_status (*queue_create)(backend_device *device, const queue_request *request, backend_queue **queue,
                               queue_report *report);
    /* The queue may still hold steps that were enqueued but never flushed. */
    void (*queue_destroy)(backend_queue *queue);
    /* Adds a step, which runs after all earlier work of the queue and sees what that wrote. The backend may
     * hold the step back until the next flush. */
    twq_status (*queue_enqueue)(backend_queue *queue, const step *work);
    /* Needed if there is a buffer_export. Announces the ranges of shareable buffers that the next steps or
     * the next replay will use. They do not overlap. The queue must acquire them from the other API now, and
     * release them to it no later than the next call of queue_own or queue_flush. */
    twq_status (*queue_own)(backend_queue *queue, const backend_range *ranges, size_t count);
    /* Submits all enqueued work to the GPU. After any failure but the loss of the device, the work is still
     * enqueued, and the flush can be repeated. */
    twq_status (*queue_flush)(backend_queue *queue);
    /* Makes the queue's later work wait for an event. The event is on the same device, and
     * has been flushed. */
    twq_status (*queue_wait)(backend_queue *queue, backend_event *event);

    /* Enqueues an event that completes when the queue's earlier work has, without flushing. From then on, the
     * host sees all that this work wrote. A timed event also records when it completed. */
    twq_status (*event_record)(backend_queue *queue, bool timed, backend_event **event);
    /* May be called from any thread, and before the event has completed. Its queue still exists. */
    void (*event_destroy)(backend_event *event);
    /* Waits on the host, and returns TWQ_NOT_READY after the timeout. Unless the timeout is 0, the
     * event has been flushed. */
    twq_status (*event_wait)(backend_event *event, uint64_t timeout_ns);
    /* Measures the time between two timed events of one device, which have both completed. */
    twq_status (*event_elapsed)(backend_event *start, backend_event *end, double *seconds);

    /* Prepares at least one node to be replayed many times. The backend need not copy them: the nodes and all
     * that they point to are valid during every later graph_update and graph_replay, and change only as
     * graph_update announces. */
    twq_status (*graph_create)(backend_device *device, const graph_node *nodes, size_t count,
                               backend_graph **graph);
    void (*graph_destroy)(backend_graph *graph);
    /* Optional. Tells the backend that a node's launch has been replaced by another launch. An indirect one
     * keeps its kernel and the place of its grid. Replays that were enqueued earlier must still run the old
     * one. Without this function, or if it fails, the runtime creates a new graph. */
    twq_status (*graph_update)(backend_graph *graph, size_t node);
    /* Enqueues the whole graph, which is ordered with the queue's other work as a single step would be.
     * The runtime lets no two replays of a graph overlap on the GPU. */
    twq_status (*graph_replay)(backend_queue *queue, backend_graph *graph);
    /* Optional. Like graph_replay, for several passes over the graph. The first always runs, and each later
     * one only if the word did not say stop after the one before. The backend may enqueue fewer passes than
     * it is asked for, and says how many, at least 1. The runtime then waits, reads the word, and asks for
     * the rest. */
    twq_status (*graph_repeat)(backend_queue *queue, backend_graph *graph, const repeat_request *request,
                               uint32_t *enqueued);
    /* Optional. Like graph_replay, and gives a timed event for the start and the end of each node, in
     * `times[2 * node]` and the next entry. Nodes that may overlap still can. Where timing a node's end would
     * prevent that, its entry stays NULL, and it shares the end of the next node. The entries are NULL at
     * first. The runtime destroys those that are set, after a failure too. */
    twq_status (*graph_replay_timed)(backend_queue *queue, backend_graph *graph, backend_event **times);

    /* Optional. These give a new object's label to the profilers and debuggers that are attached, if any. The
     * label lives as long as the object. */
    void (*buffer_name)(backend_buffer *buffer, const char *label);
    void (*kernel_name)(backend_kernel *kernel, const char *label);
    void (*queue_name)(backend_queue *queue, const char *label);
    void (*graph_name)(backend_graph *graph, const char *label);

    /* A timeline is a semaphore with a counter, through which two backends order their work on one GPU.
     * A backend whose devices can have TWQ_FEATURE_SHARING needs timeline_destroy, timeline_enqueue,
     * and one of the first two. */

    /* Optional. Creates a timeline whose counter is 0, and gives a handle to it for
     * another backend to import. */
    twq_status (*timeline_create)(backend_device *device, os_handle *handle, backend_timeline **timeline);
    /* Optional. Opens another backend's timeline. It takes over the handle only if it succeeds. */
    twq_status (*timeline_import)(backend_device *device, os_handle handle, backend_timeline **timeline);
    void (*timeline_destroy)(backend_timeline *timeline);
    /* With `signal`, sets the counter to `value` once the queue's earlier work has finished. Without it,
     * makes the queue's later work wait until the counter has reached `value`. */
    twq_status (*timeline_enqueue)(backend_queue *queue, backend_timeline *timeline, uint64_t value,
                                   bool signal);

    /* Optional. Encodes the descriptor through which a native kernel's TMA instructions access a
     * tensor. It writes TENSOR_MAP_BYTES to `map`, which need not be aligned. Elements outside
     * the tensor read as zero. */
    twq_status (*tensor_map_encode)(backend_device *device, const tensor_view *view, void *map);
} backend;

/* The backends are numbered from 1 to BACKEND_COUNT, as twq_backend numbers them.
 * backends/registry.c lists them. */
enum { BACKEND_COUNT = 2 };
const backend *backend_get(twq_backend which);

#endif
