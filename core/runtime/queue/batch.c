/* Filling a queue's open batch, and closing it. queue.h describes batches. */
#include "base/numbers.h"
#include "runtime/queue/queue.h"

/* A batch is closed once it has BATCH_COMMANDS commands, and the host waits while more than
 * MAX_PENDING_COMMANDS are in closed batches. So a program that never waits for the GPU still uses a
 * bounded amount of memory. */
enum { BATCH_COMMANDS = 256, MAX_PENDING_COMMANDS = 16384 };

/* A batch is also closed once the program has destroyed this much buffer memory since it began. The batch may
 * hold the last references to those buffers, and only a closed batch can retire. */
#define DESTROYED_BYTES_TO_CLOSE (64 * MIB)

twq_status queue_reserve(twq_queue *queue, size_t count) {
    return ARRAY_RESERVE(&queue->open.kept, count);
}

void queue_keep(twq_queue *queue, void *counted) {
    if (counted) {
        queue->open.kept.items[queue->open.kept.count++] = counted;
    }
}

twq_status queue_throttle(twq_queue *queue) {
    exit_note_user(&queue->at_exit);
    uint64_t destroyed = atomic_load_explicit(&queue->device->destroyed_bytes, memory_order_relaxed);
    if (queue->open.command_count == 0) {
        queue->seen_destroyed_bytes = destroyed;
    } else if (queue->open.command_count >= BATCH_COMMANDS ||
               destroyed - queue->seen_destroyed_bytes >= DESTROYED_BYTES_TO_CLOSE) {
        TRY(queue_close_batch(queue, false, NULL));
        queue->seen_destroyed_bytes = destroyed;
    }
    return TWQ_OK;
}

/* Retires what has finished, and then waits for as long as too many commands are pending. */
static twq_status limit_pending_commands(twq_queue *queue) {
    queue_retire_finished(queue);
    twq_status status = TWQ_OK;
    while (status == TWQ_OK && atomic_load(&queue->closed_commands) > MAX_PENDING_COMMANDS) {
        status = queue_retire_oldest(queue, TWQ_FOREVER);
    }
    return status == TWQ_NOT_READY ? TWQ_OK : status;
}

static void append_closed(twq_queue *queue, batch *closed) {
    mutex_lock(&queue->lock);
    if (queue->newest) {
        queue->newest->next = closed;
    } else {
        queue->oldest = closed;
    }
    queue->newest = closed;
    atomic_fetch_add(&queue->closed_commands, closed->command_count);
    mutex_unlock(&queue->lock);
    queue_mark_busy(queue);
}

twq_status queue_close_batch(twq_queue *queue, bool timed, twq_event **event) {
    batch *closed = NEW(batch);
    if (!closed) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_event *end = NULL;
    twq_status status = event_record(queue, timed, &end);
    if (status == TWQ_OK) {
        status = order_end_stretch(&queue->order, &end->before);
    }
    if (status == TWQ_OK) {
        status = device_track_loss(queue->device, queue->device->backend->queue_flush(queue->backend_object));
    }
    if (status == TWQ_OK) {
        /* This comes after the flush, so that the GPU has work while the host waits. */
        status = limit_pending_commands(queue);
    }
    if (status != TWQ_OK) {
        release(end);
        free(closed);
        return status;
    }
    *closed = queue->open;
    closed->end = end;
    closed->command_count++; /* the event counts too, so a closed batch never has 0 commands */
    queue->open = (batch){0};
    if (event) {
        *event = retain(end);
    }
    append_closed(queue, closed);
    return TWQ_OK;
}

twq_status queue_close_batch_with_retries(twq_queue *queue, twq_event **event) {
    twq_status status = queue_close_batch(queue, false, event);
    for (int i = 1; i < CLOSE_ATTEMPTS && status != TWQ_OK && status != TWQ_ERROR_DEVICE_LOST; i++) {
        status = queue_close_batch(queue, false, event);
    }
    return status;
}
