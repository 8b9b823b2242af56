/* Retiring batches, which releases the objects that finished work was keeping alive.
 *
 * A batch retires only after the batches that it waited for on other queues. So one wait frees what all the
 * work before it was holding, even on queues that the program never touches again. And a thread that finds an
 * event retired knows that all those references have been released, even if another thread released them. */
#include "runtime/queue/queue.h"

static void release_references(batch *done) {
    for (size_t i = 0; i < done->kept.count; i++) {
        release(done->kept.items[i]);
    }
    for (size_t i = 0; i < done->awaited.count; i++) {
        release(done->awaited.items[i]);
    }
    free(done->kept.items);
    free((void *)done->awaited.items);
}

/* The oldest closed batch, or NULL. The caller holds queue->retiring, so no other thread can free it. */
static batch *oldest_batch(twq_queue *queue) {
    mutex_lock(&queue->lock);
    batch *oldest = queue->oldest;
    mutex_unlock(&queue->lock);
    return oldest;
}

/* Removes the queue's oldest closed batch, `done`, and frees it. The caller holds queue->retiring. */
static void retire(twq_queue *queue, batch *done) {
    mutex_lock(&queue->lock);
    queue->oldest = done->next;
    queue->newest = done->next ? queue->newest : NULL;
    mutex_unlock(&queue->lock);
    release_references(done);
    atomic_store(&done->end->retired, true);
    release(done->end);
    atomic_fetch_sub(&queue->closed_commands, done->command_count);
    free(done);
}

/* Makes sure that the driver of an event knows that it has completed, given that a batch that waited for it
 * has finished. On one device the driver knows that already. Another API's driver must see a wait for the
 * event before its objects are freed, although that wait returns at once. */
static bool confirm_completion(twq_event *awaited, const batch *finished) {
    return awaited->queue->device == finished->end->queue->device ||
           event_wait(awaited, TWQ_FOREVER) == TWQ_OK;
}

/* Returns a reference to an event that a finished batch waited for and that has not retired yet, or NULL if
 * there is none. It removes the events that need no more attention from the batch. */
static twq_event *unretired_dependency(batch *finished) {
    for (; finished->awaited.count > 0; finished->awaited.count--) {
        twq_event *awaited = finished->awaited.items[finished->awaited.count - 1];
        if (!atomic_load(&awaited->retired) && confirm_completion(awaited, finished)) {
            return retain(awaited);
        }
        release(awaited);
    }
    return NULL;
}

/* Retires the batches of a completed event's queue up to the one that the event closed, and returns
 * NULL. If it finds that an event of another queue must retire first, it stops and returns a
 * reference to that event. */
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

/* This is a depth-first walk over the events that were waited for. It keeps its own stack, because a
 * chain of waits can be as long as the program's whole run. `event` is at the bottom of the stack
 * without being stored there. If the stack cannot grow, an event is left off it, and is found again when
 * the walk restarts from `event`. */
void event_retire(twq_event *event) {
    ARRAY(twq_event *) postponed = {0};
    twq_event *current = retain(event);
    while (current) {
        twq_event *dependency = retire_up_to(current);
        if (dependency) {
            if (current == event || ARRAY_PUSH(&postponed, current) != TWQ_OK) {
                release(current);
            }
            current = dependency;
            continue;
        }
        release(current);
        if (postponed.count > 0) {
            current = postponed.items[--postponed.count];
        } else {
            current = atomic_load(&event->retired) ? NULL : retain(event);
        }
    }
    free((void *)postponed.items);
}

twq_status queue_retire_oldest(twq_queue *queue, uint64_t timeout_ns) {
    mutex_lock(&queue->lock);
    twq_event *end = queue->oldest ? retain(queue->oldest->end) : NULL;
    mutex_unlock(&queue->lock);
    if (!end) {
        /* Wait for any other thread that is still releasing the references of the last batch. */
        mutex_lock(&queue->retiring);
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

void queue_retire_finished(twq_queue *queue) {
    while (queue_retire_oldest(queue, 0) == TWQ_OK) {
    }
}

void queue_drop_batches(twq_queue *queue) {
    mutex_lock(&queue->retiring);
    for (batch *oldest = oldest_batch(queue); oldest; oldest = oldest_batch(queue)) {
        retire(queue, oldest);
    }
    mutex_unlock(&queue->retiring);
    release_references(&queue->open);
    queue->open = (batch){0};
}
