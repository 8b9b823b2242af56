/* Buffers and ranges of them. */
#ifndef TWINQ_BUFFER_H
#define TWINQ_BUFFER_H

#include "base.h"

/* Upload and readback buffers stay mapped, and kernels can bind them. Host writes are seen by work enqueued
 * after them; device writes are seen once a later event or finish has completed. */
typedef uint32_t twq_memory;
enum {
    TWQ_MEMORY_DEVICE = 0,
    TWQ_MEMORY_UPLOAD = 1,   /* for the host to write; reading it there may be slow */
    TWQ_MEMORY_READBACK = 2, /* for the host to read */
};

enum {
    TWQ_BUFFER_SHAREABLE = 1 << 0, /* device memory that twq_buffer_share can give to the GPU's other API */
};

typedef struct twq_buffer_desc {
    size_t struct_size;
    uint64_t size; /* 0 gives an empty buffer */
    twq_memory memory;
    uint32_t flags; /* TWQ_BUFFER_* */
    const char *label;
    /* The program's own memory, used in place as a readback buffer. It must stay valid until the buffer is
     * destroyed and the work on it has finished. It may overlap other buffers' memory. If it is mapped
     * read-only, commands that would write it are refused. Needs TWQ_FEATURE_HOST_MEMORY and
     * host_memory_alignment. */
    void *host_memory;
} twq_buffer_desc;

typedef struct twq_buffer_info {
    size_t struct_size;
    uint64_t size;
    twq_memory memory;
    uint32_t flags;
    const char *label;
} twq_buffer_info;

typedef struct twq_range {
    twq_buffer *buffer;
    uint64_t offset;
    uint64_t size;
} twq_range;

/* The contents start undefined. */
TWQ_API twq_status twq_buffer_create(twq_device *device, const twq_buffer_desc *desc, twq_buffer **buffer);

/* Never waits for the GPU. The memory is freed once the work that uses it has finished. */
TWQ_API void twq_buffer_destroy(twq_buffer *buffer);

TWQ_API twq_status twq_buffer_get_info(twq_buffer *buffer, twq_buffer_info *info);

/* The host's pointer to an upload or readback buffer, valid until the buffer is destroyed. */
TWQ_API twq_status twq_buffer_get_pointer(twq_buffer *buffer, void **pointer);

/* The address at which kernels find the buffer, a multiple of 16 for memory that twinq allocated. From now on
 * the buffer is addressable: see twq_launch_desc.reaches. Needs TWQ_FEATURE_ADDRESSES. */
TWQ_API twq_status twq_buffer_get_address(twq_buffer *buffer, uint64_t *address);

/* Gives `device` a buffer over the memory of a TWQ_BUFFER_SHAREABLE Vulkan buffer, with no copy. `device` is
 * the same GPU seen through CUDA. Order the two sides with twq_queue_wait, or by waiting on the host. */
TWQ_API twq_status twq_buffer_share(twq_buffer *buffer, twq_device *device, twq_buffer **shared);

/* All of a buffer. */
TWQ_API twq_range twq_whole(twq_buffer *buffer);

static inline twq_range twq_part(twq_buffer *buffer, uint64_t offset, uint64_t size) {
    twq_range range = {buffer, offset, size};
    return range;
}

#endif
