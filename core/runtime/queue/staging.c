/* The commands twq_write, twq_read and twq_copy_between. The GPU cannot access ordinary host memory, so the
 * data passes through blocks of mapped staging memory, which each queue owns and reuses. */
#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/options.h"
#include "runtime/queue/queue.h"

enum { MAX_POOL_BLOCKS = 16, RANGE_ALIGNMENT = 256 };

static void pool_free(block_pool *pool) {
    for (size_t i = 0; i < pool->blocks.count; i++) {
        release(pool->blocks.items[i]);
    }
    free((void *)pool->blocks.items);
}

void staging_free(staging *stage) {
    pool_free(&stage->uploads);
    pool_free(&stage->monitors);
    release(stage->readbacks[0]);
    release(stage->readbacks[1]);
}

static twq_status open_block(twq_queue *queue, twq_memory memory, twq_buffer **block) {
    return buffer_open(queue->device, &(buffer_request){.size = STAGING_BLOCK_BYTES, .memory = memory},
                       "staging", block);
}

/* Finds a block that no pending work holds a reference to, or returns NULL. */
static twq_buffer *find_free_block(const block_pool *pool) {
    for (size_t i = 0; i < pool->blocks.count; i++) {
        if (atomic_load(&pool->blocks.items[i]->counted.references) == 1) {
            return pool->blocks.items[i];
        }
    }
    return NULL;
}

/* Finds a block to follow the full one. If none is free, it adds one, or waits for one once the pool has
 * MAX_POOL_BLOCKS. */
static twq_status next_block(twq_queue *queue, block_pool *pool, twq_memory memory, twq_buffer **block) {
    if (pool->filling) {
        TRY(twq_queue_flush(queue)); /* starts the work that uses the full block */
    }
    *block = find_free_block(pool);
    twq_status status = TWQ_OK;
    while (!*block && pool->blocks.count >= MAX_POOL_BLOCKS && status == TWQ_OK) {
        status = queue_retire_oldest(queue, TWQ_FOREVER);
        *block = find_free_block(pool);
    }
    if (status != TWQ_OK && status != TWQ_NOT_READY) {
        return status;
    }
    if (!*block) {
        TRY(ARRAY_RESERVE(&pool->blocks, 1));
        TRY(open_block(queue, memory, block));
        pool->blocks.items[pool->blocks.count++] = *block;
    }
    return TWQ_OK;
}

/* Gives a range and a reference to its buffer. That is a new one if the range is larger than a block, or if
 * there is no pool. */
static twq_status take(twq_queue *queue, block_pool *pool, twq_memory memory, uint64_t size,
                       twq_range *range) {
    if (!pool || size > STAGING_BLOCK_BYTES) {
        *range = (twq_range){.size = size};
        return buffer_open(queue->device, &(buffer_request){.size = size, .memory = memory}, "staging",
                           &range->buffer);
    }
    if (!pool->filling || size > STAGING_BLOCK_BYTES - pool->filled_bytes) {
        twq_buffer *block = NULL;
        TRY(next_block(queue, pool, memory, &block));
        pool->filling = block;
        pool->filled_bytes = 0;
    }
    *range = twq_part(retain(pool->filling), pool->filled_bytes, size);
    pool->filled_bytes += round_up(size, RANGE_ALIGNMENT);
    return TWQ_OK;
}

twq_status staging_take_readback(twq_queue *queue, uint64_t size, twq_range *range) {
    return take(queue, &queue->stage.monitors, TWQ_MEMORY_READBACK, size, range);
}

twq_status operation_upload(operation *work, const void *data, uint64_t size, twq_range *uploaded) {
    /* A graph reads the data at every replay, so its copy cannot lie in a block that will be reused. */
    block_pool *pool = work->recorded ? NULL : &work->queue->stage.uploads;
    TRY(take(work->queue, pool, TWQ_MEMORY_UPLOAD, size, uploaded));
    if (size > 0) {
        memcpy((char *)uploaded->buffer->report.pointer + uploaded->offset, data, size);
    }
    twq_status status = operation_use(work, *uploaded, TWQ_ACCESS_READ);
    release(uploaded->buffer);
    return status;
}

static twq_status lower_write(operation *work, twq_range to, const char *data) {
    twq_range uploaded;
    TRY(operation_upload(work, data, to.size, &uploaded));
    TRY(operation_use(work, to, TWQ_ACCESS_WRITE));
    return operation_copy(work, to, uploaded);
}

static twq_status write_range(twq_queue *queue, twq_range to, const char *data) {
    for (uint64_t done = 0; done < to.size; done += STAGING_BLOCK_BYTES) {
        operation *work = NULL;
        TRY(operation_begin(queue, &copy_operation, "write", &work));
        twq_range part = twq_part(to.buffer, to.offset + done, min_u64(STAGING_BLOCK_BYTES, to.size - done));
        TRY(operation_end(work, lower_write(work, part, data + done)));
    }
    return TWQ_OK;
}

static twq_status check_transfer(twq_queue *queue, twq_range range, const void *data) {
    if (queue->graph) {
        return FAIL(TWQ_ERROR_INVALID,
                    "a graph's recorder takes no host pointers: copy to or from a mapped buffer");
    }
    TRY(device_check(queue->device));
    if (!data && range.size > 0) {
        return FAIL(TWQ_ERROR_INVALID, "data is NULL, but size is %" PRIu64, range.size);
    }
    return range_check(queue->device, range, "the range");
}

/* The program's pointer may point into the mapped buffer that it reads or writes. The blocks are copied in
 * ascending order. So if the destination starts within the source, one block would overwrite bytes that a
 * later block has yet to read. */
static twq_status check_overlap(memory_extent to, memory_extent from) {
    if (extents_overlap(to, from) && to.start > from.start && to.end - to.start > STAGING_BLOCK_BYTES) {
        return FAIL(TWQ_ERROR_INVALID,
                    "data and the range overlap in the buffer's mapped memory, with the destination %" PRIu64
                    " bytes after the source",
                    to.start - from.start);
    }
    return TWQ_OK;
}

twq_status twq_write(twq_queue *queue, twq_buffer *buffer, uint64_t offset, const void *data, uint64_t size) {
    REQUIRE(queue);
    twq_range to = twq_part(buffer, offset, size);
    twq_status status = check_transfer(queue, to, data);
    if (status == TWQ_OK) {
        status = check_overlap(range_extent(to), extent_at_address((uintptr_t)data, size));
    }
    if (status == TWQ_OK) {
        status = write_range(queue, to, data);
    }
    return error_prefix(status, "write");
}

/* A function that receives each block of a read. `offset` counts from the start of the
 * range that is being read. */
typedef twq_status read_sink(void *target, uint64_t offset, const void *data, uint64_t size);

/* What is being read. */
typedef struct read_source {
    block_fetcher *fetch;
    const void *source;
    uint64_t size;
} read_source;

/* A part of the source that is on its way to a readback block. */
typedef struct fetched_block {
    uint64_t offset; /* in the source */
    twq_range range;
    twq_event *arrived; /* a reference to the event after the copy */
} fetched_block;

/* Starts copying the part that follows `previous`, into the block that this did not use. */
static twq_status fetch_block(twq_queue *queue, read_source from, const fetched_block *previous,
                              fetched_block *next) {
    twq_buffer **blocks = queue->stage.readbacks;
    twq_buffer **block = &blocks[previous->range.buffer && previous->range.buffer == blocks[0]];
    if (!*block) {
        TRY(open_block(queue, TWQ_MEMORY_READBACK, block));
    }
    next->offset = previous->offset + previous->range.size;
    next->range = twq_whole(*block);
    TRY(from.fetch(queue, from.source, next->offset, &next->range));
    return queue_close_batch(queue, false, &next->arrived);
}

/* The GPU fills one readback block while the host empties the other. */
static twq_status read_blocks(twq_queue *queue, read_source from, read_sink *sink, void *target) {
    if (from.size == 0) {
        return twq_queue_finish(queue);
    }
    fetched_block current = {0};
    twq_status status = fetch_block(queue, from, &(fetched_block){0}, &current);
    while (status == TWQ_OK && current.arrived) {
        fetched_block next = {0};
        if (current.offset + current.range.size < from.size) {
            status = fetch_block(queue, from, &current, &next);
        }
        if (status == TWQ_OK) {
            status = twq_event_wait(current.arrived, TWQ_FOREVER);
        }
        if (status == TWQ_OK) {
            status = sink(target, current.offset, current.range.buffer->report.pointer, current.range.size);
        }
        release(current.arrived);
        current = next;
    }
    release(current.arrived);
    return status;
}

static twq_status fetch_from_range(twq_queue *queue, const void *source, uint64_t offset, twq_range *block) {
    const twq_range *from = source;
    block->size = min_u64(block->size, from->size - offset);
    return copy_enqueue(queue, "read", *block, twq_part(from->buffer, from->offset + offset, block->size));
}

static twq_status store_on_host(void *target, uint64_t offset, const void *data, uint64_t size) {
    memcpy((char *)target + offset, data, size);
    return TWQ_OK;
}

twq_status staging_read(twq_queue *queue, void *data, uint64_t size, block_fetcher *fetch,
                        const void *source) {
    return read_blocks(queue, (read_source){fetch, source, size}, store_on_host, data);
}

twq_status twq_read(twq_queue *queue, void *data, twq_buffer *buffer, uint64_t offset, uint64_t size) {
    REQUIRE(queue);
    twq_range from = twq_part(buffer, offset, size);
    twq_status status = check_transfer(queue, from, data);
    if (status == TWQ_OK) {
        status = check_overlap(extent_at_address((uintptr_t)data, size), range_extent(from));
    }
    if (status == TWQ_OK) {
        status = staging_read(queue, data, size, fetch_from_range, &from);
    }
    return error_prefix(status, "read");
}

/* Where twq_copy_between writes each block that it has read. */
typedef struct destination {
    twq_queue *queue;
    twq_range range;
} destination;

static twq_status store_on_device(void *target, uint64_t offset, const void *data, uint64_t size) {
    const destination *to = target;
    return write_range(to->queue, twq_part(to->range.buffer, to->range.offset + offset, size), data);
}

static twq_status copy_between(destination to, twq_queue *from_queue, twq_range from) {
    TRY(queue_check(to.queue, "copy between devices"));
    TRY(queue_check(from_queue, "copy between devices"));
    TRY(copy_check(to.queue->device, to.range, from_queue->device, from));
    return read_blocks(from_queue, (read_source){fetch_from_range, &from, from.size}, store_on_device, &to);
}

twq_status twq_copy_between(twq_queue *to_queue, twq_range to, twq_queue *from_queue, twq_range from) {
    REQUIRE(to_queue);
    REQUIRE(from_queue);
    return error_prefix(copy_between((destination){to_queue, to}, from_queue, from), "copy");
}
