/* Queues, the commands that go on them, and events.
 *
 * A queue runs its commands in order, each seeing what the earlier ones wrote. Work is only sure to start at
 * a flush, an event record, a read or a finish. Queues may overlap each other, but that is never promised. */
#ifndef TWINQ_QUEUE_H
#define TWINQ_QUEUE_H

#include "buffer.h"

#define TWQ_FOREVER UINT64_MAX

typedef int32_t twq_priority;
enum { TWQ_PRIORITY_NORMAL = 0, TWQ_PRIORITY_HIGH = 1 };

enum {
    /* Vulkan: prefer the graphics family to the compute-only one. Its queues overlap less. */
    TWQ_QUEUE_GRAPHICS_FAMILY = 1 << 0,
    /* A partition of all the SMs that no other partition owns. */
    TWQ_QUEUE_REMAINING_SMS = 1 << 1,
};

/* A priority or a partition that the device cannot give is TWQ_ERROR_UNSUPPORTED, never ignored. */
typedef struct twq_queue_desc {
    size_t struct_size;
    const char *label;
    twq_priority priority;
    /* Makes the queue a partition: it runs on at least this many SMs, which no other partition uses. Plain
     * queues still use every SM, so give the other work a partition too. */
    uint32_t sm_count;
    uint64_t flags; /* TWQ_QUEUE_* */
} twq_queue_desc;

typedef struct twq_queue_info {
    size_t struct_size;
    const char *label;
    uint32_t family; /* an index into the device's queue_families */
    twq_priority priority;
    twq_figure hardware_queue; /* within the family; queues that share one run in turn */
    twq_figure sm_count;
    uint64_t scratch_bytes; /* device memory that the queue holds for GEMM */
} twq_queue_info;

/* A range that a kernel reaches through an address. */
typedef struct twq_reach {
    twq_range range;
    twq_access access;
    uint32_t reserved;
} twq_reach;

typedef struct twq_launch_desc {
    size_t struct_size;
    const twq_range *bindings; /* one per slot */
    size_t binding_count;
    const void *params; /* the push-constant block */
    size_t params_size;
    /* What the kernel reaches by address. With NULL, a kernel that uses addresses counts as reading and
     * writing every addressable buffer. */
    const twq_reach *reaches;
    size_t reach_count;
    const char *label; /* in traces; default: the kernel's */
} twq_launch_desc;

enum { TWQ_EVENT_TIMED = 1 << 0 };

typedef struct twq_event_desc {
    size_t struct_size;
    uint64_t flags; /* TWQ_EVENT_* */
} twq_event_desc;

TWQ_API twq_status twq_queue_create(twq_device *device, const twq_queue_desc *desc, twq_queue **queue);

/* Finishes the queue's work first. */
TWQ_API void twq_queue_destroy(twq_queue *queue);

TWQ_API twq_status twq_queue_get_info(twq_queue *queue, twq_queue_info *info);

/* Starts the work enqueued so far. */
TWQ_API twq_status twq_queue_flush(twq_queue *queue);

/* Waits for the work enqueued so far. */
TWQ_API twq_status twq_queue_finish(twq_queue *queue);

/* Later work on the queue waits for the event, on the GPU. The event is of the same device, or of the same
 * GPU through the other API (TWQ_FEATURE_SHARING). */
TWQ_API twq_status twq_queue_wait(twq_queue *queue, twq_event *event);

/* Copies from the host, at any offset and size. `data` may be reused as soon as the call returns. */
TWQ_API twq_status twq_write(twq_queue *queue, twq_buffer *buffer, uint64_t offset, const void *data,
                             uint64_t size);

/* Copies to the host, at any offset and size, and waits for it and for all earlier work on the queue. */
TWQ_API twq_status twq_read(twq_queue *queue, void *data, twq_buffer *buffer, uint64_t offset, uint64_t size);

/* Copies between two ranges of equal size on the queue's device. They must not overlap. */
TWQ_API twq_status twq_copy(twq_queue *queue, twq_range to, twq_range from);

/* Copies between any two devices, in order with both queues. The host waits for `from_queue`. */
TWQ_API twq_status twq_copy_between(twq_queue *to_queue, twq_range to, twq_queue *from_queue, twq_range from);

/* Repeats a pattern of 1, 2 or 4 bytes from the range's start, at any offset; the last repeat may be cut. */
TWQ_API twq_status twq_fill(twq_queue *queue, twq_range range, const void *pattern, size_t pattern_size);

/* Runs a grid of workgroups. A grid with no groups is checked, and does nothing. */
TWQ_API twq_status twq_launch(twq_queue *queue, twq_kernel *kernel, twq_size3 groups,
                              const twq_launch_desc *desc);

/* Makes an event that completes with the work enqueued so far, and flushes. Timing needs TWQ_FEATURE_TIMING.
 */
TWQ_API twq_status twq_event_record(twq_queue *queue, const twq_event_desc *desc, twq_event **event);

TWQ_API void twq_event_destroy(twq_event *event);

/* Waits on the host. Gives TWQ_NOT_READY after the timeout; 0 polls, TWQ_FOREVER never times out. */
TWQ_API twq_status twq_event_wait(twq_event *event, uint64_t timeout_ns);

/* GPU time from one timed event to another, on any queues of one device; negative if `end` came first.
 * Gives TWQ_NOT_READY until both have completed. */
TWQ_API twq_status twq_event_elapsed(twq_event *start, twq_event *end, double *seconds);

#endif
