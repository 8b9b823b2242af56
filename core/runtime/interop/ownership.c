#include "runtime/interop/ownership.h"

#include "base/numbers.h"
#include "runtime/graph/graph.h"

twq_status ownership_register(twq_buffer *buffer) {
    twq_device *device = buffer->device;
    if (!(buffer->flags & TWQ_BUFFER_SHAREABLE)) {
        return TWQ_OK;
    }
    mutex_lock(&device->lock);
    twq_status status = ARRAY_PUSH(&device->shareable, buffer);
    atomic_store(&device->has_shareable, device->shareable.count > 0);
    mutex_unlock(&device->lock);
    return status;
}

void ownership_unregister(twq_buffer *buffer) {
    twq_device *device = buffer->device;
    if (!(buffer->flags & TWQ_BUFFER_SHAREABLE)) {
        return;
    }
    mutex_lock(&device->lock);
    for (size_t i = device->shareable.count; i-- > 0;) {
        if (device->shareable.items[i] == buffer) {
            device->shareable.items[i] = device->shareable.items[--device->shareable.count];
            break;
        }
    }
    atomic_store(&device->has_shareable, device->shareable.count > 0);
    mutex_unlock(&device->lock);
}

static twq_status reserve_ranges(twq_queue *queue, size_t count) {
    TRY(queue_reserve(queue, count));
    return ARRAY_RESERVE(&queue->shared_ranges, count);
}

/* Adds a range to those to acquire, and gives the caller's reference to its buffer to the open batch. The
 * backend needs the buffer in order to release it, even if the command then fails. */
static void add_range(twq_queue *queue, twq_range range) {
    queue_keep(queue, range.buffer);
    queue->shared_ranges.items[queue->shared_ranges.count++] = range_for_backend(range);
}

static twq_status add_if_shareable(twq_queue *queue, twq_range range) {
    if (range.size > 0 && buffer_root(range.buffer)->flags & TWQ_BUFFER_SHAREABLE) {
        TRY(reserve_ranges(queue, 1));
        retain(range.buffer);
        add_range(queue, range);
    }
    return TWQ_OK;
}

/* Adds the ranges of shareable memory that an operation declared. */
static twq_status add_uses(twq_queue *queue, const operation *work) {
    for (size_t i = 0; i < work->uses.count; i++) {
        TRY(add_if_shareable(queue, work->uses.items[i].range));
    }
    return TWQ_OK;
}

/* Adds every shareable buffer that a kernel might reach through an address. */
static twq_status add_addressable(twq_queue *queue) {
    twq_device *device = queue->device;
    mutex_lock(&device->lock);
    twq_status status = reserve_ranges(queue, device->shareable.count);
    for (size_t i = 0; i < device->shareable.count && status == TWQ_OK; i++) {
        twq_buffer *buffer = device->shareable.items[i];
        if (buffer->size > 0 && address_may_reach(buffer) && retain_if_alive(buffer)) {
            add_range(queue, twq_whole(buffer));
        }
    }
    mutex_unlock(&device->lock);
    return status;
}

static int compare_ranges(const void *left, const void *right) {
    const backend_range *a = left;
    const backend_range *b = right;
    return a->buffer != b->buffer ? compare_u64((uintptr_t)a->buffer, (uintptr_t)b->buffer)
                                  : compare_u64(a->offset, b->offset);
}

/* Merges the ranges that overlap or touch, so that no byte is acquired twice, and returns how many are
 * left. There is at least one. */
static size_t merge_ranges(backend_range *ranges, size_t count) {
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    backend_range *last = ranges;
    for (const backend_range *next = ranges + 1; next < ranges + count; next++) {
        if (next->buffer == last->buffer && next->offset <= last->offset + last->size) {
            last->size = max_u64(last->size, next->offset + next->size - last->offset);
        } else {
            last++;
            *last = *next;
        }
    }
    return (size_t)(last - ranges) + 1;
}

static twq_status acquire_ranges(twq_queue *queue, bool uses_addresses) {
    if (uses_addresses) {
        TRY(add_addressable(queue));
    }
    if (queue->shared_ranges.count == 0) {
        return TWQ_OK;
    }
    size_t count = merge_ranges(queue->shared_ranges.items, queue->shared_ranges.count);
    return queue->device->backend->queue_own(queue->backend_object, queue->shared_ranges.items, count);
}

twq_status ownership_acquire(twq_queue *queue, const operation *work) {
    if (!atomic_load(&queue->device->has_shareable)) {
        return TWQ_OK;
    }
    queue->shared_ranges.count = 0;
    TRY(add_uses(queue, work));
    return acquire_ranges(queue, work->epoch != NULL);
}

twq_status ownership_acquire_for_graph(twq_queue *queue, const twq_graph *graph, twq_range word) {
    if (!atomic_load(&queue->device->has_shareable)) {
        return TWQ_OK;
    }
    queue->shared_ranges.count = 0;
    for (size_t i = 0; i < graph->commands.count; i++) {
        TRY(add_uses(queue, &graph->commands.items[i].definition->work));
    }
    TRY(add_if_shareable(queue, word));
    return acquire_ranges(queue, graph->epochs.count > 0);
}
