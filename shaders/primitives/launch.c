#include "shaders/primitives/launch.h"

#include "ops/common/element_types.h"
#include "ops/common/scratch.h"
#include "shaders/common/binding.h"

enum { WORD_BYTES = 4, BARE_PARAMS_BYTES = 128 };

/* With this limit, no sum of indices in a shader with bindings overflows 32 bits. */
#define MAX_BOUND_BYTES GIB

_Static_assert(sizeof(struct primitive_params) <= BARE_PARAMS_BYTES, "every device takes the params");

/* The options that tell a shader about the type of its elements. */
static const uint32_t type_options[ELEMENT_TYPE_COUNT] = {
    [TWQ_TYPE_I32] = PRIMITIVE_SIGNED,
    [TWQ_TYPE_I64] = PRIMITIVE_SIGNED,
    [TWQ_TYPE_F16] = PRIMITIVE_SIGNED | PRIMITIVE_FLOAT,
    [TWQ_TYPE_BF16] = PRIMITIVE_SIGNED | PRIMITIVE_FLOAT | PRIMITIVE_BF16,
    [TWQ_TYPE_F32] = PRIMITIVE_SIGNED | PRIMITIVE_FLOAT,
    [TWQ_TYPE_F64] = PRIMITIVE_SIGNED | PRIMITIVE_FLOAT,
};

static uint64_t binding_limit(const twq_device *device) {
    return min_u64(device->info.max_binding_bytes, MAX_BOUND_BYTES) / WORD_BYTES * WORD_BYTES;
}

bool primitive_can_bind(plan_list *plans, const primitive_problem *problem) {
    const twq_range arrays[] = {problem->in, problem->second, problem->out};
    for (const twq_range *array = arrays; array < arrays + COUNT_OF(arrays); array++) {
        uint64_t room = binding_limit(plans->device) -
                        shader_binding_start(plans->device, *array, PRIMITIVE_VECTOR_BYTES);
        if (array->size > room) {
            plan_list_note_limit(plans, room, "bytes in an array");
            return false;
        }
        /* A buffer over one of the program's own pointers may start where no binding can. */
        uint64_t address = range_address(*array);
        if (address != 0 && (address - array->offset) % PRIMITIVE_VECTOR_BYTES != 0) {
            return false;
        }
    }
    return true;
}

uint64_t primitive_array_start(const twq_device *device, const primitive_variant *variant, twq_range array) {
    return variant->is_bound ? shader_binding_start(device, array, PRIMITIVE_VECTOR_BYTES)
                             : range_address(array);
}

/* The scratch memory for a bound shader's copies. */
static uint64_t copied_bytes(const primitive_problem *problem, const primitive_variant *variant) {
    return variant->is_bound
               ? 2 * scratch_part_bytes(sizeof(uint64_t)) + scratch_part_bytes(problem->offsets.size)
               : 0;
}

void primitive_offer(plan_list *plans, const primitive_problem *problem, primitive_plan *plan,
                     uint64_t own_scratch_bytes) {
    const primitive_variant *variant = plan->variant;
    plan->common.name = variant->name;
    plan->common.suffix = "";
    plan->common.scratch_bytes = scratch_part_bytes(own_scratch_bytes) + copied_bytes(problem, variant);
    /* The variants differ so much that they need no cost model. */
    plan->common.microseconds =
        (variant->is_bound ? 2 : 1) + (variant->is_stalled ? PLAN_LAST_RESORT_MICROSECONDS : 0);

    uint64_t limit = scratch_limit(plans->device);
    if (variant->is_bound) {
        limit = min_u64(limit, binding_limit(plans->device));
    }
    if (plan->common.scratch_bytes > limit) {
        plan_list_note_limit(plans, limit, "bytes of scratch memory");
    } else {
        plan_list_add(plans, &plan->common);
    }
}

static uint32_t options_of(const primitive_problem *problem) {
    bool is_greatest = problem->reduction == TWQ_REDUCE_MAX || problem->reduction == TWQ_REDUCE_ARGMAX;
    return type_options[problem->type] | (is_greatest ? PRIMITIVE_GREATEST : 0);
}

/* Every slot must be bound, so an empty array gets `unused`. */
static twq_range binding_for(twq_range array, uint64_t start, twq_range unused) {
    return array.size == 0 ? unused : shader_binding(array, start);
}

/* `copies` is the part of `scratch` after the shader's own. */
static twq_status bind(operation *work, const primitive_problem *problem, twq_range scratch, twq_range copies,
                       primitive_launch *launch) {
    struct primitive_params *params = &launch->params;
    launch->bindings[PRIMITIVE_IN] = binding_for(problem->in, params->in_start, scratch);
    launch->bindings[PRIMITIVE_SECOND] = binding_for(problem->second, params->second_start, scratch);
    launch->bindings[PRIMITIVE_OUT] = binding_for(problem->out, params->out_start, scratch);
    launch->bindings[PRIMITIVE_SCRATCH] = scratch;

    twq_range count = scratch_take(&copies, problem->device_count.size);
    launch->total_copy = scratch_take(&copies, problem->total.size);
    twq_range offsets = scratch_take(&copies, problem->offsets.size);
    params->scratch_start = 0;
    params->device_count = count.offset - scratch.offset;
    params->total = launch->total_copy.offset - scratch.offset;
    params->offsets = offsets.offset - scratch.offset;
    TRY(operation_copy(work, count, problem->device_count));
    return operation_copy(work, offsets, problem->offsets);
}

twq_status primitive_begin(operation *work, const primitive_problem *problem, const primitive_plan *plan,
                           twq_range scratch, primitive_launch *launch) {
    twq_device *device = queue_device(work->queue);
    const primitive_variant *variant = plan->variant;
    *launch = (primitive_launch){
        .params = {.in_start = primitive_array_start(device, variant, problem->in),
                   .second_start = primitive_array_start(device, variant, problem->second),
                   .out_start = primitive_array_start(device, variant, problem->out),
                   .scratch_start = range_address(scratch),
                   .offsets = range_address(problem->offsets),
                   .device_count = range_address(problem->device_count),
                   .total = range_address(problem->total),
                   .count = problem->count,
                   .identity = primitive_identity(problem),
                   .options = options_of(problem),
                   .device_count_bytes = (uint32_t)problem->device_count.size,
                   .total_bytes = (uint32_t)problem->total.size,
                   .groups = plan->groups},
    };
    TRY(primitive_shader_build(device, problem, plan, &launch->kernel));
    twq_range copies = scratch;
    (void)scratch_take(&copies, scratch.size - copied_bytes(problem, variant));
    return variant->is_bound ? bind(work, problem, scratch, copies, launch) : TWQ_OK;
}

twq_status primitive_add_launch(operation *work, const primitive_launch *launch, uint64_t workgroups) {
    uint64_t rows = divide_up(workgroups, queue_device(work->queue)->info.max_groups.x);
    twq_size3 groups = twq_groups((uint32_t)divide_up(workgroups, rows), (uint32_t)rows, 1);
    return operation_launch(work, launch->kernel, groups, launch->bindings, &launch->params);
}
