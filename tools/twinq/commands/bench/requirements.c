#include "commands/bench/requirements.h"

#include <inttypes.h>

static void require_features(bench *b, twq_features needed) {
    twq_features lacking = needed & ~b->info.features;
    char *names = NULL;
    for (twq_features bit = 1; bit; bit <<= 1) {
        if (lacking & bit) {
            append_text(&names, "%s%s", names ? ", " : "", twq_feature_name(bit));
        }
    }
    if (names) {
        bench_skip(b, "the device lacks %s", names);
    }
    free(names);
}

static void require_count(bench *b, uint32_t needed, uint32_t limit, const char *what) {
    if (needed > limit) {
        bench_skip(b, "the case needs %" PRIu32 " %s, but the device allows %" PRIu32, needed, what, limit);
    }
}

static void require_free_memory(bench *b, uint64_t needed) {
    if (needed == 0 || !bench_is_ok(b)) {
        return;
    }
    twq_figure available = {0};
    bench_try(b, twq_device_get_free_memory(b->device, &available));
    if (available.origin != TWQ_ORIGIN_UNAVAILABLE && needed > available.value) {
        bench_skip(b, "the case needs %s more of device memory, but %s is free", bytes_text(needed).text,
                   bytes_text(available.value).text);
    }
}

bool bench_require(bench *b, requirements needed) {
    const twq_device_info *device = &b->info;
    require_features(b, needed.features);
    require_count(b, needed.invocations, device->max_invocations, "invocations in a workgroup");
    require_count(b, needed.invocations, device->max_workgroup_size.x, "invocations along a workgroup's x");
    require_count(b, needed.shared_bytes, device->max_shared_bytes, "bytes of shared memory");
    require_count(b, needed.bindings, device->max_bindings, "bindings");
    require_count(b, needed.groups, device->max_groups.x, "workgroups");
    if (needed.buffer_bytes > (double)device->max_buffer_bytes) {
        bench_skip(b, "the case needs a buffer of %s bytes, but the device allows %s",
                   number_text(needed.buffer_bytes).text, bytes_text(device->max_buffer_bytes).text);
    }
    require_free_memory(b, needed.free_bytes);
    return bench_is_ok(b);
}
