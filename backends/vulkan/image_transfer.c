#include "backends/vulkan/image_transfer.h"

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/device.h"
#include "backends/vulkan/image.h"

/* On NVIDIA's compute queues, Vulkan's own copies of an image reach a small fraction of the memory's
 * bandwidth. So a copy of at least this size within device memory is done by a shader there. */
#define SHADER_COPY_MIN_BYTES (256 * KIB)

/* These constants must match shaders/texels.comp. */
enum { TILE_WIDTH = 32, TILE_HEIGHT = 16 };

bool vulkan_image_suits_copy_shader(const backend_device *device, const image_request *request,
                                    uint32_t uses) {
    const vulkan_features *features = &device->physical.features;
    return device->physical.v10.vendorID == VENDOR_NVIDIA && request->bytes >= SHADER_COPY_MIN_BYTES &&
           request->info.height > 0 && (uses & TWQ_FORMAT_CAN_STORE) &&
           features->v10.features.shaderStorageImageReadWithoutFormat &&
           features->v10.features.shaderStorageImageWriteWithoutFormat &&
           features->v11.storageBuffer16BitAccess && features->v12.storageBuffer8BitAccess &&
           features->v12.bufferDeviceAddress;
}

/* A wrapped buffer is left out because it may lack an address. */
static bool is_for_shader(const step *work) {
    const image_transfer *transfer = &work->image.transfer;
    backend_range range = work->image.range;
    return range.buffer && range.buffer->on_device && !range.buffer->wrapped && transfer->image->as_bits &&
           range.size >= SHADER_COPY_MIN_BYTES && range.size <= UINT32_MAX;
}

VkPipelineStageFlags vulkan_image_transfer_stages(const step *work) {
    return is_for_shader(work) ? VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT : VK_PIPELINE_STAGE_TRANSFER_BIT;
}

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

static void copy_by_transfer(vulkan_recording *recording, const image_transfer *transfer,
                             backend_range range) {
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

static twq_status copy_by_shader(vulkan_recording *recording, const image_transfer *transfer,
                                 backend_range range) {
    backend_image *bits = transfer->image->as_bits;
    uint64_t rows = vulkan_buffer_address(range.buffer) + range.offset;
    texels_params params = {.offset = transfer->offset,
                            .texel_bytes = (uint32_t)twq_format_size(bits->info.format),
                            .size = transfer->size,
                            .row_bytes = (uint32_t)transfer->row_bytes,
                            .rows = {(uint32_t)rows, (uint32_t)(rows >> 32)}};
    backend_image_binding image = {
        .image = bits, .level = transfer->level, .level_count = 1, .format = bits->info.format};
    const backend_range no_range = {0};
    step launch = vulkan_builtin_launch(divide_up(params.size.x, TILE_WIDTH), &no_range, &params);
    launch.launch.groups.y = (uint32_t)divide_up(params.size.y, TILE_HEIGHT);
    launch.launch.groups.z = params.size.z;
    launch.launch.images = &image;
    static const vulkan_builtin shaders[2][2] = {
        [IMAGE_FROM_BUFFER] = {BUILTIN_TO_LAYERS, BUILTIN_TO_VOLUME},
        [IMAGE_TO_BUFFER] = {BUILTIN_FROM_LAYERS, BUILTIN_FROM_VOLUME},
    };
    return vulkan_record_builtin(recording, shaders[transfer->action][bits->info.depth > 0], launch);
}

twq_status vulkan_record_image_transfer(vulkan_recording *recording, const step *work) {
    const image_transfer *transfer = &work->image.transfer;
    const backend_image *image = transfer->image;
    switch (transfer->action) {
    case IMAGE_FROM_BUFFER:
    case IMAGE_TO_BUFFER:
        if (is_for_shader(work)) {
            return copy_by_shader(recording, transfer, work->image.range);
        }
        copy_by_transfer(recording, transfer, work->image.range);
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
