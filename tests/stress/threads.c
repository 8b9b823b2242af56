/* Eight threads with their own queues share buffers, kernels, events and a graph, and replace the shared
 * objects while the other threads' work on them is in flight. CI also runs this under ThreadSanitizer. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "common.h"

enum { THREADS = 8, SECONDS = 2, LEAST_ROUNDS = 32 };

typedef struct shared_objects {
    twq_device *device;
    twq_features features;
    double deadline;
    twq_graph *graph; /* adds 1 to `replayed` */
    twq_buffer *replayed;
    atomic_uint replays;
    /* Guards the three handles below, because a handle must not be destroyed during a call that takes it. */
    pthread_rwlock_t lock;
    twq_kernel *adder;
    twq_buffer *source; /* holds 1 */
    twq_event *event;
} shared_objects;

static void replace_shared(shared_objects *shared, twq_queue *queue, bool with_kernel) {
    twq_kernel *adder = with_kernel ? create_adder(shared->device, 0) : NULL;
    twq_buffer *source = create_buffer(shared->device, 4, TWQ_MEMORY_DEVICE);
    twq_event *event = NULL;
    if (shared->features & TWQ_FEATURE_ADDRESSES) {
        MUST(twq_buffer_get_address(source, &(uint64_t){0}));
    }
    MUST(twq_write(queue, source, 0, &(uint32_t){1}, 4));
    MUST(twq_event_record(queue, NULL, &event));
    pthread_rwlock_wrlock(&shared->lock);
    if (adder) {
        twq_kernel_destroy(shared->adder);
        shared->adder = adder;
    }
    twq_buffer_destroy(shared->source);
    twq_event_destroy(shared->event);
    shared->source = source;
    shared->event = event;
    pthread_rwlock_unlock(&shared->lock);
}

/* Copies the shared 1 to a new buffer, of each kind of memory in rotation, and adds `round` to it. */
static void use_shared(shared_objects *shared, twq_queue *queue, uint32_t round) {
    twq_buffer *own = create_buffer(shared->device, 4, round % 3);
    pthread_rwlock_rdlock(&shared->lock);
    MUST(twq_queue_wait(queue, shared->event));
    MUST(twq_copy(queue, twq_whole(own), twq_whole(shared->source)));
    launch_adder(queue, shared->adder, own, 0, round);
    twq_status polled = twq_event_wait(shared->event, 0);
    pthread_rwlock_unlock(&shared->lock);
    EXPECT(polled == TWQ_OK || polled == TWQ_NOT_READY);
    if (round % 4 == 0) {
        uint32_t total = 0;
        MUST(twq_read(queue, &total, own, 0, sizeof total));
        EXPECT(total == round + 1);
    }
    twq_buffer_destroy(own);
}

static void *work(void *argument) {
    shared_objects *shared = argument;
    twq_queue *queue = NULL;
    for (uint32_t round = 0; round < LEAST_ROUNDS || seconds_now() < shared->deadline; round++) {
        if (round % 16 == 0) {
            twq_queue_destroy(queue);
            MUST(twq_queue_create(shared->device, NULL, &queue));
            MUST(twq_device_get_free_memory(shared->device, &(twq_figure){0}));
        }
        use_shared(shared, queue, round);
        if (round % 3 == 0) {
            replace_shared(shared, queue, round % 15 == 0);
        }
        if (round % 5 == 0) {
            MUST(twq_graph_update_launch(shared->graph, 0, twq_groups(1, 1, 1), NULL, 0));
            MUST(twq_replay(queue, shared->graph));
            atomic_fetch_add(&shared->replays, 1);
        }
    }
    twq_queue_destroy(queue);
    return NULL;
}

static void run(twq_context *context, twq_device *device, const twq_device_info *info) {
    shared_objects shared = {
        .device = device, .features = info->features, .lock = PTHREAD_RWLOCK_INITIALIZER};
    twq_queue *queue = NULL;
    twq_queue *recorder = NULL;
    MUST(twq_queue_create(device, NULL, &queue));
    shared.replayed = create_buffer(device, 4, TWQ_MEMORY_DEVICE);
    MUST(twq_fill(queue, twq_whole(shared.replayed), "", 1));
    replace_shared(&shared, queue, true);
    MUST(twq_queue_finish(queue));
    MUST(twq_graph_create(device, NULL, &shared.graph, &recorder));
    launch_adder(recorder, shared.adder, shared.replayed, 0, 1);
    MUST(twq_graph_seal(shared.graph));

    pthread_t threads[THREADS];
    shared.deadline = seconds_now() + SECONDS;
    for (size_t i = 0; i < THREADS; i++) {
        EXPECT(pthread_create(&threads[i], NULL, work, &shared) == 0);
    }
    MUST(twq_trace_begin(context));
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    MUST(twq_trace_end(context, "/dev/null"));
    uint32_t replayed = 0;
    MUST(twq_read(queue, &replayed, shared.replayed, 0, sizeof replayed));
    EXPECT(replayed == atomic_load(&shared.replays));
    printf("%s: %d threads replayed one graph %u times\n", info->id, THREADS, replayed);
    twq_graph_destroy(shared.graph);
    twq_event_destroy(shared.event);
    twq_kernel_destroy(shared.adder);
    twq_buffer_destroy(shared.source);
    twq_buffer_destroy(shared.replayed);
    twq_queue_destroy(queue);
}

int main(void) {
    return on_each_backend(0, run);
}
