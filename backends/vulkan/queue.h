/* Queues on Vulkan.
 *
 * A queue gathers its work on the host, as a list of entries. A flush records them into a command buffer and
 * submits that as one batch, which signals the next value of the queue's timeline semaphore. Because nothing
 * is recorded before the flush, a flush that fails can be repeated. */
#ifndef TWINQ_VULKAN_QUEUE_H
#define TWINQ_VULKAN_QUEUE_H

#include "backends/vulkan/batch.h"
#include "backends/vulkan/command_set.h"
#include "backends/vulkan/timeline.h"

typedef enum vulkan_entry_kind {
    ENTRY_STEP,
    ENTRY_TIMESTAMP, /* writes the timestamp of a timed event */
    ENTRY_ACQUIRE,   /* takes ownership of shareable ranges from the other API */
    ENTRY_RELEASE,   /* gives them back */
} vulkan_entry_kind;

/* Something that the next flush will record. */
typedef struct vulkan_entry {
    vulkan_entry_kind kind;
    union {
        step work;
        struct {
            VkQueryPool queries;
            uint32_t query;
        } timestamp;
        struct {
            const backend_range *ranges;
            size_t count;
        } shared;
    };
} vulkan_entry;

/* The timeline values that a submission waits for, as the parallel arrays that vkQueueSubmit takes. */
typedef struct vulkan_waits {
    ARRAY(VkSemaphore) semaphores;
    ARRAY(uint64_t) values;
    ARRAY(VkPipelineStageFlags) stages;
} vulkan_waits;

struct backend_queue {
    backend_device *device;
    hardware_queue *hardware;
    const char *label; /* for tools, or NULL */
    backend_timeline *timeline;
    uint64_t submitted; /* the timeline value that the latest submission signals */
    vulkan_batches batches;
    vulkan_batches dma_batches;   /* the copies that it hands to the device's DMA queues */
    vulkan_command_set *outdated; /* graphs' old command buffers, which it destroys when that is safe */
    /* The GPU has finished `window_steps` steps since the time `window_start`. That sets the size of a
     * batch. */
    uint64_t window_start;
    size_t window_steps;
    size_t busy_steps; /* the steps that it has submitted since it was last seen to be idle */
    /* The shareable ranges that the queue has acquired from the other API, and has not released yet. */
    ARRAY(backend_range) owned;
    /* The one slot that all its indirect launches use in turn (indirect.h), or NULL before the first. */
    backend_buffer *grid_slots;

    /* What the next flush submits: first the waits, then the replayed command buffers, then the entries. */
    vulkan_waits waits;
    vulkan_command_list replayed; /* a graph's command buffers, each submitted on its own */
    size_t replayed_submitted;    /* how many of those were submitted before a flush failed */
    const char *replayed_label;   /* that graph's, for tools */
    ARRAY(vulkan_entry) entries;
    arena arguments;  /* holds the arrays that the entries point to */
    size_t steps;     /* how many of the entries are steps */
    uint64_t weight;  /* the sum of vulkan_step_weight over those steps */
    bool must_submit; /* the flush must submit and signal even if there are no entries */

    /* The timed events (event.h). They have a lock because any thread may destroy an event. */
    mutex timers_lock;
    struct timer_block *timer_blocks;
    backend_event *first_free_timer;
    backend_event *last_free_timer;
};

twq_status vulkan_queue_create(backend_device *device, const queue_request *request, backend_queue **queue,
                               queue_report *report);
void vulkan_queue_destroy(backend_queue *queue);
twq_status vulkan_queue_enqueue(backend_queue *queue, const step *work);
twq_status vulkan_queue_own(backend_queue *queue, const backend_range *ranges, size_t count);
twq_status vulkan_queue_flush(backend_queue *queue);

/* With `signal`, sets a timeline to `value` after the queue's earlier work. Without it, makes the queue's
 * later work wait for that value. */
twq_status vulkan_queue_synchronize(backend_queue *queue, backend_timeline *timeline, uint64_t value,
                                    bool signal);

/* Call this before recording a graph into the queue's own batches. Until vulkan_queue_replay, the value
 * `submitted` + 1 then stands for the end of that replay. */
twq_status vulkan_queue_prepare_replay(backend_queue *queue);

/* Enqueues a graph's command buffers. Each gets a submission of its own, because the driver's watchdog times
 * whole submissions. */
twq_status vulkan_queue_replay(backend_queue *queue, const char *label, const vulkan_command_list *commands);

#endif
