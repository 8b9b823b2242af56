/* Runs a GEMM of each input type on the default device, and compares every element with the host's. It needs
 * no test framework, so it runs under an emulator. The inputs are small integers of both signs, so each type
 * holds them and their sums exactly. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <twinq.h>

enum { M = 37, N = 29, K = 45 };

#define CHECK(call)                                               \
    do {                                                          \
        if (call) {                                               \
            fprintf(stderr, "%s: %s\n", #call, twq_last_error()); \
            exit(EXIT_FAILURE);                                   \
        }                                                         \
    } while (0)

static int a_at(int row, int column) {
    return (row * 5 + column * 3) % 11 - 5;
}

static int b_at(int row, int column) {
    return (row * 7 + column * 2) % 13 - 6;
}

/* The bits of a small integer in a type. */
static uint32_t encode(int value, twq_type type) {
    float real = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    switch (type) {
    case TWQ_TYPE_I8:
        return (uint8_t)value;
    case TWQ_TYPE_BF16:
        return bits >> 16;
    case TWQ_TYPE_F16:
        /* The exponent's bias goes from 127 to 15, and the fraction from 23 bits to 10. */
        return value == 0 ? 0 : (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10));
    default:
        return bits;
    }
}

static twq_matrix upload(twq_device *device, twq_queue *queue, twq_type type, int rows, int columns,
                         int (*value_at)(int row, int column)) {
    static unsigned char data[sizeof(float) * K * (M > N ? M : N)];
    size_t size = 0;
    for (int i = 0; i < rows * columns; i++) {
        uint32_t bits = encode(value_at(i / columns, i % columns), type);
        for (size_t byte = 0; byte < twq_type_size(type); byte++) {
            data[size++] = (unsigned char)(bits >> (8 * byte));
        }
    }
    twq_buffer *buffer = NULL;
    CHECK(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = size), &buffer));
    CHECK(twq_write(queue, buffer, 0, data, size));
    return (twq_matrix){twq_whole(buffer), .type = type};
}

static bool multiplies(twq_device *device, twq_queue *queue, twq_type type) {
    union {
        float real;
        int32_t integer;
    } results[M * N];
    twq_buffer *output = NULL;
    CHECK(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = sizeof results), &output));
    const twq_gemm_desc *desc =
        TWQ_DESC(twq_gemm_desc, .a = upload(device, queue, type, M, K, a_at),
                 .b = upload(device, queue, type, K, N, b_at),
                 .out = {twq_whole(output), .type = type == TWQ_TYPE_I8 ? TWQ_TYPE_I32 : TWQ_TYPE_F32});
    CHECK(twq_gemm(queue, twq_mnk(M, N, K), 1, 0, desc));
    CHECK(twq_read(queue, results, output, 0, sizeof results));
    twq_buffer_destroy(desc->a.range.buffer);
    twq_buffer_destroy(desc->b.range.buffer);
    twq_buffer_destroy(output);

    int wrong = 0;
    for (int i = 0; i < M * N; i++) {
        int expected = 0;
        for (int k = 0; k < K; k++) {
            expected += a_at(i / N, k) * b_at(k, i % N);
        }
        wrong += type == TWQ_TYPE_I8 ? results[i].integer != expected : results[i].real != (float)expected;
    }
    printf("%s: the %s GEMM has %d of %d elements right\n", wrong ? "FAILED" : "ok", twq_type_name(type),
           M * N - wrong, M * N);
    return wrong == 0;
}

int main(void) {
    twq_context *context = NULL;
    twq_device *device = NULL;
    twq_queue *queue = NULL;
    CHECK(twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_NO_CACHE), &context));
    CHECK(twq_device_create(context, NULL, &device));
    CHECK(twq_queue_create(device, NULL, &queue));
    static const twq_type types[] = {TWQ_TYPE_F32, TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_I8};
    bool all_right = true;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        all_right &= multiplies(device, queue, types[i]);
    }
    twq_queue_destroy(queue);
    twq_device_destroy(device);
    twq_context_destroy(context);
    return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
