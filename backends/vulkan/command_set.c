#include "backends/vulkan/command_set.h"

twq_status vulkan_command_set_create(backend_device *device, uint32_t family, vulkan_command_set **set) {
    vulkan_command_set *made = NEW(vulkan_command_set);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    twq_status status = vulkan_command_pool_create(device, family, &made->pool);
    if (status != TWQ_OK) {
        free(made);
        return status;
    }
    *set = made;
    return TWQ_OK;
}

twq_status vulkan_command_set_begin(vulkan_command_set *set, VkCommandBufferLevel level,
                                    vulkan_recording **recording) {
    TRY(ARRAY_PUSH(&set->recordings, (vulkan_recording){.level = level}));
    *recording = &set->recordings.items[set->recordings.count - 1];
    return vulkan_recording_begin(*recording, set->device, set->pool,
                                  VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
}

void vulkan_command_sets_move(vulkan_command_set **to, vulkan_command_set **from, uint64_t value) {
    while (*from) {
        vulkan_command_set *moved = *from;
        *from = moved->next;
        moved->value = value;
        moved->next = *to;
        *to = moved;
    }
}

static void destroy(vulkan_command_set *set) {
    set->device->vk.vkDestroyCommandPool(set->device->handle, set->pool, NULL);
    for (size_t i = 0; i < set->recordings.count; i++) {
        vulkan_recording_free(&set->recordings.items[i]);
    }
    free(set->recordings.items);
    free(set);
}

void vulkan_command_sets_destroy(vulkan_command_set **list, uint64_t reached) {
    while (*list) {
        vulkan_command_set *set = *list;
        if (set->value <= reached) {
            *list = set->next;
            destroy(set);
        } else {
            list = &set->next;
        }
    }
}
