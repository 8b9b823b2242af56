/* A kernel is a shader or a native kernel, compiled for one device. The program's kernels and the library's
 * own built-in ones are created in the same way.
 *
 * A program may also give a shader together with a native variant of it. The shader then defines the
 * interface, so that launches are the same everywhere, and the variant runs in its place on devices
 * that run native kernels. */
#ifndef TWINQ_RUNTIME_KERNEL_KERNEL_H
#define TWINQ_RUNTIME_KERNEL_KERNEL_H

#include "runtime/device/device.h"

struct twq_kernel {
    object counted;
    twq_device *device;
    backend_kernel *backend_object;
    const char *label;
    shader_interface interface; /* what a launch must supply */
    kernel_report report;
    bool is_native; /* it was given as native code alone, and so its interface comes from its arguments */
    bool builtin;
    struct epilogue_state *epilogue;    /* if it is not a kernel to launch, but an epilogue (epilogue.h) */
    struct monitored_shader *monitored; /* if its shader prints or is checked (monitor.h) */
    twq_buffer **variables;             /* a buffer over each of report.variables (variable.h) */
    size_t variable_count;
    arena memory; /* holds the label and the interface's arrays */
};

/* What kernel_open needs: the public desc, and the options that only a built-in kernel may have. */
typedef struct builtin_request {
    twq_kernel_desc desc; /* a built-in kernel's label must tell it from all others, even by its constants */
    bool overlaps_launch; /* see kernel_request.overlaps_launch */
    uint32_t resident_groups; /* see kernel_request.resident_groups */
    bool is_pruned;           /* see shader_source.is_pruned */
    /* If not NULL, the kernel is fused with this epilogue, and belongs to that instead of to the device. A
     * shader is linked with it as it is created, and native code must hold it already. */
    twq_kernel *epilogue;
} builtin_request;

/* Creates a kernel. The desc must have this version's size, as READ_DESC leaves it. A built-in kernel
 * is trusted: it gets no bounds checks and no rewrites. It also holds no reference to the device,
 * because the device owns it. */
twq_status kernel_open(twq_device *device, const builtin_request *request, bool builtin, twq_kernel **kernel);

/* Frees a built-in kernel, when its device is being freed. */
void kernel_free_builtin(twq_kernel *kernel);

/* Whether it is a cubin that its device has imported. */
static inline bool kernel_is_imported(const twq_kernel *kernel) {
    return kernel->is_native && kernel->builtin && kernel->device->cubins.architecture != 0;
}

/* The shared memory of one workgroup: the driver's figure, or else what the shader declares (info.c). */
twq_figure kernel_shared_bytes(const twq_kernel *kernel);

#endif
