/* The public calls of reduce, and their checks. */
#include <inttypes.h>

#include "base/options.h"
#include "ops/common/command.h"
#include "ops/common/element_types.h"
#include "ops/primitives/arrays.h"
#include "ops/primitives/run.h"

static const operation_kind reduce_operation = {
    .name = "reduce", .runs_kernels = true, .describe = primitive_describe_summary};

typedef struct reduce_arguments {
    twq_reduction reduction;
    uint64_t count;
} reduce_arguments;

static twq_status check_offsets(const twq_device *device, const twq_reduce_desc *desc,
                                primitive_problem *problem) {
    static const twq_type allowed[] = {TWQ_TYPE_U32, TWQ_TYPE_U64};
    if (desc->segment_length != 0) {
        return FAIL(TWQ_ERROR_INVALID, "segment_length is %" PRIu64 ", but must be 0 with offsets",
                    desc->segment_length);
    }
    if (desc->segment_count == UINT64_MAX) {
        return FAIL(TWQ_ERROR_INVALID, "segment_count is %" PRIu64 ", which no range has offsets for",
                    desc->segment_count);
    }
    problem->segment_count = desc->segment_count;
    problem->offset_type = desc->offset_type ? desc->offset_type : TWQ_TYPE_U32;
    TRY(element_type_check("the offsets", problem->offset_type, allowed, COUNT_OF(allowed)));
    return array_check(device, desc->offsets, desc->segment_count + 1,
                       element_type_of(problem->offset_type)->bytes, "offsets", &problem->offsets);
}

static twq_status check_segments(const twq_device *device, const twq_reduce_desc *desc,
                                 primitive_problem *problem) {
    problem->segment_length = problem->count;
    if (array_is_given(desc->offsets)) {
        return check_offsets(device, desc, problem);
    }
    if (desc->segment_count != 0 || desc->offset_type != TWQ_TYPE_NONE) {
        return FAIL(TWQ_ERROR_INVALID, "%s is set, but there are no offsets",
                    desc->segment_count != 0 ? "segment_count" : "offset_type");
    }
    problem->segment_count = 1;
    if (desc->segment_length != 0) {
        problem->segment_count = divide_up(problem->count, desc->segment_length);
        problem->segment_length = min_u64(problem->count, desc->segment_length);
    }
    return TWQ_OK;
}

static twq_status check_indices_fit(const primitive_problem *problem) {
    bool can_be_long = problem->segment_length > UINT32_MAX && problem->offset_type != TWQ_TYPE_U32;
    if (reduction_gives_index(problem->reduction) && problem->out_type == TWQ_TYPE_U32 && can_be_long) {
        return FAIL(TWQ_ERROR_INVALID,
                    "a segment can have %" PRIu64 " elements, so out_type must be u64 to hold an index",
                    problem->segment_length);
    }
    return TWQ_OK;
}

static twq_status check_arrays(const twq_device *device, const twq_reduce_desc *desc,
                               primitive_problem *problem) {
    uint32_t element_bytes = element_type_of(problem->type)->bytes;
    TRY(array_check(device, desc->in, problem->count, element_bytes, "in", &problem->in));
    if (problem->reduction == TWQ_REDUCE_DOT) {
        TRY(array_check(device, desc->factors, problem->count, element_bytes, "factors", &problem->second));
    } else if (array_is_given(desc->factors)) {
        return FAIL(TWQ_ERROR_INVALID, "factors is set, but the reduction is %s and not dot",
                    reduction_name(problem->reduction));
    }
    TRY(array_check(device, desc->out, problem->segment_count, element_type_of(problem->out_type)->bytes,
                    "out", &problem->out));
    TRY(array_check_device_count(device, desc->device_count));
    problem->device_count = desc->device_count;

    const named_array arrays[] = {{"out", problem->out},
                                  {"in", problem->in},
                                  {"factors", problem->second},
                                  {"offsets", problem->offsets},
                                  {"device_count", problem->device_count}};
    return arrays_check_apart(arrays, 1, COUNT_OF(arrays));
}

static twq_status check(const twq_device *device, const reduce_arguments *arguments,
                        const twq_reduce_desc *desc, primitive_problem *problem) {
    if (arguments->reduction < TWQ_REDUCE_SUM || arguments->reduction > TWQ_REDUCE_DOT) {
        return FAIL(TWQ_ERROR_INVALID, "the reduction is %" PRIu32 ", which is not a twq_reduction",
                    arguments->reduction);
    }
    if (desc->reserved != 0) {
        return FAIL(TWQ_ERROR_INVALID, "reserved is %" PRIu32 ", but must be 0", desc->reserved);
    }
    *problem = (primitive_problem){.kind = PRIMITIVE_REDUCE,
                                   .reduction = arguments->reduction,
                                   .count = arguments->count,
                                   .type = desc->type};
    TRY(primitive_check_types(problem, desc->out_type));
    TRY(check_segments(device, desc, problem));
    TRY(check_indices_fit(problem));
    return check_arrays(device, desc, problem);
}

static twq_status lower(operation *work, const void *recipe, const void *arguments) {
    const twq_reduce_desc *desc = recipe;
    primitive_problem problem;
    TRY(check(queue_device(work->queue), arguments, desc, &problem));
    return primitive_lower(work, &problem, (plan_demands){desc->kernel, desc->kernel_set});
}

twq_status twq_reduce(twq_queue *queue, twq_reduction reduction, uint64_t count,
                      const twq_reduce_desc *desc) {
    REQUIRE(queue);
    REQUIRE(desc);
    twq_reduce_desc own;
    TRY(READ_DESC(twq_reduce_desc, desc, &own));
    reduce_arguments arguments = {reduction, count};
    return command_enqueue(queue, &reduce_operation, own.label, lower, &own, &arguments);
}

twq_status twq_reduce_get_choice(twq_device *device, twq_reduction reduction, uint64_t count,
                                 const twq_reduce_desc *desc, size_t index, twq_choice *choice) {
    REQUIRE(device);
    REQUIRE(desc);
    REQUIRE(choice);
    twq_reduce_desc own;
    TRY(READ_DESC(twq_reduce_desc, desc, &own));
    primitive_problem problem;
    twq_status status = check(device, &(reduce_arguments){reduction, count}, &own, &problem);
    if (status == TWQ_OK) {
        plan_demands demands = {own.kernel, own.kernel_set};
        status = primitive_describe_choice(device, &problem, demands, index, choice);
    }
    return command_name_error(status, reduce_operation.name, own.label);
}
