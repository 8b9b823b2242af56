/* Tests that host memory is unpinned once the work on it is known to have finished. If it stayed pinned, a
 * new mapping at the same address would be refused, or the GPU would read the old pages. */
#include <sys/mman.h>
#if TWINQ_WITH_CUDA
#include <cuda_runtime_api.h>
#include <twinq_cuda.h>
#endif

#include "support/kernels.h"
#include "support/waits.h"

enum { HOST_BYTES = 1 << 20 };

/* Maps fresh pages in the place of any old ones, sets their first word to `value`, and enqueues a copy of
 * that word. */
static twq_buffer *upload_fresh_pages(fixture *f, twq_queue *queue, void **pages, twq_buffer *to,
                                      uint32_t value) {
    *pages = mmap(*pages, HOST_BYTES, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | (*pages ? MAP_FIXED : 0), -1, 0);
    cr_assert_neq(*pages, MAP_FAILED);
    memcpy(*pages, &value, sizeof value);
    twq_buffer *host = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = HOST_BYTES, .host_memory = *pages),
                         &host));
    OK(twq_copy(queue, twq_whole(to), twq_part(host, 0, sizeof value)));
    return host;
}

DEVICE_TEST(retire, host_memory_can_be_replaced_after_a_wait_through_another_queue) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    twq_queue *worker = NULL;
    OK(twq_queue_create(f->device, NULL, &worker));
    twq_buffer *word = make_buffer(f, NULL, sizeof(uint32_t));
    void *pages = NULL;
    uint32_t frame = 0;
    for (const indirect_wait *way = indirect_waits; way->name; way++) {
        for (int round = 0; round < 2; round++) {
            twq_buffer *host = upload_fresh_pages(f, worker, &pages, word, ++frame);
            way->wait(f, worker, f->queue);
            twq_buffer_destroy(host);
            cr_assert_eq(read_word(f->queue, word, 0), frame, "after %s", way->name);
        }
    }
    twq_queue_destroy(worker);
    munmap(pages, HOST_BYTES);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, retire, host_memory_can_be_replaced_after_a_wait_through_vulkan_cuda) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY | TWQ_FEATURE_SHARING);
    char selector[64];
    size_t count = 0;
    snprintf(selector, sizeof selector, "vulkan:%s", f->info.uuid);
    OK(twq_context_count_devices(f->context, TWQ_DESC(twq_device_desc, .selector = selector), &count));
    SKIP_UNLESS(f, count > 0, "Vulkan does not see the GPU");
    fixture vulkan = fixture_open(f->context, selector);
    twq_queue *worker = NULL;
    OK(twq_queue_create(f->device, NULL, &worker));
    twq_buffer *word = make_buffer(f, NULL, sizeof(uint32_t));
    void *pages = NULL;
    for (uint32_t frame = 1; frame <= 3; frame++) {
        twq_buffer_destroy(upload_fresh_pages(f, worker, &pages, word, frame));
        follow_queue(vulkan.queue, worker);
        OK(twq_queue_finish(vulkan.queue));
        cr_assert_eq(read_word(f->queue, word, 0), frame);
    }
    fixture_close(&vulkan);
    twq_queue_destroy(worker);
    munmap(pages, HOST_BYTES);
}

#if TWINQ_WITH_CUDA
BACKEND_TEST(TWQ_BACKEND_CUDA, retire, host_memory_is_unpinned_after_a_wait_on_the_stream_cuda) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    twq_buffer *word = make_buffer(f, NULL, sizeof(uint32_t));
    void *pages = NULL;
    /* The first copy is enqueued before the program has asked for the stream, and the second after. */
    for (uint32_t frame = 1; frame <= 2; frame++) {
        twq_buffer *host = upload_fresh_pages(f, f->queue, &pages, word, frame);
        cudaStream_t stream = NULL;
        OK(twq_cuda_get_stream(f->queue, &stream));
        cr_assert_eq(cudaStreamSynchronize(stream), cudaSuccess);
        twq_buffer_destroy(host);
        cr_assert_eq(cudaHostRegister(pages, HOST_BYTES, 0), cudaSuccess, "frame %u is still pinned", frame);
        cr_assert_eq(cudaHostUnregister(pages), cudaSuccess);
    }
    munmap(pages, HOST_BYTES);
}
#endif
