/* A convolution's plans, and the planner that a kernel set provides.
 *
 * A plan has the phases of a GEMM's (ops/gemm/plan.h), except for the first. In place of repacking, it may
 * pad: copy the input and the filter to scratch memory, with zeros after each group's channels. The later
 * phases then see a convolution that has more channels and is aligned.
 *
 * A convolution that is too large for a plan's `max_span` runs in parts, each of whole images or of some rows
 * of one image. To the planner, a part is a convolution of its own. */
#ifndef TWINQ_OPS_CONVOLUTION_PLAN_H
#define TWINQ_OPS_CONVOLUTION_PLAN_H

#include "ops/convolution/problem.h"
#include "ops/gemm/pass.h"

typedef struct convolution_plan {
    /* The planner sets this as for gemm_offer, but never asks to repack. A kernel whose plan has a `max_span`
     * must add gemm_epilogue.first_row to the rows that it gives the program's epilogue. If `max_span` is 0,
     * the convolution is never cut into parts. If the planner sets `split_depth`, that and `split_k` are kept
     * as they are. */
    gemm_plan product;
    /* The planner sets this to pad each group to so many channels, which may be as many as it has. Each copy
     * starts at a multiple of 256 bytes and has no gaps. With 0, the plan does not pad. */
    uint32_t padded_channels;

    /* convolution_offer fills these in. A part has several images only if it has all their rows. */
    uint32_t part_images;
    uint32_t part_rows; /* of the output */
} convolution_plan;

typedef struct convolution_planner {
    /* Calls convolution_offer with each plan for a problem that is not empty, and that gemm_allows. A set
     * that offers none leaves the problem to the next. If the matrices have addresses, a convolution that is
     * a plain product never comes here but goes to GEMM's planner: one whose k is 0, or one of a single group
     * whose 1 x 1 filter visits each pixel once. */
    void (*list)(plan_list *plans, const convolution_problem *problem);

    /* As in a gemm_planner, but only the kernel that multiplies and its grid are needed. The pass's scratch
     * memory has no buffer. */
    twq_status (*describe)(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                           gemm_launches *launches);

    /* Adds the launches that copy each product's `copy->a` to its `copy->out`, which has as many rows but at
     * least as many columns, and fill the rest of each row with zeros. The problem has nothing but those
     * matrices, its batch, and the output's size as m and n. It is called for the filter and for the input,
     * and only if the plan pads. */
    twq_status (*pad)(operation *work, const gemm_problem *copy, const gemm_plan *plan);

    /* These are as in a gemm_planner. The pass's problem is a convolution: a part, padded if the plan pads,
     * and with at most `max_products` groups. */
    twq_status (*multiply)(operation *work, const gemm_pass *pass, const gemm_plan *plan);
    twq_status (*sum)(operation *work, const gemm_pass *pass, const gemm_plan *plan);
} convolution_planner;

/* The convolution that the kernel sees once each group is padded to `channels`, for a planner to price. Its
 * input and filter have ranges with a size, but no buffer. */
convolution_problem convolution_padded(const convolution_problem *problem, uint32_t channels);

/* Completes a copy of the plan and adds it to the list, as gemm_offer does. `problem` is not padded. The
 * name's suffix is "+pad", "+split", both or neither. */
void convolution_offer(plan_list *plans, const convolution_problem *problem, const convolution_plan *plan);

#endif
