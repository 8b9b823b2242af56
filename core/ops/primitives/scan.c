/* The public calls of scan, and their checks. */
#include <inttypes.h>

#include "base/options.h"
#include "ops/common/command.h"
#include "ops/common/element_types.h"
#include "ops/primitives/arrays.h"
#include "ops/primitives/run.h"

static const operation_kind scan_operation = {
    .name = "scan", .runs_kernels = true, .describe = primitive_describe_summary};

typedef struct scan_arguments {
    twq_reduction reduction;
    twq_scan_kind kind;
    uint64_t count;
} scan_arguments;

static twq_status check_arrays(const twq_device *device, const twq_scan_desc *desc,
                               primitive_problem *problem) {
    uint32_t out_bytes = element_type_of(problem->out_type)->bytes;
    TRY(array_check(device, desc->in, problem->count, element_type_of(problem->type)->bytes, "in",
                    &problem->in));
    TRY(array_check(device, desc->out, problem->count, out_bytes, "out", &problem->out));
    TRY(array_check(device, desc->total, array_is_given(desc->total), out_bytes, "total", &problem->total));
    TRY(array_check_device_count(device, desc->device_count));
    problem->device_count = desc->device_count;

    problem->is_in_place = problem->type == problem->out_type && arrays_coincide(problem->in, problem->out);
    const named_array arrays[] = {{"total", problem->total},
                                  {"out", problem->out},
                                  {"in", problem->is_in_place ? (twq_range){0} : problem->in},
                                  {"device_count", problem->device_count}};
    return arrays_check_apart(arrays, 2, COUNT_OF(arrays));
}

static twq_status check(const twq_device *device, const scan_arguments *arguments, const twq_scan_desc *desc,
                        primitive_problem *problem) {
    if (arguments->reduction < TWQ_REDUCE_SUM || arguments->reduction > TWQ_REDUCE_MAX) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the reduction is %" PRIu32
                    ", but must be TWQ_REDUCE_SUM, TWQ_REDUCE_MIN or TWQ_REDUCE_MAX",
                    arguments->reduction);
    }
    if (arguments->kind != TWQ_SCAN_INCLUSIVE && arguments->kind != TWQ_SCAN_EXCLUSIVE) {
        return FAIL(TWQ_ERROR_INVALID, "the kind is %" PRIu32 ", which is not a twq_scan_kind",
                    arguments->kind);
    }
    *problem = (primitive_problem){.kind = PRIMITIVE_SCAN,
                                   .reduction = arguments->reduction,
                                   .count = arguments->count,
                                   .type = desc->type,
                                   .is_exclusive = arguments->kind == TWQ_SCAN_EXCLUSIVE};
    TRY(primitive_check_types(problem, desc->out_type));
    return check_arrays(device, desc, problem);
}

static twq_status lower(operation *work, const void *recipe, const void *arguments) {
    const twq_scan_desc *desc = recipe;
    primitive_problem problem;
    TRY(check(queue_device(work->queue), arguments, desc, &problem));
    return primitive_lower(work, &problem, (plan_demands){desc->kernel, desc->kernel_set});
}

twq_status twq_scan(twq_queue *queue, twq_reduction reduction, twq_scan_kind kind, uint64_t count,
                    const twq_scan_desc *desc) {
    REQUIRE(queue);
    REQUIRE(desc);
    twq_scan_desc own;
    TRY(READ_DESC(twq_scan_desc, desc, &own));
    scan_arguments arguments = {reduction, kind, count};
    return command_enqueue(queue, &scan_operation, own.label, lower, &own, &arguments);
}

twq_status twq_scan_get_choice(twq_device *device, twq_reduction reduction, twq_scan_kind kind,
                               uint64_t count, const twq_scan_desc *desc, size_t index, twq_choice *choice) {
    REQUIRE(device);
    REQUIRE(desc);
    REQUIRE(choice);
    twq_scan_desc own;
    TRY(READ_DESC(twq_scan_desc, desc, &own));
    primitive_problem problem;
    twq_status status = check(device, &(scan_arguments){reduction, kind, count}, &own, &problem);
    if (status == TWQ_OK) {
        plan_demands demands = {own.kernel, own.kernel_set};
        status = primitive_describe_choice(device, &problem, demands, index, choice);
    }
    return command_name_error(status, scan_operation.name, own.label);
}
