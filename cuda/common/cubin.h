/* What the planners of this kernel set need to know about its embedded fatbins, and how they
 * load a kernel. */
#ifndef TWINQ_CUDA_COMMON_CUBIN_H
#define TWINQ_CUDA_COMMON_CUBIN_H

#include "ops/common/builtin.h"

/* The first architectures with what the kernels use, as compute capabilities. Each begins another form of
 * the kernels, so twinq_ptx_architectures in cmake/CudaArchitectures.cmake lists them too. */
enum {
    ARCHITECTURE_TURING = 75,
    ARCHITECTURE_AMPERE = 80, /* cp.async, and bf16 and TF32 on the tensor cores */
    ARCHITECTURE_HOPPER = 90, /* TMA and programmatic dependent launch; wgmma exists on no later one */
};

/* The architecture of the cubin or the PTX in this build that the device runs. What a kernel can do depends
 * on this, and not on the device's own. It is 0 if the build has no such code. */
uint32_t cubin_architecture(const twq_device *device);

/* Whether the device's API only imports cubins, as Vulkan does. Such a device has no clusters, and a planner
 * must offer it nothing unless cubin_self_check passes. */
static inline bool cubin_is_imported(const twq_device *device) {
    return device->cubins.architecture != 0;
}

/* The most shared memory that a cubin's workgroup can have. */
static inline uint32_t cubin_max_shared_bytes(const twq_device *device) {
    return cubin_is_imported(device) ? device->cubins.max_shared_bytes : device->info.max_shared_bytes;
}

typedef struct cubin_kernel {
    const char *operation; /* the start of its label, such as "gemm" */
    builtin_code fatbin;
    const char *entry;
    uint32_t threads;
    uint32_t shared_bytes; /* dynamic shared memory */
    /* If not NULL, the kernel is compiled from the source of its fatbin, and fused with this (fuse.h). */
    twq_kernel *epilogue;
    builtin_code source;
    /* A fused kernel may be compiled for only one form of its work, which takes less time. The source sees
     * the number as FUSED_FORM, and the name, if any, ends the label. */
    uint32_t form;
    const char *form_name;
} cubin_kernel;

/* Finds or loads a kernel. From Hopper on it may be launched before the previous kernel has ended, so it must
 * execute griddepcontrol.wait before it touches global memory. */
twq_status cubin_load(twq_device *device, const cubin_kernel *wanted, twq_kernel **kernel);

#endif
