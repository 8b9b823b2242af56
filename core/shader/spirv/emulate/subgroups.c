/* The subgroup operations of extensions, made of Vulkan's core ones. */
#include "shader/spirv/emulate/instructions.h"

static uint32_t subgroup_scope(spirv_editor *editor) {
    return edit_constant(editor, TWQ_TYPE_U32, 0, SpvScopeSubgroup);
}

static uint32_t ballot_type(spirv_editor *editor) {
    return edit_declare(editor, SpvOpTypeVector, 0, WORDS(edit_number_type(editor, TWQ_TYPE_U32), 4));
}

/* A ballot whose four words are the same. */
static uint32_t ballot_constant(spirv_editor *editor, uint32_t bits) {
    uint32_t word = edit_constant(editor, TWQ_TYPE_U32, 0, bits);
    return edit_declare(editor, SpvOpConstantComposite, ballot_type(editor), WORDS(word, word, word, word));
}

static uint32_t emit_ballot(spirv_editor *editor, uint32_t condition) {
    return EDIT_VALUE(editor, SpvOpGroupNonUniformBallot, ballot_type(editor), subgroup_scope(editor),
                      condition);
}

static uint32_t bool_constant(spirv_editor *editor, bool value) {
    return edit_declare(editor, value ? SpvOpConstantTrue : SpvOpConstantFalse, edit_bool_type(editor), NULL,
                        0);
}

static void emit_label(spirv_editor *editor, uint32_t label) {
    spirv_emit(&editor->out, SpvOpLabel, WORDS(label));
}

static void emit_if(spirv_editor *editor, uint32_t condition, uint32_t then, uint32_t merge) {
    spirv_emit(&editor->out, SpvOpSelectionMerge, WORDS(merge, SpvSelectionControlMaskNone));
    spirv_emit(&editor->out, SpvOpBranchConditional, WORDS(condition, then, merge));
    emit_label(editor, then);
}

static void emit_next_block(spirv_editor *editor, uint32_t label) {
    spirv_emit(&editor->out, SpvOpBranch, WORDS(label));
    emit_label(editor, label);
}

static uint32_t emit_all_equal(spirv_editor *editor, uint32_t type, uint32_t a, uint32_t b) {
    twq_type scalar = spirv_scalar_type(editor->module, type);
    SpvOp comparison = spirv_type_is_float(scalar) ? SpvOpFOrdEqual : SpvOpIEqual;
    uint32_t truth = edit_bool_type(editor);
    uint32_t truths = edit_shaped_type(editor, truth, type);
    uint32_t equal = EDIT_VALUE(editor, scalar ? comparison : SpvOpLogicalEqual, truths, a, b);
    return truths == truth ? equal : EDIT_VALUE(editor, SpvOpAll, truth, equal);
}

/* Whether this invocation is in the same subset as the first active one. That one always is, even if it holds
 * a NaN or a faulty ballot, so every round makes progress. */
static uint32_t emit_membership(spirv_editor *editor, const spirv_instruction *instruction, uint32_t key_type,
                                uint32_t key) {
    uint32_t truth = edit_bool_type(editor);
    uint32_t scope = subgroup_scope(editor);
    uint32_t first = EDIT_VALUE(editor, SpvOpGroupNonUniformBroadcastFirst, key_type, scope, key);
    uint32_t matches = instruction->opcode == SpvOpGroupNonUniformPartitionNV
                           ? emit_all_equal(editor, key_type, key, first)
                           : EDIT_VALUE(editor, SpvOpGroupNonUniformInverseBallot, truth, scope, first);
    uint32_t is_first = EDIT_VALUE(editor, SpvOpGroupNonUniformElect, truth, scope);
    return EDIT_VALUE(editor, SpvOpLogicalOr, truth, matches, is_first);
}

/* What the instruction gives where the active invocations are one subset. */
static uint32_t emit_for_subset(spirv_editor *editor, const spirv_instruction *instruction, uint32_t value) {
    if (instruction->opcode == SpvOpGroupNonUniformPartitionNV) {
        return emit_ballot(editor, bool_constant(editor, true));
    }
    uint32_t operation =
        instruction->operands[1] - SpvGroupOperationPartitionedReduceNV + SpvGroupOperationReduce;
    return EDIT_VALUE(editor, instruction->opcode, instruction->type, subgroup_scope(editor), operation,
                      value);
}

/* Emits a function that serves one subset in each round. All invocations leave its loop together, so that no
 * compiler can move the operation to where several subsets have joined again:
 *
 *     do {
 *         if (waits) {
 *             if (is in the subset of the first invocation here) { result = operation(value); waits = false;
 * }
 *         }
 *     } while (any invocation waits);
 *
 * Its parameters are the key, which is the value to partition by or the ballot, and the value to reduce. */
static uint32_t emit_rounds(spirv_editor *editor, const spirv_instruction *instruction, uint32_t key_type,
                            uint32_t value_type) {
    enum { START, HEADER, BODY, WAITING, WORK, WORKED, JOIN, NEXT, END, RESULT, STILL_WAITS, ID_COUNT };
    uint32_t ids[ID_COUNT];
    for (size_t i = 0; i < ID_COUNT; i++) {
        ids[i] = edit_new_id(editor);
    }
    uint32_t type = instruction->type;
    uint32_t truth = edit_bool_type(editor);
    uint32_t signature = edit_declare(editor, SpvOpTypeFunction, 0, WORDS(type, key_type, value_type));
    uint32_t function = EDIT_VALUE(editor, SpvOpFunction, type, SpvFunctionControlInlineMask, signature);
    uint32_t key = edit_emit(editor, SpvOpFunctionParameter, key_type, 0, NULL, 0);
    uint32_t value = edit_emit(editor, SpvOpFunctionParameter, value_type, 0, NULL, 0);
    emit_label(editor, ids[START]);

    emit_next_block(editor, ids[HEADER]);
    uint32_t nothing = edit_declare(editor, SpvOpConstantNull, type, NULL, 0);
    uint32_t before = EDIT_VALUE(editor, SpvOpPhi, type, nothing, ids[START], ids[RESULT], ids[NEXT]);
    uint32_t waits = EDIT_VALUE(editor, SpvOpPhi, truth, bool_constant(editor, true), ids[START],
                                ids[STILL_WAITS], ids[NEXT]);
    spirv_emit(&editor->out, SpvOpLoopMerge, WORDS(ids[END], ids[NEXT], SpvLoopControlMaskNone));

    emit_next_block(editor, ids[BODY]);
    emit_if(editor, waits, ids[WAITING], ids[JOIN]);
    uint32_t is_member = emit_membership(editor, instruction, key_type, key);
    uint32_t is_other = EDIT_VALUE(editor, SpvOpLogicalNot, truth, is_member);
    emit_if(editor, is_member, ids[WORK], ids[WORKED]);
    uint32_t computed = emit_for_subset(editor, instruction, value);
    emit_next_block(editor, ids[WORKED]);
    uint32_t after = EDIT_VALUE(editor, SpvOpPhi, type, computed, ids[WORK], before, ids[WAITING]);

    emit_next_block(editor, ids[JOIN]);
    edit_emit(editor, SpvOpPhi, type, ids[RESULT], WORDS(after, ids[WORKED], before, ids[BODY]));
    edit_emit(editor, SpvOpPhi, truth, ids[STILL_WAITS], WORDS(is_other, ids[WORKED], waits, ids[BODY]));
    uint32_t count_type = edit_number_type(editor, TWQ_TYPE_U32);
    uint32_t count =
        EDIT_VALUE(editor, SpvOpGroupNonUniformBallotBitCount, count_type, subgroup_scope(editor),
                   SpvGroupOperationReduce, emit_ballot(editor, ids[STILL_WAITS]));
    uint32_t goes_on =
        EDIT_VALUE(editor, SpvOpINotEqual, truth, count, edit_constant(editor, TWQ_TYPE_U32, 0, 0));

    emit_next_block(editor, ids[NEXT]);
    spirv_emit(&editor->out, SpvOpBranchConditional, WORDS(goes_on, ids[HEADER], ids[END]));
    emit_label(editor, ids[END]);
    spirv_emit(&editor->out, SpvOpReturnValue, WORDS(ids[RESULT]));
    spirv_emit(&editor->out, SpvOpFunctionEnd, NULL, 0);
    return function;
}

void emulate_partitioned(spirv_editor *editor, const spirv_instruction *instruction) {
    spirv_emit(&editor->added[EDIT_CAPABILITIES], SpvOpCapability, WORDS(SpvCapabilityGroupNonUniformBallot));
    /* The last id is the key. The partition has no other, and passes it twice. */
    uint32_t key = instruction->uses[instruction->use_count - 1];
    uint32_t value = instruction->opcode == SpvOpGroupNonUniformPartitionNV ? key : instruction->uses[1];
    /* While the new function is emitted, the editor's output is redirected to the end of the module. */
    text caller = editor->out;
    editor->out = editor->added[EDIT_FUNCTIONS];
    uint32_t function = emit_rounds(editor, instruction, spirv_definition(editor->module, key)->type,
                                    spirv_definition(editor->module, value)->type);
    editor->added[EDIT_FUNCTIONS] = editor->out;
    editor->out = caller;
    edit_emit(editor, SpvOpFunctionCall, instruction->type, instruction->result, WORDS(function, key, value));
}

/* A quad is four neighbouring bits of a ballot. They are gathered into the lowest, and spread again. */
void emulate_quad_vote(spirv_editor *editor, const spirv_instruction *vote) {
    enum { LOWEST_OF_EACH_QUAD = 0x11111111, WHOLE_QUAD = 0xf };
    uint32_t type = ballot_type(editor);
    bool is_all = vote->opcode == SpvOpGroupNonUniformQuadAllKHR;
    uint32_t bits = emit_ballot(
        editor, is_all ? EDIT_VALUE(editor, SpvOpLogicalNot, vote->type, vote->uses[0]) : vote->uses[0]);
    for (uint32_t distance = 1; distance <= 2; distance++) {
        uint32_t shifted =
            EDIT_VALUE(editor, SpvOpShiftRightLogical, type, bits, ballot_constant(editor, distance));
        bits = EDIT_VALUE(editor, SpvOpBitwiseOr, type, bits, shifted);
    }
    bits = EDIT_VALUE(editor, SpvOpBitwiseAnd, type, bits, ballot_constant(editor, LOWEST_OF_EACH_QUAD));
    bits = EDIT_VALUE(editor, SpvOpIMul, type, bits, ballot_constant(editor, WHOLE_QUAD));
    uint32_t any =
        EDIT_VALUE(editor, SpvOpGroupNonUniformInverseBallot, vote->type, subgroup_scope(editor), bits);
    edit_emit(editor, is_all ? SpvOpLogicalNot : SpvOpCopyObject, vote->type, vote->result, WORDS(any));
}

static SpvOp core_opcode(SpvOp old) {
    switch (old) {
    case SpvOpSubgroupBallotKHR:
        return SpvOpGroupNonUniformBallot;
    case SpvOpSubgroupFirstInvocationKHR:
        return SpvOpGroupNonUniformBroadcastFirst;
    case SpvOpSubgroupReadInvocationKHR:
        return SpvOpGroupNonUniformShuffle;
    case SpvOpSubgroupAllKHR:
        return SpvOpGroupNonUniformAll;
    case SpvOpSubgroupAnyKHR:
        return SpvOpGroupNonUniformAny;
    default:
        return SpvOpGroupNonUniformAllEqual;
    }
}

void emulate_old_subgroup_operation(spirv_editor *editor, const spirv_instruction *operation) {
    uint32_t operands[] = {subgroup_scope(editor), operation->uses[0], 0};
    if (operation->use_count > 1) {
        /* A shuffle takes only an unsigned index. */
        operands[2] =
            EDIT_VALUE(editor, SpvOpBitcast, edit_number_type(editor, TWQ_TYPE_U32), operation->uses[1]);
    }
    edit_emit(editor, core_opcode(operation->opcode), operation->type, operation->result, operands,
              1 + operation->use_count);
}
