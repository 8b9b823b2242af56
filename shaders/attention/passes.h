/* Cuts a problem into passes. A pass takes some of the sequences, or some key heads of one sequence, with
 * their heads of Q. A problem needs several where it is too large for the scratch memory, for the bindings or
 * for the shaders' 32-bit numbers. The passes run one after another, and reuse the same scratch memory. */
#ifndef TWINQ_SHADERS_ATTENTION_PASSES_H
#define TWINQ_SHADERS_ATTENTION_PASSES_H

#include "ops/attention/plan.h"
#include "shaders/attention/tuning.h"

/* The meaning of a shader plan's words: the size of a pass. */
enum { ATTENTION_PASS_SEQUENCES, ATTENTION_PASS_KEY_HEADS };

static inline bool attention_shader_is_bound(const attention_plan *plan) {
    const attention_shader_variant *variant = plan->variant;
    return variant->family == ATTENTION_SHADER_BOUND;
}

/* A bound shader has no binding to spare for the lengths. So they are copied to scratch memory, in front of
 * the partial results, and the shader writes partial results even if it does not split the keys. */
static inline bool attention_shader_copies_lengths(const attention_problem *problem,
                                                   const attention_plan *plan) {
    return attention_shader_is_bound(plan) && attention_has_lengths(problem);
}

static inline bool attention_shader_combines(const attention_problem *problem, const attention_plan *plan) {
    return plan->splits > 1 || attention_shader_copies_lengths(problem, plan);
}

/* The bytes of all the problem's partial results, or 0 if the plan has none. */
uint64_t attention_shader_partial_bytes(const attention_problem *problem, const attention_plan *plan);

/* Sets the size of the plan's passes, and its scratch bytes. If even one key head is too large, it notes the
 * limit and returns false. */
bool attention_shader_fit_passes(plan_list *plans, const attention_problem *problem, attention_plan *plan);

/* The pass that begins at this sequence and key head, as a problem of its own. */
attention_problem attention_shader_pass(const attention_problem *problem, const attention_plan *plan,
                                        uint32_t sequence, uint32_t key_head);

#endif
