/* Arranges a sort's passes, and the memory between them.
 *
 * A pass cannot write the array that it reads. So the passes alternate between the output and a copy in
 * scratch memory, in such a way that the last one writes the output. If that would make the first pass of a
 * sort in place write its own input, the input is moved to the copy beforehand.
 *
 * That move would take the whole array, however small a count in device memory is. So such a sort runs its
 * last pass twice instead, which changes nothing. */
#include "ops/common/scratch.h"
#include "ops/primitives/arrays.h"
#include "ops/primitives/sort.h"

typedef struct sort_job {
    sort_problem problem;
    sort_plan plan;
    twq_range own_copies[SORT_ARRAYS]; /* those that do not fit into the scratch buffer */
} sort_job;

static bool is_in_place(const sort_array *array) {
    return arrays_coincide(array->in, array->out);
}

uint32_t sort_pass_count(const sort_problem *problem) {
    bool any_in_place = is_in_place(&problem->arrays[SORT_KEYS]) ||
                        (sort_has_values(problem) && is_in_place(&problem->arrays[SORT_VALUES]));
    uint32_t digits = sort_digit_count(problem);
    return digits + (digits % 2 == 1 && any_in_place && problem->device_count.size > 0);
}

static uint64_t copy_bytes(const sort_problem *problem, const sort_plan *plan, size_t index) {
    const sort_array *array = &problem->arrays[index];
    bool needs_copy = !plan->is_single && (sort_pass_count(problem) > 1 || is_in_place(array));
    return needs_copy ? array->in.size : 0;
}

uint64_t sort_scratch_bytes(const sort_problem *problem, const sort_plan *plan) {
    uint64_t total = scratch_part_bytes(plan->table_bytes);
    for (size_t index = 0; index < SORT_ARRAYS; index++) {
        total += scratch_part_bytes(copy_bytes(problem, plan, index));
    }
    return total;
}

/* Fills in one array's side of each pass. */
static twq_status route_array(operation *work, const sort_array *array, size_t index, twq_range copy,
                              sort_passes *passes) {
    twq_range from = array->in;
    if (copy.size > 0 && passes->count % 2 == 1 && is_in_place(array)) {
        TRY(operation_copy(work, copy, from));
        from = copy;
    }
    for (size_t pass = 0; pass < passes->count; pass++) {
        twq_range to = (passes->count - pass) % 2 == 1 ? array->out : copy;
        passes->items[pass].from[index] = from;
        passes->items[pass].to[index] = to;
        from = to;
    }
    return TWQ_OK;
}

static twq_status write_steps(operation *work, const void *job, twq_range scratch) {
    const sort_job *sort = job;
    const sort_problem *problem = &sort->problem;
    const sort_plan *plan = &sort->plan;
    sort_passes passes = {.count = plan->is_single ? 1 : sort_pass_count(problem),
                          .tables = scratch_take(&scratch, plan->table_bytes)};
    for (uint32_t pass = 0; pass < passes.count; pass++) {
        uint32_t digit = (uint32_t)min_u64(pass, sort_digit_count(problem) - 1);
        uint32_t first_bit = problem->first_bit + digit * SORT_PASS_BITS;
        bool takes_rest = plan->is_single || problem->end_bit - first_bit < SORT_PASS_BITS;
        passes.items[pass].first_bit = first_bit;
        passes.items[pass].end_bit = takes_rest ? problem->end_bit : first_bit + SORT_PASS_BITS;
    }
    for (size_t index = 0; index < SORT_ARRAYS && problem->arrays[index].element_bytes > 0; index++) {
        twq_range copy = sort->own_copies[index];
        if (!copy.buffer) {
            copy = scratch_take(&scratch, copy_bytes(problem, plan, index));
        }
        TRY(route_array(work, &problem->arrays[index], index, copy, &passes));
    }
    return plan->common.set->sort->lower(work, problem, plan, &passes);
}

/* Makes a buffer that only the operation holds, so that it is freed with that. */
static twq_status open_own_copy(operation *work, uint64_t size, twq_range *copy) {
    twq_buffer *buffer = NULL;
    TRY(buffer_open(queue_device(work->queue), &(buffer_request){.size = size}, "scratch", &buffer));
    *copy = twq_part(buffer, 0, size);
    twq_status status = operation_use(work, *copy, TWQ_ACCESS_WRITE);
    twq_buffer_destroy(buffer);
    return status;
}

twq_status sort_lower(operation *work, const sort_problem *problem, const sort_plan *plan) {
    sort_job job = {.problem = *problem, .plan = *plan};
    uint64_t scratch_bytes = scratch_part_bytes(plan->table_bytes);
    for (size_t index = 0; index < SORT_ARRAYS; index++) {
        uint64_t size = copy_bytes(problem, plan, index);
        if (scratch_bytes + scratch_part_bytes(size) <= queue_device(work->queue)->info.max_buffer_bytes) {
            scratch_bytes += scratch_part_bytes(size);
        } else {
            TRY(open_own_copy(work, size, &job.own_copies[index]));
        }
    }
    return operation_with_scratch(work, scratch_bytes, write_steps, &job, sizeof job);
}
