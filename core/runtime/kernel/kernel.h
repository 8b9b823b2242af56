#ifndef TWINQ_RUNTIME_KERNEL_KERNEL_H
#define TWINQ_RUNTIME_KERNEL_KERNEL_H

#include "runtime/device/device.h"

struct twq_kernel {
    object counted;
    twq_device *device;
    backend_kernel *backend_object;
    const char *label;
    shader_interface interface;
    kernel_report report;
    bool is_native; /* with no shader in front: its bindings need no alignment */
    bool builtin;
    arena memory;
};

/* Builds one of the library's own kernels from its embedded code. */
typedef struct builtin_request {
    twq_kernel_desc desc; /* the label identifies the kernel, constants and all */
    bool overlaps_launch; /* as in kernel_request */
} builtin_request;

/* Creates a kernel from a desc that has been read. A builtin one is trusted, and does not retain the device.
 */
twq_status kernel_open(twq_device *device, const builtin_request *request, bool builtin, twq_kernel **kernel);

/* Frees a builtin kernel, for the device's destructor. */
void kernel_free_builtin(twq_kernel *kernel);

#endif
