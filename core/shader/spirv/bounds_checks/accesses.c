/* Adds bounds checks to loads, stores and atomics. One pass plans which blocks need them, and a second
 * rewrites the module. Each access that may be out of range moves into a branch of its own:
 *
 *     if (it fits) x = access; else x = the components of a vector that do fit, or else zero;
 *
 * That splits the access's block, so the phis that name the block must then name its last part. */
#include "shader/spirv/bounds_checks/bounds_checks.h"

#include "base/numbers.h"
#include "shader/spirv/bounds_checks/checker.h"

static bool moves_matrix(SpvOp opcode) {
    return opcode == SpvOpCooperativeMatrixLoadKHR || opcode == SpvOpCooperativeMatrixStoreKHR;
}

static bool is_access(SpvOp opcode) {
    return opcode == SpvOpLoad || opcode == SpvOpStore || opcode == SpvOpArrayLength ||
           moves_matrix(opcode) || spirv_is_atomic(opcode);
}

/* Whether the access must be checked against the size of its binding. */
static bool checks_range(const checker *c, const access *a) {
    if (!a->at.variable || a->opcode == SpvOpArrayLength) {
        return false;
    }
    if (moves_matrix(a->opcode) || a->is_part_of_matrix) {
        return c->request.matrices;
    }
    bool is_vector = definition(c, a->at.type)->opcode == SpvOpTypeVector;
    return (c->request.ranges || (c->request.vectors && is_vector)) &&
           place_may_overrun(&c->finder, a->at, place_extent(&c->finder, a->at));
}

static bool needs_check(const checker *c, const access *a) {
    return place_may_lack_buffer(&c->finder, a->at) || checks_range(c, a);
}

/* What an instruction does through the pointer that is its operand at this position. */
static access use_of(const checker *c, const spirv_instruction *in, uint32_t position) {
    return (access){.opcode = in->opcode, .type = in->type, .at = c->finder.places[in->uses[position]]};
}

static void add_operands(access *a, const uint32_t *first, const uint32_t *end) {
    for (; first < end && a->operand_count < MAX_ACCESS_OPERANDS; first++) {
        a->operands[a->operand_count++] = *first;
    }
}

static access access_of(const checker *c, const spirv_instruction *in) {
    access a = use_of(c, in, 0);
    add_operands(&a, in->operands, in->operands + in->operand_count);
    return a;
}

/* Planning: which blocks are split. */

/* Whether the module has a narrow type only through a storage capability. */
static bool lacks_arithmetic(const spirv_module *module, twq_type number) {
    SpvCapability needed = number == TWQ_TYPE_F16          ? SpvCapabilityFloat16
                           : spirv_type_width(number) == 8 ? SpvCapabilityInt8
                                                           : SpvCapabilityInt16;
    return spirv_type_width(number) < 32 && number != TWQ_TYPE_BF16 &&
           !spirv_has_capability(module, needed, needed);
}

static void plan_type(checker *c, const spirv_instruction *type) {
    const spirv_module *module = c->finder.module;
    if (type->opcode == SpvOpTypeInt || type->opcode == SpvOpTypeFloat) {
        twq_type number = spirv_scalar_type(module, type->result);
        /* Widening an f16 and narrowing it again may change a NaN or a denormal. So if the device can compute
         * with f16, the module gets that capability instead. */
        bool can_enable = number == TWQ_TYPE_F16 && c->request.has_float16;
        c->adds_float16 |= can_enable && lacks_arithmetic(module, number);
        c->is_only_stored[type->result] = !can_enable && lacks_arithmetic(module, number);
    } else if (type->opcode == SpvOpTypeVector) {
        c->is_only_stored[type->result] = c->is_only_stored[type->uses[0]];
    }
    for (uint32_t i = 0; i < type->use_count; i++) {
        c->holds_address[type->result] |=
            c->holds_address[type->uses[i]] || definition(c, type->uses[i])->opcode == SpvOpTypePointer;
    }
}

static void plan_access(checker *c, const spirv_instruction *in, access a, block *current) {
    if (!needs_check(c, &a)) {
        return;
    }
    current->last_check = in;
    c->has_checks = true;
    if (checks_range(c, &a)) {
        place_ask_for_size(&c->finder, a.at);
    }
    if (moves_matrix(in->opcode)) {
        matrix_plan(c, &a);
    }
}

static void plan_code(checker *c, const spirv_instruction *in, block *current) {
    if (is_access(in->opcode)) {
        plan_access(c, in, access_of(c, in), current);
    } else if (in->opcode == SpvOpCopyMemory) {
        plan_access(c, in, use_of(c, in, 0), current);
        plan_access(c, in, use_of(c, in, 1), current);
    }
    /* Any other use of a buffer pointer takes it somewhere that cannot be followed, unless the instruction
     * only compares the pointer or derives another from it. */
    bool compares = in->opcode >= SpvOpPtrEqual && in->opcode <= SpvOpPtrDiff;
    if (in->opcode != SpvOpCopyMemory && !compares && !c->finder.places[in->result].variable) {
        for (uint32_t i = is_access(in->opcode); i < in->use_count; i++) {
            c->is_complete &= !c->finder.places[in->uses[i]].variable;
        }
    }
}

/* Whether a loop's header cannot be split. A header may branch to two blocks of the loop's body with no
 * selection merge of its own, which no other block may do. */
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

static twq_status plan(checker *c, const spirv_module *module) {
    TRY(places_find(module, &c->finder));
    c->blocks = ARENA_NEW(&c->finder.memory, block, module->id_count);
    c->holds_address = ARENA_NEW(&c->finder.memory, bool, module->id_count);
    c->stages = ARENA_NEW(&c->finder.memory, stage, module->id_count);
    c->is_only_stored = ARENA_NEW(&c->finder.memory, bool, module->id_count);
    if (!c->blocks || !c->holds_address || !c->stages || !c->is_only_stored) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    block *current = c->blocks;
    FOR_EACH_INSTRUCTION(in, module) {
        if (in->opcode == SpvOpLabel) {
            current = &c->blocks[in->result];
        } else if (in->opcode == SpvOpLoopMerge) {
            current->loop_merge = in;
            if (current->last_check && must_stay_whole(in)) {
                current->last_check = NULL;
                c->is_complete = false;
            }
        } else if (in->in_function) {
            plan_code(c, in, current);
        } else if (in->result && !in->type) {
            plan_type(c, in);
        }
    }
    return TWQ_OK;
}

/* Emitting one access. */

/* The type in which a value passes through a phi. That is its own type, or a 32-bit one if the shader may
 * only store its own. An address passes as two words, because SwiftShader crashes on a phi of pointers. */
static uint32_t carried_type(checker *c, uint32_t type) {
    if (definition(c, type)->opcode == SpvOpTypePointer) {
        return edit_declare(c->editor, SpvOpTypeVector, 0,
                            WORDS(edit_number_type(c->editor, TWQ_TYPE_U32), 2));
    }
    if (!c->is_only_stored[type]) {
        return type;
    }
    bool is_real = spirv_scalar_type(c->finder.module, type) == TWQ_TYPE_F16;
    return edit_shaped_type(c->editor, edit_number_type(c->editor, is_real ? TWQ_TYPE_F32 : TWQ_TYPE_U32),
                            type);
}

/* Converts a value between `type` and its carried type, in either direction. `to` is the one
 * that is wanted. */
static uint32_t emit_carry(checker *c, uint32_t type, uint32_t to, uint32_t value) {
    if (definition(c, type)->opcode == SpvOpTypePointer) {
        return EDIT_VALUE(c->editor, SpvOpBitcast, to, value);
    }
    if (!c->is_only_stored[type]) {
        return value;
    }
    bool is_real = spirv_scalar_type(c->finder.module, type) == TWQ_TYPE_F16;
    return EDIT_VALUE(c->editor, is_real ? SpvOpFConvert : SpvOpSConvert, to, value);
}

/* The value of an out-of-range read, in its carried type. SPIR-V has no null constant for an address, so a
 * composite that holds one is left undefined. */
static uint32_t emit_zero(checker *c, uint32_t type) {
    uint32_t carried = carried_type(c, type);
    bool has_null = carried != type || !c->holds_address[type];
    return edit_declare(c->editor, has_null ? SpvOpConstantNull : SpvOpUndef, carried, NULL, 0);
}

static uint32_t emit_unchecked(checker *c, const access *a) {
    if (!a->type) {
        spirv_emit(&c->editor->out, a->opcode, a->operands, a->operand_count);
        return 0;
    }
    uint32_t value = edit_emit(c->editor, a->opcode, a->type, 0, a->operands, a->operand_count);
    return emit_carry(c, a->type, carried_type(c, a->type), value);
}

static uint32_t emit_condition(checker *c, const access *a) {
    if (!checks_range(c, a)) {
        return place_emit_has_buffer(&c->finder, c->editor, a->at);
    }
    return moves_matrix(a->opcode)
               ? matrix_emit_fits(c, a)
               : place_emit_fits(&c->finder, c->editor, a->at, place_extent(&c->finder, a->at));
}

/* Checks and accesses each component of a vector by itself, for when the vector straddles the
 * end of the range. */
static uint32_t emit_by_components(checker *c, const access *whole) {
    spirv_editor *editor = c->editor;
    const spirv_instruction *vector = definition(c, whole->at.type);
    uint32_t scalar = vector->words[2];
    SpvStorageClass storage = definition(c, whole->at.variable)->words[3];
    uint32_t pointer_type = edit_declare(editor, SpvOpTypePointer, 0, WORDS(storage, scalar));
    uint32_t carried = carried_type(c, vector->result);
    uint32_t stored = whole->type ? 0 : emit_carry(c, vector->result, carried, whole->operands[1]);
    uint32_t loaded[EDIT_MAX_COMPONENTS];
    for (uint32_t i = 0; i < vector->words[3]; i++) {
        uint32_t component_index = edit_constant(editor, TWQ_TYPE_U32, 0, i);
        access part = *whole;
        part.type = whole->type ? scalar : 0;
        part.at = place_of_component(&c->finder, whole->at, i);
        part.operands[0] = place_emit_pointer(&c->finder, editor, whole->at, pointer_type,
                                              WORDS(whole->operands[0], component_index));
        if (stored) {
            uint32_t component =
                EDIT_VALUE(editor, SpvOpCompositeExtract, carried_type(c, scalar), stored, i);
            part.operands[1] = emit_carry(c, scalar, scalar, component);
        }
        access_limit_alignment(&part, (uint32_t)place_extent(&c->finder, part.at));
        loaded[i] = access_emit(c, &part);
    }
    return stored ? 0 : edit_emit(editor, SpvOpCompositeConstruct, carried, 0, loaded, vector->words[3]);
}

static uint32_t emit_out_of_range(checker *c, const access *a) {
    if ((a->opcode == SpvOpLoad || a->opcode == SpvOpStore) && checks_range(c, a) &&
        definition(c, a->at.type)->opcode == SpvOpTypeVector) {
        return emit_by_components(c, a);
    }
    uint32_t zero = a->type ? emit_zero(c, a->type) : 0;
    return moves_matrix(a->opcode) ? matrix_emit_straddling(c, a, zero) : zero;
}

uint32_t access_emit(checker *c, const access *a) {
    spirv_editor *editor = c->editor;
    if (!needs_check(c, a)) {
        return emit_unchecked(c, a);
    }
    uint32_t condition = emit_condition(c, a);
    uint32_t inside = edit_new_id(editor);
    uint32_t outside = edit_new_id(editor);
    uint32_t merge = edit_new_id(editor);
    emit_selection(c, condition, inside, outside, merge);
    if (checks_range(c, a)) {
        place_emit_idle_read(&c->finder, editor, a->at);
    }
    uint32_t value = emit_unchecked(c, a);
    emit_branch(c, merge);
    emit_label(c, outside);
    uint32_t substitute = emit_out_of_range(c, a);
    outside = c->label;
    emit_branch(c, merge);
    emit_label(c, merge);
    return a->type
               ? EDIT_VALUE(editor, SpvOpPhi, carried_type(c, a->type), value, inside, substitute, outside)
               : 0;
}

/* Like access_emit, but the result has the access's own type. */
static uint32_t emit_checked(checker *c, access a) {
    a.at = c->finder.places[a.operands[0]];
    return emit_carry(c, a.type, a.type, access_emit(c, &a));
}

/* Emits an OpCopyMemory as a load and a store. If it has two sets of memory operands, the first is the
 * target's. If it has one, that applies to both. */
static void emit_copy(checker *c, const spirv_instruction *copy) {
    const uint32_t have_operands = SpvMemoryAccessAlignedMask | SpvMemoryAccessMakePointerAvailableMask |
                                   SpvMemoryAccessMakePointerVisibleMask;
    const uint32_t *first_set = copy->words + 3;
    const uint32_t *end = copy->words + copy->word_count;
    const uint32_t *second_set =
        first_set < end ? first_set + 1 + __builtin_popcount(*first_set & have_operands) : end;
    uint32_t type = definition(c, definition(c, copy->uses[1])->type)->words[3];
    access load = {SpvOpLoad, type, {copy->uses[1]}, .operand_count = 1};
    add_operands(&load, second_set < end ? second_set : first_set, end);
    access store = {SpvOpStore, 0, {copy->uses[0], emit_checked(c, load)}, .operand_count = 2};
    add_operands(&store, first_set, second_set);
    emit_checked(c, store);
}

/* Rewriting the module. */

/* The label of the last part of a block, which is the block's own label if it is not split. */
static uint32_t last_label(checker *c, uint32_t label) {
    block *split = &c->blocks[label];
    if (split->last_check && !split->last_label) {
        split->last_label = edit_new_id(c->editor);
    }
    return split->last_check ? split->last_label : label;
}

/* A loop's merge instruction must stay in its header, so that block ends before its first check. */
static void end_loop_header(checker *c, const spirv_instruction *loop_merge) {
    size_t start = c->editor->out.size;
    spirv_emit_copy(&c->editor->out, loop_merge);
    /* A loop of one block is its own continue target, which moves to the block's last part. */
    if (loop_merge->uses[1] == c->original_label) {
        edit_patch_word(c->editor, start, 2, last_label(c, c->original_label));
    }
    uint32_t body = edit_new_id(c->editor);
    emit_branch(c, body);
    emit_label(c, body);
}

static bool rewrite_access(checker *c, const spirv_instruction *in, block *current) {
    bool copies = in->opcode == SpvOpCopyMemory;
    const access first = use_of(c, in, 0);
    const access second = use_of(c, in, copies ? 1 : 0);
    if (!needs_check(c, &first) && !needs_check(c, &second)) {
        return false;
    }
    if (current->loop_merge && !current->is_split) {
        end_loop_header(c, current->loop_merge);
    }
    current->is_split = true;
    if (copies) {
        emit_copy(c, in);
    } else {
        uint32_t value = emit_checked(c, access_of(c, in));
        if (in->type) {
            edit_emit(c->editor, SpvOpCopyObject, in->type, in->result, WORDS(value));
        }
    }
    if (in == current->last_check) {
        emit_branch(c, last_label(c, c->original_label));
        emit_label(c, current->last_label);
    }
    return true;
}

/* A driver may fetch the descriptor where the pointer is formed, so the index must be in range there. */
static bool rewrite_chain(checker *c, const spirv_instruction *chain) {
    place at = c->finder.places[chain->result];
    if (!place_may_lack_buffer(&c->finder, at) || c->finder.places[chain->uses[0]].element) {
        return false;
    }
    uint32_t element = place_emit_safe_element(&c->finder, c->editor, at);
    size_t start = c->editor->out.size;
    spirv_emit_copy(&c->editor->out, chain);
    edit_patch_word(c->editor, start, 4, element);
    return true;
}

static void rewrite_phi(checker *c, const spirv_instruction *phi) {
    size_t start = c->editor->out.size;
    spirv_emit_copy(&c->editor->out, phi);
    for (uint32_t word = 4; word < phi->word_count; word += 2) {
        edit_patch_word(c->editor, start, word, last_label(c, phi->words[word]));
    }
}

/* Declares the variables that the checks need, and lists them in the entry point's interface. */
static void rewrite_entry_point(checker *c, const spirv_instruction *entry) {
    text inputs = {0};
    text others = {0};
    if (c->adds_float16) {
        edit_require_capability(c->editor, SpvCapabilityFloat16);
    }
    places_declare(&c->finder, c->editor, &others);
    matrices_declare(c, entry, &inputs, &others);
    edit_emit_entry_point(c->editor, entry, &inputs, &others);
}

static bool rewrite(spirv_editor *editor, const spirv_instruction *in, void *user) {
    checker *c = user;
    c->editor = editor;
    block *current = &c->blocks[c->original_label];
    switch (in->opcode) {
    case SpvOpEntryPoint:
        rewrite_entry_point(c, in);
        return true;
    case SpvOpLabel:
        c->original_label = c->label = in->result;
        return false;
    case SpvOpPhi:
        rewrite_phi(c, in);
        return true;
    case SpvOpLoopMerge:
        return current->is_split;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        return rewrite_chain(c, in);
    default:
        return current->last_check && (is_access(in->opcode) || in->opcode == SpvOpCopyMemory) &&
               rewrite_access(c, in, current);
    }
}

static twq_status add_checks(checker *c, const spirv_module *module, bytes *words) {
    TRY(plan(c, module));
    if (c->has_checks) {
        TRY(spirv_edit(module, rewrite, c, words));
        uint32_t *version = (uint32_t *)words->data + SPIRV_VERSION_WORD;
        /* The checks use the StorageBuffer storage class, which came with SPIR-V 1.3. */
        *version = (uint32_t)max_u64(*version, SPIRV_VERSION_1_3);
    }
    return TWQ_OK;
}

twq_status shader_add_bounds_checks(const shader *module, bounds_check_request request, bytes *words,
                                    bool *is_complete) {
    *words = (bytes){0};
    twq_size3 size = module->interface.workgroup_size;
    uint64_t invocations = (uint64_t)size.x * size.y * size.z;
    checker c = {.request = request,
                 .is_complete = true,
                 .subgroup_count = (uint32_t)divide_up(invocations, request.least_subgroup_size)};
    spirv_module parsed;
    twq_status status = spirv_parse(shader_words(module), &parsed);
    if (status == TWQ_OK) {
        status = add_checks(&c, &parsed, words);
    }
    *is_complete = c.is_complete;
    places_free(&c.finder);
    spirv_free(&parsed);
    return status;
}
