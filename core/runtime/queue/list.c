/* A device's list of its queues. Those that may have closed batches stand at the front, so that collecting
 * finished work takes no longer when there are thousands of idle queues. */
#include "base/numbers.h"
#include "runtime/queue/queue.h"

/* Swaps the queue with the one at `place`. The caller holds the device's lock. */
static void move_to(twq_queue *queue, size_t place) {
    twq_queue **queues = queue->device->queues.items;
    twq_queue *other = queues[place];
    other->place = queue->place;
    queues[other->place] = other;
    queue->place = place;
    queues[place] = queue;
}

twq_status queue_list(twq_queue *queue) {
    twq_device *device = queue->device;
    mutex_lock(&device->lock);
    queue->place = device->queues.count;
    twq_status status = ARRAY_PUSH(&device->queues, queue);
    mutex_unlock(&device->lock);
    if (status == TWQ_OK) {
        exit_list(&queue->at_exit, queue);
    }
    return status;
}

void queue_unlist(twq_queue *queue) {
    exit_unlist(&queue->at_exit);
    twq_device *device = queue->device;
    mutex_lock(&device->lock);
    if (queue->place < device->busy_queue_count) {
        move_to(queue, --device->busy_queue_count);
    }
    move_to(queue, --device->queues.count);
    mutex_unlock(&device->lock);
}

/* A queue stays listed as busy until device_collect finds it idle, so most batches take no lock here. */
void queue_list_as_busy(twq_queue *queue) {
    if (atomic_load(&queue->busy)) {
        return;
    }
    twq_device *device = queue->device;
    mutex_lock(&device->lock);
    if (queue->place >= device->busy_queue_count) {
        move_to(queue, device->busy_queue_count++);
    }
    atomic_store(&queue->busy, true);
    mutex_unlock(&device->lock);
}

/* A reference to the last queue before *place that has closed batches, or NULL. It sets *place to that
 * queue's place. Going backwards misses no queue when others leave the list meanwhile. */
static twq_queue *previous_busy(twq_device *device, size_t *place) {
    twq_queue *found = NULL;
    mutex_lock(&device->lock);
    *place = min_u64(*place, device->busy_queue_count);
    while (!found && *place > 0) {
        twq_queue *queue = device->queues.items[--*place];
        atomic_store(&queue->busy, false); /* first, so that a batch that closes meanwhile lists it again */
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

void device_collect(twq_device *device, uint64_t timeout_ns) {
    uint64_t deadline = clock_nanoseconds() + timeout_ns;
    size_t place = SIZE_MAX;
    for (twq_queue *queue = NULL; (queue = previous_busy(device, &place));) {
        twq_status status = TWQ_OK;
        while (status == TWQ_OK) {
            uint64_t now = timeout_ns ? clock_nanoseconds() : deadline;
            status = queue_retire_oldest(queue, deadline - min_u64(now, deadline));
        }
        release(queue);
    }
}
