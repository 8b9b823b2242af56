#include "vulkan/queue.h"

#include "vulkan/event.h"
#include "vulkan/kernel.h"
#include "vulkan/timeline.h"

/* Nothing tells how long a kernel runs, so a batch holds no more steps than the GPU was seen to finish within
 * the current window of time. Long kernels stay in small batches, and short ones soon get large ones. */
#define WINDOW_NS UINT64_C(100000000)
enum { SMALLEST_BATCH_STEPS = 8 };

/* A thread that sleeps in the driver takes longer to wake than a short kernel takes to run. */
#define SPIN_NS UINT64_C(2000000)

typedef struct batch {
    struct batch *next;
    vulkan_recording recording;
    uint64_t value;
    size_t steps;
} batch;

static twq_status open_queue(native_queue *queue, const queue_request *request) {
    TRY(vulkan_device_take_queue(queue->device, request, &queue->hardware));
    TRY(vulkan_command_pool_create(queue->device, queue->hardware->family, &queue->pool));
    return vulkan_semaphore_create(queue->device, NULL, &queue->timeline);
}

twq_status vulkan_queue_create(native_device *device, const queue_request *request, native_queue **queue,
                               queue_report *report) {
    native_queue *made = NEW(native_queue);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    mutex_create(&made->timers_lock);
    twq_status status = open_queue(made, request);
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

static void free_batches(batch *first) {
    while (first) {
        batch *next = first->next;
        vulkan_recording_free(&first->recording);
        free(first);
        first = next;
    }
}

/* The last submission may have followed the last event that the runtime saw complete. */
static void drain(native_queue *queue) {
    if (vulkan_queue_reach(queue, queue->submitted, TWQ_FOREVER) != TWQ_OK) {
        mutex_lock(&queue->hardware->submitting);
        queue->device->vk.vkQueueWaitIdle(queue->hardware->handle);
        mutex_unlock(&queue->hardware->submitting);
    }
}

void vulkan_queue_destroy(native_queue *queue) {
    native_device *device = queue->device;
    if (queue->hardware) {
        drain(queue);
        vulkan_device_return_queue(device, queue->hardware);
    }
    device->vk.vkDestroyCommandPool(device->handle, queue->pool, NULL);
    device->vk.vkDestroySemaphore(device->handle, queue->timeline, NULL);
    free_batches(queue->oldest);
    free_batches(queue->idle);
    vulkan_timers_free(queue);
    mutex_destroy(&queue->timers_lock);
    free((void *)queue->wait_semaphores.items);
    free(queue->wait_values.items);
    free(queue->wait_stages.items);
    free(queue->entries.items);
    arena_free(&queue->arguments);
    free(queue);
}

static void note_completed(native_queue *queue, uint64_t value) {
    uint64_t known = atomic_load(&queue->completed);
    while (known < value && !atomic_compare_exchange_weak(&queue->completed, &known, value)) {
    }
}

static twq_status poll_timeline(native_queue *queue) {
    const native_device *device = queue->device;
    uint64_t value = 0;
    TRY(VULKAN_CALL(device->vk, vkGetSemaphoreCounterValue, device->handle, queue->timeline, &value));
    if (value == UINT64_MAX) { /* how some drivers release the waiters of a lost device */
        return vulkan_check(VK_ERROR_DEVICE_LOST, "vkGetSemaphoreCounterValue");
    }
    note_completed(queue, value);
    return TWQ_OK;
}

static twq_status sleep_until(native_queue *queue, uint64_t value, uint64_t timeout_ns) {
    VkSemaphoreWaitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
        .semaphoreCount = 1,
        .pSemaphores = &queue->timeline,
        .pValues = &value,
    };
    TRY(VULKAN_CALL(queue->device->vk, vkWaitSemaphores, queue->device->handle, &info, timeout_ns));
    return poll_timeline(queue);
}

static bool has_reached(native_queue *queue, uint64_t value) {
    return atomic_load(&queue->completed) >= value;
}

twq_status vulkan_queue_reach(native_queue *queue, uint64_t value, uint64_t timeout_ns) {
    /* A CPU device needs the core that spinning would take. */
    bool on_cpu = queue->device->physical.described.info.type == TWQ_DEVICE_CPU;
    uint64_t spin = on_cpu ? 0 : min_u64(timeout_ns, SPIN_NS);
    uint64_t start = system_nanoseconds();
    for (uint64_t spun = 0; !has_reached(queue, value) && spun <= spin;
         spun = system_nanoseconds() - start + 1) {
        TRY(poll_timeline(queue));
    }
    if (!has_reached(queue, value) && timeout_ns > spin) {
        TRY(sleep_until(queue, value, timeout_ns == TWQ_FOREVER ? UINT64_MAX : timeout_ns - spin));
    }
    return has_reached(queue, value) ? TWQ_OK : TWQ_NOT_READY;
}

/* Makes the finished batches idle, and counts their steps towards the size of the next. */
static twq_status retire_batches(native_queue *queue) {
    if (queue->oldest && !has_reached(queue, queue->oldest->value)) {
        TRY(poll_timeline(queue));
    }
    while (queue->oldest && has_reached(queue, queue->oldest->value)) {
        batch *finished = queue->oldest;
        queue->oldest = finished->next;
        finished->next = queue->idle;
        queue->idle = finished;
        queue->window_steps += finished->steps;
    }
    uint64_t now = system_nanoseconds();
    if (now - queue->window_start > WINDOW_NS) {
        queue->window_start = now;
        queue->window_steps = 0;
    }
    return TWQ_OK;
}

static twq_status record_entries(native_queue *queue, vulkan_recording *recording) {
    const vulkan_calls *vk = &queue->device->vk;
    TRY(vulkan_recording_begin(recording, queue->device, queue->pool,
                               VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT));
    /* What ran before may be a graph, or the program's own work. */
    VkPipelineStageFlags before = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    for (size_t i = 0; i < queue->entries.count; i++) {
        const vulkan_entry *entry = &queue->entries.items[i];
        if (entry->queries) {
            vk->vkCmdResetQueryPool(recording->commands, entry->queries, entry->query, 1);
            vk->vkCmdWriteTimestamp(recording->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, entry->queries,
                                    entry->query);
        } else {
            VkPipelineStageFlags stages = vulkan_step_stages(&entry->work);
            vulkan_record_barrier(recording, before, stages);
            TRY(vulkan_record_step(recording, &entry->work));
            before = stages;
        }
    }
    if (queue->steps > 0) {
        vulkan_record_barrier(recording, before, VK_PIPELINE_STAGE_HOST_BIT);
    }
    return vulkan_recording_end(recording);
}

/* One vkQueueSubmit, so that all of it happens or none. Each command buffer is a submission of its own: the
 * first waits, and the last signals the timeline and `also`. */
static twq_status submit(native_queue *queue, VkSubmitInfo *infos, size_t count, vulkan_point also) {
    VkTimelineSemaphoreSubmitInfo first = {
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = (uint32_t)queue->wait_values.count,
        .pWaitSemaphoreValues = queue->wait_values.items,
    };
    infos[0].pNext = &first;
    infos[0].waitSemaphoreCount = first.waitSemaphoreValueCount;
    infos[0].pWaitSemaphores = queue->wait_semaphores.items;
    infos[0].pWaitDstStageMask = queue->wait_stages.items;

    VkSemaphore semaphores[] = {queue->timeline, also.semaphore};
    uint64_t values[] = {queue->submitted + 1, also.value};
    VkTimelineSemaphoreSubmitInfo later = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO};
    VkTimelineSemaphoreSubmitInfo *last = count > 1 ? &later : &first;
    last->signalSemaphoreValueCount = also.semaphore ? 2 : 1;
    last->pSignalSemaphoreValues = values;
    infos[count - 1].pNext = last;
    infos[count - 1].signalSemaphoreCount = last->signalSemaphoreValueCount;
    infos[count - 1].pSignalSemaphores = semaphores;

    mutex_lock(&queue->hardware->submitting);
    twq_status status = VULKAN_CALL(queue->device->vk, vkQueueSubmit, queue->hardware->handle,
                                    (uint32_t)count, infos, VK_NULL_HANDLE);
    mutex_unlock(&queue->hardware->submitting);
    if (status == TWQ_OK) {
        queue->submitted++;
        queue->awaited = false;
        queue->wait_semaphores.count = 0;
        queue->wait_values.count = 0;
        queue->wait_stages.count = 0;
    }
    return status;
}

static twq_status submit_entries(native_queue *queue, vulkan_point also) {
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO};
    if (queue->entries.count == 0) {
        return submit(queue, &info, 1, also);
    }
    TRY(retire_batches(queue));
    if (!queue->idle && !(queue->idle = NEW(batch))) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    batch *next = queue->idle;
    TRY(record_entries(queue, &next->recording));
    info.commandBufferCount = 1;
    info.pCommandBuffers = &next->recording.commands;
    TRY(submit(queue, &info, 1, also));

    queue->idle = next->next;
    next->next = NULL;
    next->value = queue->submitted;
    next->steps = queue->steps;
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = next;
    queue->newest = next;
    queue->entries.count = 0;
    queue->steps = 0;
    queue->weight = 0;
    arena_reset(&queue->arguments);
    return TWQ_OK;
}

/* Waits alone stay behind, to join the submission that they hold back. */
static twq_status flush_work(native_queue *queue) {
    return queue->entries.count > 0 || queue->awaited ? submit_entries(queue, (vulkan_point){0}) : TWQ_OK;
}

twq_status vulkan_queue_flush(native_queue *queue) {
    queue->awaited |= queue->wait_semaphores.count > 0;
    return flush_work(queue);
}

static twq_status keep_arguments(arena *memory, step *work) {
    const native_kernel *kernel = work->launch.kernel;
    if (kernel->slot_count > 0) {
        work->launch.bindings =
            arena_copy(memory, work->launch.bindings, kernel->slot_count * sizeof(native_range));
        if (!work->launch.bindings) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    } else {
        work->launch.bindings = NULL;
    }
    if (kernel->params_size > 0) {
        work->launch.params = arena_copy(memory, work->launch.params, kernel->params_size);
        if (!work->launch.params) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    return TWQ_OK;
}

twq_status vulkan_queue_enqueue(native_queue *queue, const step *work) {
    size_t most_steps = min_u64(max_u64(queue->window_steps, SMALLEST_BATCH_STEPS), VULKAN_BATCH_STEPS);
    uint64_t weight = vulkan_step_weight(work);
    if (queue->steps > 0 && (queue->steps >= most_steps || queue->weight + weight > VULKAN_BATCH_WEIGHT)) {
        TRY(flush_work(queue));
    }
    vulkan_entry entry = {.work = *work};
    if (work->kind == STEP_LAUNCH) {
        TRY(keep_arguments(&queue->arguments, &entry.work));
    }
    TRY(ARRAY_PUSH(&queue->entries, entry));
    queue->steps++;
    queue->weight += weight;
    return TWQ_OK;
}

twq_status vulkan_queue_await(native_queue *queue, vulkan_point point) {
    TRY(flush_work(queue));
    for (size_t i = 0; i < queue->wait_semaphores.count; i++) {
        if (queue->wait_semaphores.items[i] == point.semaphore) {
            queue->wait_values.items[i] = max_u64(queue->wait_values.items[i], point.value);
            return TWQ_OK;
        }
    }
    TRY(ARRAY_RESERVE(&queue->wait_semaphores, 1));
    TRY(ARRAY_RESERVE(&queue->wait_values, 1));
    TRY(ARRAY_RESERVE(&queue->wait_stages, 1));
    queue->wait_semaphores.items[queue->wait_semaphores.count++] = point.semaphore;
    queue->wait_values.items[queue->wait_values.count++] = point.value;
    queue->wait_stages.items[queue->wait_stages.count++] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    return TWQ_OK;
}

twq_status vulkan_queue_signal(native_queue *queue, vulkan_point point) {
    return submit_entries(queue, point);
}

twq_status vulkan_queue_submit(native_queue *queue, const VkCommandBuffer *commands, size_t count) {
    TRY(flush_work(queue));
    VkSubmitInfo *infos = NEW_ARRAY(VkSubmitInfo, count);
    if (!infos) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        infos[i] = (VkSubmitInfo){
            .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands[i]};
    }
    twq_status status = submit(queue, infos, count, (vulkan_point){0});
    free(infos);
    return status;
}
