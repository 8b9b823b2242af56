#include "support/own_device.h"

#include <stdlib.h>

#define VK(own, name) ((PFN_##name)(own)->handles.get_instance_proc_addr((own)->handles.instance, #name))
#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

typedef struct own_features {
    VkPhysicalDeviceFeatures2 v10; /* heads the chain */
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float;
    VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR shared_layout;
    const char *extensions[4];
    uint32_t extension_count;
} own_features;

static void add_struct(own_features *features, void *link, VkStructureType type) {
    memcpy(link, &(VkBaseOutStructure){type, features->v10.pNext}, sizeof(VkBaseOutStructure));
    features->v10.pNext = link;
}

/* If the device offers the extension, adds it to the list and its struct, if any, to the chain. */
static void add_extension(const own_device *own, own_features *features, const char *name, void *link,
                          VkStructureType type) {
    uint32_t count = 0;
    VK(own, vkEnumerateDeviceExtensionProperties)(own->handles.physical_device, NULL, &count, NULL);
    VkExtensionProperties *offered = calloc(count + 1, sizeof *offered);
    VK(own, vkEnumerateDeviceExtensionProperties)(own->handles.physical_device, NULL, &count, offered);
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(offered[i].extensionName, name) == 0) {
            features->extensions[features->extension_count++] = name;
            if (link) {
                add_struct(features, link, type);
            }
            break;
        }
    }
    free(offered);
}

/* Links the structs that the device knows, with every feature off. */
static void link_features(const own_device *own, own_features *features) {
    VkPhysicalDeviceProperties properties;
    VK(own, vkGetPhysicalDeviceProperties)(own->handles.physical_device, &properties);
    *features = (own_features){.v10.sType = TYPE(FEATURES_2)};
    add_struct(features, &features->v11, TYPE(VULKAN_1_1_FEATURES));
    add_struct(features, &features->v12, TYPE(VULKAN_1_2_FEATURES));
    if (properties.apiVersion >= VK_API_VERSION_1_3) {
        add_struct(features, &features->v13, TYPE(VULKAN_1_3_FEATURES));
    }
    add_extension(own, features, "VK_KHR_cooperative_matrix", &features->matrix,
                  TYPE(COOPERATIVE_MATRIX_FEATURES_KHR));
    add_extension(own, features, "VK_EXT_shader_atomic_float", &features->atomic_float,
                  TYPE(SHADER_ATOMIC_FLOAT_FEATURES_EXT));
    add_extension(own, features, "VK_KHR_workgroup_memory_explicit_layout", &features->shared_layout,
                  TYPE(WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR));
}

/* Enables those of the wanted features that the device offers. */
static void choose_features(own_device *own, uint32_t wanted, own_features *chosen) {
    own_features offered;
    link_features(own, &offered);
    VK(own, vkGetPhysicalDeviceFeatures2)(own->handles.physical_device, &offered.v10);
    link_features(own, chosen);
    chosen->v12.timelineSemaphore = VK_TRUE;
    if (wanted & OWN_BINARY_IMPORT) {
        add_extension(own, chosen, "VK_NVX_binary_import", NULL, 0);
    }
#define CHOOSE(group, name)                                          \
    chosen->group.name = offered.group.name && (wanted & OWN(name)); \
    own->enabled |= chosen->group.name * OWN(name);
    OWN_FEATURES(CHOOSE)
}

own_device own_device_open(const fixture *model, uint32_t wanted) {
    own_device own = {.f = {.context = model->context, .info.struct_size = sizeof own.f.info},
                      .handles.struct_size = sizeof own.handles};
    OK(twq_vulkan_get_device(model->device, &own.handles));
    twq_queue_info usual = {.struct_size = sizeof usual};
    OK(twq_queue_get_info(model->queue, &usual));
    own_features features;
    choose_features(&own, wanted, &features);
    VkDeviceQueueCreateInfo one_queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = usual.family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &(float){1}};
    VkDeviceQueueCreateInfo queues[] = {one_queue, one_queue};
    queues[1].queueFamilyIndex = 0;
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &features.v10,
                               .queueCreateInfoCount = wanted & OWN_GRAPHICS_QUEUE ? 2 : 1,
                               .pQueueCreateInfos = queues,
                               .enabledExtensionCount = features.extension_count,
                               .ppEnabledExtensionNames = features.extensions};
    cr_assert_eq(VK(&own, vkCreateDevice)(own.handles.physical_device, &info, NULL, &own.handles.device),
                 VK_SUCCESS);
    twq_vulkan_device given = own.handles;
    given.create_info = &info;
    OK(twq_vulkan_wrap_device(model->context, &given, &own.f.device));
    OK(twq_device_get_info(own.f.device, &own.f.info));
    VkQueue queue = NULL;
    VK(&own, vkGetDeviceQueue)(own.handles.device, usual.family, 0, &queue);
    OK(twq_vulkan_wrap_queue(own.f.device, queue, usual.family, &own.f.queue));
    return own;
}

void own_device_close(own_device *own) {
    fixture_close(&own->f);
    VK(own, vkDestroyDevice)(own->handles.device, NULL);
    cr_assert_eq(take_validation_messages(), 0, "invalid usage with the features 0x%x", own->enabled);
}
