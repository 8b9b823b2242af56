#include "runtime/device/rank.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "runtime/device/device.h"

/* Lower is better. The public values are in ranking order, except for TWQ_DEVICE_OTHER. */
static unsigned type_rank(const twq_device_info *info) {
    return info->type == TWQ_DEVICE_OTHER ? TWQ_DEVICE_CPU + 1 : info->type;
}

static bool compiles_shaders(const twq_device_info *info) {
    return info->features & TWQ_FEATURE_SHADERS;
}

static bool wins_ties(const twq_device_info *info) {
    return backend_get(info->backend)->capabilities.wins_ranking_ties;
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    /* The rules of rank.h in order. Where a larger value is better, `b` is the first argument. */
    const int orders[] = {
        compare_u64(a->entry->hidden, b->entry->hidden),
        compare_u64(type_rank(&a->entry->info), type_rank(&b->entry->info)),
        compare_u64(b->gpu_bytes, a->gpu_bytes),
        compare_u64(compiles_shaders(&b->entry->info), compiles_shaders(&a->entry->info)),
        compare_u64(wins_ties(&b->entry->info), wins_ties(&a->entry->info)),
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

/* Explains the order of two devices of different backends that are equal in type and memory. */
static void explain_backend(const twq_device_info *best, const twq_device_info *next, char *reason,
                            size_t capacity) {
    const char *relation = same_gpu(best, next) ? "the same GPU" : "its equal";
    const char *best_api = backend_get(best->backend)->api_name;
    if (compiles_shaders(next)) {
        snprintf(reason, capacity, "%s is %s, and %s comes first because it can compile shaders here.",
                 next->id, relation, best_api);
    } else {
        snprintf(reason, capacity, "%s is %s, and %s comes first because %s cannot compile shaders here.",
                 next->id, relation, best_api, backend_get(next->backend)->api_name);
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
        explain_backend(best, next, reason, capacity);
    } else {
        snprintf(reason, capacity, "It equals %s in type and memory, and the driver lists it first.",
                 next->id);
    }
}
