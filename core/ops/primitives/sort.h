/* A sort's checked problem, its plans, and what a kernel set must supply to run it. */
#ifndef TWINQ_OPS_PRIMITIVES_SORT_H
#define TWINQ_OPS_PRIMITIVES_SORT_H

#include "ops/common/plans.h"
#include "runtime/queue/operation.h"

enum { SORT_KEYS, SORT_VALUES, SORT_ARRAYS };
enum { SORT_PASS_BITS = 8, SORT_MAX_PASSES = 8 };

typedef struct sort_array {
    twq_range in, out;      /* exactly `count` elements; they coincide in a sort in place */
    uint32_t element_bytes; /* 0 if there are no values */
} sort_array;

typedef struct sort_problem {
    uint64_t count;
    sort_array arrays[SORT_ARRAYS];
    twq_range device_count;
    twq_type key_type;
    bool is_float;
    bool is_descending;
    /* Keys rise as unsigned integers once these bits are inverted: the sign, and all of them for a descending
     * sort. A negative float must have its other bits inverted as well. */
    uint64_t inverted_bits;
    uint32_t first_bit, end_bit;
} sort_problem;

static inline bool sort_has_values(const sort_problem *problem) {
    return problem->arrays[SORT_VALUES].element_bytes > 0;
}

/* Whether the plan should suit a small count as much as the greatest, since only the device knows which it
 * will be. Past this capacity, what such a plan loses on full arrays is far more than it could gain. */
static inline bool sort_may_have_few(const sort_problem *problem) {
    return problem->device_count.size > 0 && problem->count <= UINT64_C(1) << 23;
}

typedef struct sort_plan {
    plan_header common; /* its scratch_bytes is what sort_scratch_bytes gives */
    /* One launch takes all the bits, and needs no scratch memory. */
    bool is_single;
    uint64_t table_bytes;
    /* The rest is the planner's own. */
    const void *variant;
    uint32_t bands;
    bool sums_bands;
} sort_plan;

/* Moves the elements from one set of arrays to another, in the order of some of the keys' bits. */
typedef struct sort_pass {
    twq_range from[SORT_ARRAYS], to[SORT_ARRAYS];
    uint32_t first_bit, end_bit;
} sort_pass;

typedef struct sort_passes {
    sort_pass items[SORT_MAX_PASSES];
    size_t count;
    twq_range tables; /* the plan's table_bytes of scratch memory */
} sort_passes;

struct sort_planner {
    /* Calls plan_list_add for each plan that fits. */
    void (*list)(plan_list *plans, const sort_problem *problem);
    /* Finds or builds the plan's kernels, and gives the one that moves the elements. */
    twq_status (*build)(twq_device *device, const sort_problem *problem, const sort_plan *plan,
                        twq_kernel **kernel);
    /* Adds the steps of the passes. */
    twq_status (*lower)(operation *work, const sort_problem *problem, const sort_plan *plan,
                        const sort_passes *passes);
};

/* ---- sort_check.c ---- */

twq_status sort_check(const twq_device *device, uint64_t count, const twq_sort_desc *desc,
                      sort_problem *problem);

/* ---- sort_passes.c ---- */

static inline uint32_t sort_digit_count(const sort_problem *problem) {
    return (problem->end_bit - problem->first_bit + SORT_PASS_BITS - 1) / SORT_PASS_BITS;
}

/* The passes of a plan that is not single. */
uint32_t sort_pass_count(const sort_problem *problem);

/* The memory for a plan's tables, and for the copies of the arrays that its passes need. A sort cannot be cut
 * into smaller ones, so this is not held to scratch_limit. */
uint64_t sort_scratch_bytes(const sort_problem *problem, const sort_plan *plan);

/* Gets that memory, and has the plan's kernel set add the steps. */
twq_status sort_lower(operation *work, const sort_problem *problem, const sort_plan *plan);

#endif
