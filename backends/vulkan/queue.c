#include "backends/vulkan/queue.h"

#include <string.h>

#include "backends/vulkan/aliasing.h"
#include "backends/vulkan/buffer.h"
#include "backends/vulkan/event.h"
#include "backends/vulkan/indirect.h"
#include "backends/vulkan/kernel.h"
#include "backends/vulkan/submission.h"
#include "backends/vulkan/transfer.h"

/* A batch must finish before the driver's watchdog fires, but nothing says how long a kernel will run. So a
 * batch holds no more steps than the GPU has finished in the current window of time, which starts afresh
 * every WINDOW_NS. Long kernels therefore stay in small batches, and short ones soon get large batches. */
#define WINDOW_NS UINT64_C(100000000)
enum { SMALLEST_BATCH_STEPS = 8 };

static destination own_destination(const backend_queue *queue) {
    return (destination){queue->hardware, queue->label, NULL};
}

twq_status vulkan_queue_create(backend_device *device, const queue_request *request, backend_queue **queue,
                               queue_report *report) {
    backend_queue *made = NEW(backend_queue);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    mutex_create(&made->timers_lock);
    twq_status status = vulkan_timeline_take(device, &made->timeline);
    if (status == TWQ_OK) {
        made->submitted = atomic_load(&made->timeline->reached);
        status = vulkan_device_take_queue(device, request, &made->hardware);
    }
    if (status != TWQ_OK) {
        vulkan_queue_destroy(made);
        return status;
    }
    *report = (queue_report){
        .family = made->hardware->family,
        .hardware_queue = made->hardware->index,
        .sm_count = device->physical.described.info.sm_count,
        .handles = {.queue = made->hardware->handle, .family = made->hardware->family},
    };
    *queue = made;
    return TWQ_OK;
}

/* Waits for everything that the queue has submitted, which may be more than the runtime has waited for. */
static void drain(backend_queue *queue) {
    if (vulkan_timeline_wait(queue->timeline, queue->submitted, TWQ_FOREVER) != TWQ_OK) {
        mutex_lock(&queue->hardware->submit_lock);
        queue->device->vk.vkQueueWaitIdle(queue->hardware->handle);
        mutex_unlock(&queue->hardware->submit_lock);
    }
}

void vulkan_queue_destroy(backend_queue *queue) {
    backend_device *device = queue->device;
    if (queue->hardware) {
        drain(queue);
        vulkan_device_return_queue(device, queue->hardware);
    }
    vulkan_batches_free(&queue->batches, device);
    vulkan_batches_free(&queue->dma_batches, device);
    vulkan_command_sets_destroy(&queue->outdated, UINT64_MAX);
    if (queue->timeline) {
        vulkan_timeline_return(queue->timeline, queue->submitted);
    }
    if (queue->grid_slots) {
        vulkan_buffer_destroy(queue->grid_slots);
    }
    vulkan_timers_free(queue);
    mutex_destroy(&queue->timers_lock);
    free((void *)queue->waits.semaphores.items);
    free(queue->waits.values.items);
    free(queue->waits.stages.items);
    free((void *)queue->replayed.items);
    free(queue->entries.items);
    free(queue->owned.items);
    arena_free(&queue->arguments);
    free(queue);
}

/* Makes the finished batches available again, and adds their steps to the current window. */
static twq_status retire_batches(backend_queue *queue) {
    if (atomic_load(&queue->timeline->reached) < queue->submitted) {
        TRY(vulkan_timeline_poll(queue->timeline));
    }
    uint64_t reached = atomic_load(&queue->timeline->reached);
    vulkan_batches_retire(&queue->dma_batches, reached);
    vulkan_command_sets_destroy(&queue->outdated, reached);
    queue->window_steps += vulkan_batches_retire(&queue->batches, reached);
    uint64_t now = clock_nanoseconds();
    if (now - queue->window_start > WINDOW_NS) {
        queue->window_start = now;
        queue->window_steps = 0;
    }
    return TWQ_OK;
}

static twq_status record_step(const backend_queue *queue, vulkan_recording *recording, const step *work) {
    if (!step_is_indirect(work)) {
        return vulkan_record_step(recording, work);
    }
    backend_range slot = vulkan_slot(queue->grid_slots, 0, VULKAN_GRID_BYTES);
    TRY(vulkan_record_guard(recording, work->launch.indirect, slot, (vulkan_condition){0}));
    vulkan_record_barrier(recording, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VULKAN_GUARDED_STAGES);
    return vulkan_record_guarded(recording, work, slot);
}

static twq_status record_entries(const backend_queue *queue, vulkan_recording *recording) {
    /* The first barrier covers all stages, because a graph or the program's own work may have run before. */
    VkPipelineStageFlags before = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    for (size_t i = 0; i < queue->entries.count; i++) {
        const vulkan_entry *entry = &queue->entries.items[i];
        switch (entry->kind) {
        case ENTRY_STEP: {
            VkPipelineStageFlags stages = vulkan_step_stages(&entry->work);
            vulkan_record_barrier(recording, before, stages);
            TRY(record_step(queue, recording, &entry->work));
            before = stages;
            break;
        }
        case ENTRY_TIMESTAMP:
            vulkan_record_timestamp(recording, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, entry->timestamp.queries,
                                    entry->timestamp.query);
            break;
        case ENTRY_ACQUIRE:
        case ENTRY_RELEASE:
            vulkan_record_ownership_transfer(recording, entry->shared.ranges, entry->shared.count,
                                             entry->kind == ENTRY_ACQUIRE ? OWNERSHIP_ACQUIRE
                                                                          : OWNERSHIP_RELEASE,
                                             queue->hardware->family);
            break;
        }
    }
    if (queue->steps > 0) {
        vulkan_record_barrier(recording, before, VK_PIPELINE_STAGE_HOST_BIT);
    }
    return vulkan_recording_end(recording);
}

/* Submits all that the queue has gathered, and signals its timeline even if that is nothing. */
static twq_status submit_entries(backend_queue *queue, timeline_point extra_signal) {
    if (queue->entries.count == 0 && queue->replayed.count == 0) {
        return vulkan_submit(queue, own_destination(queue), NULL, extra_signal);
    }
    TRY(vulkan_submit_replayed(queue, extra_signal));
    if (queue->entries.count == 0) {
        return TWQ_OK;
    }
    vulkan_recording *recording = NULL;
    TRY(retire_batches(queue));
    TRY(vulkan_batches_begin(&queue->batches, queue->device, queue->hardware->family,
                             VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, &recording));
    TRY(record_entries(queue, recording));
    TRY(vulkan_submit(queue, own_destination(queue), recording->commands, extra_signal));
    vulkan_batches_commit(&queue->batches, queue->submitted, queue->steps);
    queue->busy_steps += queue->steps;
    queue->entries.count = 0;
    queue->steps = 0;
    queue->weight = 0;
    arena_reset(&queue->arguments);
    return TWQ_OK;
}

/* Submits the gathered work, if there is any. If there are only waits, they stay for the next submission. */
static twq_status flush_work(backend_queue *queue) {
    return queue->entries.count > 0 || queue->must_submit ? submit_entries(queue, (timeline_point){0})
                                                          : TWQ_OK;
}

static twq_status add_ownership_transfer(backend_queue *queue, vulkan_entry_kind kind,
                                         const backend_range *ranges, size_t count) {
    const backend_range *copy = arena_copy(&queue->arguments, ranges, count * sizeof *ranges);
    if (!copy) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    vulkan_entry entry = {.kind = kind, .shared = {copy, count}};
    return ARRAY_PUSH(&queue->entries, entry);
}

static twq_status release_owned(backend_queue *queue) {
    if (queue->owned.count > 0) {
        TRY(add_ownership_transfer(queue, ENTRY_RELEASE, queue->owned.items, queue->owned.count));
        queue->owned.count = 0;
    }
    return TWQ_OK;
}

/* Consecutive commands on the same ranges share one acquire and one release. */
twq_status vulkan_queue_own(backend_queue *queue, const backend_range *ranges, size_t count) {
    if (count == queue->owned.count && memcmp(ranges, queue->owned.items, count * sizeof *ranges) == 0) {
        return TWQ_OK;
    }
    TRY(release_owned(queue));
    TRY(ARRAY_RESERVE(&queue->owned, count));
    TRY(add_ownership_transfer(queue, ENTRY_ACQUIRE, ranges, count));
    memcpy(queue->owned.items, ranges, count * sizeof *ranges);
    queue->owned.count = count;
    return TWQ_OK;
}

twq_status vulkan_queue_flush(backend_queue *queue) {
    TRY(release_owned(queue));
    queue->must_submit |= queue->waits.semaphores.count > 0;
    return flush_work(queue);
}

/* Makes the next submission wait for the previous one, which orders them even on different VkQueues. */
static twq_status await_last_submission(backend_queue *queue) {
    return vulkan_waits_add(&queue->waits, (timeline_point){queue->timeline->semaphore, queue->submitted});
}

/* Runs a copy on a DMA queue, in order with the queue's other work. The copy waits for the queue's timeline,
 * and the queue's next submission waits for the copy. Both the signal before the copy and the wait after it
 * are submitted to the queue's own VkQueue, so they also order what the program submits there. */
static twq_status copy_by_dma(backend_queue *queue, hardware_queue *dma, const step *work) {
    TRY(submit_entries(queue, (timeline_point){0}));
    TRY(await_last_submission(queue));
    vulkan_recording *recording = NULL;
    TRY(retire_batches(queue));
    TRY(vulkan_batches_begin(&queue->dma_batches, queue->device, dma->family,
                             VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, &recording));
    /* The semaphores already order this copy after earlier ones. But Khronos's synchronization validation
     * sometimes loses that order across the empty submissions between them, and reports a hazard. */
    vulkan_record_barrier(recording, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT);
    /* Older validation layers refuse labels in a DMA queue's command buffer, so the submission gets it. */
    TRY(vulkan_record_step(recording, &(step){.kind = STEP_COPY, .copy = work->copy}));
    vulkan_record_barrier(recording, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT);
    TRY(vulkan_recording_end(recording));
    TRY(vulkan_submit(queue, (destination){dma, queue->label, work->label}, recording->commands,
                      (timeline_point){0}));
    vulkan_batches_commit(&queue->dma_batches, queue->submitted, 1);
    /* This cannot fail, because the first wait has made room in the arrays. */
    return await_last_submission(queue);
}

static twq_status copy_launch_arguments(arena *memory, step *work) {
    const backend_kernel *kernel = work->launch.kernel;
    size_t bindings_size = kernel->slot_count * sizeof(backend_range);
    work->launch.bindings = bindings_size ? arena_copy(memory, work->launch.bindings, bindings_size) : NULL;
    work->launch.params =
        kernel->params_size ? arena_copy(memory, work->launch.params, kernel->params_size) : NULL;
    if (work->launch.images) {
        work->launch.images =
            arena_copy(memory, work->launch.images, kernel->slot_count * sizeof(backend_image_binding));
        TRY(work->launch.images ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY);
    }
    bool failed = (bindings_size && !work->launch.bindings) || (kernel->params_size && !work->launch.params);
    return failed ? TWQ_ERROR_OUT_OF_HOST_MEMORY : TWQ_OK;
}

/* Copies the arrays that a step points to into `memory`, so that they are still valid at the next flush. */
static twq_status copy_arguments(arena *memory, step *work) {
    switch (work->kind) {
    case STEP_LAUNCH:
        return copy_launch_arguments(memory, work);
    case STEP_COPY:
    case STEP_FILL:
    case STEP_IMAGE:
        return TWQ_OK;
    }
    UNREACHABLE();
}

/* Whether a step must not join the steps that the queue has gathered (aliasing.h). */
static bool aliases_batch(const backend_queue *queue, const step *work) {
    if (!vulkan_transfer_may_alias(work)) {
        return false;
    }
    for (size_t i = 0; i < queue->entries.count; i++) {
        const vulkan_entry *entry = &queue->entries.items[i];
        if (entry->kind == ENTRY_STEP && vulkan_transfers_alias(work, &entry->work)) {
            return true;
        }
    }
    return false;
}

/* The GPU has nothing to do while the first batch after a wait is gathered and recorded. So that batch is
 * small, and each later one may be as large as all those before it, which keep the GPU busy meanwhile. */
static size_t max_batch_steps(backend_queue *queue) {
    if (atomic_load(&queue->timeline->reached) >= queue->submitted) {
        queue->busy_steps = 0;
    }
    size_t steps = min_u64(queue->window_steps, queue->busy_steps);
    return min_u64(max_u64(steps, SMALLEST_BATCH_STEPS), VULKAN_MAX_BATCH_STEPS);
}

static twq_status add_to_batch(backend_queue *queue, const step *work) {
    size_t max_steps = max_batch_steps(queue);
    uint64_t weight = vulkan_step_weight(work);
    bool is_full = queue->steps >= max_steps || queue->weight + weight > VULKAN_MAX_BATCH_WEIGHT;
    if (queue->steps > 0 && (is_full || aliases_batch(queue, work))) {
        TRY(flush_work(queue));
    }
    vulkan_entry entry = {.kind = ENTRY_STEP, .work = *work};
    TRY(copy_arguments(&queue->arguments, &entry.work));
    if (queue->device->shows_labels && work->label) {
        entry.work.label = arena_copy(&queue->arguments, work->label, strlen(work->label));
        TRY(entry.work.label ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY);
    }
    TRY(ARRAY_PUSH(&queue->entries, entry));
    queue->steps++;
    queue->weight += weight;
    return TWQ_OK;
}

twq_status vulkan_queue_enqueue(backend_queue *queue, const step *work) {
    hardware_queue *dma = NULL;
    switch (work->kind) {
    case STEP_LAUNCH:
        TRY(vulkan_device_check_launch(queue->device));
        if (step_is_indirect(work) && !queue->grid_slots) {
            TRY(vulkan_slots_create(queue->device, 1, VULKAN_GRID_BYTES, &queue->grid_slots));
        }
        break;
    case STEP_COPY:
        dma = vulkan_dma_queue(work->copy.to, work->copy.from);
        break;
    case STEP_FILL:
    case STEP_IMAGE:
        break;
    }
    return dma ? copy_by_dma(queue, dma, work) : add_to_batch(queue, work);
}

twq_status vulkan_queue_synchronize(backend_queue *queue, backend_timeline *timeline, uint64_t value,
                                    bool signal) {
    timeline_point point = {timeline->semaphore, value};
    if (signal) {
        return submit_entries(queue, point);
    }
    TRY(flush_work(queue));
    return vulkan_waits_add(&queue->waits, point);
}

twq_status vulkan_queue_prepare_replay(backend_queue *queue) {
    TRY(flush_work(queue));
    return retire_batches(queue);
}

twq_status vulkan_queue_replay(backend_queue *queue, const char *label, const vulkan_command_list *commands) {
    TRY(flush_work(queue));
    TRY(ARRAY_RESERVE(&queue->replayed, commands->count));
    for (size_t i = 0; i < commands->count; i++) {
        queue->replayed.items[queue->replayed.count++] = commands->items[i];
    }
    queue->replayed_label = label;
    queue->must_submit = true;
    return TWQ_OK;
}
