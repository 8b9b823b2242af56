/* Buffers, and ranges of them.
 *
 * Several buffers may lie over the same memory: overlapping twq_buffer_desc.host_memory, a pointer or a
 * `VkBuffer` that is wrapped twice, a view into a tensor, or a buffer that is shared twice. Graphs, and the
 * overlap checks of copies and GEMMs, compare the memory and not the handles, so they stay correct.
 *
 * There are two limits to this. twinq cannot tell whether two different `VkBuffer`s of the program, or two
 * mappings of files, are the same memory: it refuses nothing between them, and a graph orders every write to
 * one with every use of the other. And it does not notice device memory that the program has mapped at two
 * addresses with CUDA's virtual memory calls. */
#ifndef TWINQ_BUFFER_H
#define TWINQ_BUFFER_H

#include "base.h"

/* Where a buffer's memory is. Kernels and copies can use every kind.
 *
 * Upload and readback buffers stay mapped for their whole life (see twq_buffer_get_pointer), and need no
 * flushing. Work sees what the host wrote before that work was enqueued. The host sees what the device wrote
 * once it has waited for a later event, or has finished the queue. */
typedef uint32_t twq_memory;
enum {
    /* The device's own memory, which is not mapped. Use it for all that kernels access more than once. */
    TWQ_MEMORY_DEVICE = 0,
    /* Mapped memory for the host to write. Reading it on the host may be very slow. */
    TWQ_MEMORY_UPLOAD = 1,
    /* Mapped memory for the host to read. */
    TWQ_MEMORY_READBACK = 2,
};

/* The bits of twq_buffer_desc.flags. */
enum {
    /* The buffer can be passed to twq_buffer_share. It must be device memory of a Vulkan device that has
     * TWQ_FEATURE_SHARING. */
    TWQ_BUFFER_SHAREABLE = 1 << 0,
};

/* The options of twq_buffer_create. */
typedef struct twq_buffer_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The size in bytes. 0 gives a valid, empty buffer. */
    uint64_t size;
    /* The kind of memory. The default is TWQ_MEMORY_DEVICE. */
    twq_memory memory;
    /* Either 0 or TWQ_BUFFER_SHAREABLE. */
    uint32_t flags;
    /* The buffer's name in messages. The default is "unnamed". */
    const char *label;
    /* If set, nothing is allocated. The buffer lies over `size` bytes of the program's own memory at this
     * address, and counts as readback memory whatever `memory` says. This needs TWQ_FEATURE_HOST_MEMORY, and
     * both the address and the size must be multiples of twq_device_info.host_memory_alignment.
     *
     * The memory must stay valid until the buffer is destroyed and the work on it has finished. If the
     * program has pinned it for CUDA itself, it must stay pinned for as long. If it lies within one of
     * twinq's mapped buffers, the new buffer keeps that one alive.
     *
     * The memory may be mapped read-only, as a file often is. Commands that would write it are then refused,
     * though twinq cannot see a write through an address that twq_launch_desc.reaches does not list. NVIDIA's
     * Vulkan driver takes no read-only memory, which gives TWQ_ERROR_UNSUPPORTED. */
    void *host_memory;
} twq_buffer_desc;

/* What a buffer was created with. */
typedef struct twq_buffer_info {
    size_t struct_size; /* The caller sets this. */
    uint64_t size;      /* The size in bytes. */
    twq_memory memory;  /* The kind of memory. */
    uint32_t flags;     /* Either 0 or TWQ_BUFFER_SHAREABLE. */
    const char *label;  /* The buffer's name, which lives as long as the buffer. */
} twq_buffer_info;

/* A part of a buffer, as commands take it. It is a plain value that does not keep the buffer alive. A command
 * refuses a range that reaches past the end of its buffer. */
typedef struct twq_range {
    twq_buffer *buffer; /* The buffer, which must be of the device that runs the command. */
    uint64_t offset;    /* The distance from the start of the buffer, in bytes. */
    uint64_t size;      /* The length in bytes. 0 means empty, not "the rest of the buffer". */
} twq_range;

/* Creates a buffer. The contents of newly allocated memory are undefined.
 *
 * If the device is out of memory, the call waits for up to 2 seconds for flushed work to give destroyed
 * buffers back, and tries again before it gives TWQ_ERROR_OUT_OF_DEVICE_MEMORY. A size past
 * twq_device_info.max_buffer_bytes gives TWQ_ERROR_LIMIT. On CUDA, the call can also wait for the device if
 * `host_memory` is still pinned for a buffer that was destroyed.
 *
 * Threads: safe. */
TWQ_API twq_status twq_buffer_create(twq_device *device, const twq_buffer_desc *desc, twq_buffer **buffer);

/* Destroys a buffer without waiting for the work that uses it. The memory is freed once a wait has shown that
 * this work has finished. That wait may be on any queue that follows the work, through events or replays.
 *
 * The program's own `host_memory` is unpinned by the time that both this call and such a wait have returned.
 * On CUDA, unpinning can wait for the device.
 *
 * Threads: safe. */
TWQ_API void twq_buffer_destroy(twq_buffer *buffer);

/* Describes a buffer.
 *
 * Threads: safe. */
TWQ_API twq_status twq_buffer_get_info(twq_buffer *buffer, twq_buffer_info *info);

/* Gives the host's pointer to an upload or readback buffer, which is valid until the buffer is destroyed. The
 * call waits for nothing: twq_memory says when each side sees the other's writes. On CUDA, a kernel can
 * follow this pointer too, so the buffer becomes addressable as with twq_buffer_get_address.
 *
 * Gives TWQ_ERROR_INVALID for device memory. Use twq_read and twq_write for that.
 *
 * Threads: safe. */
TWQ_API twq_status twq_buffer_get_pointer(twq_buffer *buffer, void **pointer);

/* Gives the address at which kernels find the buffer, for a GLSL buffer reference or a CUDA pointer. For
 * memory that twinq allocated, it is a multiple of 16. Accesses through an address are not bounds-checked.
 *
 * From this call on the buffer is "addressable": twinq assumes that any kernel which uses addresses may touch
 * it, unless the launch says otherwise in twq_launch_desc.reaches.
 *
 * Gives TWQ_ERROR_UNSUPPORTED without TWQ_FEATURE_ADDRESSES, and for a wrapped `VkBuffer` that lacks the
 * device-address usage.
 *
 * Threads: safe. */
TWQ_API twq_status twq_buffer_get_address(twq_buffer *buffer, uint64_t *address);

/* Makes a CUDA buffer over the memory of a Vulkan buffer, with no copy. `buffer` must have been created with
 * TWQ_BUFFER_SHAREABLE, and `device` must be the CUDA device of the same GPU, with TWQ_FEATURE_SHARING. The
 * new buffer keeps the memory alive, and is destroyed like any other.
 *
 * The program must order the work of the two devices, with twq_queue_wait or by waiting on the host. twinq
 * passes the ownership of the memory between the two APIs by itself.
 *
 * Threads: safe. */
TWQ_API twq_status twq_buffer_share(twq_buffer *buffer, twq_device *device, twq_buffer **shared);

/* Returns the range that covers all of a buffer. For NULL, it returns a range that is all zero.
 *
 * Threads: safe. */
TWQ_API twq_range twq_whole(twq_buffer *buffer);

/* Makes a range from an offset and a size in bytes. The command that takes the range checks it. */
static inline twq_range twq_part(twq_buffer *buffer, uint64_t offset, uint64_t size) {
    twq_range range = {buffer, offset, size};
    return range;
}

#endif
