/* The means by which the layer's files intercept Vulkan calls. */
#ifndef TWINQ_TESTS_LAYER_HOOKS_H
#define TWINQ_TESTS_LAYER_HOOKS_H

#include "layer.h"

/* An intercepted Vulkan function: the layer's own version, and the variable that holds the version beneath
 * it. All devices are lavapipe, so one variable serves them all. */
typedef struct hook {
    const char *name;
    PFN_vkVoidFunction own;
    PFN_vkVoidFunction *next;
} hook;

/* Defines hook_NAME, which may call next_NAME. */
#define HOOK(result, name, ...)    \
    static PFN_##name next_##name; \
    static result hook_##name(__VA_ARGS__)

#define ENTRY(name) \
    { #name, (PFN_vkVoidFunction)hook_##name, (PFN_vkVoidFunction *)&next_##name }

/* Each of these lists ends in a zeroed entry. */
extern const hook instance_hooks[];
extern const hook device_hooks[];
extern const hook command_hooks[];
extern const hook label_hooks[]; /* loaders ask for these by instance or by device, and none calls on */

/* Adds a recorded command to layer_record.labelled. */
void layer_note_labelled(command_kind kind);

/* The extensions that layer_script.exports adds. The list ends in NULL. */
extern const char *const layer_export_extensions[];

/* Returns from a hook if the script fails this call. */
#define MAY_FAIL(name)             \
    do {                           \
        if (layer_fails(#name)) {  \
            return script.failure; \
        }                          \
    } while (0)

/* Counts a call that can fail, and returns whether the script fails it. */
bool layer_fails(const char *name);

/* Implements the count of Vulkan's two-call idiom. If `items` has too little room, it returns VK_INCOMPLETE;
 * otherwise it sets *count to `available`. */
VkResult layer_count(uint32_t available, uint32_t *count, const void *items);

uint32_t layer_device_index(VkPhysicalDevice physical);
/* Lowers one struct of properties or features to a bare device's. */
void layer_make_bare(void *structure, VkStructureType type);

/* Waits until lavapipe has finished the work of a device, whatever the script says. */
void layer_wait_idle(VkDevice device);

/* Waits for lavapipe to finish. The backend destroys objects without waiting once the device seems lost, and
 * lavapipe must not be using them then. */
void layer_drain(void);

#endif
