/* Tests twq_fill with patterns of 8 bytes, which Vulkan has no command for. buffers.c has short fills with
 * patterns of every size. */
#include <stdlib.h>

#include "support/fixture.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

enum { PATTERN_BYTES = 8, MODEL_BYTES = 40000, FILL_COUNT = 60 };

/* Enqueues fills of random ranges, which overlap each other, and carries them out on the model. The sizes lie
 * around those at which a backend changes its method. Every fourth pattern has two equal halves. */
static void fill_at_random(twq_queue *queue, twq_buffer *buffer, uint8_t *model, uint64_t seed) {
    static const uint64_t least_sizes[] = {0, 240, 1008, 8176, 30000};
    for (size_t i = 0; i < FILL_COUNT; i++) {
        uint64_t size = least_sizes[COUNT(least_sizes) - 1 - i * COUNT(least_sizes) / FILL_COUNT] +
                        random_below(&seed, 33);
        uint64_t offset = random_below(&seed, MODEL_BYTES - size + 1);
        if (i % 3 == 0) {
            offset -= offset % 256;
            size -= size % 16;
        }
        uint8_t pattern[PATTERN_BYTES];
        random_bytes(&seed, pattern, sizeof pattern);
        if (i % 4 == 0) {
            memcpy(pattern + PATTERN_BYTES / 2, pattern, PATTERN_BYTES / 2);
        }
        OK(twq_fill(queue, twq_part(buffer, offset, size), pattern, sizeof pattern));
        for (size_t j = 0; j < size; j++) {
            model[offset + j] = pattern[j % sizeof pattern];
        }
    }
}

static void assert_holds(fixture *f, twq_buffer *buffer, const uint8_t *model) {
    static uint8_t got[MODEL_BYTES];
    OK(twq_read(f->queue, got, buffer, 0, MODEL_BYTES));
    cr_assert_eq(memcmp(got, model, MODEL_BYTES), 0);
}

DEVICE_TEST(fills, any_offset_and_size_on_a_queue) {
    uint8_t model[MODEL_BYTES] = {0};
    twq_buffer *buffer = make_buffer(f, model, MODEL_BYTES);
    for (uint64_t seed = 1; seed <= 8; seed++) {
        fill_at_random(f->queue, buffer, model, seed);
        assert_holds(f, buffer, model);
    }
}

DEVICE_TEST(fills, mapped_memory_holds_the_pattern_after_a_wait) {
    uint8_t model[MODEL_BYTES] = {0};
    void *mapped = NULL;
    twq_buffer *buffer = make_mapped_buffer(f, TWQ_MEMORY_READBACK, MODEL_BYTES, &mapped);
    memset(mapped, 0, MODEL_BYTES);
    fill_at_random(f->queue, buffer, model, 9);
    OK(twq_queue_finish(f->queue));
    cr_assert_eq(memcmp(mapped, model, MODEL_BYTES), 0);
}

DEVICE_TEST(fills, a_graph_keeps_their_order_in_every_replay) {
    uint8_t model[MODEL_BYTES] = {0};
    twq_buffer *buffer = make_buffer(f, NULL, MODEL_BYTES);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    fill_at_random(recorder, buffer, model, 10);
    OK(twq_graph_seal(graph));
    for (int replay = 0; replay < 2; replay++) {
        OK(twq_fill(f->queue, twq_whole(buffer), "", 1));
        OK(twq_replay(f->queue, graph));
        assert_holds(f, buffer, model);
    }
    twq_graph_destroy(graph);
}

/* The Vulkan backend cuts a fill into pieces of at most a binding, and of at most 1 GiB. */
DEVICE_TEST(fills, a_range_that_takes_several_launches) {
    enum { OFFSET = 3, GUARD = 5, POISON = 0xa5 };
    static const uint8_t pattern[PATTERN_BYTES] = {1, 2, 3, 4, 5, 6, 7, 8};
    uint64_t size = (f->info.max_binding_bytes < GIB ? f->info.max_binding_bytes : GIB) + MIB;
    SKIP_UNLESS(f, 2 * size <= f->info.device_local_bytes && size <= f->info.max_buffer_bytes,
                "the device has no room for such a buffer");
    twq_buffer *buffer = make_buffer(f, NULL, size);
    OK(twq_fill(f->queue, twq_whole(buffer), &(uint8_t){POISON}, 1));
    OK(twq_fill(f->queue, twq_part(buffer, OFFSET, size - OFFSET - GUARD), pattern, sizeof pattern));
    uint8_t *got = malloc(size);
    OK(twq_read(f->queue, got, buffer, 0, size));
    cr_assert_eq(memcmp(got + OFFSET, pattern, sizeof pattern), 0);
    cr_assert_eq(memcmp(got + OFFSET, got + OFFSET + sizeof pattern, size - OFFSET - GUARD - sizeof pattern),
                 0);
    for (uint64_t i = 0; i < OFFSET + GUARD; i++) {
        cr_assert_eq(got[i < OFFSET ? i : size - OFFSET - GUARD + i], POISON);
    }
    free(got);
}
