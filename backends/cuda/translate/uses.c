/* Who uses each result, and which variables are never changed. */
#include <spirv/unified1/GLSL.std.450.h>

#include "backends/cuda/translate/translator.h"

static bool derives_pointer(SpvOp opcode) {
    return opcode == SpvOpAccessChain || opcode == SpvOpInBoundsAccessChain || opcode == SpvOpCopyObject;
}

/* Whether the instruction takes its operands in and only then, in one statement, changes memory. */
static bool writes_last(SpvOp opcode) {
    return opcode == SpvOpStore || opcode == SpvOpFunctionCall;
}

static bool starts_epoch(translator *t, const instruction *in) {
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
        /* Atomics write only memory whose loads are never moved into their users. */
        return false;
    }
}

static void note_use(translator *t, const instruction *in, uint32_t index) {
    entry *used = entry_of(t, in->ids[index]);
    used->use_count++;
    used->last_user = in;
    if (!used->root_id || in->opcode == SpvOpLoad) {
        return;
    }
    if (derives_pointer(in->opcode)) {
        entry_of(t, in->result_id)->root_id = used->root_id;
        return;
    }
    entry *root = entry_of(t, used->root_id);
    root->write_count++;
    if (in->opcode == SpvOpStore && index == 0 && used == root) {
        root->contents_id = operand_word(t, in, 1);
    }
}

static void note_root(translator *t, const instruction *in) {
    if (definition_of(t, in->type_id)->opcode != SpvOpTypePointer) {
        return;
    }
    entry *root = entry_of(t, in->result_id);
    root->root_id = in->result_id;
    if (in->opcode == SpvOpVariable && in->operand_count > 1) {
        root->write_count = 1;
        root->contents_id = in->operands[1];
    }
}

void uses_count(translator *t) {
    uint32_t epoch = 0;
    for (size_t i = 0; i < t->instruction_count; i++) {
        instruction *in = &t->instructions[i];
        epoch += starts_epoch(t, in);
        in->epoch = epoch;
        if (in->opcode == SpvOpVariable || in->opcode == SpvOpFunctionParameter) {
            note_root(t, in);
        }
        /* Epoch 0 is all that comes before the first block. */
        for (uint32_t j = 0; j < in->id_count && epoch > 0; j++) {
            note_use(t, in, j);
        }
        epoch += writes_last(in->opcode) || starts_epoch(t, in);
    }
}

uint32_t uses_constant_contents(translator *t, uint32_t variable_id) {
    const entry *variable = entry_of(t, variable_id);
    /* Before its one write, the variable's contents are undefined, so they may be this constant too. */
    bool constant =
        variable->write_count == 1 && variable->contents_id && constant_is(t, variable->contents_id);
    return constant ? variable->contents_id : 0;
}
