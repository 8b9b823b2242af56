/* Each access that may be out of range moves into a branch of its own:
 *
 *     if (it fits) x = access; else x = the components of a vector that do fit, or else zero;
 *
 * That splits the access's block, so the phis that name the block must then name its last part. */
#include "shader/guard.h"

#include <string.h>

#include "base/numbers.h"
#include "shader/guard_place.h"

/* At most a pointer, a value, a layout, a stride, and memory operands with an alignment and two scopes. */
enum { MAX_ACCESS_OPERANDS = 8, SPIRV_VERSION_1_3 = 0x10300 };

/* An instruction whose first operand is a pointer. */
typedef struct access {
    SpvOp opcode;
    uint32_t type; /* of its result; 0 if it has none */
    uint32_t operands[MAX_ACCESS_OPERANDS];
    uint32_t operand_count;
    place at;
} access;

typedef struct block {
    const spirv_instruction *last_check; /* NULL if the block is not split */
    const spirv_instruction *loop_merge; /* if it is a loop's header */
    bool is_split;                       /* so far */
    uint32_t last_label;
} block;

typedef struct guard {
    guard_request request;
    place_finder finder;
    block *blocks;        /* by label */
    bool *holds_address;  /* by type */
    bool *is_only_stored; /* by type: the shader may load, store and convert it, and do nothing else */
    bool has_checks;
    bool is_complete;
    spirv_editor *editor;
    uint32_t original_label; /* of the block that is being copied */
    uint32_t label;          /* of the block that is being emitted */
} guard;

static const spirv_instruction *definition(const guard *g, uint32_t id) {
    return spirv_definition(g->finder.module, id);
}

static bool moves_matrix(SpvOp opcode) {
    return opcode == SpvOpCooperativeMatrixLoadKHR || opcode == SpvOpCooperativeMatrixStoreKHR;
}

static bool is_access(SpvOp opcode) {
    return opcode == SpvOpLoad || opcode == SpvOpStore || opcode == SpvOpArrayLength ||
           moves_matrix(opcode) || (opcode >= SpvOpAtomicLoad && opcode <= SpvOpAtomicXor) ||
           opcode == SpvOpAtomicFAddEXT || opcode == SpvOpAtomicFMinEXT || opcode == SpvOpAtomicFMaxEXT;
}

static bool checks_range(const guard *g, SpvOp opcode, place at) {
    if (!at.variable || opcode == SpvOpArrayLength) {
        return false;
    }
    if (moves_matrix(opcode)) {
        return g->request.matrices;
    }
    bool is_asked =
        g->request.ranges || (g->request.vectors && definition(g, at.type)->opcode == SpvOpTypeVector);
    return is_asked && place_may_overrun(&g->finder, at, place_extent(&g->finder, at));
}

static bool needs_check(const guard *g, SpvOp opcode, place at) {
    return place_may_lack_buffer(&g->finder, at) || checks_range(g, opcode, at);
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
        g->is_only_stored[type->result] = lacks_arithmetic(module, spirv_scalar_type(module, type->result));
    } else if (type->opcode == SpvOpTypeVector) {
        g->is_only_stored[type->result] = g->is_only_stored[type->uses[0]];
    }
    for (uint32_t i = 0; i < type->use_count; i++) {
        g->holds_address[type->result] |=
            g->holds_address[type->uses[i]] || definition(g, type->uses[i])->opcode == SpvOpTypePointer;
    }
}

static void plan_code(guard *g, const spirv_instruction *in, block *current) {
    if (g->finder.places[in->result].variable) {
        return; /* an access chain or a copy of a pointer */
    }
    for (uint32_t i = 0; i < in->use_count; i++) {
        place at = g->finder.places[in->uses[i]];
        if (!(is_access(in->opcode) && i == 0) && in->opcode != SpvOpCopyMemory) {
            g->is_complete &= !at.variable;
        } else if (needs_check(g, in->opcode, at)) {
            current->last_check = in;
            g->has_checks = true;
            if (checks_range(g, in->opcode, at)) {
                place_ask_for_size(&g->finder, at);
            }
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
    g->is_only_stored = ARENA_NEW(&g->finder.memory, bool, module->id_count);
    if (!g->blocks || !g->holds_address || !g->is_only_stored) {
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

static void emit_label(guard *g, uint32_t label) {
    spirv_emit(&g->editor->out, SpvOpLabel, WORDS(label));
    g->label = label;
}

static void emit_branch(guard *g, uint32_t label) {
    spirv_emit(&g->editor->out, SpvOpBranch, WORDS(label));
}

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

/* A matrix reaches from its place to the end of its last row or column. */
static uint32_t emit_matrix_fits(guard *g, const access *a) {
    const spirv_module *module = g->finder.module;
    const spirv_instruction *matrix = definition(g, a->type ? a->type : definition(g, a->operands[1])->type);
    uint32_t layout_operand = a->type ? 1 : 2;
    uint64_t rows = 0;
    uint64_t columns = 0;
    uint64_t layout = 0;
    spirv_constant(module, matrix->words[4], &rows);
    spirv_constant(module, matrix->words[5], &columns);
    spirv_constant(module, a->operands[layout_operand], &layout);
    bool by_rows = layout == SpvCooperativeMatrixLayoutRowMajorKHR;
    place last_line = a->at;
    uint64_t stride = ((by_rows ? rows : columns) - 1) * place_extent(&g->finder, a->at);
    const place_term lines = {a->at.terms, a->operands[layout_operand + 1], (uint32_t)stride};
    last_line.terms = lines.index ? &lines : lines.next;
    return place_emit_fits(&g->finder, g->editor, last_line,
                           (by_rows ? columns : rows) *
                               twq_type_size(spirv_scalar_type(module, matrix->result)));
}

static uint32_t emit_condition(guard *g, const access *a) {
    if (!checks_range(g, a->opcode, a->at)) {
        return place_emit_has_buffer(&g->finder, g->editor, a->at);
    }
    return moves_matrix(a->opcode)
               ? emit_matrix_fits(g, a)
               : place_emit_fits(&g->finder, g->editor, a->at, place_extent(&g->finder, a->at));
}

static uint32_t emit_access(guard *g, const access *a);

/* For a vector that straddles the end of the range. */
static uint32_t emit_by_components(guard *g, const access *whole) {
    spirv_editor *editor = g->editor;
    const spirv_instruction *vector = definition(g, whole->at.type);
    uint32_t scalar = vector->words[2];
    SpvStorageClass storage = definition(g, whole->at.variable)->words[3];
    uint32_t pointer_type = edit_declare(editor, SpvOpTypePointer, 0, WORDS(storage, scalar));
    uint32_t carried = carried_type(g, vector->result);
    uint32_t stored = whole->type ? 0 : emit_carry(g, vector->result, carried, whole->operands[1]);
    uint32_t mask_operand = whole->type ? 1 : 2;
    uint32_t loaded[EDIT_MAX_COMPONENTS];
    for (uint32_t i = 0; i < vector->words[3]; i++) {
        access part = *whole;
        part.type = whole->type ? scalar : 0;
        part.at = place_of_component(&g->finder, whole->at, i);
        part.operands[0] = place_emit_pointer(&g->finder, editor, whole->at, pointer_type, whole->operands[0],
                                              edit_constant(editor, TWQ_TYPE_U32, 0, i));
        if (stored) {
            uint32_t component =
                EDIT_VALUE(editor, SpvOpCompositeExtract, carried_type(g, scalar), stored, i);
            part.operands[1] = emit_carry(g, scalar, scalar, component);
        }
        if (part.operands[mask_operand] & SpvMemoryAccessAlignedMask) {
            part.operands[mask_operand + 1] = (uint32_t)place_extent(&g->finder, part.at);
        }
        loaded[i] = emit_access(g, &part);
    }
    return stored ? 0 : edit_emit(editor, SpvOpCompositeConstruct, carried, 0, loaded, vector->words[3]);
}

static uint32_t emit_out_of_range(guard *g, const access *a) {
    if ((a->opcode == SpvOpLoad || a->opcode == SpvOpStore) && checks_range(g, a->opcode, a->at) &&
        definition(g, a->at.type)->opcode == SpvOpTypeVector) {
        return emit_by_components(g, a);
    }
    return a->type ? emit_zero(g, a->type) : 0;
}

/* Returns the result, if there is one, in its carried type. */
static uint32_t emit_access(guard *g, const access *a) {
    spirv_editor *editor = g->editor;
    if (!needs_check(g, a->opcode, a->at)) {
        return emit_unchecked(g, a);
    }
    uint32_t condition = emit_condition(g, a);
    uint32_t inside = edit_new_id(editor);
    uint32_t outside = edit_new_id(editor);
    uint32_t merge = edit_new_id(editor);
    spirv_emit(&editor->out, SpvOpSelectionMerge, WORDS(merge, SpvSelectionControlMaskNone));
    spirv_emit(&editor->out, SpvOpBranchConditional, WORDS(condition, inside, outside));
    emit_label(g, inside);
    if (checks_range(g, a->opcode, a->at)) {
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
    return emit_carry(g, a.type, a.type, emit_access(g, &a));
}

static void add_operands(access *a, const uint32_t *first, const uint32_t *end) {
    for (; first < end && a->operand_count < MAX_ACCESS_OPERANDS; first++) {
        a->operands[a->operand_count++] = *first;
    }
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
    if (!needs_check(g, in->opcode, g->finder.places[in->uses[0]]) &&
        !(copies && needs_check(g, in->opcode, g->finder.places[in->uses[1]]))) {
        return false;
    }
    if (current->loop_merge && !current->is_split) {
        end_loop_header(g, current->loop_merge);
    }
    current->is_split = true;
    if (copies) {
        emit_copy(g, in);
    } else {
        access a = {.opcode = in->opcode, .type = in->type};
        add_operands(&a, in->words + (in->type ? 3 : 1), in->words + in->word_count);
        uint32_t value = emit_checked(g, a);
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

static bool rewrite(spirv_editor *editor, const spirv_instruction *in, void *user) {
    guard *g = user;
    g->editor = editor;
    block *current = &g->blocks[g->original_label];
    switch (in->opcode) {
    case SpvOpEntryPoint:
        places_emit_entry_point(&g->finder, editor, in);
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
    guard g = {.request = request, .is_complete = true};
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
