/* What the examples share: stopping at an error, opening a device, and checking a result. */
#ifndef TWINQ_EXAMPLE_H
#define TWINQ_EXAMPLE_H

#include <stdio.h>
#include <stdlib.h>
#include <twinq.h>

#define TRY(call)                                      \
    do {                                               \
        if (call) {                                    \
            fprintf(stderr, "%s\n", twq_last_error()); \
            exit(1);                                   \
        }                                              \
    } while (0)

typedef struct gpu {
    twq_device *device;
    twq_queue *queue;
    twq_device_info info;
} gpu;

/* A NULL selector takes the best device. */
static inline gpu gpu_open(const char *selector) {
    gpu opened = {.info.struct_size = sizeof opened.info};
    twq_context *context;
    TRY(twq_context_create(NULL, &context));
    TRY(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = selector), &opened.device));
    twq_context_destroy(context); /* the device keeps what it needs */
    TRY(twq_device_get_info(opened.device, &opened.info));
    TRY(twq_queue_create(opened.device, NULL, &opened.queue));
    return opened;
}

static inline void gpu_close(const gpu *opened) {
    twq_queue_destroy(opened->queue);
    twq_device_destroy(opened->device);
}

/* A buffer in device memory, filled from `data` unless that is NULL. */
static inline twq_buffer *device_buffer(const gpu *on, const void *data, size_t size) {
    twq_buffer *buffer;
    TRY(twq_buffer_create(on->device, TWQ_DESC(twq_buffer_desc, .size = size), &buffer));
    if (data) {
        TRY(twq_write(on->queue, buffer, 0, data, size));
    }
    return buffer;
}

/* An upload or readback buffer. Returns the host's pointer to it. */
static inline void *mapped_buffer(const gpu *on, twq_memory memory, size_t size, twq_buffer **buffer) {
    void *pointer;
    TRY(twq_buffer_create(on->device, TWQ_DESC(twq_buffer_desc, .size = size, .memory = memory), buffer));
    TRY(twq_buffer_get_pointer(*buffer, &pointer));
    return pointer;
}

static inline twq_matrix float_matrix(twq_buffer *buffer) {
    return (twq_matrix){.range = twq_whole(buffer), .type = TWQ_TYPE_F32};
}

/* Small whole numbers, whose sums of products are exact in any order. */
static inline void fill_with_samples(float *values, size_t count, uint32_t seed) {
    for (size_t i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        values[i] = (float)(seed >> 29) - 4;
    }
}

/* out = a * b on the host, all row-major. */
static inline void multiply_on_host(twq_shape shape, const float *a, const float *b, float *out) {
    for (size_t i = 0; i < shape.m * shape.n; i++) {
        out[i] = 0;
        for (size_t k = 0; k < shape.k; k++) {
            out[i] += a[i / shape.n * shape.k + k] * b[k * shape.n + i % shape.n];
        }
    }
}

static inline void expect_equal(const float *got, const float *expected, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (got[i] != expected[i]) {
            fprintf(stderr, "element %zu is %g, but should be %g\n", i, got[i], expected[i]);
            exit(1);
        }
    }
}

#endif
