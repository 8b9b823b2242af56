/* Built-in kernels: the library's own, whose code is embedded in it.
 *
 * A device builds each one the first time that it is needed, and keeps it until the device is freed. One that
 * is fused with an epilogue lives as long as that does. The label identifies the kernel, so it must spell out
 * everything that makes two builds differ, such as the values of specialization constants. Any threads may
 * ask for kernels at once. */
#ifndef TWINQ_OPS_COMMON_BUILTIN_H
#define TWINQ_OPS_COMMON_BUILTIN_H

#include "runtime/kernel/kernel.h"

/* Embedded SPIR-V or an embedded fatbin. `data` is NULL in a table's entry that has no code. */
typedef struct builtin_code {
    const unsigned char *data;
    const size_t *size; /* a pointer, since the linker defines the size and tables need constants */
} builtin_code;

/* The code that EMBEDDED(name) declares, as an initialiser. */
#define BUILTIN_CODE(name) \
    { name, &name##_size }

/* Joins strings into a char array, and cuts off what does not fit. Every command makes its kernels' labels,
 * and snprintf would be a sixth of its cost on the host. */
#define BUILTIN_LABEL(array, ...) \
    builtin_label(array, sizeof(array), (const char *const[]){__VA_ARGS__, NULL})
void builtin_label(char *label, size_t size, const char *const *parts);

/* The kernel with this label that is fused with an epilogue, or with none if that is NULL. Returns NULL if it
 * is not built yet. This spares making a request. */
twq_kernel *builtin_find_fused(twq_device *device, twq_kernel *epilogue, const char *label);

/* Finds the device's kernel with the request's label, or builds it. */
twq_status builtin_get(twq_device *device, const builtin_request *request, twq_kernel **kernel);

#endif
