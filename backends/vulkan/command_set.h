/* Command buffers that are recorded once, may be submitted many times, and are freed together. */
#ifndef TWINQ_VULKAN_COMMAND_SET_H
#define TWINQ_VULKAN_COMMAND_SET_H

#include "backends/vulkan/recording.h"

typedef struct vulkan_command_set {
    backend_device *device;
    VkCommandPool pool;
    ARRAY(vulkan_recording) recordings;
    /* An outdated set waits in a list until its queue's timeline has reached `value`. */
    struct vulkan_command_set *next;
    uint64_t value;
} vulkan_command_set;

twq_status vulkan_command_set_create(backend_device *device, uint32_t family, vulkan_command_set **set);

/* Begins to record another command buffer. The pointer is valid until the next call. */
twq_status vulkan_command_set_begin(vulkan_command_set *set, VkCommandBufferLevel level,
                                    vulkan_recording **recording);

/* Moves all sets from one list to another, and gives them a `value`. */
void vulkan_command_sets_move(vulkan_command_set **to, vulkan_command_set **from, uint64_t value);

/* Destroys the sets of a list whose `value` is at most `reached`. */
void vulkan_command_sets_destroy(vulkan_command_set **list, uint64_t reached);

#endif
