/* Choosing an operation's plan as its desc asks, and describing its plans to the program.
 *
 * An operation says how its plans are gathered and how their kernels are built, in a plan_source. These calls
 * do the rest: forced names, kernel sets, spills, and the error if no plan is left. */
#ifndef TWINQ_OPS_COMMON_CHOICE_H
#define TWINQ_OPS_COMMON_CHOICE_H

#include "ops/common/spills.h"

/* What a desc demands of the plan. Zero demands nothing. */
typedef struct plan_demands {
    const char *kernel;
    twq_kernel_set kernel_set;
} plan_demands;

/* Fails unless `kernel_set` is a twq_kernel_set. The other calls check this too, so only a problem that needs
 * no plan has to call it. */
twq_status plan_check_demands(plan_demands demands);

/* Writes the plan that should run into the `source->plan_size` bytes at `best`. */
twq_status plan_choose(twq_device *device, const plan_source *source, plan_demands demands,
                       plan_header *best);

/* Fails if `index` is past the last of a problem's choices. */
twq_status plan_check_index(size_t index, size_t choice_count);

/* Does the work of a public call such as twq_attention_get_choice, once that has checked the problem.
 * `choice` is the program's own struct. `source` is NULL for a problem with nothing to do. */
twq_status plan_describe(twq_device *device, const plan_source *source, plan_demands demands, size_t index,
                         twq_choice *choice);

#endif
