/* GEMM's plans, and the planner that a kernel set provides.
 *
 * A plan runs in up to three phases. It may first repack the inputs into aligned rows in scratch memory. It
 * then multiplies. If it splits k (split-K), the multiplying launch stores each split's partial sums in
 * scratch memory, and a last launch adds them up and applies the epilogue. A batch that is too large for one
 * round of these phases runs as several passes: see pass.h.
 *
 * A planner decides which of its kernels fit, estimates their times, and builds the launches. The code in
 * this folder does the rest, and names no kernel. */
#ifndef TWINQ_OPS_GEMM_PLAN_H
#define TWINQ_OPS_GEMM_PLAN_H

#include "ops/common/plans.h"
#include "ops/gemm/problem.h"
#include "runtime/queue/operation.h"

enum { GEMM_MAX_SPLITS = 256 }; /* a planner proposes no more splits than this for the sake of speed */

typedef struct gemm_plan {
    /* The planner sets the name and the estimate. gemm_offer fills in the suffix and the scratch bytes. */
    plan_header common;

    /* What else the planner sets. */
    const void *variant;     /* the planner's own description of the kernel */
    twq_units units;         /* TWQ_UNITS_MATRIX or TWQ_UNITS_ORDINARY */
    bool repack_a, repack_b; /* the input is first copied to aligned rows in scratch memory */
    bool repacks_along_k;    /* repacking also transposes an input whose rows do not run along k */
    uint32_t alignment;      /* for the planner's own use: the bytes to which the kernel needs rows aligned */
    twq_shape tile;          /* a workgroup computes tile.m x tile.n outputs, in steps of tile.k */
    uint32_t split_k;        /* the number of parts that k is cut into; 1 if it is not split */
    uint64_t max_products;   /* the most products that one pass can take; 0 for no limit */
    uint64_t max_span;       /* the most bytes of one matrix that a pass can reach; 0 for no limit */
    bool one_level;          /* a pass can take only one index of the batch's outer level */

    /* What else gemm_offer fills in. */
    uint64_t split_depth;       /* each split but the last covers this much of k, a multiple of tile.k */
    uint64_t pass[GEMM_LEVELS]; /* the batch counts of one pass */
    bool for_group;             /* it came through gemm_offer_for_group */
} gemm_plan;

typedef struct gemm_pass gemm_pass;

/* What twq_gemm_get_choice reports of a plan's launches. */
typedef struct gemm_launches {
    twq_kernel *kernel; /* the kernel that multiplies */
    twq_size3 groups;   /* the grid of its first launch */
    uint32_t count;     /* all the launches of one pass */
} gemm_launches;

typedef struct gemm_planner {
    /* Optional. Whether the planner is to be asked about the problem at all. */
    bool (*takes)(const twq_device *device, const gemm_problem *problem);

    /* Calls gemm_offer with each plan for a problem that is not empty. For every alignment, and for k = 0
     * too, the plans include one on the ordinary cores that needs no scratch memory, unless B is
     * quantized. If the matrix units take the type, they also include a portable one on those that needs
     * none. */
    void (*list)(plan_list *plans, const gemm_problem *problem);

    /* Describes the launches of a pass, and builds all their kernels. */
    twq_status (*describe)(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                           gemm_launches *launches);

    /* These add the launches of each phase of a pass. A phase that the plan lacks is not called. */
    twq_status (*repack)(operation *work, const gemm_pass *pass, const gemm_plan *plan);
    twq_status (*multiply)(operation *work, const gemm_pass *pass, const gemm_plan *plan);
    twq_status (*sum)(operation *work, const gemm_pass *pass, const gemm_plan *plan);

    /* Calls gemm_offer_for_group with each plan that multiplies all the products of a group together. No
     * product is empty, batched or quantized, or has an epilogue of the program's. If it offers none, the
     * products run one after another. */
    void (*list_group)(plan_list *plans, const gemm_problem *problems, size_t count);

    /* Adds the launches of such a plan. `scratch` has the bytes that the plan asked for. */
    twq_status (*lower_group)(operation *work, const gemm_problem *problems, size_t count,
                              const gemm_plan *plan, twq_range scratch);
} gemm_planner;

/* Whether the caller's `units` and `flags` allow such a plan. A planner offers only those that they allow. */
static inline bool gemm_allows(const gemm_problem *problem, twq_units units, bool portable) {
    return (problem->units == TWQ_UNITS_ANY || problem->units == units) &&
           (portable || !(problem->flags & TWQ_GEMM_PORTABLE));
}

static inline bool gemm_allows_scratch(const gemm_problem *problem) {
    return !(problem->flags & TWQ_GEMM_NO_SCRATCH);
}

static inline bool gemm_repacks(const gemm_plan *plan) {
    return plan->repack_a || plan->repack_b;
}

static inline bool gemm_splits(const gemm_plan *plan) {
    return plan->split_k > 1;
}

/* Completes a copy of the plan and adds it to the list. It drops a plan that needs scratch memory which the
 * caller ruled out, and one where even a single product is past max_span or the limit on scratch memory. */
void gemm_offer(plan_list *plans, const gemm_problem *problem, const gemm_plan *plan);

/* gemm_offer's first step gives every split but the last a whole number of steps. That may leave fewer splits
 * than were asked for. */
void gemm_settle_split(uint64_t k, gemm_plan *plan);

/* Its second step starts with the whole batch as one pass, and halves that, outer level first, until it fits.
 * It sets the pass and the scratch bytes, and returns false if not even one product fits. */
bool gemm_fit_pass(plan_list *plans, const gemm_problem *problem, gemm_plan *plan);

/* Like gemm_offer, for a group's plan, in which the planner has set the scratch bytes itself. `first` is the
 * group's first product. */
void gemm_offer_for_group(plan_list *plans, const gemm_problem *first, const gemm_plan *plan);

#endif
