/* The backend's built-in shaders, with which it does what Vulkan has no command for. A device creates each of
 * their kernels when it first needs it. */
#ifndef TWINQ_VULKAN_BUILTIN_H
#define TWINQ_VULKAN_BUILTIN_H

#include "backend.h"

/* Each shader writes binding 0, and reads its other bindings. */
typedef enum vulkan_builtin {
    BUILTIN_COPY,
    BUILTIN_FILL,
    BUILTIN_GUARD,
    BUILTIN_WORDS,
    /* These are shaders/texels.comp, whose binding 0 is the image that it writes or reads. */
    BUILTIN_TO_LAYERS,
    BUILTIN_TO_VOLUME,
    BUILTIN_FROM_LAYERS,
    BUILTIN_FROM_VOLUME,
    BUILTIN_COUNT,
} vulkan_builtin;

/* Their workgroups have this many invocations. */
enum { BUILTIN_INVOCATIONS = 128 };

/* The params of shaders/copy.comp. */
typedef struct copy_params {
    uint32_t count; /* how many vectors to copy */
    uint32_t skew;  /* how many bytes the source's binding starts before the source */
} copy_params;

/* The params of shaders/fill.comp. */
typedef struct fill_params {
    uint32_t pattern[2];
    uint32_t count; /* how many vectors to fill */
} fill_params;

/* The params of shaders/texels.comp, which describes them. */
typedef struct texels_params {
    twq_size3 offset;
    uint32_t texel_bytes;
    twq_size3 size;
    uint32_t row_bytes;
    uint32_t rows[2];
} texels_params;

/* The params of shaders/guard.comp, which describes them. */
typedef struct guard_params {
    twq_size3 max_groups;
    uint32_t count;
    uint32_t first;
    uint32_t word;
    twq_stop stop;
} guard_params;

/* The params of shaders/words.comp, which describes them. */
typedef struct words_params {
    uint32_t pattern[2];
    uint32_t count;
    uint32_t to_first;
    uint32_t from_first;
    uint32_t is_copy;
} words_params;

/* A launch for vulkan_record_builtin, which supplies the kernel. */
static inline step vulkan_builtin_launch(uint64_t groups, const backend_range *bindings, const void *params) {
    return (step){.kind = STEP_LAUNCH,
                  .launch = {.groups = {(uint32_t)groups, 1, 1}, .bindings = bindings, .params = params}};
}

/* The kernel lives as long as the device. */
twq_status vulkan_builtin_get(backend_device *device, vulkan_builtin which, backend_kernel **kernel);

void vulkan_builtins_destroy(backend_device *device);

#endif
