#include "backends/cuda/images/textures.h"

#include <string.h>

#include "backends/cuda/images/image.h"
#include "base/numbers.h"

/* All that tells two textures of one image or one buffer apart. It has no padding. */
typedef struct texture_key {
    CUdeviceptr start; /* for a buffer, the address of the texture's first texel */
    twq_format format;
    uint32_t reserved;
    uint32_t level;
    uint32_t level_count;
    twq_sampler sampler;
} texture_key;

typedef struct cached_texture {
    struct cached_texture *next;
    texture_key key;
    CUtexObject handle;
} cached_texture;

/* Returns 0 if the cache lacks the texture. */
static CUtexObject find_cached(backend_device *device, const texture_cache *cache, const texture_key *key) {
    mutex_lock(&device->lock);
    const cached_texture *found = cache->newest;
    mutex_unlock(&device->lock);
    while (found && memcmp(&found->key, key, sizeof *key) != 0) {
        found = found->next;
    }
    return found ? found->handle : 0;
}

static CUDA_TEXTURE_DESC describe_sampling(const texture_key *key) {
    static const CUaddress_mode modes[] = {
        [TWQ_ADDRESS_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
        [TWQ_ADDRESS_REPEAT] = CU_TR_ADDRESS_MODE_WRAP,
        [TWQ_ADDRESS_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR,
        [TWQ_ADDRESS_BORDER] = CU_TR_ADDRESS_MODE_BORDER,
    };
    const format_facts *facts = format_find(key->format);
    const twq_sampler *sampler = &key->sampler;
    bool is_integer = facts->kind == CHANNEL_INTEGER;
    CUDA_TEXTURE_DESC desc = {
        .addressMode = {modes[sampler->address[0]], modes[sampler->address[1]], modes[sampler->address[2]]},
        .flags =
            (is_integer ? CU_TRSF_READ_AS_INTEGER : 0) | (facts->kind == CHANNEL_SRGB ? CU_TRSF_SRGB : 0),
    };
    if (key->level_count > 0) {
        desc.flags |= CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION;
        desc.maxMipmapLevelClamp = (float)(key->level_count - 1);
    }
    /* The driver refuses to filter integers, even for a texture that is only fetched from.
     */
    if (sampler->filter == TWQ_FILTER_LINEAR && !is_integer) {
        desc.filterMode = CU_TR_FILTER_MODE_LINEAR;
    }
    if (sampler->level_filter == TWQ_FILTER_LINEAR && !is_integer) {
        desc.mipmapFilterMode = CU_TR_FILTER_MODE_LINEAR;
    }
    /* The hardware takes the bits of the border as they are. */
    const union {
        uint32_t bits;
        float number;
    } integer_one = {1};
    for (uint32_t i = 0; i < facts->channels; i++) {
        if (sampler->border == TWQ_BORDER_WHITE || (sampler->border == TWQ_BORDER_BLACK && i == 3)) {
            desc.borderColor[i] = is_integer ? integer_one.number : 1;
        }
    }
    return desc;
}

/* Two threads may add the same texture at once, which does no harm. */
static twq_status add_texture(backend_device *device, texture_cache *cache, const texture_key *key,
                              const CUDA_RESOURCE_DESC *resource, const CUDA_RESOURCE_VIEW_DESC *view,
                              uint64_t *texture) {
    cached_texture *added = NEW(cached_texture);
    if (!added) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    CUDA_TEXTURE_DESC sampling = describe_sampling(key);
    twq_status status = CUDA(device, cuTexObjectCreate, &added->handle, resource, &sampling, view);
    if (status != TWQ_OK) {
        free(added);
        return status;
    }
    added->key = *key;
    *texture = added->handle;
    mutex_lock(&device->lock);
    added->next = cache->newest;
    cache->newest = added;
    mutex_unlock(&device->lock);
    return TWQ_OK;
}

static CUresourceViewFormat view_format(twq_format format) {
    static const CUresourceViewFormat of_one_channel[] = {
        [CU_AD_FORMAT_UNSIGNED_INT8] = CU_RES_VIEW_FORMAT_UINT_1X8,
        [CU_AD_FORMAT_SIGNED_INT8] = CU_RES_VIEW_FORMAT_SINT_1X8,
        [CU_AD_FORMAT_UNSIGNED_INT16] = CU_RES_VIEW_FORMAT_UINT_1X16,
        [CU_AD_FORMAT_SIGNED_INT16] = CU_RES_VIEW_FORMAT_SINT_1X16,
        [CU_AD_FORMAT_UNSIGNED_INT32] = CU_RES_VIEW_FORMAT_UINT_1X32,
        [CU_AD_FORMAT_SIGNED_INT32] = CU_RES_VIEW_FORMAT_SINT_1X32,
        [CU_AD_FORMAT_HALF] = CU_RES_VIEW_FORMAT_FLOAT_1X16,
        [CU_AD_FORMAT_FLOAT] = CU_RES_VIEW_FORMAT_FLOAT_1X32,
    };
    /* Those of two and of four channels follow it. */
    return of_one_channel[cuda_channel_format(format_find(format))] + cuda_array_channels(format) / 2;
}

/* Even one level of a mipmapped array needs a view. A texture over the level's own array would read level 0
 * if it had layers. */
static twq_status add_image_texture(backend_image *image, const texture_key *key, uint64_t *texture) {
    const twq_image_info *info = &image->info;
    if (!image->mipmapped) {
        CUDA_RESOURCE_DESC array = {CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = image->levels[0].array};
        return add_texture(image->device, &image->textures, key, &array, NULL, texture);
    }
    CUDA_RESOURCE_DESC levels = {CU_RESOURCE_TYPE_MIPMAPPED_ARRAY,
                                 .res.mipmap.hMipmappedArray = image->mipmapped};
    CUDA_RESOURCE_VIEW_DESC view = {
        .format = view_format(info->format),
        .width = info->width,
        .height = info->height,
        .depth = info->layers > 0 ? info->layers : info->depth,
        .firstMipmapLevel = key->level,
        .lastMipmapLevel = key->level + key->level_count - 1,
        .lastLayer = info->layers > 0 ? info->layers - 1 : 0,
    };
    return add_texture(image->device, &image->textures, key, &levels, &view, texture);
}

twq_status cuda_image_texture(const backend_image_binding *binding, const twq_sampler *sampler,
                              uint64_t *texture) {
    backend_image *image = binding->image;
    texture_key key = {.format = image->info.format,
                       .level = binding->level,
                       .level_count = binding->level_count,
                       .sampler = *sampler};
    if (image->info.height == 0) {
        /* It is read as a plane with one row, which must not be mixed with a border. */
        key.sampler.address[1] = TWQ_ADDRESS_CLAMP;
    }
    *texture = find_cached(image->device, &image->textures, &key);
    return *texture ? TWQ_OK : add_image_texture(image, &key, texture);
}

twq_status cuda_image_surface(backend_image *image, uint32_t level, uint64_t *surface) {
    backend_device *device = image->device;
    image_level *of = &image->levels[level];
    twq_status status = TWQ_OK;
    mutex_lock(&device->lock);
    if (!of->surface) {
        CUDA_RESOURCE_DESC array = {CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = of->array};
        status = CUDA(device, cuSurfObjectCreate, &of->surface, &array);
    }
    *surface = of->surface;
    mutex_unlock(&device->lock);
    return status;
}

/* A texture must start at a larger alignment than a range, and a program may bind any number of ranges. So
 * ranges share textures. One starts at every quarter of the most texels that a texture can have, and a range
 * has at most half that many, so the one that starts last before it covers it. */
twq_status cuda_buffer_texture(backend_range range, twq_format format, uint64_t *texture, uint64_t *first) {
    backend_buffer *buffer = range.buffer;
    backend_device *device = buffer->device;
    uint64_t texel_bytes = twq_format_size(format);
    uint64_t most_bytes = cuda_max_linear_texels(device) * texel_bytes;
    uint64_t alignment = cuda_attribute(device->handle, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
    CUdeviceptr address = cuda_address(range);
    CUdeviceptr start = max_u64(address - address % (most_bytes / 4), buffer->address);
    texture_key key = {.start = start - start % alignment, .format = format};
    *first = (address - key.start) / texel_bytes;
    *texture = find_cached(device, &buffer->textures, &key);
    if (*texture) {
        return TWQ_OK;
    }
    const format_facts *facts = format_find(format);
    uint64_t size = min_u64(buffer->address + buffer->capacity - key.start, most_bytes);
    CUDA_RESOURCE_DESC texels = {
        CU_RESOURCE_TYPE_LINEAR,
        .res.linear = {key.start, cuda_channel_format(facts), facts->channels, size - size % texel_bytes},
    };
    return add_texture(device, &buffer->textures, &key, &texels, NULL, texture);
}

void cuda_textures_destroy(backend_device *device, texture_cache *cache) {
    while (cache->newest) {
        cached_texture *destroyed = cache->newest;
        cache->newest = destroyed->next;
        CUDA_QUIET(device, cuTexObjectDestroy, destroyed->handle);
        free(destroyed);
    }
}
