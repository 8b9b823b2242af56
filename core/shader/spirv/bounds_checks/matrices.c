/* Bounds checks for cooperative matrices.
 *
 * Only the driver knows which invocation holds which element, so a matrix cannot be loaded or stored in part.
 * One that straddles the end of its range therefore passes through a shared array, the stage. The subgroup
 * copies between the stage and the buffer with ordinary, checked accesses.
 *
 * Each subgroup has its own part of the stage. One part under a lock would be smaller, but would hang on a
 * device whose subgroups do not run side by side. */
#include "base/numbers.h"
#include "shader/spirv/bounds_checks/checker.h"

/* What a driver may add to a shared variable to align it. */
enum { SHARED_PADDING = 16 };

/* A matrix in memory is a number of lines that lie a stride apart. The lines are its rows or its columns. */
typedef struct tile {
    uint32_t layout; /* the id of the layout operand */
    uint32_t stride; /* the id of the stride operand; 0 if there is none */
    uint32_t line_count;
    uint32_t line_bytes;
    uint32_t scalar_bytes;
    uint32_t unit_bytes; /* the size of what the pointer points to; the stride counts these units */
    bool is_of_subgroup;
} tile;

static uint32_t constant_of(const checker *c, uint32_t id) {
    uint64_t value = 0;
    spirv_constant(c->finder.module, id, &value);
    return (uint32_t)value;
}

static uint32_t layout_position(const access *a) {
    return a->type ? 1 : 2;
}

static tile tile_of(const checker *c, const access *a) {
    const spirv_instruction *matrix = definition(c, a->type ? a->type : definition(c, a->operands[1])->type);
    tile found = {
        .layout = a->operands[layout_position(a)],
        .stride = a->operands[layout_position(a) + 1],
        .scalar_bytes = (uint32_t)twq_type_size(spirv_scalar_type(c->finder.module, matrix->result)),
        .unit_bytes = (uint32_t)place_extent(&c->finder, a->at),
        .is_of_subgroup = constant_of(c, matrix->words[3]) == SpvScopeSubgroup,
    };
    bool by_rows = constant_of(c, found.layout) == SpvCooperativeMatrixLayoutRowMajorKHR;
    found.line_count = constant_of(c, matrix->words[by_rows ? 4 : 5]);
    found.line_bytes = constant_of(c, matrix->words[by_rows ? 5 : 4]) * found.scalar_bytes;
    return found;
}

uint32_t matrix_emit_fits(checker *c, const access *a) {
    tile shape = tile_of(c, a);
    const place_term lines = {a->at.terms, shape.stride, (shape.line_count - 1) * shape.unit_bytes};
    place last_line = a->at;
    last_line.terms = shape.stride ? &lines : lines.next;
    return place_emit_fits(&c->finder, c->editor, last_line, shape.line_bytes);
}

/* Whether the matrix can pass through the stage. The copy steps through the buffer by changing the last index
 * of the pointer's own access chain, so there must be such a chain. */
static bool can_stage(const checker *c, const access *a, tile shape) {
    const spirv_instruction *chain = definition(c, a->operands[0]);
    return (chain->opcode == SpvOpAccessChain || chain->opcode == SpvOpInBoundsAccessChain) &&
           a->at.last_stride == shape.unit_bytes && shape.line_bytes % shape.unit_bytes == 0 &&
           chain->use_count > 1 && chain->use_count <= MAX_ACCESS_OPERANDS && shape.stride &&
           shape.is_of_subgroup && !c->is_only_stored[a->at.type] && c->request.matrices;
}

static uint32_t unit_count(tile shape) {
    return shape.line_count * shape.line_bytes / shape.unit_bytes;
}

void matrix_plan(checker *c, const access *a) {
    tile shape = tile_of(c, a);
    stage *needed = &c->stages[a->at.type];
    if (can_stage(c, a, shape) && unit_count(shape) > needed->length) {
        c->stage_bytes +=
            (uint64_t)(unit_count(shape) - needed->length) * shape.unit_bytes * c->subgroup_count;
        c->stage_bytes += needed->length == 0 ? SHARED_PADDING : 0;
        needed->length = unit_count(shape);
    }
}

static uint32_t word(checker *c, uint32_t value) {
    return edit_constant(c->editor, TWQ_TYPE_U32, 0, value);
}

static uint32_t word_type(checker *c) {
    return edit_number_type(c->editor, TWQ_TYPE_U32);
}

static uint32_t pointer_type(checker *c, SpvStorageClass storage, uint32_t pointee) {
    return edit_declare(c->editor, SpvOpTypePointer, 0, WORDS(storage, pointee));
}

void matrices_declare(checker *c, const spirv_instruction *entry, text *inputs, text *others) {
    const spirv_module *module = c->finder.module;
    /* Shared blocks all alias, and no plain shared variable may stand beside them. */
    bool has_blocks = spirv_has_capability(module, SpvCapabilityWorkgroupMemoryExplicitLayoutKHR,
                                           SpvCapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR);
    if (c->stage_bytes == 0 || c->stage_bytes > c->request.spare_shared_bytes || has_blocks) {
        return;
    }
    for (uint32_t type = 1; type < module->id_count; type++) {
        if (c->stages[type].length > 0) {
            /* The array gets a new type, because an equal one in the shader may have an ArrayStride. */
            uint32_t length = word(c, c->stages[type].length * c->subgroup_count);
            uint32_t array = edit_new_id(c->editor);
            spirv_emit(&c->editor->added[EDIT_DECLARATIONS], SpvOpTypeArray, WORDS(array, type, length));
            c->stages[type].variable =
                edit_declare_variable(c->editor, SpvStorageClassWorkgroup, array, others);
        }
    }
    edit_require_capability(c->editor, SpvCapabilityGroupNonUniform);
    c->lane = edit_find_built_in(c->editor, entry, SpvBuiltInSubgroupLocalInvocationId, word_type(c), inputs);
    c->subgroup = edit_find_built_in(c->editor, entry, SpvBuiltInSubgroupId, word_type(c), inputs);
}

static uint32_t emit_built_in(checker *c, edit_built_in wanted) {
    uint32_t value = EDIT_VALUE(c->editor, SpvOpLoad, wanted.type, wanted.variable);
    return EDIT_VALUE(c->editor, SpvOpBitcast, word_type(c), value);
}

/* Shaders with cooperative matrices follow the Vulkan memory model, which needs all these semantics. */
static void emit_subgroup_barrier(checker *c) {
    const uint32_t semantics = SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask |
                               SpvMemorySemanticsMakeAvailableMask | SpvMemorySemanticsMakeVisibleMask;
    uint32_t scope = word(c, SpvScopeSubgroup);
    spirv_emit(&c->editor->out, SpvOpControlBarrier, WORDS(scope, scope, word(c, semantics)));
}

/* Emits a pointer to the unit at an index of this subgroup's part of the stage. */
static uint32_t emit_stage_pointer(checker *c, const access *a, uint32_t index) {
    const stage *used = &c->stages[a->at.type];
    uint32_t subgroup = emit_built_in(c, c->subgroup);
    uint32_t length = word(c, used->length);
    uint32_t start = EDIT_VALUE(c->editor, SpvOpIMul, word_type(c), subgroup, length);
    uint32_t position = EDIT_VALUE(c->editor, SpvOpIAdd, word_type(c), start, index);
    return EDIT_VALUE(c->editor, SpvOpAccessChain, pointer_type(c, SpvStorageClassWorkgroup, a->at.type),
                      used->variable, position);
}

/* Emits the pointer that lies `distance` units past the matrix's own. */
static uint32_t emit_buffer_pointer(checker *c, const access *a, uint32_t distance) {
    const spirv_instruction *chain = definition(c, a->operands[0]);
    uint32_t operands[MAX_ACCESS_OPERANDS] = {0};
    for (uint32_t i = 0; i < chain->use_count; i++) {
        operands[i] = chain->uses[i];
    }
    uint32_t *last = &operands[chain->use_count - 1];
    uint32_t first = place_emit_word(&c->finder, c->editor, *last);
    *last = EDIT_VALUE(c->editor, SpvOpIAdd, word_type(c), first, distance);
    return place_emit_pointer(&c->finder, c->editor, a->at, chain->type, operands, chain->use_count);
}

/* Copies one unit between the buffer and an index of the stage, in the direction of the matrix's access. */
static void emit_copy_unit(checker *c, const access *a, tile shape, uint32_t index) {
    spirv_editor *editor = c->editor;
    uint32_t type = word_type(c);
    uint32_t line_units = word(c, shape.line_bytes / shape.unit_bytes);
    uint32_t stride = place_emit_word(&c->finder, editor, shape.stride);
    uint32_t line = EDIT_VALUE(editor, SpvOpUDiv, type, index, line_units);
    uint32_t within_line = EDIT_VALUE(editor, SpvOpUMod, type, index, line_units);
    uint32_t line_start = EDIT_VALUE(editor, SpvOpIMul, type, line, stride);
    const place_term distance = {a->at.terms, EDIT_VALUE(editor, SpvOpIAdd, type, line_start, within_line),
                                 shape.unit_bytes};
    uint32_t staged = emit_stage_pointer(c, a, index);

    access unit = {a->type ? SpvOpLoad : SpvOpStore, a->type ? a->at.type : 0, .at = a->at,
                   .is_part_of_matrix = true};
    unit.at.terms = &distance;
    unit.operands[unit.operand_count++] = emit_buffer_pointer(c, a, distance.index);
    if (!a->type) {
        unit.operands[unit.operand_count++] =
            EDIT_VALUE(editor, SpvOpLoad, a->at.type, staged, SpvMemoryAccessNonPrivatePointerMask);
    }
    /* The unit's access keeps the matrix's memory operands. */
    for (uint32_t i = layout_position(a) + 2; i < a->operand_count; i++) {
        unit.operands[unit.operand_count++] = a->operands[i];
    }
    access_limit_alignment(&unit, shape.scalar_bytes);
    uint32_t loaded = access_emit(c, &unit);
    if (a->type) {
        spirv_emit(&editor->out, SpvOpStore, WORDS(staged, loaded, SpvMemoryAccessNonPrivatePointerMask));
    }
}

/* Emits the loop `for (index = lane; index < units; index += lanes)` that copies every unit. `lanes` is the
 * smallest subgroup size, so in a larger subgroup some lanes repeat the work of others. */
static void emit_copy(checker *c, const access *a, tile shape) {
    spirv_editor *editor = c->editor;
    uint32_t lane = emit_built_in(c, c->lane);
    uint32_t before = c->label;
    uint32_t header = edit_new_id(editor);
    uint32_t body = edit_new_id(editor);
    uint32_t continue_target = edit_new_id(editor);
    uint32_t end = edit_new_id(editor);
    uint32_t next_index = edit_new_id(editor);
    uint32_t units = word(c, unit_count(shape));
    uint32_t lanes = word(c, c->request.least_subgroup_size);
    emit_branch(c, header);
    emit_label(c, header);
    uint32_t index = EDIT_VALUE(editor, SpvOpPhi, word_type(c), lane, before, next_index, continue_target);
    uint32_t goes_on = EDIT_VALUE(editor, SpvOpULessThan, edit_bool_type(editor), index, units);
    spirv_emit(&editor->out, SpvOpLoopMerge, WORDS(end, continue_target, SpvLoopControlDontUnrollMask));
    spirv_emit(&editor->out, SpvOpBranchConditional, WORDS(goes_on, body, end));
    emit_label(c, body);
    emit_copy_unit(c, a, shape, index);
    emit_branch(c, continue_target);
    emit_label(c, continue_target);
    edit_emit(editor, SpvOpIAdd, word_type(c), next_index, WORDS(index, lanes));
    emit_branch(c, header);
    emit_label(c, end);
}

static uint32_t emit_through_stage(checker *c, const access *a, tile shape) {
    spirv_editor *editor = c->editor;
    uint32_t line_units = word(c, shape.line_bytes / shape.unit_bytes);
    uint32_t start = emit_stage_pointer(c, a, word(c, 0));
    emit_subgroup_barrier(c); /* waits for the stage's previous use */
    if (a->type) {
        emit_copy(c, a, shape);
        emit_subgroup_barrier(c);
        return EDIT_VALUE(editor, a->opcode, a->type, start, shape.layout, line_units,
                          SpvMemoryAccessNonPrivatePointerMask);
    }
    spirv_emit(&editor->out, a->opcode,
               WORDS(start, a->operands[1], shape.layout, line_units, SpvMemoryAccessNonPrivatePointerMask));
    emit_subgroup_barrier(c);
    emit_copy(c, a, shape);
    return 0;
}

uint32_t matrix_emit_straddling(checker *c, const access *a, uint32_t zero) {
    tile shape = tile_of(c, a);
    if (!c->stages[a->at.type].variable || !can_stage(c, a, shape)) {
        return zero;
    }
    uint32_t starts_in_range = place_emit_fits(&c->finder, c->editor, a->at, shape.scalar_bytes);
    uint32_t skipped = c->label;
    uint32_t body = edit_new_id(c->editor);
    uint32_t end = edit_new_id(c->editor);
    emit_selection(c, starts_in_range, body, end, end);
    uint32_t loaded = emit_through_stage(c, a, shape);
    uint32_t staged = c->label;
    emit_branch(c, end);
    emit_label(c, end);
    return a->type ? EDIT_VALUE(c->editor, SpvOpPhi, a->type, loaded, staged, zero, skipped) : 0;
}
