/* The calls that shorten a launch. */
#include "base/numbers.h"
#include "base/options.h"
#include "runtime/kernel/kernel.h"

static uint32_t groups_for(uint64_t invocations, uint32_t group_size) {
    return (uint32_t)min_u64(divide_up(invocations, group_size), UINT32_MAX);
}

twq_size3 twq_grid(twq_kernel *kernel, uint64_t x, uint64_t y, uint64_t z) {
    if (!kernel) {
        return twq_groups(0, 0, 0);
    }
    twq_size3 size = kernel->interface.workgroup_size;
    return twq_groups(groups_for(x, size.x), groups_for(y, size.y), groups_for(z, size.z));
}

twq_status twq_launch_buffers(twq_queue *queue, twq_kernel *kernel, twq_size3 groups, const void *params,
                              size_t params_size, twq_buffer *const *buffers, size_t buffer_count) {
    REQUIRE(kernel);
    size_t slot_count = kernel->interface.slot_count;
    if (buffer_count != slot_count) {
        return FAIL(TWQ_ERROR_INVALID,
                    "launch \"%s\": %zu buffers were given, but the kernel has %zu bindings", kernel->label,
                    buffer_count, slot_count);
    }
    if (buffer_count > 0) {
        REQUIRE(buffers);
    }
    twq_range *ranges = NEW_ARRAY(twq_range, buffer_count);
    if (!ranges) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < buffer_count; i++) {
        ranges[i] = twq_whole(buffers[i]);
    }
    twq_status status =
        twq_launch(queue, kernel, groups,
                   TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = buffer_count,
                            .params = params, .params_size = params_size));
    free(ranges);
    return status;
}
