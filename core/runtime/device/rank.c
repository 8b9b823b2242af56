#include "runtime/device/rank.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "runtime/device/device.h"

static int ascending(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static unsigned type_place(const twq_device_info *info) {
    return info->type == TWQ_DEVICE_OTHER ? TWQ_DEVICE_CPU + 1 : info->type;
}

static unsigned api_place(const twq_device_info *info) {
    if (info->backend != TWQ_BACKEND_CUDA) {
        return 1;
    }
    return info->features & TWQ_FEATURE_SHADERS ? 0 : 2;
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    const int orders[] = {
        ascending(a->entry->hidden, b->entry->hidden),
        ascending(type_place(&a->entry->info), type_place(&b->entry->info)),
        ascending(b->gpu_bytes, a->gpu_bytes),
        ascending(api_place(&a->entry->info), api_place(&b->entry->info)),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i] != 0) {
            return orders[i];
        }
    }
    return a->entry->ordinal - b->entry->ordinal;
}

static int compare_adapters(const void *left, const void *right) {
    const adapter *a = left;
    const adapter *b = right;
    return compare_candidates(&(candidate){a, a->info.device_local_bytes},
                              &(candidate){b, b->info.device_local_bytes});
}

void rank_within_backend(adapter *adapters, size_t count) {
    qsort(adapters, count, sizeof *adapters, compare_adapters);
}

void rank_candidates(candidate *candidates, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const twq_device_info *info = &candidates[i].entry->info;
        candidates[i].gpu_bytes = info->device_local_bytes;
        for (size_t j = 0; j < count; j++) {
            const twq_device_info *other = &candidates[j].entry->info;
            if (other->backend != info->backend && same_gpu(info, other)) {
                candidates[i].gpu_bytes = max_u64(candidates[i].gpu_bytes, other->device_local_bytes);
            }
        }
    }
    if (count > 0) {
        qsort(candidates, count, sizeof *candidates, compare_candidates);
    }
}

void rank_explain(const candidate *candidates, size_t count, char *reason, size_t capacity) {
    if (count == 1) {
        snprintf(reason, capacity, "It is the only device that matches.");
        return;
    }
    const twq_device_info *best = &candidates[0].entry->info;
    const twq_device_info *next = &candidates[1].entry->info;
    if (best->type != next->type) {
        snprintf(reason, capacity, "Its type, %s, ranks above that of %s, %s.",
                 twq_device_type_name(best->type), next->id, twq_device_type_name(next->type));
    } else if (candidates[0].gpu_bytes != candidates[1].gpu_bytes) {
        snprintf(reason, capacity,
                 "It has more device-local memory than %s: %" PRIu64 " MiB against %" PRIu64 " MiB.",
                 next->id, candidates[0].gpu_bytes / MIB, candidates[1].gpu_bytes / MIB);
    } else if (best->backend != next->backend) {
        snprintf(reason, capacity, "%s is %s, and %s.", next->id,
                 same_gpu(best, next) ? "the same GPU" : "its equal",
                 best->backend == TWQ_BACKEND_CUDA
                     ? "CUDA comes first because it can compile shaders here"
                     : "Vulkan comes first because CUDA cannot compile shaders here");
    } else {
        snprintf(reason, capacity, "It equals %s in type and memory, and the driver lists it first.",
                 next->id);
    }
}
