/* A reduction, a scan or a selection whose arguments have been checked, and what a kernel set does to run
 * one. The three differ so little that they share these types. */
#ifndef TWINQ_OPS_PRIMITIVES_PROBLEM_H
#define TWINQ_OPS_PRIMITIVES_PROBLEM_H

#include "ops/common/choice.h"
#include "runtime/queue/operation.h"

typedef enum primitive_kind { PRIMITIVE_REDUCE, PRIMITIVE_SCAN, PRIMITIVE_SELECT } primitive_kind;

/* Each range holds exactly its array, and is all zero if that is empty or left out. */
typedef struct primitive_problem {
    primitive_kind kind;
    twq_reduction reduction; /* a selection sums its flags */
    uint64_t count;          /* the most elements that there can be */
    twq_type type, out_type;

    twq_range in;
    twq_range second; /* a dot product's factors, or a selection's flags */
    twq_range out;
    twq_range device_count;
    twq_range total; /* a scan's total, or a selection's count */

    /* For a reduction. A whole array is one segment. */
    uint64_t segment_count;
    uint64_t segment_length; /* at most `count`; unused if there are offsets */
    twq_range offsets;
    twq_type offset_type;

    /* For a scan. */
    bool is_exclusive;
    bool is_in_place;

    /* For a selection. */
    twq_type flag_type;
} primitive_problem;

static inline bool reduction_gives_index(twq_reduction reduction) {
    return reduction == TWQ_REDUCE_ARGMIN || reduction == TWQ_REDUCE_ARGMAX;
}

static inline bool reduction_adds(twq_reduction reduction) {
    return reduction == TWQ_REDUCE_SUM || reduction == TWQ_REDUCE_DOT;
}

/* Its name in lower case, such as "argmin". */
const char *reduction_name(twq_reduction reduction);

/* Checks the problem's `type`, and sets its `out_type` from the desc's, which may be the default. */
twq_status primitive_check_types(primitive_problem *problem, twq_type out_type);

/* The bits of the result for no elements. */
uint64_t primitive_identity(const primitive_problem *problem);

/* What the fields after `common` mean is up to the planner. */
typedef struct primitive_plan {
    plan_header common;
    const void *variant;
    uint32_t groups;
    uint32_t team;
    uint32_t pieces;
    uint32_t parts;
} primitive_plan;

typedef struct primitive_planner {
    /* Offers the plans that fit. */
    void (*list)(plan_list *plans, const primitive_problem *problem);
    /* Finds or builds the plan's kernel. */
    twq_status (*build)(twq_device *device, const primitive_problem *problem, const primitive_plan *plan,
                        twq_kernel **kernel);
    /* Adds the plan's steps. */
    twq_status (*lower)(operation *work, const primitive_problem *problem, const primitive_plan *plan,
                        twq_range scratch);
} primitive_planner;

/* A kernel set's planners. That of scans also takes selections. */
struct reduce_planner {
    primitive_planner calls;
};
struct scan_planner {
    primitive_planner calls;
};

#endif
