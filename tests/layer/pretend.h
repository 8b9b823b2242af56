/* Putting the test layer in place, and the pieces of devices that it pretends to be. */
#ifndef TWINQ_TESTS_PRETEND_H
#define TWINQ_TESTS_PRETEND_H

#include "layer/layer/layer.h"
#include "support/folder.h"
#include "support/kernels.h"

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

#define LAYER_SUITE(name) TestSuite(name, .init = folder_enter, .fini = folder_leave, .timeout = 300)

/* In a layer_script.edit: the struct, if it has the type VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_name; else NULL.
 */
#define EDITED(name) (type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name ? structure : NULL)

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT
};

/* From now on, Vulkan has this many devices, all lavapipe beneath the layer. Without lavapipe, skips the
 * test. */
void pretend_devices(unsigned count);

/* Runs the body on one such device, under the validation layer. */
void pretend_run(void (*body)(fixture *f));

/* The same with no validation, which queues that are all one and injected faults would confuse. */
void pretend_run_unvalidated(void (*body)(fixture *f));

/* An edit that makes a discrete GPU, and that GPU's families: graphics, transfer and compute. */
void edit_discrete(uint32_t device, void *structure, VkStructureType type);
enum { GRAPHICS_FAMILY, TRANSFER_FAMILY, COMPUTE_FAMILY, COMPUTE_QUEUES = 4 };
extern const VkQueueFamilyProperties discrete_families[];

/* Adds its parameter to the first word of its binding. */
extern const char *const adding_shader;
twq_status launch_add(twq_queue *queue, twq_kernel *kernel, twq_range range, uint32_t amount);

#endif
