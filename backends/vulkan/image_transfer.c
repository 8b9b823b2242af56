#include "backends/vulkan/image_transfer.h"

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/device.h"
#include "backends/vulkan/image.h"

/* The barrier covers all stages, since the program's own graphics work may come before or after it. */
static void record_transition(vulkan_recording *recording, const backend_image *image, VkImageLayout from,
                              VkImageLayout to) {
    VkImageMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .oldLayout = from,
        .newLayout = to,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = image->handle,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, image->info.levels, 0,
                             (uint32_t)max_u64(image->info.layers, 1)},
    };
    recording->device->vk.vkCmdPipelineBarrier(recording->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                               VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1,
                                               &barrier);
}

/* twinq counts the layers as the last dimension, and Vulkan counts them apart. */
static VkBufferImageCopy describe_copy(const image_transfer *transfer, uint64_t buffer_offset) {
    const twq_image_info *info = &transfer->image->info;
    twq_size3 offset = transfer->offset;
    twq_size3 size = transfer->size;
    VkImageSubresourceLayers layers = {VK_IMAGE_ASPECT_COLOR_BIT, transfer->level, 0, 1};
    if (info->layers) {
        uint32_t *first = info->height ? &offset.z : &offset.y;
        uint32_t *count = info->height ? &size.z : &size.y;
        layers.baseArrayLayer = *first;
        layers.layerCount = *count;
        *first = 0;
        *count = 1;
    }
    return (VkBufferImageCopy){
        .bufferOffset = buffer_offset,
        .bufferRowLength = (uint32_t)(transfer->row_bytes / twq_format_size(info->format)),
        .imageSubresource = layers,
        .imageOffset = {(int32_t)offset.x, (int32_t)offset.y, (int32_t)offset.z},
        .imageExtent = {size.x, size.y, size.z},
    };
}

static void record_copy(vulkan_recording *recording, const image_transfer *transfer, backend_range range) {
    const vulkan_calls *vk = &recording->device->vk;
    VkImage image = transfer->image->handle;
    VkBufferImageCopy copy = describe_copy(transfer, range.offset);
    if (transfer->action == IMAGE_FROM_BUFFER) {
        vk->vkCmdCopyBufferToImage(recording->commands, range.buffer->handle, image, VK_IMAGE_LAYOUT_GENERAL,
                                   1, &copy);
    } else {
        vk->vkCmdCopyImageToBuffer(recording->commands, image, VK_IMAGE_LAYOUT_GENERAL, range.buffer->handle,
                                   1, &copy);
    }
}

twq_status vulkan_record_image_transfer(vulkan_recording *recording, const step *work) {
    const image_transfer *transfer = &work->image.transfer;
    const backend_image *image = transfer->image;
    switch (transfer->action) {
    case IMAGE_FROM_BUFFER:
    case IMAGE_TO_BUFFER:
        record_copy(recording, transfer, work->image.range);
        break;
    case IMAGE_INITIALIZE:
        record_transition(recording, image, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL);
        break;
    case IMAGE_ACQUIRE:
        record_transition(recording, image, image->kept, VK_IMAGE_LAYOUT_GENERAL);
        break;
    case IMAGE_RELEASE:
        record_transition(recording, image, VK_IMAGE_LAYOUT_GENERAL, image->kept);
        break;
    }
    return TWQ_OK;
}
