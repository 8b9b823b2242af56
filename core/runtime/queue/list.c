/* A device's list of its queues. The busy queues, which are those that may have closed batches, are kept at
 * the front. So retiring finished work takes no longer when there are thousands of idle queues. */
#include "base/numbers.h"
#include "runtime/queue/queue.h"

/* Swaps the queue with the one at `index`. The caller holds the device's lock. */
static void move_to(twq_queue *queue, size_t index) {
    twq_queue **queues = queue->device->queues.items;
    twq_queue *other = queues[index];
    other->list_index = queue->list_index;
    queues[other->list_index] = other;
    queue->list_index = index;
    queues[index] = queue;
}

twq_status queue_register(twq_queue *queue) {
    twq_device *device = queue->device;
    mutex_lock(&device->lock);
    queue->list_index = device->queues.count;
    twq_status status = ARRAY_PUSH(&device->queues, queue);
    mutex_unlock(&device->lock);
    if (status == TWQ_OK) {
        exit_register(&queue->at_exit, queue);
    }
    return status;
}

void queue_unregister(twq_queue *queue) {
    exit_unregister(&queue->at_exit);
    twq_device *device = queue->device;
    mutex_lock(&device->lock);
    if (queue->list_index < device->busy_queue_count) {
        move_to(queue, --device->busy_queue_count);
    }
    move_to(queue, --device->queues.count);
    mutex_unlock(&device->lock);
}

/* A queue stays among the busy ones until device_retire_finished finds it idle, so
 * most calls take no lock. */
void queue_mark_busy(twq_queue *queue) {
    if (atomic_load(&queue->busy)) {
        return;
    }
    twq_device *device = queue->device;
    mutex_lock(&device->lock);
    if (queue->list_index >= device->busy_queue_count) {
        move_to(queue, device->busy_queue_count++);
    }
    atomic_store(&queue->busy, true);
    mutex_unlock(&device->lock);
}

/* Finds the last queue before *index that has closed batches, sets *index to its position, and
 * returns a reference to it. Returns NULL if there is none. The idle queues that it passes leave the
 * busy part of the list. The search goes backwards, because then no queue is missed if others are
 * removed between two calls. */
static twq_queue *previous_busy(twq_device *device, size_t *index) {
    twq_queue *found = NULL;
    mutex_lock(&device->lock);
    *index = min_u64(*index, device->busy_queue_count);
    while (!found && *index > 0) {
        (*index)--;
        twq_queue *queue = device->queues.items[*index];
        /* The flag is cleared before the test, so that a batch that closes in between marks
         * the queue again. */
        atomic_store(&queue->busy, false);
        if (atomic_load(&queue->closed_commands) > 0) {
            atomic_store(&queue->busy, true);
            found = retain(queue);
        } else {
            move_to(queue, --device->busy_queue_count);
        }
    }
    mutex_unlock(&device->lock);
    return found;
}

void device_retire_finished(twq_device *device, uint64_t timeout_ns) {
    uint64_t deadline = clock_nanoseconds() + timeout_ns;
    size_t index = SIZE_MAX;
    for (twq_queue *queue = previous_busy(device, &index); queue; queue = previous_busy(device, &index)) {
        twq_status status = TWQ_OK;
        while (status == TWQ_OK) {
            /* With no timeout, this saves reading the clock for every batch. */
            uint64_t now = timeout_ns ? clock_nanoseconds() : deadline;
            status = queue_retire_oldest(queue, deadline - min_u64(now, deadline));
        }
        release(queue);
    }
}
