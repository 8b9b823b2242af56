/* Tests when the memory of a destroyed buffer goes back to the driver, which only the layer can see. */
#include <stdlib.h>

#include "layer/fake_cuda.h"
#include "layer/pretend.h"
#include "support/waits.h"

LAYER_SUITE(retire);

/* Enqueues a copy out of the program's own memory, which has an allocation to itself. */
static twq_buffer *copy_from_host(fixture *f, twq_queue *queue, void *page, twq_buffer *to) {
    twq_buffer *host = NULL;
    OK(twq_buffer_create(
        f->device, TWQ_DESC(twq_buffer_desc, .size = f->info.host_memory_alignment, .host_memory = page),
        &host));
    OK(twq_copy(queue, twq_whole(to), twq_part(host, 0, 4)));
    return host;
}

static void *allocate_page(const fixture *f) {
    return aligned_alloc(f->info.host_memory_alignment, f->info.host_memory_alignment);
}

static void wait_in_each_way(fixture *f) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    twq_queue *worker = NULL;
    OK(twq_queue_create(f->device, NULL, &worker));
    twq_buffer *word = make_buffer(f, NULL, 4);
    void *page = allocate_page(f);
    for (const indirect_wait *way = indirect_waits; way->name; way++) {
        for (int destroys_first = 0; destroys_first < 2; destroys_first++) {
            twq_buffer *host = copy_from_host(f, worker, page, word);
            if (destroys_first) {
                twq_buffer_destroy(host);
            }
            cr_assert_eq(seen.imported_allocations, 1, "pending work lost its memory");
            way->wait(f, worker, f->queue);
            if (!destroys_first) {
                twq_buffer_destroy(host);
            }
            cr_assert_eq(seen.imported_allocations, 0, "the memory is still imported after %s", way->name);
        }
    }
    twq_queue_destroy(worker);
    free(page);
}

Test(retire, a_wait_through_another_queue_frees_destroyed_buffers) {
    pretend_run(wait_in_each_way);
}

static void wait_through_cuda(fixture *f) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    fake_cuda_add("Twin", f->info.uuid);
    fixture cuda = fixture_open(f->context, "cuda");
    void *page = allocate_page(f);
    twq_buffer_destroy(copy_from_host(f, f->queue, page, make_buffer(f, NULL, 4)));
    cr_assert_eq(seen.imported_allocations, 1, "pending work lost its memory");
    follow_queue(cuda.queue, f->queue);
    OK(twq_queue_finish(cuda.queue));
    cr_assert_eq(seen.imported_allocations, 0);
    fixture_close(&cuda);
    free(page);
}

Test(retire, a_wait_through_the_other_api_frees_destroyed_buffers) {
    script.exports = true;
    pretend_run_unvalidated(wait_through_cuda);
}

/* Makes a chain of queues, each of which waits for the one before, and finishes the last. Returns the number
 * of driver calls that this takes. */
static size_t calls_to_finish_a_chain(fixture *f, size_t length, void *page) {
    twq_queue **queues = calloc(length, sizeof(twq_queue *));
    for (size_t i = 0; i < length; i++) {
        OK(twq_queue_create(f->device, NULL, &queues[i]));
    }
    size_t before = seen.fallible_calls;
    twq_buffer_destroy(copy_from_host(f, queues[0], page, make_buffer(f, NULL, 4)));
    cr_assert_eq(seen.imported_allocations, 1, "pending work lost its memory");
    for (size_t i = 1; i < length; i++) {
        follow_queue(queues[i], queues[i - 1]);
    }
    OK(twq_queue_finish(queues[length - 1]));
    cr_assert_eq(seen.imported_allocations, 0);
    size_t calls = seen.fallible_calls - before;
    for (size_t i = 0; i < length; i++) {
        twq_queue_destroy(queues[i]);
    }
    free((void *)queues);
    return calls;
}

static void finish_a_long_chain(fixture *f) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    enum { QUEUES = 1000 };
    void *page = allocate_page(f);
    script.hides_progress = true; /* so that each queue's batch is left for the last wait to retire */
    cr_assert_lt(calls_to_finish_a_chain(f, QUEUES, page), 10 * QUEUES);
    free(page);
}

Test(retire, a_chain_of_many_queues_takes_a_few_calls_for_each) {
    pretend_run_unvalidated(finish_a_long_chain);
}
