/* Counts the uses of each id, finds the variable that each pointer points into, and finds the variables that
 * never change. It also numbers the memory versions that ids.h describes. */
#include <spirv/unified1/GLSL.std.450.h>

#include "backends/cuda/translate/translator.h"

static bool derives_pointer(SpvOp opcode) {
    return opcode == SpvOpAccessChain || opcode == SpvOpInBoundsAccessChain || opcode == SpvOpCopyObject;
}

/* Whether the instruction reads all its operands before it changes memory, in one C statement. The new memory
 * version then starts after it, so a load can still be written into it. */
static bool writes_last(SpvOp opcode) {
    return opcode == SpvOpStore || opcode == SpvOpFunctionCall;
}

/* Whether the instruction starts a block, or may change memory before it has read all its operands. */
static bool starts_version(translator *t, const spirv_instruction *in) {
    switch (in->opcode) {
    case SpvOpLabel:
    case SpvOpCopyMemory:
    case SpvOpControlBarrier:
    case SpvOpMemoryBarrier:
    case SpvOpCooperativeMatrixStoreKHR:
        return true;
    case SpvOpExtInst:
        return operand_word(t, in, 1) == GLSLstd450Modf || operand_word(t, in, 1) == GLSLstd450Frexp;
    default:
        /* Atomics need no new version. They write only memory whose loads are never moved
         * into their users. */
        return false;
    }
}

static void note_use(translator *t, const spirv_instruction *in, uint32_t index, uint32_t version) {
    id_state *used = state_of(t, in->uses[index]);
    used->user_count++;
    used->last_user = in;
    used->version_at_last_use = version;
    if (!used->root_id || in->opcode == SpvOpLoad) {
        return;
    }
    if (derives_pointer(in->opcode)) {
        state_of(t, in->result)->root_id = used->root_id;
        return;
    }
    id_state *root = state_of(t, used->root_id);
    root->write_count++;
    if (in->opcode == SpvOpStore && index == 0 && used == root) {
        root->contents_id = operand_word(t, in, 1);
    }
}

/* Makes a variable or a pointer parameter its own root. */
static void note_root(translator *t, const spirv_instruction *in) {
    if (definition_of(t, in->type)->opcode != SpvOpTypePointer) {
        return;
    }
    id_state *root = state_of(t, in->result);
    root->root_id = in->result;
    if (in->opcode == SpvOpVariable && in->operand_count > 1) {
        root->write_count = 1;
        root->contents_id = in->operands[1];
    }
}

void uses_count(translator *t) {
    uint32_t version = 0;
    FOR_EACH_INSTRUCTION(in, &t->module) {
        version += starts_version(t, in);
        if (in->type) {
            state_of(t, in->result)->version_at_definition = version;
        }
        if (in->opcode == SpvOpVariable || in->opcode == SpvOpFunctionParameter) {
            note_root(t, in);
        }
        /* Version 0 is all that comes before the first block. Names and decorations there are not uses. */
        for (uint32_t j = 0; j < in->use_count && version > 0; j++) {
            note_use(t, in, j, version);
        }
        version += writes_last(in->opcode) || starts_version(t, in);
    }
}

uint32_t uses_constant_contents(translator *t, uint32_t variable_id) {
    const id_state *variable = state_of(t, variable_id);
    /* Before its one write the variable's contents are undefined, so they may as well be
     * this constant too. */
    bool constant =
        variable->write_count == 1 && variable->contents_id && constant_is(t, variable->contents_id);
    return constant ? variable->contents_id : 0;
}
