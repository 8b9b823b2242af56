/* What the layer's files share. */
#ifndef TWINQ_TESTS_LAYER_HOOKS_H
#define TWINQ_TESTS_LAYER_HOOKS_H

#include "layer.h"

/* A function of the layer, and where the one beneath it is kept. All devices are lavapipe, so one will do. */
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

/* Each ends in a zeroed entry. */
extern const hook instance_hooks[];
extern const hook device_hooks[];
extern const hook command_hooks[];

extern const char *const layer_export_extensions[];

/* Returns from a hook if the script fails this call. */
#define MAY_FAIL(name)             \
    do {                           \
        if (layer_fails(#name)) {  \
            return script.failure; \
        }                          \
    } while (0)

bool layer_fails(const char *name);

/* Vulkan's two-call idiom: clamps *count to what is available, and says whether that was all. */
VkResult layer_count(uint32_t available, uint32_t *count, const void *items);

uint32_t layer_device_index(VkPhysicalDevice physical);
void layer_make_bare(void *structure, VkStructureType type);

/* Lets lavapipe finish, so that what it uses can be destroyed once the device seems lost. */
void layer_drain(void);

#endif
