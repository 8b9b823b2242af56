#include "cuda/common/cubin.h"

#include <stdio.h>

enum { LABEL_BYTES = 64 };

uint32_t cubin_architecture(const twq_device *device) {
    uint32_t newest = 0;
    for (const uint32_t *built = cubin_built_architectures(); *built != 0; built++) {
        if (*built <= device->info.compute_capability) {
            newest = *built;
        }
    }
    return newest;
}

twq_status cubin_load(twq_device *device, const cubin_kernel *wanted, twq_kernel **kernel) {
    char label[LABEL_BYTES];
    (void)snprintf(label, sizeof label, "%s %s", wanted->operation, wanted->entry);
    twq_cuda_desc cuda = {
        .struct_size = sizeof cuda,
        .binary = wanted->fatbin.data,
        .binary_size = *wanted->fatbin.size,
        .entry = wanted->entry,
        .workgroup_size.x = wanted->threads,
        .shared_bytes = wanted->shared_bytes,
    };
    builtin_request request = {
        .desc = {.struct_size = sizeof request.desc, .cuda = &cuda, .label = label},
        .overlaps_launch = cubin_architecture(device) >= ARCHITECTURE_HOPPER,
    };
    return builtin_get(device, &request, kernel);
}
