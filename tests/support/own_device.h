/* Creates a VkDevice with chosen features, as a program with its own Vulkan code would, and has twinq wrap
 * it. */
#ifndef TWINQ_TESTS_OWN_DEVICE_H
#define TWINQ_TESTS_OWN_DEVICE_H

#include <twinq_vulkan.h>

#include "support/fixture.h"

/* Calls X(struct, feature) for each feature that decides which shaders are valid. The struct is a member of
 * own_features in own_device.c. */
#define OWN_FEATURES(X)                                      \
    X(v10.features, shaderInt16)                             \
    X(v10.features, shaderInt64)                             \
    X(v10.features, shaderFloat64)                           \
    X(v10.features, shaderStorageBufferArrayDynamicIndexing) \
    X(v10.features, shaderUniformBufferArrayDynamicIndexing) \
    X(v11, storageBuffer16BitAccess)                         \
    X(v12, storageBuffer8BitAccess)                          \
    X(v12, shaderFloat16)                                    \
    X(v12, shaderInt8)                                       \
    X(v12, bufferDeviceAddress)                              \
    X(v12, hostQueryReset)                                   \
    X(v12, scalarBlockLayout)                                \
    X(v12, uniformBufferStandardLayout)                      \
    X(v12, subgroupBroadcastDynamicId)                       \
    X(v12, vulkanMemoryModel)                                \
    X(v12, vulkanMemoryModelDeviceScope)                     \
    X(v13, subgroupSizeControl)                              \
    X(v13, computeFullSubgroups)                             \
    X(v13, maintenance4)                                     \
    X(matrix, cooperativeMatrix)                             \
    X(atomic_float, shaderBufferFloat32Atomics)              \
    X(atomic_float, shaderSharedFloat32Atomics)              \
    X(shared_layout, workgroupMemoryExplicitLayout)          \
    X(shared_layout, workgroupMemoryExplicitLayoutScalarBlockLayout)

#define OWN_FEATURE_INDEX(group, name) OWN_INDEX_##name,
enum { OWN_FEATURES(OWN_FEATURE_INDEX) OWN_FEATURE_COUNT };

/* A set of features is a mask of these bits. */
#define OWN(name) (UINT32_C(1) << OWN_INDEX_##name)
#define OWN_ALL ((UINT32_C(1) << OWN_FEATURE_COUNT) - 1)
/* With this bit, the device also gets VK_NVX_binary_import, if it offers that. */
#define OWN_BINARY_IMPORT (UINT32_C(1) << OWN_FEATURE_COUNT)
/* With this one, it also gets a queue of family 0, which is the graphics family on NVIDIA's GPUs. */
#define OWN_GRAPHICS_QUEUE (OWN_BINARY_IMPORT << 1)

typedef struct own_device {
    fixture f;
    uint32_t enabled; /* those of the wanted features that the device has */
    twq_vulkan_device handles;
} own_device;

/* Opens the physical device of a Vulkan fixture again, in that fixture's validated instance. */
own_device own_device_open(const fixture *model, uint32_t wanted);
void own_device_close(own_device *own);

#endif
