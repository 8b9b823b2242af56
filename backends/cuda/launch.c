#include "backends/cuda/launch.h"

#include <string.h>

#include "backends/cuda/images/arguments.h"
#include "backends/cuda/images/transfer.h"
#include "backends/cuda/translate/translate.h"
#include "base/numbers.h"

enum { TRANSFER_BYTES_PER_THREAD = 64, TRANSLATED_PARAMS_GRANULE = 16 };

/* A translated shader takes one argument: its bindings, its padded params and its images
 * (translate/translate.h). */
static twq_status prepare_translated(const step *work, cuda_launch *launch) {
    char *at = (char *)launch->values;
    for (size_t i = 0; i < launch->kernel->slot_count; i++, at += sizeof(translated_binding)) {
        translated_binding binding = {cuda_address(work->launch.bindings[i]), work->launch.bindings[i].size};
        memcpy(at, &binding, sizeof binding);
    }
    size_t params_bytes = round_up(work->launch.params_size, TRANSLATED_PARAMS_GRANULE);
    memset(at, 0, params_bytes);
    memcpy(at, work->launch.params, work->launch.params_size);
    launch->arguments[0] = launch->values;
    return launch->kernel->images.slot_count > 0 ? cuda_write_image_arguments(work, at + params_bytes)
                                                 : TWQ_OK;
}

static void prepare_native(const step *work, cuda_launch *launch) {
    for (size_t i = 0; i < launch->kernel->layout.count; i++) {
        const twq_argument *argument = &launch->kernel->arguments[i];
        if (argument->kind == TWQ_ARGUMENT_BINDING) {
            launch->values[i] = cuda_address(work->launch.bindings[argument->position]);
            launch->arguments[i] = &launch->values[i];
        } else {
            launch->arguments[i] = (char *)work->launch.params + argument->position;
        }
    }
}

/* Both transfer kernels take three 64-bit arguments: the destination, the source or the pattern, and the
 * size. */
static void prepare_transfer(const backend_kernel *kernel, backend_range to, uint64_t source,
                             cuda_launch *launch) {
    const uint64_t values[] = {cuda_address(to), source, to.size};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        launch->values[i] = values[i];
        launch->arguments[i] = &launch->values[i];
    }
    uint64_t groups = divide_up(to.size, (uint64_t)kernel->workgroup_size.x * TRANSFER_BYTES_PER_THREAD);
    launch->kernel = kernel;
    launch->groups = twq_groups((uint32_t)min_u64(groups, INT32_MAX), 1, 1);
}

/* The step's pattern repeats from the start of its buffer, but the fill kernel repeats it from address 0. The
 * two differ if the buffer wraps a pointer that is not a multiple of 8, so this rotates the pattern. */
static uint64_t pattern_by_address(const step *work) {
    unsigned shift = work->fill.range.buffer->address % sizeof(uint64_t) * 8;
    return (work->fill.pattern << shift) | (work->fill.pattern >> ((64 - shift) % 64));
}

static twq_status prepare_launch(const step *work, cuda_launch *launch) {
    launch->kernel = work->launch.kernel;
    launch->groups = work->launch.groups;
    if (launch->kernel->translated) {
        return prepare_translated(work, launch);
    }
    prepare_native(work, launch);
    return TWQ_OK;
}

/* The driver would do a copy between two mapped buffers on the host, and block the caller until the stream
 * reached the copy. It also refuses a range that runs from one registration into the next. */
static bool copy_needs_kernel(const step *work) {
    const backend_buffer *to = work->copy.to.buffer;
    const backend_buffer *from = work->copy.from.buffer;
    return (to->pointer && from->pointer) || to->spans_registrations || from->spans_registrations;
}

static void prepare_driver_copy(backend_range to, backend_range from, cuda_launch *launch) {
    launch->kernel = NULL;
    launch->copy = (CUDA_MEMCPY3D){
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = cuda_address(from),
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = cuda_address(to),
        .WidthInBytes = to.size,
        .Height = 1,
        .Depth = 1,
    };
}

twq_status cuda_prepare_step(backend_device *device, const step *work, cuda_launch *launch) {
    switch (work->kind) {
    case STEP_LAUNCH:
        return prepare_launch(work, launch);
    case STEP_COPY:
        if (copy_needs_kernel(work)) {
            prepare_transfer(device->copy_kernel, work->copy.to, cuda_address(work->copy.from), launch);
        } else {
            prepare_driver_copy(work->copy.to, work->copy.from, launch);
        }
        return TWQ_OK;
    case STEP_FILL:
        prepare_transfer(device->fill_kernel, work->fill.range, pattern_by_address(work), launch);
        return TWQ_OK;
    case STEP_IMAGE:
        return cuda_prepare_image_transfer(work, launch);
    }
    UNREACHABLE();
}
