/* Puts the test layer in place, and describes parts of the devices that it makes lavapipe pretend to be. */
#ifndef TWINQ_TESTS_PRETEND_H
#define TWINQ_TESTS_PRETEND_H

#include "backends/vulkan/newer_names.h"
#include "layer/layer/layer.h"
#include "support/folder.h"
#include "support/kernels.h"

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

#define LAYER_SUITE(name) TestSuite(name, .init = folder_enter, .fini = folder_leave, .timeout = 300)

/* For use in a layer_script.edit function. It gives the struct that is being edited if its type is
 * VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_name, and NULL otherwise. */
#define EDITED(name) (type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name ? structure : NULL)

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT
};

/* Makes Vulkan list this many devices, each of them lavapipe beneath the layer. Skips the test if lavapipe is
 * not installed, or if the script adds bfloat16 and the build lacks it. */
void pretend_devices(unsigned count);

/* Runs the body on one such device, under the validation layer. */
void pretend_run(void (*body)(fixture *f));

/* Runs the body without the validation layer. Injected faults would confuse that layer, and so would
 * pretended queues, which are all the same real one. */
void pretend_run_unvalidated(void (*body)(fixture *f));

/* An edit that makes the device a discrete GPU, and the queue families of such a GPU. */
void edit_discrete(uint32_t device, void *structure, VkStructureType type);
enum { GRAPHICS_FAMILY, TRANSFER_FAMILY, COMPUTE_FAMILY, COMPUTE_QUEUES = 4 };
extern const VkQueueFamilyProperties discrete_families[];

/* A shader that adds `amount` to the first word of its binding. */
extern const char *const adding_shader;
twq_status launch_add(twq_queue *queue, twq_kernel *kernel, twq_range range, uint32_t amount);

#endif
