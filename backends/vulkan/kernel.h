/* Kernels on Vulkan. A kernel is a compute pipeline, with its pipeline layout and descriptor set layouts,
 * or else an imported cubin (cubin.h). */
#ifndef TWINQ_VULKAN_KERNEL_H
#define TWINQ_VULKAN_KERNEL_H

#include "backends/vulkan/physical.h"

/* The descriptor types that kernels use are those numbered below this. */
enum { VULKAN_DESCRIPTOR_TYPES = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER + 1 };

/* Stands for the buffer that twinq's checks of texels read their SLOT_* bits from (bounds_checks.h). */
#define SLOT_OF_BITS UINT32_MAX

/* A descriptor binding that the kernel uses: one buffer, image or sampler, or an array of them. */
typedef struct vulkan_binding {
    uint32_t binding;
    uint32_t first_slot; /* the index of its first element in a launch's bindings, or SLOT_OF_BITS */
    uint32_t count;      /* the length of the array, or 1 */
    VkDescriptorType type;
    uint32_t first_descriptor; /* counted through all the kernel's bindings */
} vulkan_binding;

/* A descriptor set of the kernel. */
typedef struct vulkan_set {
    VkDescriptorSetLayout layout;
    const vulkan_binding *bindings; /* points into the kernel's `bindings` */
    uint32_t binding_count;
    uint32_t descriptor_count;
    bool pushed; /* it uses push descriptors, and so is not allocated from a pool */
} vulkan_set;

struct backend_kernel {
    backend_device *device;
    struct vulkan_cubin *cubin; /* NULL for a pipeline */
    VkPipeline pipeline;
    VkPipelineLayout layout;
    uint32_t params_size; /* the size of the push constants, a multiple of 4 */
    uint32_t invocations; /* per workgroup */
    size_t slot_count;
    bool has_images;                            /* it uses an image, a sampler or a texel buffer */
    bool samples_integers[VULKAN_MAX_BINDINGS]; /* by descriptor: it is a sampler for images of integers */
    uint32_t descriptor_count;
    vulkan_set sets[VULKAN_MAX_SETS];
    uint32_t set_count;
    uint32_t binding_count;
    vulkan_binding bindings[]; /* the bindings of all sets */
};

twq_status vulkan_kernel_create(backend_device *device, const kernel_request *request,
                                backend_kernel **kernel, kernel_report *report);
void vulkan_kernel_destroy(backend_kernel *kernel);

#endif
