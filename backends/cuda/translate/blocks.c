/* Finds the functions and their blocks, and the order in which to write the functions. */
#include "backends/cuda/translate/flow.h"

enum { MAX_CALL_DEPTH = 256, MAX_INLINED_INSTRUCTIONS = 1 << 22 };

function *function_of(translator *t, uint32_t id) {
    function *found = state_of(t, id)->function;
    if (!found || !found->first_block) {
        refuse_malformed(t, "a function has no body");
    }
    return found;
}

block *block_of(translator *t, uint32_t id) {
    id_state *label = state_of(t, id);
    if (definition_of(t, id)->opcode != SpvOpLabel) {
        refuse_malformed(t, "a branch does not lead to a block");
    }
    if (!label->block) {
        label->block = TRANSLATOR_NEW(t, block, 1);
        label->block->label = definition_of(t, id);
    }
    return label->block;
}

/* Hands each of a phi's inputs to the block that it comes from. */
static void note_phi(translator *t, const spirv_instruction *phi) {
    for (uint32_t i = 0; i + 1 < phi->operand_count; i += 2) {
        block *from = block_of(t, phi->operands[i + 1]);
        phi_input *input = TRANSLATOR_NEW(t, phi_input, 1);
        *input = (phi_input){.next = from->phi_inputs, .phi = phi, .value_id = phi->operands[i]};
        from->phi_inputs = input;
    }
}

static void note_branch(translator *t, const spirv_instruction *branch) {
    uint32_t first_target = branch->opcode == SpvOpBranchConditional ? 1 : 0;
    for (uint32_t i = first_target; i < branch->use_count; i++) {
        block *target = block_of(t, branch->uses[i]);
        target->earlier_predecessors += target->label > branch;
    }
}

static void find_blocks(translator *t, const spirv_instruction *definition) {
    function *found = TRANSLATOR_NEW(t, function, 1);
    state_of(t, definition->result)->function = found;
    found->definition = definition;
    block *current = NULL;
    const spirv_instruction *last = &t->module.instructions.items[t->module.instructions.count - 1];
    const spirv_instruction *in = definition;
    for (; in->opcode != SpvOpFunctionEnd; in++) {
        if (in == last || in[1].opcode == SpvOpFunction) {
            refuse_malformed(t, "a function has no end");
        }
        if (in->opcode == SpvOpLabel) {
            current = block_of(t, in->result);
            found->first_block = found->first_block ? found->first_block : current;
        } else if (in->opcode == SpvOpPhi) {
            note_phi(t, in);
        } else if (in->opcode == SpvOpBranch || in->opcode == SpvOpBranchConditional) {
            note_branch(t, in);
        } else if (current && (in->opcode == SpvOpSelectionMerge || in->opcode == SpvOpLoopMerge)) {
            current->merge = in;
        }
        if (current) {
            current->terminator = in;
        }
    }
    found->end = in;
}

/* Appends the function's callees to the list and then the function itself. Returns the list's new end. */
static function **list_function(translator *t, function *listed, function **end, int call_depth) {
    if (listed->entered || call_depth > MAX_CALL_DEPTH) {
        translator_fail(t, TWQ_ERROR_LIMIT, "calls nest more than %d deep", MAX_CALL_DEPTH);
    }
    listed->entered = true;
    uint64_t size = listed->end - listed->definition;
    for (const spirv_instruction *in = listed->definition; in != listed->end; in++) {
        if (in->opcode == SpvOpFunctionCall) {
            t->current = in;
            function *callee = function_of(t, operand_word(t, in, 0));
            if (callee->inlined_size == 0) {
                end = list_function(t, callee, end, call_depth + 1);
            }
            size += callee->inlined_size;
        }
    }
    if (size > MAX_INLINED_INSTRUCTIONS) {
        translator_fail(t, TWQ_ERROR_LIMIT,
                        "with its calls inlined, the shader has more than %d instructions",
                        MAX_INLINED_INSTRUCTIONS);
    }
    listed->inlined_size = size;
    *end = listed;
    return &listed->next;
}

void blocks_find(translator *t) {
    FOR_EACH_INSTRUCTION(in, &t->module) {
        if (in->opcode == SpvOpFunction) {
            find_blocks(t, in);
        }
    }
    list_function(t, function_of(t, t->entry.function), &t->first_function, 0);
}
