/* Plan lists: how an operation picks one of the ways to run a problem.
 *
 * A plan names a kernel and estimates its time. The operation visits each kernel set that the device can run,
 * and that set's planner offers the plans that fit:
 *
 *     plan_list_begin_best(&list, device, forced_name, &best.common, sizeof best);
 *     for (const kernel_set *set; (set = plan_list_next_set(&list));) {
 *         ...the set's planner calls plan_list_add...
 *     }
 *
 * Plans are ranked by kernel set first, and by estimated time within a set. Each set has its own cost model,
 * so estimates from different sets are not compared. Of two equal estimates, the first offered wins.
 *
 * Every call of an operation plans afresh, so finding the best plan is plain arithmetic: it allocates no
 * memory, builds no kernel and formats no text. Only where the driver reports spills does an operation go on
 * to look at the kernels: see spills.h. */
#ifndef TWINQ_OPS_COMMON_PLANS_H
#define TWINQ_OPS_COMMON_PLANS_H

#include "base/array.h"
#include "ops/common/kernel_set.h"

/* What the plans of all operations have in common. It is the first member of each operation's plan. */
typedef struct plan_header {
    const char *name;       /* the kernel's, such as "mma_128x128"; a static string */
    const char *suffix;     /* what users see after the name, such as "+split"; a static string, or "" */
    double microseconds;    /* the estimated time of all its launches */
    uint64_t scratch_bytes; /* the scratch memory that it needs */
    const kernel_set *set;  /* filled in by plan_list_add */
} plan_header;

/* Added to an estimate, this puts a plan behind all those of its set that are meant for the device. */
#define PLAN_LAST_RESORT_MICROSECONDS 1e12

static inline bool plan_is_last_resort(const plan_header *plan) {
    return plan->microseconds >= PLAN_LAST_RESORT_MICROSECONDS;
}

typedef struct plan_list {
    const twq_device *device;
    size_t count;      /* of the plans kept; at most 1 in a list of the best */
    twq_status status; /* not TWQ_OK if a plan was lost for lack of host memory */

    /* The latest limit that ruled a plan out, for the message if no plan is left. NULL if there was none. */
    const char *limit_name;
    uint64_t limit;

    /* If the caller sets this after beginning the list, only that kernel set is asked. */
    twq_kernel_set only_set;

    /* The rest is private to plans.c. */
    const char *forced;
    size_t plan_size;
    size_t next_set;
    plan_header *best;        /* the caller's plan; NULL in a list of all */
    ARRAY(unsigned char) all; /* whole plans in order of rank */
} plan_list;

/* Begins a list that keeps only the best plan, in the `plan_size` bytes at `best`. If `forced` is not NULL,
 * it ignores plans with any other name. Such a list need not be freed. */
void plan_list_begin_best(plan_list *list, const twq_device *device, const char *forced, plan_header *best,
                          size_t plan_size);

/* Begins a list that keeps any number of plans. The caller checks its `status`, and frees it. */
void plan_list_begin_all(plan_list *list, const twq_device *device, const char *forced, size_t plan_size);
void plan_list_free(plan_list *list);

/* The next kernel set to ask for plans. NULL if there is none, or if a list of the best has its plan. */
const kernel_set *plan_list_next_set(plan_list *list);

/* Whether a plan with this estimate could still be kept. A planner can skip those that would take longer. */
static inline bool plan_list_wants(const plan_list *list, double microseconds) {
    return !list->best || list->count == 0 || microseconds < list->best->microseconds;
}

/* Where the best plan will be, if the list keeps only that and no name is forced. Otherwise NULL. */
static inline const plan_header *plan_list_free_choice(const plan_list *list) {
    return list->forced ? NULL : list->best;
}

/* Offers a copy of a whole plan, for the set that plan_list_next_set gave last. */
void plan_list_add(plan_list *list, const plan_header *plan);

/* Notes why a plan does not fit. If none does, the message says "at most <limit> <name>". */
static inline void plan_list_note_limit(plan_list *list, uint64_t limit, const char *name) {
    list->limit = limit;
    list->limit_name = name;
}

/* The plan of this rank in a list of all. Rank 0 is the best. */
const void *plan_list_at(const plan_list *list, size_t rank);

/* The plan of this rank in a list of all, if `first`, which is one of them, is moved ahead of the others. */
const void *plan_list_at_after(const plan_list *list, const plan_header *first, size_t rank);

/* Fails because no plan has the name `forced`. The message names those in `list`, a list of all. */
twq_status plan_list_refuse_name(const plan_list *list, const char *forced);

/* Writes the name that users see and can force. */
void plan_format_name(const plan_header *plan, char *name, size_t size);

/* The longer of two times, for cost models. Unlike fmax, it compiles to one instruction. */
static inline double plan_longer(double first, double second) {
    return first > second ? first : second;
}

#endif
