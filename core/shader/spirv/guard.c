/* Each access that may be out of range moves into a branch of its own:
 *
 *     if (it fits) x = access; else x = the components of a vector that do fit, or else zero;
 *
 * That splits the access's block, so the phis that name the block must then name its last part. */
#include "shader/spirv/guard.h"

#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/guard_state.h"

enum { SPIRV_VERSION_1_3 = 0x10300, SPIRV_VERSION_1_4 = 0x10400 };

static bool moves_matrix(SpvOp opcode) {
    return opcode == SpvOpCooperativeMatrixLoadKHR || opcode == SpvOpCooperativeMatrixStoreKHR;
}

static bool is_access(SpvOp opcode) {
    return opcode == SpvOpLoad || opcode == SpvOpStore || opcode == SpvOpArrayLength ||
           moves_matrix(opcode) || (opcode >= SpvOpAtomicLoad && opcode <= SpvOpAtomicXor) ||
           opcode == SpvOpAtomicFAddEXT || opcode == SpvOpAtomicFMinEXT || opcode == SpvOpAtomicFMaxEXT;
}

static bool checks_range(const guard *g, const access *a) {
    if (!a->at.variable || a->opcode == SpvOpArrayLength) {
        return false;
    }
    if (moves_matrix(a->opcode) || a->is_part_of_matrix) {
        return g->request.matrices;
    }
    bool is_vector = definition(g, a->at.type)->opcode == SpvOpTypeVector;
    return (g->request.ranges || (g->request.vectors && is_vector)) &&
           place_may_overrun(&g->finder, a->at, place_extent(&g->finder, a->at));
}

static bool needs_check(const guard *g, const access *a) {
    return place_may_lack_buffer(&g->finder, a->at) || checks_range(g, a);
}

/* What an instruction does through the pointer that is its operand at this position. */
static access use_of(const guard *g, const spirv_instruction *in, uint32_t position) {
    return (access){.opcode = in->opcode, .type = in->type, .at = g->finder.places[in->uses[position]]};
}

static void add_operands(access *a, const uint32_t *first, const uint32_t *end) {
    for (; first < end && a->operand_count < MAX_ACCESS_OPERANDS; first++) {
        a->operands[a->operand_count++] = *first;
    }
}

static access access_of(const guard *g, const spirv_instruction *in) {
    access a = use_of(g, in, 0);
    add_operands(&a, in->words + (in->type ? 3 : 1), in->words + in->word_count);
    return a;
}

/* Planning: which blocks are split. */

static bool lacks_arithmetic(const spirv_module *module, twq_type number) {
    SpvCapability needed = number == TWQ_TYPE_F16          ? SpvCapabilityFloat16
                           : spirv_type_width(number) == 8 ? SpvCapabilityInt8
                                                           : SpvCapabilityInt16;
    return spirv_type_width(number) < 32 && number != TWQ_TYPE_BF16 &&
           !spirv_has_capability(module, needed, needed);
}

static void plan_type(guard *g, const spirv_instruction *type) {
    const spirv_module *module = g->finder.module;
    if (type->opcode == SpvOpTypeInt || type->opcode == SpvOpTypeFloat) {
        twq_type number = spirv_scalar_type(module, type->result);
        /* Widening an f16 and narrowing it again may change a NaN or a denormal, so it is the last resort. */
        bool can_enable = number == TWQ_TYPE_F16 && g->request.has_float16;
        g->adds_float16 |= can_enable && lacks_arithmetic(module, number);
        g->is_only_stored[type->result] = !can_enable && lacks_arithmetic(module, number);
    } else if (type->opcode == SpvOpTypeVector) {
        g->is_only_stored[type->result] = g->is_only_stored[type->uses[0]];
    }
    for (uint32_t i = 0; i < type->use_count; i++) {
        g->holds_address[type->result] |=
            g->holds_address[type->uses[i]] || definition(g, type->uses[i])->opcode == SpvOpTypePointer;
    }
}

static void plan_access(guard *g, const spirv_instruction *in, access a, block *current) {
    if (!needs_check(g, &a)) {
        return;
    }
    current->last_check = in;
    g->has_checks = true;
    if (checks_range(g, &a)) {
        place_ask_for_size(&g->finder, a.at);
    }
    if (moves_matrix(in->opcode)) {
        matrix_plan(g, &a);
    }
}

static void plan_code(guard *g, const spirv_instruction *in, block *current) {
    if (is_access(in->opcode)) {
        plan_access(g, in, access_of(g, in), current);
    } else if (in->opcode == SpvOpCopyMemory) {
        plan_access(g, in, use_of(g, in, 0), current);
        plan_access(g, in, use_of(g, in, 1), current);
    }
    /* Any other use of a buffer pointer takes it where it cannot be followed, unless it only compares the
     * pointer or derives another. */
    bool compares = in->opcode >= SpvOpPtrEqual && in->opcode <= SpvOpPtrDiff;
    if (in->opcode != SpvOpCopyMemory && !compares && !g->finder.places[in->result].variable) {
        for (uint32_t i = is_access(in->opcode); i < in->use_count; i++) {
            g->is_complete &= !g->finder.places[in->uses[i]].variable;
        }
    }
}

/* Only a loop's header may branch to two blocks of the loop's body with no merge block of its own. */
static bool must_stay_whole(const spirv_instruction *loop_merge) {
    const spirv_instruction *branch = loop_merge + 1;
    if (branch->opcode != SpvOpBranchConditional) {
        return false;
    }
    bool leaves = false;
    for (size_t i = 1; i <= 2; i++) {
        leaves |= branch->uses[i] == loop_merge->uses[0] || branch->uses[i] == loop_merge->uses[1];
    }
    return !leaves && branch->uses[1] != branch->uses[2];
}

static twq_status plan(guard *g, const spirv_module *module) {
    TRY(places_find(module, &g->finder));
    g->blocks = ARENA_NEW(&g->finder.memory, block, module->id_count);
    g->holds_address = ARENA_NEW(&g->finder.memory, bool, module->id_count);
    g->stages = ARENA_NEW(&g->finder.memory, stage, module->id_count);
    g->is_only_stored = ARENA_NEW(&g->finder.memory, bool, module->id_count);
    if (!g->blocks || !g->holds_address || !g->stages || !g->is_only_stored) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    block *current = g->blocks;
    FOR_EACH_INSTRUCTION(in, module) {
        if (in->opcode == SpvOpLabel) {
            current = &g->blocks[in->result];
        } else if (in->opcode == SpvOpLoopMerge) {
            current->loop_merge = in;
            if (current->last_check && must_stay_whole(in)) {
                current->last_check = NULL;
                g->is_complete = false;
            }
        } else if (in->in_function) {
            plan_code(g, in, current);
        } else if (in->result && !in->type) {
            plan_type(g, in);
        }
    }
    return TWQ_OK;
}

/* Emitting one access. */

/* The type in which a value passes through a phi: its own, or one of 32 bits if it is only stored. */
static uint32_t carried_type(guard *g, uint32_t type) {
    if (!g->is_only_stored[type]) {
        return type;
    }
    bool is_real = spirv_scalar_type(g->finder.module, type) == TWQ_TYPE_F16;
    return edit_shaped_type(g->editor, edit_number_type(g->editor, is_real ? TWQ_TYPE_F32 : TWQ_TYPE_U32),
                            type);
}

/* Converts between a type and its carried type, either way. `to` is the one that is wanted. */
static uint32_t emit_carry(guard *g, uint32_t type, uint32_t to, uint32_t value) {
    if (!g->is_only_stored[type]) {
        return value;
    }
    bool is_real = spirv_scalar_type(g->finder.module, type) == TWQ_TYPE_F16;
    return EDIT_VALUE(g->editor, is_real ? SpvOpFConvert : SpvOpSConvert, to, value);
}

/* SPIR-V has no null constant of an address, nor of anything that holds one. */
static uint32_t emit_zero(guard *g, uint32_t type) {
    spirv_editor *editor = g->editor;
    if (definition(g, type)->opcode == SpvOpTypePointer) {
        uint32_t halves =
            edit_declare(editor, SpvOpTypeVector, 0, WORDS(edit_number_type(editor, TWQ_TYPE_U32), 2));
        return EDIT_VALUE(editor, SpvOpBitcast, type,
                          edit_declare(editor, SpvOpConstantNull, halves, NULL, 0));
    }
    return edit_declare(editor, g->holds_address[type] ? SpvOpUndef : SpvOpConstantNull,
                        carried_type(g, type), NULL, 0);
}

static uint32_t emit_unchecked(guard *g, const access *a) {
    if (!a->type) {
        spirv_emit(&g->editor->out, a->opcode, a->operands, a->operand_count);
        return 0;
    }
    uint32_t value = edit_emit(g->editor, a->opcode, a->type, 0, a->operands, a->operand_count);
    return emit_carry(g, a->type, carried_type(g, a->type), value);
}

static uint32_t emit_condition(guard *g, const access *a) {
    if (!checks_range(g, a)) {
        return place_emit_has_buffer(&g->finder, g->editor, a->at);
    }
    return moves_matrix(a->opcode)
               ? matrix_emit_fits(g, a)
               : place_emit_fits(&g->finder, g->editor, a->at, place_extent(&g->finder, a->at));
}

/* For a vector that straddles the end of the range. */
static uint32_t emit_by_components(guard *g, const access *whole) {
    spirv_editor *editor = g->editor;
    const spirv_instruction *vector = definition(g, whole->at.type);
    uint32_t scalar = vector->words[2];
    SpvStorageClass storage = definition(g, whole->at.variable)->words[3];
    uint32_t pointer_type = edit_declare(editor, SpvOpTypePointer, 0, WORDS(storage, scalar));
    uint32_t carried = carried_type(g, vector->result);
    uint32_t stored = whole->type ? 0 : emit_carry(g, vector->result, carried, whole->operands[1]);
    uint32_t loaded[EDIT_MAX_COMPONENTS];
    for (uint32_t i = 0; i < vector->words[3]; i++) {
        uint32_t component_index = edit_constant(editor, TWQ_TYPE_U32, 0, i);
        access part = *whole;
        part.type = whole->type ? scalar : 0;
        part.at = place_of_component(&g->finder, whole->at, i);
        part.operands[0] = place_emit_pointer(&g->finder, editor, whole->at, pointer_type,
                                              WORDS(whole->operands[0], component_index));
        if (stored) {
            uint32_t component =
                EDIT_VALUE(editor, SpvOpCompositeExtract, carried_type(g, scalar), stored, i);
            part.operands[1] = emit_carry(g, scalar, scalar, component);
        }
        access_limit_alignment(&part, (uint32_t)place_extent(&g->finder, part.at));
        loaded[i] = guard_emit_access(g, &part);
    }
    return stored ? 0 : edit_emit(editor, SpvOpCompositeConstruct, carried, 0, loaded, vector->words[3]);
}

static uint32_t emit_out_of_range(guard *g, const access *a) {
    if ((a->opcode == SpvOpLoad || a->opcode == SpvOpStore) && checks_range(g, a) &&
        definition(g, a->at.type)->opcode == SpvOpTypeVector) {
        return emit_by_components(g, a);
    }
    uint32_t zero = a->type ? emit_zero(g, a->type) : 0;
    return moves_matrix(a->opcode) ? matrix_emit_straddling(g, a, zero) : zero;
}

uint32_t guard_emit_access(guard *g, const access *a) {
    spirv_editor *editor = g->editor;
    if (!needs_check(g, a)) {
        return emit_unchecked(g, a);
    }
    uint32_t condition = emit_condition(g, a);
    uint32_t inside = edit_new_id(editor);
    uint32_t outside = edit_new_id(editor);
    uint32_t merge = edit_new_id(editor);
    emit_selection(g, condition, inside, outside, merge);
    if (checks_range(g, a)) {
        place_emit_idle_read(&g->finder, editor, a->at);
    }
    uint32_t value = emit_unchecked(g, a);
    emit_branch(g, merge);
    emit_label(g, outside);
    uint32_t substitute = emit_out_of_range(g, a);
    outside = g->label;
    emit_branch(g, merge);
    emit_label(g, merge);
    return a->type
               ? EDIT_VALUE(editor, SpvOpPhi, carried_type(g, a->type), value, inside, substitute, outside)
               : 0;
}

/* The same in the access's own type. */
static uint32_t emit_checked(guard *g, access a) {
    a.at = g->finder.places[a.operands[0]];
    return emit_carry(g, a.type, a.type, guard_emit_access(g, &a));
}

/* A copy becomes a load and a store. The first set of memory operands is the target's, or else is for both.
 */
static void emit_copy(guard *g, const spirv_instruction *copy) {
    const uint32_t have_operands = SpvMemoryAccessAlignedMask | SpvMemoryAccessMakePointerAvailableMask |
                                   SpvMemoryAccessMakePointerVisibleMask;
    const uint32_t *first_set = copy->words + 3;
    const uint32_t *end = copy->words + copy->word_count;
    const uint32_t *second_set =
        first_set < end ? first_set + 1 + __builtin_popcount(*first_set & have_operands) : end;
    uint32_t type = definition(g, definition(g, copy->uses[1])->type)->words[3];
    access load = {SpvOpLoad, type, {copy->uses[1]}, .operand_count = 1};
    add_operands(&load, second_set < end ? second_set : first_set, end);
    access store = {SpvOpStore, 0, {copy->uses[0], emit_checked(g, load)}, .operand_count = 2};
    add_operands(&store, first_set, second_set);
    emit_checked(g, store);
}

/* Rewriting the module. */

/* Changes a word of the instruction that was emitted at byte `start` of the copy. */
static void patch_word(guard *g, size_t start, uint32_t word, uint32_t value) {
    if (!g->editor->out.failed) {
        memcpy(g->editor->out.data + start + word * sizeof value, &value, sizeof value);
    }
}

static uint32_t last_label(guard *g, uint32_t label) {
    block *split = &g->blocks[label];
    if (split->last_check && !split->last_label) {
        split->last_label = edit_new_id(g->editor);
    }
    return split->last_check ? split->last_label : label;
}

/* A loop's merge instruction must stay in its header, so that block ends before its first check. */
static void end_loop_header(guard *g, const spirv_instruction *loop_merge) {
    size_t start = g->editor->out.size;
    spirv_emit_copy(&g->editor->out, loop_merge);
    if (loop_merge->uses[1] == g->original_label) { /* a loop of one block continues at its last part */
        patch_word(g, start, 2, last_label(g, g->original_label));
    }
    uint32_t body = edit_new_id(g->editor);
    emit_branch(g, body);
    emit_label(g, body);
}

static bool rewrite_access(guard *g, const spirv_instruction *in, block *current) {
    bool copies = in->opcode == SpvOpCopyMemory;
    const access first = use_of(g, in, 0);
    const access second = use_of(g, in, copies ? 1 : 0);
    if (!needs_check(g, &first) && !needs_check(g, &second)) {
        return false;
    }
    if (current->loop_merge && !current->is_split) {
        end_loop_header(g, current->loop_merge);
    }
    current->is_split = true;
    if (copies) {
        emit_copy(g, in);
    } else {
        uint32_t value = emit_checked(g, access_of(g, in));
        if (in->type) {
            edit_emit(g->editor, SpvOpCopyObject, in->type, in->result, WORDS(value));
        }
    }
    if (in == current->last_check) {
        emit_branch(g, last_label(g, g->original_label));
        emit_label(g, current->last_label);
    }
    return true;
}

/* A driver may fetch the descriptor where the pointer is formed, so the index must be in range there. */
static bool rewrite_chain(guard *g, const spirv_instruction *chain) {
    place at = g->finder.places[chain->result];
    if (!place_may_lack_buffer(&g->finder, at) || g->finder.places[chain->uses[0]].element) {
        return false;
    }
    uint32_t element = place_emit_safe_element(&g->finder, g->editor, at);
    size_t start = g->editor->out.size;
    spirv_emit_copy(&g->editor->out, chain);
    patch_word(g, start, 4, element);
    return true;
}

static void rewrite_phi(guard *g, const spirv_instruction *phi) {
    size_t start = g->editor->out.size;
    spirv_emit_copy(&g->editor->out, phi);
    for (uint32_t word = 4; word < phi->word_count; word += 2) {
        patch_word(g, start, word, last_label(g, phi->words[word]));
    }
}

/* Declares the variables that the checks need, and lists them in the entry point's interface. */
static void rewrite_entry_point(guard *g, const spirv_instruction *entry) {
    text operands = {0};
    text others = {0};
    text_append(&operands, entry->words + 1, (entry->word_count - 1) * sizeof(uint32_t));
    if (g->adds_float16) {
        spirv_emit(&g->editor->added[EDIT_CAPABILITIES], SpvOpCapability, WORDS(SpvCapabilityFloat16));
    }
    places_declare(&g->finder, g->editor, &others);
    matrices_declare(g, entry, &operands, &others);
    if (g->finder.module->words[SPIRV_VERSION_WORD] >=
        SPIRV_VERSION_1_4) { /* before that, only inputs are listed */
        text_append(&operands, others.data, others.size);
    }
    spirv_emit(&g->editor->out, SpvOpEntryPoint, (const uint32_t *)operands.data,
               (uint32_t)(operands.size / sizeof(uint32_t)));
    g->editor->out.failed |= operands.failed || others.failed;
    text_free(&operands);
    text_free(&others);
}

static bool rewrite(spirv_editor *editor, const spirv_instruction *in, void *user) {
    guard *g = user;
    g->editor = editor;
    block *current = &g->blocks[g->original_label];
    switch (in->opcode) {
    case SpvOpEntryPoint:
        rewrite_entry_point(g, in);
        return true;
    case SpvOpLabel:
        g->original_label = g->label = in->result;
        return false;
    case SpvOpPhi:
        rewrite_phi(g, in);
        return true;
    case SpvOpLoopMerge:
        return current->is_split;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        return rewrite_chain(g, in);
    default:
        return current->last_check && (is_access(in->opcode) || in->opcode == SpvOpCopyMemory) &&
               rewrite_access(g, in, current);
    }
}

static twq_status add_checks(guard *g, const spirv_module *module, bytes *words) {
    TRY(plan(g, module));
    if (g->has_checks) {
        TRY(spirv_edit(module, rewrite, g, words));
        uint32_t *version = (uint32_t *)words->data + SPIRV_VERSION_WORD;
        *version = (uint32_t)max_u64(*version, SPIRV_VERSION_1_3); /* which has the StorageBuffer class */
    }
    return TWQ_OK;
}

twq_status shader_guard(const shader *module, guard_request request, bytes *words, bool *is_complete) {
    *words = (bytes){0};
    twq_size3 size = module->interface.workgroup_size;
    uint64_t invocations = (uint64_t)size.x * size.y * size.z;
    guard g = {.request = request,
               .is_complete = true,
               .subgroup_count = (uint32_t)divide_up(invocations, request.least_subgroup_size)};
    spirv_module parsed;
    twq_status status = spirv_parse(shader_words(module), &parsed);
    if (status == TWQ_OK) {
        status = add_checks(&g, &parsed, words);
    }
    *is_complete = g.is_complete;
    places_free(&g.finder);
    spirv_free(&parsed);
    return status;
}
