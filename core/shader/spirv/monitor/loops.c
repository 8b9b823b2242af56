/* Decides which loops may still be unrolled. A check is far larger than the access that it guards, and a
 * compiler takes minutes over a tiled product in which it has made hundreds of copies of them. But a short
 * loop that fills an array is several times slower if it stays a loop, because the array then leaves the
 * registers.
 *
 * So a loop with checks is unrolled only if the shader asks for that, and if it makes few copies. Checks of
 * indices alone do not count, since unrolling makes those constant. */
#include "base/numbers.h"
#include "shader/spirv/monitor/plan.h"

enum { MOST_COPIES = 8 };

typedef struct loop_planner {
    monitor_plan *plan;
    bool *is_check;   /* by the position of an instruction */
    uint64_t *copies; /* by function: 1 more than the checks in it, or 0 if they have not been counted */
} loop_planner;

/* The constant that a loop's first comparison is with, which is its likely number of iterations. */
static uint64_t estimate_trips(const spirv_module *module, const spirv_instruction *merge,
                               const spirv_instruction *end) {
    uint64_t bound = UINT32_MAX;
    for (const spirv_instruction *in = merge; in < end; in++) {
        if (in->opcode >= SpvOpIEqual && in->opcode <= SpvOpSLessThanEqual) {
            return spirv_constant(module, in->operands[1], &bound) ? min_u64(bound, UINT32_MAX) : UINT32_MAX;
        }
    }
    return bound;
}

static uint64_t count_function(const loop_planner *p, uint32_t function);

/* Counts the checks from an instruction to the end of its function, or up to `end`, and decides on their
 * loops. */
static uint64_t count_checks(const loop_planner *p, const spirv_instruction *in,
                             const spirv_instruction *end) {
    const spirv_module *module = p->plan->module;
    uint64_t count = 0;
    for (; in != end && in->opcode != SpvOpFunctionEnd; in++) {
        count += p->is_check[in - module->instructions.items];
        const spirv_instruction *after =
            in->opcode == SpvOpLoopMerge ? spirv_definition(module, in->operands[0]) : in;
        if (in->opcode == SpvOpFunctionCall) {
            count += count_function(p, in->operands[0]);
        } else if (after > in && (!end || after <= end)) {
            uint64_t inside = count_checks(p, in + 1, after);
            uint64_t unrolled = inside * estimate_trips(module, in, after);
            bool stays =
                inside > 0 && (!(in->operands[2] & SpvLoopControlUnrollMask) || unrolled > MOST_COPIES);
            p->plan->stays_rolled[after->result] = stays;
            count += stays ? inside : unrolled;
            in = after - 1;
        }
    }
    return min_u64(count, UINT32_MAX);
}

static uint64_t count_function(const loop_planner *p, uint32_t function) {
    if (p->copies[function] == 0) {
        p->copies[function] = 1 + count_checks(p, spirv_definition(p->plan->module, function), NULL);
    }
    return p->copies[function] - 1;
}

/* Marks the sites and the functions that unrolled loops hold. Returns whether it has marked a new function.
 */
static bool mark_unrolled(monitor_plan *plan, bool *function_is_unrolled) {
    planned_site *site = plan->sites.items;
    const spirv_instruction *loop_end = plan->module->instructions.items;
    uint32_t function = 0;
    bool has_changed = false;
    FOR_EACH_INSTRUCTION(in, plan->module) {
        function = in->opcode == SpvOpFunction ? in->result : function;
        if (in->opcode == SpvOpLoopMerge && in >= loop_end && (in->operands[2] & SpvLoopControlUnrollMask) &&
            !plan->stays_rolled[in->operands[0]]) {
            loop_end = spirv_definition(plan->module, in->operands[0]);
        }
        bool is_unrolled = in < loop_end || function_is_unrolled[function];
        if (in->opcode == SpvOpFunctionCall && is_unrolled && !function_is_unrolled[in->operands[0]]) {
            function_is_unrolled[in->operands[0]] = has_changed = true;
        }
        for (; site < plan->sites.items + plan->sites.count && site->instruction == in; site++) {
            site->is_unrolled = is_unrolled;
        }
    }
    return has_changed;
}

twq_status monitor_plan_loops(monitor_plan *plan) {
    const spirv_module *module = plan->module;
    const loop_planner p = {plan, ARENA_NEW(&plan->memory, bool, module->instructions.count),
                            ARENA_NEW(&plan->memory, uint64_t, module->id_count)};
    plan->stays_rolled = ARENA_NEW(&plan->memory, bool, module->id_count);
    bool *function_is_unrolled = ARENA_NEW(&plan->memory, bool, module->id_count);
    if (!function_is_unrolled || !p.is_check || !p.copies || !plan->stays_rolled) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (const planned_site *site = plan->sites.items; site < plan->sites.items + plan->sites.count; site++) {
        p.is_check[site->instruction - module->instructions.items] |=
            plan->result->checks && site->site.kind != SITE_LOCAL && site->site.kind != SITE_CALL;
    }
    FOR_EACH_INSTRUCTION(in, module) {
        if (in->opcode == SpvOpFunction) {
            count_function(&p, in->result);
        }
    }
    while (mark_unrolled(plan, function_is_unrolled)) {
    }
    return TWQ_OK;
}
