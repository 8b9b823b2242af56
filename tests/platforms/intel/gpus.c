/* The GPUs, and how the kernel describes them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "i915.h"

static const intel_gpu gpus[] = {
    {"iris-xe", 0x9a49, 6, 16, false},   /* Tiger Lake */
    {"arc", 0x56a0, 32, 16, true},       /* Arc A770 */
    {"battlemage", 0xe20b, 20, 8, true}, /* Arc B580 */
    {"xe3", 0xb080, 12, 8, false},       /* Panther Lake */
};

const intel_gpu *chosen_gpu(void) {
    const char *name = getenv("TWINQ_TEST_INTEL_GPU");
    for (size_t i = 0; name && i < sizeof gpus / sizeof *gpus; i++) {
        if (strcmp(gpus[i].name, name) == 0) {
            return &gpus[i];
        }
    }
    (void)fputs("TWINQ_TEST_INTEL_GPU does not name a known GPU\n", stderr);
    abort();
}

/* Each of these fills a zeroed answer, and returns its size. */

/* One slice. A bit mask of its cores follows, and then a bit mask of each core's engines. */
static size_t describe_topology(struct drm_i915_query_topology_info *topology) {
    const intel_gpu *gpu = chosen_gpu();
    topology->max_slices = 1;
    topology->max_subslices = gpu->cores;
    topology->max_eus_per_subslice = gpu->core_engines;
    topology->subslice_offset = 1;
    topology->subslice_stride = (gpu->cores + 7) / 8;
    topology->eu_offset = topology->subslice_offset + topology->subslice_stride;
    topology->eu_stride = 2;
    topology->data[0] = 1;
    for (size_t core = 0; core < gpu->cores; core++) {
        topology->data[topology->subslice_offset + core / 8] |= 1 << core % 8;
        memset(&topology->data[topology->eu_offset + core * topology->eu_stride], 0xff,
               gpu->core_engines / 8);
    }
    return sizeof *topology + topology->eu_offset + (size_t)gpu->cores * topology->eu_stride;
}

static size_t describe_engines(struct drm_i915_query_engine_info *engines) {
    engines->num_engines = 1;
    engines->engines[0].engine.engine_class = I915_ENGINE_CLASS_RENDER;
    return sizeof *engines + sizeof *engines->engines;
}

static size_t describe_memory(struct drm_i915_query_memory_regions *memory) {
    memory->num_regions = chosen_gpu()->discrete ? 2 : 1;
    for (uint32_t i = 0; i < memory->num_regions; i++) {
        struct drm_i915_memory_region_info *region = &memory->regions[i];
        region->region.memory_class = i == 0 ? I915_MEMORY_CLASS_SYSTEM : I915_MEMORY_CLASS_DEVICE;
        region->probed_size = UINT64_C(8) << 30;
        region->unallocated_size = region->probed_size;
    }
    return sizeof *memory + memory->num_regions * sizeof *memory->regions;
}

static size_t describe(uint64_t query, void *answer) {
    switch (query) {
    case DRM_I915_QUERY_TOPOLOGY_INFO:
    case DRM_I915_QUERY_GEOMETRY_SUBSLICES:
        return describe_topology(answer);
    case DRM_I915_QUERY_ENGINE_INFO:
        return describe_engines(answer);
    case DRM_I915_QUERY_MEMORY_REGIONS:
        return describe_memory(answer);
    default:
        return 0;
    }
}

/* The caller asks twice: first with no room, to learn the size. A negative size is an error. */
void answer_query(struct drm_i915_query_item *item) {
    enum { MAX_ANSWER_BYTES = 512 };
    void *answer = calloc(1, MAX_ANSWER_BYTES);
    size_t size = answer ? describe(item->query_id, answer) : 0;
    if (size > 0 && (size_t)item->length >= size) {
        memcpy((void *)(uintptr_t)item->data_ptr, answer, size); // NOLINT(performance-no-int-to-ptr)
    }
    item->length = size > 0 ? (int32_t)size : -1;
    free(answer);
}
