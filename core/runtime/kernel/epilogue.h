/* The program's own epilogues (shader/epilogue.h). One is a twq_kernel, so that the program can ask about its
 * slots and params, but it has no code for the device. Operations fuse it with their own kernels as they need
 * them. */
#ifndef TWINQ_RUNTIME_KERNEL_EPILOGUE_H
#define TWINQ_RUNTIME_KERNEL_EPILOGUE_H

#include "runtime/kernel/kernel.h"

typedef struct epilogue_state {
    shader module;
    bounds_checks checks;
    /* For fusing it with native kernels: the backend that can compile those, with the version of its
     * compiler, and the epilogue as a function in their language. All are zero if the device's native kernels
     * cannot have it. */
    const backend *compiler;
    int compiler_version;
    bytes translation;
    kernel_array fused; /* guarded by the device's builtins_lock */
} epilogue_state;

/* The desc must have this version's size, as READ_DESC leaves it. */
twq_status epilogue_open(twq_device *device, const twq_kernel_desc *desc, twq_kernel **function);

#endif
