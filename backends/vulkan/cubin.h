/* The library's own cubins on Vulkan, through VK_NVX_binary_import.
 *
 * The extension has no specification. This is what it was found to do on Hopper:
 * - A launch belongs to the compute shader stage, and barriers order it as they do a dispatch.
 * - The parameters are copied as one block, which must hold any padding before the first argument.
 * - A kernel may have all of an SM's shared memory, but only if the VkDevice was created with no queue of a
 *   graphics family. Otherwise a launch with much more than a shader can have never ends, whichever
 *   queue runs it and whatever the queues' global priorities are.
 * - A kernel that is declared with clusters gets clusters of one workgroup. */
#ifndef TWINQ_VULKAN_CUBIN_H
#define TWINQ_VULKAN_CUBIN_H

#include "backends/vulkan/kernel.h"

/* Makes a new kernel that has only its device into the entry of a cubin or a fatbin. */
twq_status vulkan_cubin_import(backend_kernel *kernel, const twq_cuda_desc *desc, kernel_report *report);

/* This also accepts a kernel that has no cubin, or has only a part of one. */
void vulkan_cubin_free(backend_kernel *kernel);

/* Records a launch of such a kernel. */
void vulkan_cubin_record(VkCommandBuffer commands, const step *work);

#endif
