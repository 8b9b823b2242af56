/* The repair of memory semantics. They have two halves: an order, and the storage classes that it applies to.
 * Vulkan once ignored either half without the other, and now forbids that. */
#include "shader/spirv/repair/repair.h"
#include "shader/spirv/rewrite/edit.h"

enum {
    ACQUIRE = SpvMemorySemanticsAcquireMask,
    RELEASE = SpvMemorySemanticsReleaseMask,
    BOTH = SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsSequentiallyConsistentMask,
    ORDERS = ACQUIRE | RELEASE | BOTH,
    USUAL_CLASSES = SpvMemorySemanticsUniformMemoryMask | SpvMemorySemanticsWorkgroupMemoryMask,
    CLASSES = USUAL_CLASSES | SpvMemorySemanticsImageMemoryMask | SpvMemorySemanticsOutputMemoryMask,
};

/* Where the semantics stand among an instruction's words. Their scope is the word before. */
static uint32_t semantics_word(const spirv_instruction *instruction) {
    if (instruction->opcode == SpvOpMemoryBarrier) {
        return 2;
    }
    return instruction->opcode == SpvOpControlBarrier || instruction->opcode == SpvOpAtomicStore ? 3 : 5;
}

/* A set of ACQUIRE and RELEASE. */
static uint32_t order_of(uint32_t semantics) {
    return semantics & BOTH ? ACQUIRE | RELEASE : semantics & ORDERS;
}

/* `possible` is the part of an order that the instruction can have. */
static uint32_t mend(uint32_t semantics, uint32_t possible, bool is_barrier) {
    uint32_t order = order_of(semantics) & possible;
    /* A barrier that names memory is meant to order it. An atomic that does is a relaxed one of naga's. */
    if (is_barrier && !order && (semantics & CLASSES)) {
        order = possible;
    }
    semantics &= ~(uint32_t)ORDERS;
    if (!(order & ACQUIRE)) {
        semantics &= ~(uint32_t)SpvMemorySemanticsMakeVisibleMask;
    }
    if (!(order & RELEASE)) {
        semantics &= ~(uint32_t)SpvMemorySemanticsMakeAvailableMask;
    }
    if (!order) {
        return semantics & ~(uint32_t)CLASSES;
    }
    semantics |= semantics & CLASSES ? 0 : USUAL_CLASSES;
    return semantics | (order == (ACQUIRE | RELEASE) ? SpvMemorySemanticsAcquireReleaseMask : order);
}

static uint32_t possible_order(SpvOp opcode, uint64_t scope) {
    if (scope == SpvScopeInvocation) {
        return 0;
    }
    if (opcode == SpvOpAtomicLoad) {
        return ACQUIRE;
    }
    return opcode == SpvOpAtomicStore ? RELEASE : ACQUIRE | RELEASE;
}

static bool read_word_constant(const spirv_module *module, uint32_t id, uint64_t *value) {
    twq_type type = spirv_scalar_type(module, spirv_definition(module, id)->type);
    return (type == TWQ_TYPE_U32 || type == TWQ_TYPE_I32) && spirv_constant(module, id, value);
}

static bool repair(spirv_editor *editor, const spirv_instruction *instruction, void *user) {
    enum { MAX_WORDS = 9 };
    (void)user;
    SpvOp opcode = instruction->opcode;
    bool is_barrier = opcode == SpvOpControlBarrier || opcode == SpvOpMemoryBarrier;
    if ((!is_barrier && !spirv_is_atomic(opcode)) || instruction->word_count > MAX_WORDS) {
        return false;
    }
    /* A compare-and-exchange has second semantics, for when it only loads. */
    uint32_t count = opcode == SpvOpAtomicCompareExchange ? 2 : 1;
    uint32_t first = semantics_word(instruction);
    uint64_t given[2] = {0};
    uint64_t scope = SpvScopeDevice;
    for (uint32_t i = 0; i < count; i++) {
        if (!read_word_constant(editor->module, instruction->words[first + i], &given[i])) {
            return false;
        }
    }
    read_word_constant(editor->module, instruction->words[first - 1], &scope);
    uint32_t possible = possible_order(opcode, scope);
    uint32_t mended[2] = {mend((uint32_t)given[0], possible, is_barrier),
                          mend((uint32_t)given[1], possible & ACQUIRE, false)};
    /* The first semantics must include the second. */
    mended[0] = mend(mended[0] | mended[1], possible, is_barrier);
    if (opcode == SpvOpMemoryBarrier && !order_of(mended[0])) {
        return true;
    }
    uint32_t words[MAX_WORDS];
    for (uint32_t i = 0; i < instruction->word_count; i++) {
        bool changes = i >= first && i < first + count && mended[i - first] != given[i - first];
        words[i] =
            changes ? edit_constant(editor, TWQ_TYPE_U32, 0, mended[i - first]) : instruction->words[i];
    }
    text_append(&editor->out, words, instruction->word_count * sizeof *words);
    return true;
}

twq_status repair_semantics(const spirv_module *module, bytes *words) {
    return spirv_edit(module, repair, NULL, words);
}
