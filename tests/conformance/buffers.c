/* Tests buffers of each kind of memory, and the transfers between them. */
#include <stdlib.h>

#include "support/kernels.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

enum { MODEL_BYTES = 3000, MODEL_COUNT = 3 };

/* Enqueues a random write, fill, copy or read, and carries it out on the models of the buffers. */
static void random_transfer(fixture *f, twq_buffer **buffers, uint8_t (*models)[MODEL_BYTES],
                            uint64_t *seed) {
    size_t to = random_below(seed, MODEL_COUNT);
    size_t from = random_below(seed, MODEL_COUNT);
    uint64_t size = random_below(seed, random_below(seed, 2) ? 9 : 1000);
    uint64_t to_offset = random_below(seed, MODEL_BYTES - size + 1);
    uint64_t from_offset = random_below(seed, MODEL_BYTES - size + 1);
    uint8_t data[MODEL_BYTES];
    random_bytes(seed, data, size + 8);
    switch (random_below(seed, 4)) {
    case 0:
        OK(twq_write(f->queue, buffers[to], to_offset, data, size));
        memcpy(models[to] + to_offset, data, size);
        memset(data, 0, size); /* twq_write must have copied the data */
        break;
    case 1: {
        size_t pattern_size = (size_t)1 << random_below(seed, 4);
        OK(twq_fill(f->queue, twq_part(buffers[to], to_offset, size), data, pattern_size));
        for (size_t i = 0; i < size; i++) {
            models[to][to_offset + i] = data[i % pattern_size];
        }
        break;
    }
    case 2:
        if (to != from || to_offset + size <= from_offset || from_offset + size <= to_offset) {
            OK(twq_copy(f->queue, twq_part(buffers[to], to_offset, size),
                        twq_part(buffers[from], from_offset, size)));
            memcpy(models[to] + to_offset, models[from] + from_offset, size);
        }
        break;
    default:
        OK(twq_read(f->queue, data, buffers[from], from_offset, size));
        cr_assert_eq(memcmp(data, models[from] + from_offset, size), 0);
    }
}

DEVICE_TEST(buffers, random_transfers_at_any_offset_match_a_model) {
    uint64_t seed = 1;
    uint8_t models[MODEL_COUNT][MODEL_BYTES];
    random_bytes(&seed, models, sizeof models);
    void *upload = NULL;
    void *readback = NULL;
    twq_buffer *buffers[] = {make_buffer(f, models[0], MODEL_BYTES),
                             make_mapped_buffer(f, TWQ_MEMORY_UPLOAD, MODEL_BYTES, &upload),
                             make_mapped_buffer(f, TWQ_MEMORY_READBACK, MODEL_BYTES, &readback)};
    memcpy(upload, models[1], MODEL_BYTES);
    memcpy(readback, models[2], MODEL_BYTES);
    for (int i = 0; i < 1200; i++) {
        random_transfer(f, buffers, models, &seed);
    }
    uint8_t device[MODEL_BYTES];
    OK(twq_read(f->queue, device, buffers[0], 0, MODEL_BYTES));
    cr_assert_eq(memcmp(device, models[0], MODEL_BYTES), 0);
    cr_assert_eq(memcmp(upload, models[1], MODEL_BYTES), 0);
    cr_assert_eq(memcmp(readback, models[2], MODEL_BYTES), 0);
}

DEVICE_TEST(buffers, large_transfers_and_copies_between_devices) {
    const uint64_t size = 41 * MIB + 3; /* more than a queue stages at once */
    uint8_t *sent = malloc(size);
    uint8_t *received = malloc(size);
    random_bytes(&(uint64_t){2}, sent, size);
    twq_buffer *first = make_buffer(f, NULL, size + 32);
    twq_buffer *second = make_buffer(f, NULL, size + 32);
    OK(twq_write(f->queue, first, 5, sent, size));
    OK(twq_copy(f->queue, twq_part(second, 21, size), twq_part(first, 5, size)));
    OK(twq_copy(f->queue, twq_part(first, 2, size), twq_part(second, 21, size)));

    twq_device *other = NULL;
    twq_queue *other_queue = NULL;
    twq_buffer *far = NULL;
    OK(twq_device_create(f->context, TWQ_DESC(twq_device_desc, .selector = "vulkan"), &other));
    OK(twq_queue_create(other, NULL, &other_queue));
    OK(twq_buffer_create(other, TWQ_DESC(twq_buffer_desc, .size = size), &far));
    OK(twq_copy_between(other_queue, twq_whole(far), f->queue, twq_part(first, 2, size)));
    OK(twq_read(other_queue, received, far, 0, size));
    cr_assert_eq(memcmp(sent, received, size), 0);
    twq_device_destroy(other);
    twq_queue_destroy(other_queue);
    twq_buffer_destroy(far);
    free(sent);
    free(received);
}

DEVICE_TEST(buffers, kernels_bind_mapped_and_host_memory) {
    uint32_t *from = NULL;
    uint32_t *to = NULL;
    twq_buffer *upload = make_mapped_buffer(f, TWQ_MEMORY_UPLOAD, 4, (void **)&from);
    twq_buffer *readback = make_mapped_buffer(f, TWQ_MEMORY_READBACK, 4, (void **)&to);
    twq_kernel *mix = make_mix(f);
    *from = 7;
    *to = 100;
    OK(launch_mix(f->queue, mix, twq_whole(readback), twq_whole(upload), (mix_params){2, 0}));
    OK(twq_queue_finish(f->queue));
    cr_assert_eq(*to, 207);

    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    size_t page = f->info.host_memory_alignment;
    uint32_t *own = aligned_alloc(page, 2 * page);
    twq_buffer *in_place = NULL;
    FAILS(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = page, .host_memory = own + 1),
                            &in_place),
          TWQ_ERROR_INVALID, "multiples of");
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = page, .host_memory = own), &in_place));
    own[0] = 3;
    OK(launch_mix(f->queue, mix, twq_part(in_place, 0, 4), twq_whole(upload), (mix_params){10, 0}));
    twq_buffer_destroy(in_place);
    OK(twq_queue_finish(f->queue));
    cr_assert_eq(own[0], 37);
    free(own);
}

DEVICE_TEST(buffers, five_gibibytes_work_or_name_the_limit) {
    twq_buffer *huge = NULL;
    twq_status status = twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = 5 * GIB), &huge);
    if (f->info.max_buffer_bytes < 5 * GIB) {
        FAILS(status, TWQ_ERROR_LIMIT, "max_buffer_bytes");
        return;
    }
    twq_figure available;
    OK(twq_device_get_free_memory(f->device, &available));
    SKIP_UNLESS(f, status != TWQ_ERROR_OUT_OF_DEVICE_MEMORY || available.value >= 6 * GIB,
                "the device has too little free memory");
    OK(status);
    OK(twq_write(f->queue, huge, 16, &(uint32_t){1}, 4));
    OK(twq_fill(f->queue, twq_part(huge, 4 * GIB + 16, 4), &(uint32_t){2}, 4));
    OK(launch_mix(f->queue, make_mix(f), twq_part(huge, 4 * GIB + 16, 4), twq_part(huge, 16, 4),
                  (mix_params){10, 0}));
    cr_assert_eq(read_word(f->queue, huge, 16), 1);
    cr_assert_eq(read_word(f->queue, huge, 4 * GIB + 16), 21);
    twq_buffer_destroy(huge);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, buffers, running_out_of_device_memory_is_survivable) {
    twq_buffer *buffer = NULL;
    FAILS(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = f->info.max_buffer_bytes), &buffer),
          TWQ_ERROR_OUT_OF_DEVICE_MEMORY, "were asked for, and");
    twq_figure left;
    OK(twq_device_get_free_memory(f->device, &left));
    cr_assert(left.origin == TWQ_ORIGIN_DRIVER && left.value < f->info.device_local_bytes);
    cr_assert_eq(read_word(f->queue, make_buffer(f, &(uint32_t){9}, 4), 0), 9);
}
