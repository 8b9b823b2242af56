/* The public calls of select, and their checks. */
#include <inttypes.h>

#include "base/options.h"
#include "ops/common/command.h"
#include "ops/common/element_types.h"
#include "ops/primitives/arrays.h"
#include "ops/primitives/run.h"

static const operation_kind select_operation = {
    .name = "select", .runs_kernels = true, .describe = primitive_describe_summary};

static twq_status check_types(const twq_select_desc *desc, const primitive_problem *problem) {
    static const twq_type flag_types[] = {TWQ_TYPE_U8, TWQ_TYPE_I8, TWQ_TYPE_U32, TWQ_TYPE_I32};
    static const twq_type index_types[] = {TWQ_TYPE_U32, TWQ_TYPE_U64};
    TRY(array_check_type("the elements", problem->type));
    TRY(element_type_check("the flags", problem->flag_type, flag_types, COUNT_OF(flag_types)));
    if (array_is_given(desc->in) || problem->count == 0) {
        return TWQ_OK;
    }
    TRY(element_type_check("the indices that stand in for a missing input", problem->type, index_types,
                           COUNT_OF(index_types)));
    if (problem->count > UINT32_MAX && problem->type == TWQ_TYPE_U32) {
        return FAIL(TWQ_ERROR_INVALID, "count is %" PRIu64 ", so type must be u64 to hold an index",
                    problem->count);
    }
    return TWQ_OK;
}

static twq_status check_counts(const twq_device *device, const twq_select_desc *desc, uint64_t count) {
    TRY(array_check_counter(device, desc->selected_count, "selected_count"));
    if (count > UINT32_MAX && desc->selected_count.size == sizeof(uint32_t)) {
        return FAIL(TWQ_ERROR_INVALID, "count is %" PRIu64 ", so selected_count must have 8 bytes", count);
    }
    return array_check_device_count(device, desc->device_count);
}

static twq_status check_arrays(const twq_device *device, const twq_select_desc *desc,
                               primitive_problem *problem) {
    uint32_t element_bytes = element_type_of(problem->type)->bytes;
    if (array_is_given(desc->in)) {
        TRY(array_check(device, desc->in, problem->count, element_bytes, "in", &problem->in));
    }
    TRY(array_check(device, desc->flags, problem->count, element_type_of(problem->flag_type)->bytes, "flags",
                    &problem->second));
    TRY(array_check(device, desc->out, problem->count, element_bytes, "out", &problem->out));

    const named_array arrays[] = {{"selected_count", problem->total},
                                  {"out", problem->out},
                                  {"in", problem->in},
                                  {"flags", problem->second},
                                  {"device_count", problem->device_count}};
    return arrays_check_apart(arrays, 2, COUNT_OF(arrays));
}

static twq_status check(const twq_device *device, uint64_t count, const twq_select_desc *desc,
                        primitive_problem *problem) {
    *problem = (primitive_problem){.kind = PRIMITIVE_SELECT,
                                   .reduction = TWQ_REDUCE_SUM,
                                   .count = count,
                                   .type = desc->type,
                                   .out_type = desc->type,
                                   .device_count = desc->device_count,
                                   .total = desc->selected_count,
                                   .flag_type = desc->flag_type ? desc->flag_type : TWQ_TYPE_U8};
    TRY(check_types(desc, problem));
    TRY(check_counts(device, desc, count));
    return check_arrays(device, desc, problem);
}

static twq_status lower(operation *work, const void *recipe, const void *arguments) {
    const twq_select_desc *desc = recipe;
    const uint64_t *count = arguments;
    primitive_problem problem;
    TRY(check(queue_device(work->queue), *count, desc, &problem));
    return primitive_lower(work, &problem, (plan_demands){desc->kernel, desc->kernel_set});
}

twq_status twq_select(twq_queue *queue, uint64_t count, const twq_select_desc *desc) {
    REQUIRE(queue);
    REQUIRE(desc);
    twq_select_desc own;
    TRY(READ_DESC(twq_select_desc, desc, &own));
    return command_enqueue(queue, &select_operation, own.label, lower, &own, &count);
}

twq_status twq_select_get_choice(twq_device *device, uint64_t count, const twq_select_desc *desc,
                                 size_t index, twq_choice *choice) {
    REQUIRE(device);
    REQUIRE(desc);
    REQUIRE(choice);
    twq_select_desc own;
    TRY(READ_DESC(twq_select_desc, desc, &own));
    primitive_problem problem;
    twq_status status = check(device, count, &own, &problem);
    if (status == TWQ_OK) {
        plan_demands demands = {own.kernel, own.kernel_set};
        status = primitive_describe_choice(device, &problem, demands, index, choice);
    }
    return command_name_error(status, select_operation.name, own.label);
}
