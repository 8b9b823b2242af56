/* Plans: the ways to run a problem, and the planner that each backend provides.
 *
 * A planner offers every plan that fits, each with an estimated cost. The shared code drops those that the
 * caller ruled out, lays out scratch memory, takes the cheapest, states the ranges used, and cuts a batch
 * into passes. The planner then lowers each pass to launches: repack, multiply, sum.
 *
 * Planning runs on every call, so it is plain arithmetic: it builds no kernel and formats no text. */
#ifndef TWINQ_OPS_GEMM_PLAN_H
#define TWINQ_OPS_GEMM_PLAN_H

#include "ops/gemm/problem.h"

enum {
    GEMM_MAX_PLANS = 48,
    GEMM_PACKED_ROW_BYTES = 128, /* rows of a repacked input, and of partial sums, are padded to this */
    GEMM_SCRATCH_ALIGNMENT = 256,
};

typedef struct gemm_plan {
    /* What the planner sets. */
    const char *name;       /* static, such as "mma_128x128"; users see "+pack" and "+split" after it */
    const void *variant;    /* the planner's own description of the kernel */
    twq_units units;        /* TWQ_UNITS_MATRIX or TWQ_UNITS_ORDINARY */
    bool portable;          /* TWQ_GEMM_PORTABLE allows it */
    bool pack_a, pack_b;    /* a launch first copies the input to aligned rows in scratch memory */
    bool packs_along_k;     /* that launch also transposes an input whose rows do not run along k */
    bool sums_in_place;     /* the main launch adds up its own split, with no launch after it */
    int32_t extra_launches; /* in a pass, beyond the count that the flags above imply; may be negative */
    uint32_t alignment; /* in bytes, that the kernel assumes of the inputs' rows; for the planner's own use */
    twq_shape tile;
    uint32_t split_k;      /* from gemm_split_count; 0 and 1 mean not split */
    uint64_t max_products; /* of a batch, that one pass can take; 0: any number */
    uint64_t max_span;     /* the bytes of one matrix, with its batches, that a pass can reach; 0: any */
    uint64_t own_bytes;    /* scratch memory for the planner's own use, such as counters */
    double microseconds;   /* the estimated cost, all launches together */

    /* What gemm_offer fills in. */
    uint64_t split_depth;       /* each split but the last covers this much of k, a multiple of tile.k */
    uint64_t pass[GEMM_LEVELS]; /* the batches that one pass takes */
    uint64_t scratch_bytes;
} gemm_plan;

/* The plans for a problem or a group, in the order offered. */
typedef struct gemm_plans {
    const twq_device *device;
    const gemm_problem *problem; /* for a group, its first */
    bool grouped;
    bool only_best;         /* a plan is kept only if it is cheaper than all before it */
    const char *limit_name; /* the last limit that ruled a plan out, if any */
    uint64_t limit;
    size_t count;
    gemm_plan items[GEMM_MAX_PLANS];
} gemm_plans;

/* One pass of a plan: some of the batch, and its places in scratch memory. */
typedef struct gemm_pass {
    gemm_problem problem; /* a and b are the repacked copies, where the plan has them */
    gemm_matrix unpacked_a, unpacked_b;
    /* For a split: m x n sums for each product; split s starts s * split_stride elements further on. */
    gemm_matrix partials;
    uint64_t split_stride;
    twq_range own;
} gemm_pass;

typedef struct gemm_planner {
    /* Offers plans for a problem that is not empty. Whatever the alignment, and for k = 0 too, one on
     * ordinary cores needs no scratch, and so does a portable one on the matrix units if they take the type.
     */
    void (*list)(const twq_device *device, const gemm_problem *problem, gemm_plans *plans);
    /* The launch that multiplies in a pass. Builds its kernel. */
    twq_status (*describe)(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                           twq_kernel **kernel, twq_size3 *groups);
    /* Adds the launches of a pass. Every range is already in use. */
    twq_status (*lower)(operation *work, const gemm_pass *pass, const gemm_plan *plan);

    /* Offers plans that multiply all the products in one launch; their scratch is `own_bytes` alone. No
     * product is empty or batched. If no plan suits, the products run one after another. */
    void (*list_group)(const twq_device *device, const gemm_problem *problems, size_t count,
                       gemm_plans *plans);
    twq_status (*lower_group)(operation *work, const gemm_problem *problems, size_t count,
                              const gemm_plan *plan, twq_range scratch);
} gemm_planner;

extern const gemm_planner gemm_vulkan_planner;
extern const gemm_planner gemm_cuda_planner; /* only with TWINQ_WITH_CUDA */

/* ---- For planners ---- */

/* Completes a plan and keeps it, unless the problem's units or flags rule it out, or a single product is
 * past the plan's max_span or the scratch bound. Of two plans with one cost, the first offered wins. */
void gemm_offer(gemm_plans *plans, const gemm_plan *plan);

/* Whether the problem's units and flags allow such a plan: a planner can skip the others unpriced. */
static inline bool gemm_allows(const gemm_problem *problem, twq_units units, bool portable) {
    return (problem->units == TWQ_UNITS_ANY || problem->units == units) &&
           (portable || !(problem->flags & TWQ_GEMM_PORTABLE));
}

/* Whether a plan of this cost could still be kept: a planner can skip one that costs at least this much. */
static inline bool gemm_could_keep(const gemm_plans *plans, double microseconds) {
    return !plans->only_best || plans->count == 0 ||
           microseconds < plans->items[plans->count - 1].microseconds;
}

/* Notes why an allowed plan does not fit, for the message "at most <limit> <name>" if none does. */
static inline void gemm_note_limit(gemm_plans *plans, uint64_t limit, const char *name) {
    plans->limit = limit;
    plans->limit_name = name;
}

/* The most scratch memory that one command takes. */
uint64_t gemm_scratch_bound(const twq_device *device);

/* The output tiles of all the products. */
static inline uint64_t gemm_tile_count(const gemm_problem *problem, twq_shape tile) {
    return divide_up(problem->m, tile.m) * divide_up(problem->n, tile.n) * gemm_products(problem);
}

/* Into how many parts to cut k so that the tiles just fill `slots` resident workgroups, each part being at
 * least `min_steps` times tile.k deep, and none empty. 1 if they fill the slots already. */
uint32_t gemm_split_count(const gemm_problem *problem, twq_shape tile, uint64_t slots, uint64_t min_steps);

/* Sets pack_a and pack_b for the inputs whose rows are not aligned to GEMM_VECTOR_BYTES. */
void gemm_pack_unaligned(const gemm_problem *problem, gemm_plan *plan);

/* The bytes that repacking and summing read and write, for cost estimates. */
double gemm_extra_traffic(const gemm_problem *problem, const gemm_plan *plan);

/* `matrix` with padded rows and no gaps between its batches; an input that batches share stays shared. Its
 * range has a size but no buffer. The padding holds whatever the planner's repacking puts there. */
gemm_matrix gemm_packed(const gemm_matrix *matrix, const uint64_t batches[GEMM_LEVELS]);

/* The same for the problem's A or B, as the plan repacks it. */
gemm_matrix gemm_packed_input(const gemm_problem *problem, const gemm_matrix *input, const gemm_plan *plan,
                              const uint64_t batches[GEMM_LEVELS]);

/* ---- For the calls ---- */

/* The pass that starts at batch `first`. `scratch` may have no buffer, if the pass is only described. */
void gemm_make_pass(const gemm_problem *problem, const gemm_plan *plan, const uint64_t first[GEMM_LEVELS],
                    twq_range scratch, gemm_pass *pass);

#endif
