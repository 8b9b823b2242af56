#include "backends/vulkan/batch.h"

typedef struct vulkan_batch {
    struct vulkan_batch *next;
    vulkan_recording recording;
    uint64_t value; /* the value of the queue's timeline that its submission signals */
    size_t steps;
} vulkan_batch;

twq_status vulkan_batches_begin(vulkan_batches *batches, backend_device *device, uint32_t family,
                                VkCommandBufferUsageFlags usage, vulkan_recording **recording) {
    if (!batches->pool) {
        TRY(vulkan_command_pool_create(device, family, &batches->pool));
    }
    if (!batches->idle) {
        batches->idle = NEW(vulkan_batch);
    }
    if (!batches->idle) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *recording = &batches->idle->recording;
    return vulkan_recording_begin(*recording, device, batches->pool, usage);
}

void vulkan_batches_commit(vulkan_batches *batches, uint64_t value, size_t steps) {
    vulkan_batch *submitted = batches->idle;
    batches->idle = submitted->next;
    submitted->next = NULL;
    submitted->value = value;
    submitted->steps = steps;
    if (batches->oldest) {
        batches->newest->next = submitted;
    } else {
        batches->oldest = submitted;
    }
    batches->newest = submitted;
}

size_t vulkan_batches_retire(vulkan_batches *batches, uint64_t value) {
    size_t steps = 0;
    while (batches->oldest && batches->oldest->value <= value) {
        vulkan_batch *finished = batches->oldest;
        batches->oldest = finished->next;
        finished->next = batches->idle;
        batches->idle = finished;
        steps += finished->steps;
    }
    return steps;
}

void vulkan_batches_free(vulkan_batches *batches, const backend_device *device) {
    device->vk.vkDestroyCommandPool(device->handle, batches->pool, NULL);
    vulkan_batches_retire(batches, UINT64_MAX);
    while (batches->idle) {
        vulkan_batch *freed = batches->idle;
        batches->idle = freed->next;
        vulkan_recording_free(&freed->recording);
        free(freed);
    }
}
