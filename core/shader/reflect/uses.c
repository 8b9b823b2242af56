/* Finds out whether the code reads and writes each global variable. */
#include "shader/reflect/reflect.h"

static bool derives_pointer(SpvOp opcode) {
    return opcode == SpvOpAccessChain || opcode == SpvOpInBoundsAccessChain ||
           opcode == SpvOpPtrAccessChain || opcode == SpvOpInBoundsPtrAccessChain ||
           opcode == SpvOpCopyObject;
}

/* The accesses that are allowed by the decorations of a variable and of all the members of its block. They
 * are assumed for a pointer that cannot be followed. */
static twq_access declared_access(const spirv_module *module, uint32_t variable) {
    const spirv_instruction *block =
        spirv_definition(module, spirv_variable_type(module, spirv_definition(module, variable)));
    while (block->opcode == SpvOpTypeArray) {
        block = spirv_definition(module, block->words[2]);
    }
    twq_access forbidden = block->opcode == SpvOpTypeStruct ? TWQ_ACCESS_READ_WRITE : 0;
    for (uint32_t i = 0; forbidden && i < block->use_count; i++) {
        forbidden &= spirv_lookup(module, block->result)->members[i].forbidden;
    }
    twq_access allowed = TWQ_ACCESS_READ_WRITE & ~(forbidden | spirv_lookup(module, variable)->forbidden);
    return allowed ? allowed : TWQ_ACCESS_READ;
}

/* What an instruction does through the pointer at a position among its ids. It is 0 if the pointer goes
 * somewhere that cannot be followed. */
static twq_access operand_access(SpvOp opcode, uint32_t position) {
    switch (opcode) {
    case SpvOpLoad:
    case SpvOpAtomicLoad:
    case SpvOpArrayLength:
    case SpvOpCooperativeMatrixLoadKHR:
    case SpvOpCooperativeMatrixLoadTensorNV:
        return TWQ_ACCESS_READ;
    case SpvOpStore:
    case SpvOpAtomicStore:
    case SpvOpCooperativeMatrixStoreKHR:
    case SpvOpCooperativeMatrixStoreTensorNV:
        return position == 0 ? TWQ_ACCESS_WRITE : 0;
    case SpvOpCopyMemory:
        return position == 0 ? TWQ_ACCESS_WRITE : TWQ_ACCESS_READ;
    default:
        return spirv_is_atomic(opcode) ? TWQ_ACCESS_READ_WRITE : 0;
    }
}

static void note_accesses(reflection *state, const spirv_instruction *instruction) {
    for (uint32_t i = 0; i < instruction->use_count; i++) {
        uint32_t variable = state->facts[instruction->uses[i]].variable;
        if (variable) {
            twq_access access = operand_access(instruction->opcode, i);
            state->facts[variable].access |= access ? access : declared_access(state->module, variable);
        }
    }
}

void reflect_uses(reflection *state) {
    id_facts *facts = state->facts;
    FOR_EACH_INSTRUCTION(instruction, state->module) {
        if (instruction->opcode == SpvOpVariable && !instruction->in_function) {
            facts[instruction->result].variable = instruction->result;
        } else if (derives_pointer(instruction->opcode)) {
            facts[instruction->result].variable = facts[instruction->uses[0]].variable;
        }
    }
    FOR_EACH_INSTRUCTION(instruction, state->module) {
        bool is_code = instruction->in_function || instruction->opcode == SpvOpVariable;
        if (is_code && !derives_pointer(instruction->opcode)) {
            note_accesses(state, instruction);
        }
    }
    /* Vulkan demands a binding even if a pointer into it is only formed and never used. */
    FOR_EACH_INSTRUCTION(instruction, state->module) {
        uint32_t variable = derives_pointer(instruction->opcode) ? facts[instruction->result].variable : 0;
        if (variable && !facts[variable].access) {
            facts[variable].access = TWQ_ACCESS_READ;
        }
    }
}
