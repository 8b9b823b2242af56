#include "ops/gemm/epilogue.h"

#include <inttypes.h>

#include "base/options.h"
#include "ops/common/command.h"
#include "runtime/kernel/arguments.h"
#include "runtime/kernel/epilogue.h"

twq_status twq_gemm_create_epilogue(twq_device *device, const twq_kernel_desc *desc, twq_kernel **epilogue) {
    REQUIRE(epilogue);
    *epilogue = NULL;
    REQUIRE(device);
    twq_kernel_desc own;
    TRY(READ_DESC(twq_kernel_desc, desc, &own));
    return epilogue_open(device, &own, epilogue);
}

static twq_status check_overlap(const gemm_epilogue *given, twq_range out) {
    const shader_interface *interface = &given->function->interface;
    for (size_t slot = 0; slot < interface->slot_count; slot++) {
        if (interface->slots[slot].info.access && ranges_overlap(given->bindings[slot], out)) {
            return FAIL(TWQ_ERROR_INVALID, "binding %zu overlaps the output", slot);
        }
    }
    return TWQ_OK;
}

static twq_status check_function(const twq_device *device, const twq_gemm_desc *desc, gemm_problem *problem) {
    twq_launch_desc arguments = {
        .bindings = desc->epilogue_bindings,
        .binding_count = desc->epilogue_binding_count,
        .params = desc->epilogue_params,
        .params_size = desc->epilogue_params_size,
    };
    if (!desc->epilogue->epilogue) {
        return FAIL(TWQ_ERROR_INVALID, "it is a kernel, and not a result of twq_gemm_create_epilogue");
    }
    TRY(kernel_check_device(desc->epilogue, device));
    if (problem->sum_type == TWQ_TYPE_F64) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "it computes in f32, so a GEMM of f64 cannot have it");
    }
    if (!gemm_is_empty(problem) && gemm_product_count(problem) > UINT32_MAX) {
        return FAIL(TWQ_ERROR_LIMIT, "the batch has %" PRIu64 " products, but it can count only %" PRIu32,
                    gemm_product_count(problem), UINT32_MAX);
    }
    TRY(kernel_check_arguments(desc->epilogue, &arguments));
    problem->epilogue = (gemm_epilogue){desc->epilogue, arguments.bindings, .params = arguments.params};
    return check_overlap(&problem->epilogue, problem->out.range);
}

twq_status gemm_check_epilogue(const twq_device *device, const twq_gemm_desc *desc, gemm_problem *problem) {
    if (desc->epilogue) {
        return error_prefix(check_function(device, desc, problem), "epilogue \"%s\"", desc->epilogue->label);
    }
    if (desc->epilogue_binding_count > 0 || desc->epilogue_params_size > 0) {
        return FAIL(TWQ_ERROR_INVALID, "there are bindings or params for an epilogue, but epilogue is NULL");
    }
    return TWQ_OK;
}

static int compare_starts(const void *left, const void *right) {
    return extents_compare_starts(left, right);
}

/* Whether a range overlaps any of some sorted extents, which are disjoint. */
static bool overlaps_any(twq_range range, const memory_extent *sorted, size_t count) {
    memory_extent wanted = range_extent(range);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (extents_overlap(wanted, sorted[middle])) {
            return true;
        }
        if (extents_compare_starts(&wanted, &sorted[middle]) < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return false;
}

/* Sorts extents and joins those that overlap. Returns how many are left. */
static size_t join_extents(memory_extent *extents, size_t count) {
    qsort(extents, count, sizeof *extents, compare_starts);
    size_t kept = 0;
    for (size_t index = 0; index < count; index++) {
        if (kept > 0 && extents_overlap(extents[kept - 1], extents[index])) {
            extents[kept - 1].end = max_u64(extents[kept - 1].end, extents[index].end);
        } else if (extents[index].end > extents[index].start) {
            extents[kept++] = extents[index];
        }
    }
    return kept;
}

static twq_status check_against_outputs(const gemm_problem *problems, size_t count, memory_extent *outputs) {
    for (size_t index = 0; index < count; index++) {
        outputs[index] = range_extent(problems[index].out.range);
    }
    size_t output_count = join_extents(outputs, count);
    for (size_t index = 0; index < count; index++) {
        const gemm_epilogue *given = &problems[index].epilogue;
        const shader_interface *interface = &given->function->interface;
        for (size_t slot = 0; slot < interface->slot_count; slot++) {
            if (interface->slots[slot].info.access &&
                overlaps_any(given->bindings[slot], outputs, output_count)) {
                return FAIL(TWQ_ERROR_INVALID,
                            "product %zu: binding %zu of the epilogue overlaps the output of another product",
                            index, slot);
            }
        }
    }
    return TWQ_OK;
}

twq_status gemm_check_group_epilogues(const gemm_problem *problems, size_t count) {
    if (count < 2 || !problems[0].epilogue.function) {
        return TWQ_OK;
    }
    memory_extent *outputs = NEW_ARRAY(memory_extent, count);
    twq_status status =
        outputs ? check_against_outputs(problems, count, outputs) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    free(outputs);
    return status;
}

twq_status gemm_keep_epilogue(operation *work, gemm_problem *problem) {
    gemm_epilogue *kept = &problem->epilogue;
    if (!kept->function) {
        return TWQ_OK;
    }
    if (!work->kernel) {
        work->kernel = retain(kept->function);
    }
    const shader_interface *interface = &kept->function->interface;
    const void *bindings = kept->bindings;
    TRY(command_own_data(work, &bindings, interface->slot_count * sizeof(twq_range)));
    TRY(command_own_data(work, &kept->params, interface->params_size));
    kept->bindings = bindings;
    return operation_use_bindings(work, kept->function, kept->bindings);
}
