/* What a trace shows of a GEMM: its shape, its types and its kernel. */
#ifndef TWINQ_OPS_GEMM_SUMMARY_H
#define TWINQ_OPS_GEMM_SUMMARY_H

#include "ops/gemm/plan.h"

/* Gives the operation its summary. There is one plan for each problem, or one for them all. The problems
 * agree in their types and their layout, as those of a group do. */
twq_status gemm_keep_summary(operation *work, const gemm_problem *problems, size_t count,
                             const gemm_plan *plans, size_t plan_count);

/* The `describe` function of GEMM's kinds of operation. */
void gemm_describe_summary(const void *summary, text *details);

#endif
