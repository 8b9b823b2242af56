/* What the examples share: stopping at an error, opening a device, and checking a result. */
#ifndef TWINQ_EXAMPLE_H
#define TWINQ_EXAMPLE_H

#include <stdio.h>
#include <stdlib.h>
#include <twinq.h>

/* Ends the program with twinq's message if a call fails. */
#define TRY(call)                                      \
    do {                                               \
        if (call) {                                    \
            fprintf(stderr, "%s\n", twq_last_error()); \
            exit(1);                                   \
        }                                              \
    } while (0)

/* An open device with one queue. */
typedef struct gpu {
    twq_device *device;
    twq_queue *queue;
    twq_device_info info;
} gpu;

/* Opens the best device that matches the selector, which may be NULL. */
static inline gpu gpu_open(const char *selector) {
    gpu opened = {.info.struct_size = sizeof opened.info};
    twq_context *context;
    TRY(twq_context_create(NULL, &context));
    TRY(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = selector), &opened.device));
    twq_context_destroy(context); /* The device keeps the context alive. */
    TRY(twq_device_get_info(opened.device, &opened.info));
    TRY(twq_queue_create(opened.device, NULL, &opened.queue));
    return opened;
}

static inline void gpu_close(const gpu *opened) {
    twq_queue_destroy(opened->queue);
    twq_device_destroy(opened->device);
}

/* Creates a buffer in device memory, and fills it from `data` unless that is NULL. */
static inline twq_buffer *device_buffer(const gpu *on, const void *data, size_t size) {
    twq_buffer *buffer;
    TRY(twq_buffer_create(on->device, TWQ_DESC(twq_buffer_desc, .size = size), &buffer));
    if (data) {
        TRY(twq_write(on->queue, buffer, 0, data, size));
    }
    return buffer;
}

/* Creates an upload or readback buffer, and returns the host's pointer to it. */
static inline void *mapped_buffer(const gpu *on, twq_memory memory, size_t size, twq_buffer **buffer) {
    void *pointer;
    TRY(twq_buffer_create(on->device, TWQ_DESC(twq_buffer_desc, .size = size, .memory = memory), buffer));
    TRY(twq_buffer_get_pointer(*buffer, &pointer));
    return pointer;
}

/* Describes a buffer that holds one f32 matrix, with no gaps between its rows. */
static inline twq_matrix float_matrix(twq_buffer *buffer) {
    return (twq_matrix){.range = twq_whole(buffer), .type = TWQ_TYPE_F32};
}

/* Fills an array with random whole numbers from -4 to 3. Sums of their products are exact in any order, so
 * the examples can compare a device with the host for equality. */
static inline void fill_with_samples(float *values, size_t count, uint32_t seed) {
    for (size_t i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        values[i] = (float)(seed >> 29) - 4;
    }
}

/* Computes out = a * b on the host, with all three matrices row-major. */
static inline void multiply_on_host(twq_shape shape, const float *a, const float *b, float *out) {
    for (size_t row = 0; row < shape.m; row++) {
        for (size_t column = 0; column < shape.n; column++) {
            float sum = 0;
            for (size_t k = 0; k < shape.k; k++) {
                sum += a[row * shape.k + k] * b[k * shape.n + column];
            }
            out[row * shape.n + column] = sum;
        }
    }
}

/* Ends the program at the first element that differs. */
static inline void expect_equal(const float *got, const float *expected, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (got[i] != expected[i]) {
            fprintf(stderr, "element %zu is %g, but should be %g\n", i, got[i], expected[i]);
            exit(1);
        }
    }
}

#endif
