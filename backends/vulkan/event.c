#include "backends/vulkan/event.h"

enum { TIMERS_PER_BLOCK = 128, TICK_BITS = 64 };

#define SECONDS_PER_NANOSECOND 1e-9

struct backend_event {
    backend_queue *queue;
    uint64_t value;      /* the event is complete once the queue's timeline reaches this */
    VkQueryPool queries; /* null if the event is not timed */
    uint32_t query;
    backend_event *next_free;
};

typedef struct timer_block {
    struct timer_block *next;
    VkQueryPool queries;
    backend_event timers[TIMERS_PER_BLOCK];
} timer_block;

static uint32_t timestamp_bits(const backend_queue *queue) {
    return queue->device->physical.families[queue->hardware->family].timestampValidBits;
}

/* Puts a block of new timers at the front of the free list. The caller holds the queue's timers_lock. */
static twq_status add_timers(backend_queue *queue) {
    timer_block *block = NEW(timer_block);
    if (!block) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    VkQueryPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = TIMERS_PER_BLOCK,
    };
    twq_status status =
        VULKAN_CREATE(queue->device->vk, vkCreateQueryPool, &block->queries, queue->device->handle, &info);
    if (status != TWQ_OK) {
        free(block);
        return status;
    }
    block->next = queue->timer_blocks;
    queue->timer_blocks = block;
    if (!queue->first_free_timer) {
        queue->last_free_timer = &block->timers[0];
    }
    for (uint32_t i = 0; i < TIMERS_PER_BLOCK; i++) {
        block->timers[i] =
            (backend_event){.queries = block->queries, .query = i, .next_free = queue->first_free_timer};
        queue->first_free_timer = &block->timers[i];
    }
    return TWQ_OK;
}

void vulkan_timers_free(backend_queue *queue) {
    while (queue->timer_blocks) {
        timer_block *block = queue->timer_blocks;
        queue->timer_blocks = block->next;
        queue->device->vk.vkDestroyQueryPool(queue->device->handle, block->queries, NULL);
        free(block);
    }
}

/* Takes a timer that the GPU has finished with. */
static twq_status take_timer(backend_queue *queue, backend_event **event) {
    if (timestamp_bits(queue) == 0) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "timing is unsupported in queue family %u",
                    queue->hardware->family);
    }
    mutex_lock(&queue->timers_lock);
    bool reusable =
        queue->first_free_timer && queue->first_free_timer->value <= atomic_load(&queue->timeline->reached);
    twq_status status = reusable ? TWQ_OK : add_timers(queue);
    if (status == TWQ_OK) {
        *event = queue->first_free_timer;
        queue->first_free_timer = (*event)->next_free;
    }
    mutex_unlock(&queue->timers_lock);
    return status;
}

/* Makes an event complete with the queue's next submission that signals. */
static void tie_to_next_signal(backend_queue *queue, backend_event *event) {
    event->queue = queue;
    event->value = queue->submitted + 1;
}

twq_status vulkan_timer_record(backend_queue *queue, vulkan_recording *recording,
                               VkPipelineStageFlagBits stage, backend_event **event) {
    TRY(take_timer(queue, event));
    tie_to_next_signal(queue, *event);
    vulkan_record_timestamp(recording, stage, (*event)->queries, (*event)->query);
    return TWQ_OK;
}

twq_status vulkan_event_record(backend_queue *queue, bool timed, backend_event **event) {
    if (timed) {
        TRY(ARRAY_RESERVE(&queue->entries, 1));
        TRY(take_timer(queue, event));
        queue->entries.items[queue->entries.count++] =
            (vulkan_entry){.kind = ENTRY_TIMESTAMP, .timestamp = {(*event)->queries, (*event)->query}};
    } else {
        *event = NEW(backend_event);
        if (!*event) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    tie_to_next_signal(queue, *event);
    queue->must_submit = true;
    return TWQ_OK;
}

void vulkan_event_destroy(backend_event *event) {
    if (!event->queries) {
        free(event);
        return;
    }
    backend_queue *queue = event->queue;
    mutex_lock(&queue->timers_lock);
    event->next_free = NULL;
    if (queue->first_free_timer) {
        queue->last_free_timer->next_free = event;
    } else {
        queue->first_free_timer = event;
    }
    queue->last_free_timer = event;
    mutex_unlock(&queue->timers_lock);
}

twq_status vulkan_event_wait(backend_event *event, uint64_t timeout_ns) {
    return vulkan_timeline_wait(event->queue->timeline, event->value, timeout_ns);
}

twq_status vulkan_queue_wait_event(backend_queue *queue, backend_event *event) {
    return vulkan_queue_synchronize(queue, event->queue->timeline, event->value, false);
}

static twq_status read_ticks(const backend_event *event, uint64_t *ticks) {
    const backend_device *device = event->queue->device;
    return VULKAN_CALL(device->vk, vkGetQueryPoolResults, device->handle, event->queries, event->query, 1,
                       sizeof *ticks, ticks, sizeof *ticks,
                       VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

twq_status vulkan_event_elapsed(backend_event *start, backend_event *end, double *seconds) {
    uint64_t from = 0;
    uint64_t to = 0;
    TRY(read_ticks(start, &from));
    TRY(read_ticks(end, &to));
    /* The counter wraps around at its valid bits. Of the two possible differences, this takes the smaller. */
    uint64_t mask =
        UINT64_MAX >> (TICK_BITS - min_u64(timestamp_bits(start->queue), timestamp_bits(end->queue)));
    uint64_t forward = (to - from) & mask;
    uint64_t backward = (from - to) & mask;
    double ticks = forward <= backward ? (double)forward : -(double)backward;
    *seconds = ticks * start->queue->device->physical.v10.limits.timestampPeriod * SECONDS_PER_NANOSECOND;
    return TWQ_OK;
}
