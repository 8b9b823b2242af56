/* Queues, the commands that go on them, and events.
 *
 * A queue runs its commands in order, and each sees all that the earlier ones wrote, so there are no barriers
 * to place. Different queues are ordered only by events. They may overlap, but neither CUDA nor Vulkan
 * promises that they do.
 *
 * Enqueuing a command returns without waiting for it, and keeps its buffers and its kernel alive until it has
 * run. A queue may hold commands back until it is flushed: by twq_queue_flush, twq_queue_finish,
 * twq_event_record, twq_read or twq_replay. When more than 16,384 commands are pending on a queue, enqueuing
 * waits for the GPU to catch up. */
#ifndef TWINQ_QUEUE_H
#define TWINQ_QUEUE_H

#include "buffer.h"
#include "image.h"

/* The timeout with which twq_event_wait waits for as long as it takes. */
#define TWQ_FOREVER UINT64_MAX

/* How a queue competes with the device's other queues for SMs. */
typedef int32_t twq_priority;
enum {
    /* The priority of every queue that asks for no other. */
    TWQ_PRIORITY_NORMAL = 0,
    /* When an SM has room, this queue's workgroups start before those of normal queues. It needs
     * TWQ_FEATURE_QUEUE_PRIORITY. */
    TWQ_PRIORITY_HIGH = 1,
};

/* The bits of twq_queue_desc.flags. */
enum {
    /* On Vulkan, takes the queue from the graphics family, if there is one, and not from the compute-only
     * family. Queues of the graphics family overlap each other less. A Hopper GPU has that family only
     * if it was opened with TWQ_FEATURE_QUEUE_PRIORITY required. On CUDA, the flag has no effect. */
    TWQ_QUEUE_GRAPHICS_FAMILY = 1 << 0,
    /* Makes the queue a partition of all the SMs that no other partition owns, so create it after the others.
     * It needs TWQ_FEATURE_PARTITIONS, and `sm_count` must be 0. */
    TWQ_QUEUE_REMAINING_SMS = 1 << 1,
};

/* The options of twq_queue_create. */
typedef struct twq_queue_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The queue's name in messages and traces. The default is "queue N", counted within the device. */
    const char *label;
    /* The queue's priority. The default is TWQ_PRIORITY_NORMAL. */
    twq_priority priority;
    /* If not 0, makes the queue a "partition": it runs on at least this many SMs, which no other partition
     * uses. The number is rounded up to the hardware's step, which is 8 on Hopper. Plain queues still use
     * every SM, so to keep these SMs free, put the other work on a queue with TWQ_QUEUE_REMAINING_SMS. It
     * needs TWQ_FEATURE_PARTITIONS. */
    uint32_t sm_count;
    /* Any of the TWQ_QUEUE_* bits. */
    uint64_t flags;
} twq_queue_desc;

/* What stands behind a queue. */
typedef struct twq_queue_info {
    size_t struct_size; /* The caller sets this. */
    /* The queue's name, which lives as long as the queue. */
    const char *label;
    /* The queue's family, as an index into twq_device_info.queue_families. */
    uint32_t family;
    /* The priority that the queue was created with. */
    twq_priority priority;
    /* The index of the hardware queue within the family. Queues that share a hardware queue run one after
     * another. CUDA does not report it. */
    twq_figure hardware_queue;
    /* The number of SMs that the queue can use: those of its partition, or else all. */
    twq_figure sm_count;
    /* The scratch memory that the queue holds for operations such as a GEMM or a sort. It grows to the most
     * that one of them has needed, and is freed with the queue. */
    uint64_t scratch_bytes;
} twq_queue_info;

/* A range that a kernel reaches through an address, and not through a binding. */
typedef struct twq_reach {
    twq_range range;   /* The memory that the kernel may touch. */
    twq_access access; /* How the kernel uses it. The default is to read and write. */
    uint32_t reserved; /* Must be 0. */
} twq_reach;

/* The inputs of one launch. */
typedef struct twq_launch_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* One range for each of the kernel's slots. The range of a slot that the kernel does not use is ignored,
     * and may be all zero. For a shader, the offset must be a multiple of twq_device_info.binding_alignment
     * (or of `uniform_alignment` for a uniform block), and the size at least twq_binding_info.min_size. */
    const twq_range *bindings;
    /* The length of `bindings`, which must equal twq_kernel_info.binding_count. It may be 0 if the kernel
     * uses no buffer, but only images. */
    size_t binding_count;
    /* The bytes of a shader's push-constant block in the shader's own layout, or those of a native kernel's
     * params. */
    const void *params;
    /* The size of `params` in bytes. It is twq_kernel_info.params_size, or more up to the next multiple of
     * 16, so that the `sizeof` of a padded C struct is accepted. */
    size_t params_size;
    /* All the memory that the kernel reaches through addresses. twinq keeps these ranges alive and orders
     * them in a graph, as it does for bindings. An empty list that is not NULL says that the kernel reaches
     * nothing.
     *
     * With NULL, a kernel that uses addresses counts as reading and writing every addressable buffer (see
     * twq_buffer_get_address). That is safe, but has a cost. All those buffers stay alive until the launch,
     * or the replay that holds it, has run. A graph orders the launch with every command that uses
     * addressable memory or the program's own memory. And until it is destroyed, the graph keeps the buffers
     * that were addressable when the launch was recorded, sealed or updated. It does not keep later ones
     * between replays. */
    const twq_reach *reaches;
    /* The length of `reaches`. */
    size_t reach_count;
    /* The launch's name in messages and traces. The default is the kernel's label. */
    const char *label;
    /* One entry, in any order, for each slot that the kernel uses as an image or a sampler, and for each
     * texel buffer that needs a format. Since 0.2. */
    const twq_image_binding *images;
    /* The length of `images`. Since 0.2. */
    size_t image_count;
} twq_launch_desc;

/* The bits of twq_event_desc.flags. */
enum {
    /* The event takes a GPU timestamp, for twq_event_elapsed. It needs TWQ_FEATURE_TIMING. */
    TWQ_EVENT_TIMED = 1 << 0,
};

/* The options of twq_event_record. */
typedef struct twq_event_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    uint64_t flags;     /* Either 0 or TWQ_EVENT_TIMED. */
} twq_event_desc;

/* Creates a queue.
 *
 * A priority or a partition is never ignored: a device that lacks the feature gives TWQ_ERROR_UNSUPPORTED,
 * and a partition for which too few SMs are left gives TWQ_ERROR_LIMIT. A device from twq_vulkan_wrap_device
 * refuses this call with TWQ_ERROR_UNSUPPORTED.
 *
 * Threads: safe. */
TWQ_API twq_status twq_queue_create(twq_device *device, const twq_queue_desc *desc, twq_queue **queue);

/* Waits for all the work on a queue, and then destroys the queue. Its events stay valid.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API void twq_queue_destroy(twq_queue *queue);

/* Describes a queue.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_queue_get_info(twq_queue *queue, twq_queue_info *info);

/* Starts the work that has been enqueued so far, without waiting for it. On Vulkan, each flush that has work
 * costs a submission, so enqueue many commands between flushes.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_queue_flush(twq_queue *queue);

/* Flushes the queue and waits on the host until all its work has finished. That includes work which the
 * program has put on the stream or the `VkQueue` behind it.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_queue_finish(twq_queue *queue);

/* Makes all later commands on `queue` wait until `event` has completed, and see what was written before it.
 * The wait happens on the GPU, not on the host. The event may be destroyed as soon as the call returns.
 *
 * The event must be of the same device, or of the same GPU's device in the other backend, in which case both
 * need TWQ_FEATURE_SHARING. An event of any other device gives TWQ_ERROR_INVALID.
 *
 * Threads: exclusive use of `queue`, but not of the queue that recorded the event. */
TWQ_API twq_status twq_queue_wait(twq_queue *queue, twq_event *event);

/* Enqueues a copy of `size` bytes from the host to `buffer` at `offset`. Neither number has to be aligned,
 * and `data` may be reused as soon as the call returns.
 *
 * The call first copies the data into mapped staging memory, of which a queue holds up to 32 MiB for writes,
 * and waits for the GPU when all of that is in use. For the full speed of the bus, fill an upload buffer
 * yourself and use twq_copy.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_write(twq_queue *queue, twq_buffer *buffer, uint64_t offset, const void *data,
                             uint64_t size);

/* Copies `size` bytes from `buffer` at `offset` to the host. Neither number has to be aligned. The call waits
 * for all earlier work on the queue, even if `size` is 0, and `data` is complete when it returns.
 *
 * The data passes through up to 4 MiB of mapped staging memory, at the cost of a copy on the host. To avoid
 * both that and the wait, use twq_copy into a readback buffer.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_read(twq_queue *queue, void *data, twq_buffer *buffer, uint64_t offset, uint64_t size);

/* Enqueues a copy between two ranges of the queue's device, in any kinds of memory and at any offsets. The
 * ranges must have equal sizes, and must not overlap.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_copy(twq_queue *queue, twq_range to, twq_range from);

/* Copies between ranges of any two devices, through the host. `from` is of the device of `from_queue`, and
 * `to` of the device of `to_queue`. The ranges must have equal sizes, and must not overlap.
 *
 * It acts as a twq_read on `from_queue` and a twq_write on `to_queue`. So the host waits for the earlier work
 * of `from_queue`, and later commands on `to_queue` see the data.
 *
 * Threads: exclusive use of both queues. */
TWQ_API twq_status twq_copy_between(twq_queue *to_queue, twq_range to, twq_queue *from_queue, twq_range from);

/* Enqueues a command that fills a range with a pattern of 1, 2, 4 or 8 bytes. The range may have any offset
 * and size. The pattern begins at the start of the range, and its last repeat is cut short if it does not
 * fit. Patterns of 8 bytes are accepted since 0.2.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_fill(twq_queue *queue, twq_range range, const void *pattern, size_t pattern_size);

/* Enqueues a kernel of the queue's device. `groups` is the grid, counted in workgroups and not in
 * invocations. If any of its dimensions is 0, the launch is checked and does nothing.
 *
 * By default, a shader's accesses outside its bound ranges are harmless, as docs/shader-profile.md describes.
 * So a grid may be rounded up past the end of the data.
 *
 * Gives TWQ_ERROR_LIMIT if the grid or a binding is larger than twq_device_info allows. A fault of the
 * running kernel shows as TWQ_ERROR_DEVICE_LOST from a later call.
 *
 * Threads: exclusive use of `queue`. Other threads may launch the same kernel on other queues. */
TWQ_API twq_status twq_launch(twq_queue *queue, twq_kernel *kernel, twq_size3 groups,
                              const twq_launch_desc *desc);

/* Returns the smallest grid of a kernel that has at least this many invocations in each dimension. Give 1 for
 * a dimension that is not used. A count of workgroups that does not fit in 32 bits becomes UINT32_MAX, which
 * a launch then refuses. For a NULL kernel, the grid is all zero. Since 0.2.
 *
 * Threads: safe. */
TWQ_API twq_size3 twq_grid(twq_kernel *kernel, uint64_t x, uint64_t y, uint64_t z);

/* Like twq_launch, with all of one buffer for each of the kernel's slots. An unused slot takes NULL. Since
 * 0.2.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_launch_buffers(twq_queue *queue, twq_kernel *kernel, twq_size3 groups,
                                      const void *params, size_t params_size, twq_buffer *const *buffers,
                                      size_t buffer_count);

/* Calls twq_launch_buffers with one or more buffers as the last arguments. Since 0.2.
 *
 *     TWQ_LAUNCH(queue, saxpy, twq_grid(saxpy, n, 1, 1), &a, sizeof a, x, y);
 *
 * In C++ the macro uses the template `twq_launch_list`. */
#ifdef __cplusplus
template <size_t N>
inline twq_status twq_launch_list(twq_queue *queue, twq_kernel *kernel, twq_size3 groups, const void *params,
                                  size_t params_size, twq_buffer *const (&buffers)[N]) {
    return twq_launch_buffers(queue, kernel, groups, params, params_size, buffers, N);
}
#define TWQ_LAUNCH(queue, kernel, groups, params, params_size, ...) \
    twq_launch_list(queue, kernel, groups, params, params_size, {__VA_ARGS__})
#else
#define TWQ_LAUNCH(queue, kernel, groups, params, params_size, ...)                                    \
    twq_launch_buffers(queue, kernel, groups, params, params_size, (twq_buffer *const[]){__VA_ARGS__}, \
                       sizeof((twq_buffer *const[]){__VA_ARGS__}) / sizeof(twq_buffer *))
#endif

/* Enqueues a launch whose grid is in device memory, so that earlier work can decide it with no wait on the
 * host. `groups` is 12 bytes at a multiple of 4: three 32-bit counts of workgroups, for x, y and z. They are
 * read once, when the launch starts. Since 0.2.
 *
 * If a count is 0, the launch does nothing. It also does nothing if a count is past
 * twq_device_info.max_groups, which a checked device reports. In all else it is like twq_launch, except that
 * a native kernel which synchronises its grid gives TWQ_ERROR_UNSUPPORTED. Before CUDA 12.4, and for a native
 * kernel with clusters, the call waits for the queue and reads the grid on the host.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_launch_indirect(twq_queue *queue, twq_kernel *kernel, twq_range groups,
                                       const twq_launch_desc *desc);

/* Creates an event that completes when all the work enqueued so far has finished, and flushes the queue. Each
 * call makes a new event, which the program destroys with twq_event_destroy.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_event_record(twq_queue *queue, const twq_event_desc *desc, twq_event **event);

/* Destroys an event without waiting. Queues that were told to wait for it still do.
 *
 * Threads: safe. */
TWQ_API void twq_event_destroy(twq_event *event);

/* Waits on the host until the event has completed, for at most `timeout_ns` nanoseconds. A timeout of 0 only
 * polls, and TWQ_FOREVER never expires. Gives TWQ_NOT_READY if the time ran out first.
 *
 * Threads: safe, also while another thread uses the queue that recorded the event. */
TWQ_API twq_status twq_event_wait(twq_event *event, uint64_t timeout_ns);

/* Gives the GPU time from `start` to `end` in seconds, which is negative if `end` came first. Both events
 * must have been recorded with TWQ_EVENT_TIMED, on any queues of one device. The call does not wait: it gives
 * TWQ_NOT_READY until both have completed.
 *
 * Threads: safe. */
TWQ_API twq_status twq_event_elapsed(twq_event *start, twq_event *end, double *seconds);

#endif
