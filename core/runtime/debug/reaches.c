#include "runtime/debug/reaches.h"

#include <inttypes.h>

/* An address that is further than this from every buffer is not described by one. */
#define NEAR_BYTES MIB

twq_status reaches_register(twq_buffer *buffer) {
    twq_device *device = buffer->device;
    if (!device->checked || !buffer->report.address) {
        return TWQ_OK;
    }
    mutex_lock(&device->lock);
    twq_status status = ARRAY_PUSH(&device->buffers, buffer);
    buffer->list_position = status == TWQ_OK ? device->buffers.count : 0;
    mutex_unlock(&device->lock);
    return status;
}

void reaches_unregister(twq_buffer *buffer) {
    twq_device *device = buffer->device;
    if (!device->checked) {
        return;
    }
    mutex_lock(&device->lock);
    if (buffer->list_position > 0) {
        twq_buffer *last = device->buffers.items[--device->buffers.count];
        device->buffers.items[buffer->list_position - 1] = last;
        last->list_position = buffer->list_position;
    }
    mutex_unlock(&device->lock);
}

/* A graph keeps buffers alive for its launches after the program has destroyed them. */
static twq_status gather_addressable(const operation *work, reach_list *reaches) {
    twq_device *device = work->queue->device;
    mutex_lock(&device->lock);
    twq_status status = ARRAY_RESERVE(reaches, device->buffers.count);
    for (size_t i = 0; i < device->buffers.count && status == TWQ_OK; i++) {
        twq_buffer *buffer = device->buffers.items[i];
        if (address_may_reach(buffer) && (work->is_replayed || !atomic_load(&buffer->is_destroyed)) &&
            retain_if_alive(buffer)) {
            twq_access access = buffer->read_only ? TWQ_ACCESS_READ : TWQ_ACCESS_READ_WRITE;
            reaches->items[reaches->count++] = (range_use){twq_part(buffer, 0, buffer->size), access};
        }
    }
    mutex_unlock(&device->lock);
    return status;
}

static twq_status gather_declared(const operation *work, reach_list *reaches) {
    for (size_t i = 0; i < work->uses.count; i++) {
        const range_use *use = &work->uses.items[i];
        if (use->range.size > 0 && range_address(use->range) && address_may_reach(use->range.buffer)) {
            TRY(ARRAY_PUSH(reaches, *use));
            retain(use->range.buffer);
        }
    }
    return TWQ_OK;
}

static int compare_addresses(const void *a, const void *b) {
    return compare_u64(range_address(((const range_use *)a)->range),
                       range_address(((const range_use *)b)->range));
}

twq_status reaches_gather(const operation *work, reach_list *reaches) {
    TRY(work->epoch ? gather_addressable(work, reaches) : gather_declared(work, reaches));
    if (reaches->count > 0) {
        qsort(reaches->items, reaches->count, sizeof *reaches->items, compare_addresses);
    }
    return TWQ_OK;
}

void reaches_free(reach_list *reaches) {
    for (size_t i = 0; i < reaches->count; i++) {
        release(reaches->items[i].range.buffer);
    }
    free(reaches->items);
    *reaches = (reach_list){0};
}

/* How far an address lies outside a buffer: 0 within it, and 1 just past either end. */
static uint64_t distance(const twq_buffer *buffer, uint64_t address) {
    uint64_t start = buffer->report.address;
    return address < start ? start - address : address - min_u64(address, start + buffer->size - 1);
}

void reaches_append_nearest(text *out, twq_device *device, uint64_t address) {
    const twq_buffer *nearest = NULL;
    mutex_lock(&device->lock);
    for (size_t i = 0; i < device->buffers.count; i++) {
        twq_buffer *buffer = device->buffers.items[i];
        if (address_may_reach(buffer) &&
            distance(buffer, address) < (nearest ? distance(nearest, address) : NEAR_BYTES)) {
            nearest = buffer;
        }
    }
    if (nearest) {
        text_format(out, " (offset %" PRId64 " of the %" PRIu64 "-byte buffer \"%s\"%s)",
                    (int64_t)(address - nearest->report.address), nearest->size, nearest->label,
                    atomic_load(&nearest->is_destroyed) ? ", which has been destroyed" : "");
    }
    mutex_unlock(&device->lock);
}
