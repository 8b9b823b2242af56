/* Retiring batches: releasing what finished work was keeping alive.
 *
 * A batch retires only after the batches that it waited for on other queues. So a thread that finds an event
 * retired knows that all work before it has let go, even if another thread did the releasing. */
#include "runtime/queue/queue.h"

static void let_go(batch *done) {
    for (size_t i = 0; i < done->kept.count; i++) {
        release(done->kept.items[i]);
    }
    for (size_t i = 0; i < done->awaited.count; i++) {
        release(done->awaited.items[i]);
    }
    free(done->kept.items);
    free((void *)done->awaited.items);
}

/* The caller holds queue->retiring, so the batch stays until the caller retires it. */
static batch *oldest_batch(twq_queue *queue) {
    mutex_lock(&queue->lock);
    batch *oldest = queue->oldest;
    mutex_unlock(&queue->lock);
    return oldest;
}

/* Takes the queue's oldest batch. The caller holds queue->retiring. */
static void retire(twq_queue *queue, batch *done) {
    mutex_lock(&queue->lock);
    queue->oldest = done->next;
    queue->newest = done->next ? queue->newest : NULL;
    mutex_unlock(&queue->lock);
    let_go(done);
    atomic_store(&done->end->retired, true);
    release(done->end);
    atomic_fetch_sub(&queue->closed_commands, done->command_count);
    free(done);
}

/* A driver knows what its own events imply. The other API's driver must see a wait, which returns at once,
 * before its objects are freed. */
static bool driver_knows_of_end(twq_event *awaited, const batch *finished) {
    return awaited->queue->device == finished->end->queue->device ||
           event_wait(awaited, TWQ_FOREVER) == TWQ_OK;
}

/* A reference to an event that a finished batch waited for and that has yet to retire, or NULL. */
static twq_event *unretired_dependency(batch *finished) {
    for (; finished->awaited.count > 0; finished->awaited.count--) {
        twq_event *awaited = finished->awaited.items[finished->awaited.count - 1];
        if (!atomic_load(&awaited->retired) && driver_knows_of_end(awaited, finished)) {
            return retain(awaited);
        }
        release(awaited);
    }
    return NULL;
}

/* Retires the batches of a completed event's queue, up to the event. If it meets an event of another queue
 * that has to retire first, it stops and returns a reference to that one. */
static twq_event *retire_up_to(twq_event *event) {
    twq_queue *queue = event->queue;
    twq_event *dependency = NULL;
    mutex_lock(&queue->retiring);
    while (!dependency && !atomic_load(&event->retired)) {
        batch *oldest = oldest_batch(queue);
        dependency = unretired_dependency(oldest);
        if (!dependency) {
            retire(queue, oldest);
        }
    }
    mutex_unlock(&queue->retiring);
    return dependency;
}

/* A depth-first walk with a stack of its own, since a chain of waits can be as long as the program's run. If
 * the stack cannot grow, the walk finds the dropped event again when it returns to the first one. */
void event_retire(twq_event *event) {
    ARRAY(twq_event *) postponed = {0};
    twq_event *current = retain(event);
    while (current) {
        twq_event *next = retire_up_to(current);
        if (!next || current == event || ARRAY_PUSH(&postponed, current) != TWQ_OK) {
            release(current);
        }
        if (!next && postponed.count > 0) {
            next = postponed.items[--postponed.count];
        } else if (!next && !atomic_load(&event->retired)) {
            next = retain(event);
        }
        current = next;
    }
    free((void *)postponed.items);
}

twq_status queue_retire_oldest(twq_queue *queue, uint64_t timeout_ns) {
    mutex_lock(&queue->lock);
    twq_event *end = queue->oldest ? retain(queue->oldest->end) : NULL;
    mutex_unlock(&queue->lock);
    if (!end) {
        mutex_lock(&queue->retiring); /* another thread may still be letting go of the last one */
        mutex_unlock(&queue->retiring);
        return TWQ_NOT_READY;
    }
    twq_status status = event_wait(end, timeout_ns);
    if (status == TWQ_OK) {
        event_retire(end);
    }
    release(end);
    return status;
}

void queue_collect(twq_queue *queue) {
    while (queue_retire_oldest(queue, 0) == TWQ_OK) {
    }
}

void queue_drop_batches(twq_queue *queue) {
    mutex_lock(&queue->retiring);
    for (batch *oldest = NULL; (oldest = oldest_batch(queue));) {
        retire(queue, oldest);
    }
    mutex_unlock(&queue->retiring);
    let_go(&queue->open);
    queue->open = (batch){0};
}
