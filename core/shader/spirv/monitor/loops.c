/* Finds the loops that must not be unrolled. A check is far larger than the access that it guards, and a
 * compiler takes minutes over a tiled product in which it has made hundreds of copies of them. Checks of
 * indices alone do not count, since unrolling makes those constant. */
#include "shader/spirv/monitor/plan.h"

void monitor_spread_to_calls(const spirv_module *module, bool *is_marked, bool *function_is_marked) {
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        uint32_t function = 0;
        FOR_EACH_INSTRUCTION(in, module) {
            bool *mark = &is_marked[in - module->instructions.items];
            function = in->opcode == SpvOpFunction ? in->result : function;
            *mark |= in->opcode == SpvOpFunctionCall && function_is_marked[in->operands[0]];
            if (*mark && !function_is_marked[function]) {
                function_is_marked[function] = has_changed = true;
            }
        }
    }
}

twq_status monitor_plan_loops(monitor_plan *plan) {
    const spirv_module *module = plan->module;
    const spirv_instruction *first = module->instructions.items;
    bool *is_large = ARENA_NEW(&plan->memory, bool, module->instructions.count);
    bool *function_is_large = ARENA_NEW(&plan->memory, bool, module->id_count);
    plan->stays_rolled = ARENA_NEW(&plan->memory, bool, module->id_count);
    if (!is_large || !function_is_large || !plan->stays_rolled) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; plan->result->checks && i < plan->sites.count; i++) {
        is_large[plan->sites.items[i].instruction - first] |= plan->sites.items[i].site.kind != SITE_LOCAL;
    }
    monitor_spread_to_calls(module, is_large, function_is_large);
    const spirv_instruction *next_large = first + module->instructions.count;
    for (size_t i = module->instructions.count; i-- > 0;) {
        const spirv_instruction *in = first + i;
        next_large = is_large[i] ? in : next_large;
        if (in->opcode == SpvOpLoopMerge) {
            plan->stays_rolled[in->operands[0]] = next_large < spirv_definition(module, in->operands[0]);
        }
    }
    return TWQ_OK;
}
