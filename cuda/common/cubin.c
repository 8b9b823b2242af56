#include "cuda/common/cubin.h"

#include "cuda/common/fuse.h"
#include "shader/cuda_binary/cubin.h"
#include "shader/cuda_image.h"

enum { LABEL_BYTES = 64 };

uint32_t cubin_architecture(const twq_device *device) {
    cuda_image image = cuda_built_image_for(device_architecture(device));
    return image.is_ptx && cubin_is_imported(device) ? 0 : image.architecture;
}

static twq_status build(twq_device *device, const cubin_kernel *wanted, const char *label, bytes code,
                        twq_kernel **kernel) {
    bool is_ptx = wanted->epilogue && !is_cubin(code.data, code.size);
    twq_cuda_desc cuda = {
        .struct_size = sizeof cuda,
        .ptx = is_ptx ? code.data : NULL,
        .binary = is_ptx ? NULL : code.data,
        .binary_size = is_ptx ? 0 : code.size,
        .entry = wanted->entry,
        .workgroup_size.x = wanted->threads,
        .shared_bytes = wanted->shared_bytes,
    };
    builtin_request request = {
        .desc = {.struct_size = sizeof request.desc, .cuda = &cuda, .label = label},
        .overlaps_launch = cubin_architecture(device) >= ARCHITECTURE_HOPPER,
        .epilogue = wanted->epilogue,
    };
    return builtin_get(device, &request, kernel);
}

twq_status cubin_load(twq_device *device, const cubin_kernel *wanted, twq_kernel **kernel) {
    char label[LABEL_BYTES];
    BUILTIN_LABEL(label, wanted->operation, " ", wanted->entry, wanted->form_name);
    *kernel = builtin_find_fused(device, wanted->epilogue, label);
    if (*kernel) {
        return TWQ_OK;
    }
    if (!wanted->epilogue) {
        return build(device, wanted, label, (bytes){(void *)wanted->fatbin.data, *wanted->fatbin.size},
                     kernel);
    }
    bytes code = {0};
    twq_status status = fuse_compile(wanted, &code);
    if (status == TWQ_OK) {
        status = build(device, wanted, label, code, kernel);
    }
    free(code.data);
    return status;
}
