/* How the planners of this kernel set build a kernel from embedded SPIR-V. */
#ifndef TWINQ_SHADERS_COMMON_SPIRV_H
#define TWINQ_SHADERS_COMMON_SPIRV_H

#include "ops/common/builtin.h"

enum { SPIRV_MAX_CONSTANTS = 32 };

typedef struct spirv_kernel {
    const char *label; /* must differ wherever the module or a constant does */
    builtin_code module;
    const uint32_t *constants; /* the values of the specialization constants, indexed by id */
    size_t constant_count;     /* at most SPIRV_MAX_CONSTANTS */
    twq_kernel *epilogue;      /* if not NULL, the kernel is fused with it */

    /* The rest may make a kernel faster, where the backend can honour it. kernel_request explains the first
     * two. */
    bool overlaps_launch; /* for launches so short that their latency matters */
    uint32_t resident_groups;
    /* Drops the branches that the constants rule out. If a shader has many, drivers are slow to compile it,
     * and NVIDIA's stops unrolling its loops. */
    bool is_pruned;
} spirv_kernel;

/* Finds or builds a kernel. The module need not declare all the constants. */
twq_status spirv_kernel_build(twq_device *device, const spirv_kernel *wanted, twq_kernel **kernel);

#endif
