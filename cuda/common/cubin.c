#include "cuda/common/cubin.h"

#include "shader/cuda_image.h"

enum { LABEL_BYTES = 64 };

uint32_t cubin_architecture(const twq_device *device) {
    return cuda_built_image_for(device->info.compute_capability).architecture;
}

twq_status cubin_load(twq_device *device, const cubin_kernel *wanted, twq_kernel **kernel) {
    char label[LABEL_BYTES];
    BUILTIN_LABEL(label, wanted->operation, " ", wanted->entry);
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
