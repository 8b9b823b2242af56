#include "backends/cuda/images/arguments.h"

#include <string.h>

#include "backends/cuda/images/image.h"
#include "backends/cuda/images/textures.h"

/* The caller holds the device's lock. */
static twq_status create_locks(backend_device *device) {
    CUdeviceptr locks = 0;
    TRY(CUDA(device, cuMemAlloc, &locks, TRANSLATED_LOCK_BYTES));
    twq_status status = CUDA(device, cuMemsetD32Async, locks, 0, TRANSLATED_LOCK_BYTES / sizeof(uint32_t),
                             device->internal_stream);
    if (status == TWQ_OK) {
        status = CUDA(device, cuStreamSynchronize, device->internal_stream);
    }
    if (status != TWQ_OK) {
        CUDA_QUIET(device, cuMemFree, locks);
        return status;
    }
    device->images.locks = locks;
    return TWQ_OK;
}

twq_status cuda_plan_images(backend_kernel *kernel, const shader *module) {
    TRY(image_plan_make(&module->interface, &kernel->memory, &kernel->images));
    if (!kernel->images.needs_locks) {
        return TWQ_OK;
    }
    backend_device *device = kernel->device;
    mutex_lock(&device->lock);
    twq_status status = device->images.locks ? TWQ_OK : create_locks(device);
    mutex_unlock(&device->lock);
    return status;
}

static void describe_format(twq_format format, translated_image *slot) {
    const format_facts *facts = format_find(format);
    const float one = 1;
    slot->format = translate_format(format);
    if (facts->channels < 4 && facts->kind == CHANNEL_INTEGER) {
        slot->missing_alpha = 1;
    } else if (facts->channels < 4) {
        memcpy(&slot->missing_alpha, &one, sizeof one);
    }
}

static twq_status describe_image(const planned_slot *planned, const backend_image_binding *bound,
                                 translated_image *slot) {
    twq_size3 size = cuda_level_size(&bound->image->info, bound->level);
    slot->size[0] = size.x;
    slot->size[1] = size.y;
    slot->size[2] = size.z;
    slot->levels = bound->level_count;
    slot->stores_integers = bound->image->stores_integers;
    if (planned->kind == TWQ_SLOT_STORAGE_IMAGE) {
        TRY(cuda_image_surface(bound->image, bound->level, &slot->storage));
    }
    return planned->access & TWQ_ACCESS_WRITE ? TWQ_OK
                                              : cuda_image_texture(bound, &bound->sampler, &slot->texture);
}

static twq_status describe_texel_buffer(const planned_slot *planned, backend_range range, twq_format format,
                                        translated_image *slot) {
    slot->size[0] = (uint32_t)(range.size / twq_format_size(format));
    if (planned->kind == TWQ_SLOT_STORAGE_TEXELS) {
        slot->storage = cuda_address(range);
        return TWQ_OK;
    }
    return slot->size[0] > 0 ? cuda_buffer_texture(range, format, &slot->texture, &slot->storage) : TWQ_OK;
}

static twq_status describe_slot(const step *work, size_t index, translated_image *slot) {
    const planned_slot *planned = &work->launch.kernel->images.slots[index];
    const backend_image_binding *bound = &work->launch.images[index];
    if (bound->format == TWQ_FORMAT_NONE) {
        return TWQ_OK;
    }
    describe_format(bound->format, slot);
    return bound->image ? describe_image(planned, bound, slot)
                        : describe_texel_buffer(planned, work->launch.bindings[index], bound->format, slot);
}

static twq_status pair_with_samplers(const step *work, size_t index, uint64_t *pairs) {
    const image_plan *plan = &work->launch.kernel->images;
    const planned_slot *image = &plan->slots[index];
    const backend_image_binding *bound = work->launch.images;
    uint64_t *row = pairs + (size_t)image->row * plan->column_count;
    for (size_t i = 0; i < image->sampler_count && bound[index].image; i++) {
        uint32_t sampler = image->samplers[i];
        TRY(cuda_image_texture(&bound[index], &bound[sampler].sampler, &row[plan->slots[sampler].column]));
    }
    return TWQ_OK;
}

twq_status cuda_write_image_arguments(const step *work, void *to) {
    const backend_kernel *kernel = work->launch.kernel;
    const image_plan *plan = &kernel->images;
    uint64_t *locks = to;
    char *slots = (char *)(locks + 1);
    uint64_t *pairs = (uint64_t *)(slots + plan->slot_count * sizeof(translated_image));
    memset(to, 0, (char *)(pairs + (size_t)plan->row_count * plan->column_count) - (char *)to);
    *locks = plan->needs_locks ? kernel->device->images.locks : 0;
    for (size_t i = 0; work->launch.images && i < plan->slot_count; i++) {
        translated_image slot = {0};
        TRY(describe_slot(work, i, &slot));
        memcpy(slots + i * sizeof slot, &slot, sizeof slot);
        TRY(pair_with_samplers(work, i, pairs));
    }
    return TWQ_OK;
}
