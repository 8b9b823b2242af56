#include "ops/common/builtin.h"

#include <string.h>

#include "runtime/kernel/epilogue.h"

void builtin_label(char *label, size_t size, const char *const *parts) {
    const char *end = label + size - 1;
    for (; *parts; parts++) {
        for (const char *letter = *parts; *letter && label < end; letter++) {
            *label++ = *letter;
        }
    }
    *label = '\0';
}

static kernel_array *kernels_of(twq_device *device, twq_kernel *epilogue) {
    return epilogue ? &epilogue->epilogue->fused : &device->builtins;
}

/* Searches the kernels, which are sorted by label. If the label is not there, *position is where it belongs.
 * The caller holds builtins_lock. */
static twq_kernel *search(const kernel_array *kernels, const char *label, size_t *position) {
    size_t low = 0;
    size_t high = kernels->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(label, kernels->items[middle]->label);
        if (order == 0) {
            return kernels->items[middle];
        }
        if (order < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    *position = low;
    return NULL;
}

twq_kernel *builtin_find_fused(twq_device *device, twq_kernel *epilogue, const char *label) {
    size_t position = 0;
    mutex_lock(&device->builtins_lock);
    twq_kernel *found = search(kernels_of(device, epilogue), label, &position);
    mutex_unlock(&device->builtins_lock);
    return found;
}

/* Adds a kernel to the array and returns it. If another thread has added the same one meanwhile, it returns
 * that instead. Returns NULL when out of memory. */
static twq_kernel *keep(twq_device *device, kernel_array *kernels, twq_kernel *built) {
    size_t position = 0;
    mutex_lock(&device->builtins_lock);
    twq_kernel *kept = search(kernels, built->label, &position);
    if (!kept && ARRAY_PUSH(kernels, built) == TWQ_OK) {
        twq_kernel **place = kernels->items + position;
        memmove(place + 1, place, (kernels->count - 1 - position) * sizeof(twq_kernel *));
        *place = built;
        kept = built;
    }
    mutex_unlock(&device->builtins_lock);
    return kept;
}

twq_status builtin_get(twq_device *device, const builtin_request *request, twq_kernel **kernel) {
    *kernel = builtin_find_fused(device, request->epilogue, request->desc.label);
    if (*kernel) {
        return TWQ_OK;
    }
    /* The lock is not held while compiling, so that threads whose kernels exist never wait for a compiler. */
    twq_kernel *built = NULL;
    TRY(kernel_open(device, request, true, &built));
    *kernel = keep(device, kernels_of(device, request->epilogue), built);
    if (*kernel != built) {
        kernel_free_builtin(built);
    }
    return *kernel ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}
