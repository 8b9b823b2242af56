/* Bounds checks for cooperative matrices.
 *
 * Only the driver knows which invocation holds which element, so a matrix cannot be loaded or stored in part.
 * One that straddles the end of its range therefore passes through a shared array, the stage. The subgroup
 * copies between the stage and the buffer with ordinary, checked accesses.
 *
 * Each subgroup has its own part of the stage. One part under a lock would be smaller, but would hang on a
 * device whose subgroups do not run side by side. */
#include "base/numbers.h"
#include "shader/spirv/guard_state.h"

/* What a driver may add to a shared variable to align it. */
enum { SHARED_PADDING = 16 };

/* A matrix in memory: lines that lie a stride apart, which are its rows or its columns. */
typedef struct tile {
    uint32_t layout; /* ids, as the next is. The stride may be 0. */
    uint32_t stride;
    uint32_t line_count;
    uint32_t line_bytes;
    uint32_t scalar_bytes;
    uint32_t unit_bytes; /* of what the pointer points to, which the stride counts */
    bool is_of_subgroup;
} tile;

static uint32_t constant_of(const guard *g, uint32_t id) {
    uint64_t value = 0;
    spirv_constant(g->finder.module, id, &value);
    return (uint32_t)value;
}

static uint32_t layout_position(const access *a) {
    return a->type ? 1 : 2;
}

static tile tile_of(const guard *g, const access *a) {
    const spirv_instruction *matrix = definition(g, a->type ? a->type : definition(g, a->operands[1])->type);
    tile found = {
        .layout = a->operands[layout_position(a)],
        .stride = a->operands[layout_position(a) + 1],
        .scalar_bytes = (uint32_t)twq_type_size(spirv_scalar_type(g->finder.module, matrix->result)),
        .unit_bytes = (uint32_t)place_extent(&g->finder, a->at),
        .is_of_subgroup = constant_of(g, matrix->words[3]) == SpvScopeSubgroup,
    };
    bool by_rows = constant_of(g, found.layout) == SpvCooperativeMatrixLayoutRowMajorKHR;
    found.line_count = constant_of(g, matrix->words[by_rows ? 4 : 5]);
    found.line_bytes = constant_of(g, matrix->words[by_rows ? 5 : 4]) * found.scalar_bytes;
    return found;
}

uint32_t matrix_emit_fits(guard *g, const access *a) {
    tile shape = tile_of(g, a);
    const place_term lines = {a->at.terms, shape.stride, (shape.line_count - 1) * shape.unit_bytes};
    place last_line = a->at;
    last_line.terms = shape.stride ? &lines : lines.next;
    return place_emit_fits(&g->finder, g->editor, last_line, shape.line_bytes);
}

/* The copy steps through the buffer by changing the last index of the pointer's own access chain. */
static bool can_stage(const guard *g, const access *a, tile shape) {
    const spirv_instruction *chain = definition(g, a->operands[0]);
    return (chain->opcode == SpvOpAccessChain || chain->opcode == SpvOpInBoundsAccessChain) &&
           a->at.last_stride == shape.unit_bytes && shape.line_bytes % shape.unit_bytes == 0 &&
           chain->use_count > 1 && chain->use_count <= MAX_ACCESS_OPERANDS && shape.stride &&
           shape.is_of_subgroup && !g->is_only_stored[a->at.type] && g->request.matrices;
}

static uint32_t unit_count(tile shape) {
    return shape.line_count * shape.line_bytes / shape.unit_bytes;
}

void matrix_plan(guard *g, const access *a) {
    tile shape = tile_of(g, a);
    stage *needed = &g->stages[a->at.type];
    if (can_stage(g, a, shape) && unit_count(shape) > needed->length) {
        g->stage_bytes +=
            (uint64_t)(unit_count(shape) - needed->length) * shape.unit_bytes * g->subgroup_count;
        g->stage_bytes += needed->length == 0 ? SHARED_PADDING : 0;
        needed->length = unit_count(shape);
    }
}

static uint32_t word(guard *g, uint32_t value) {
    return edit_constant(g->editor, TWQ_TYPE_U32, 0, value);
}

static uint32_t word_type(guard *g) {
    return edit_number_type(g->editor, TWQ_TYPE_U32);
}

static uint32_t pointer_type(guard *g, SpvStorageClass storage, uint32_t pointee) {
    return edit_declare(g->editor, SpvOpTypePointer, 0, WORDS(storage, pointee));
}

static uint32_t declare_variable(guard *g, SpvStorageClass storage, uint32_t type, text *list) {
    uint32_t pointer = pointer_type(g, storage, type);
    uint32_t variable = edit_new_id(g->editor);
    spirv_emit(&g->editor->added[EDIT_DECLARATIONS], SpvOpVariable, WORDS(pointer, variable, storage));
    text_append(list, &variable, sizeof variable);
    return variable;
}

/* An entry point may list each built-in variable only once. */
static built_in find_or_declare_built_in(guard *g, const spirv_instruction *entry, SpvBuiltIn which,
                                         text *inputs) {
    FOR_EACH_INSTRUCTION(in, g->finder.module) {
        bool marks_it =
            in->opcode == SpvOpDecorate && in->words[2] == SpvDecorationBuiltIn && in->words[3] == which;
        for (uint32_t i = 0; marks_it && i < entry->use_count; i++) {
            if (entry->uses[i] == in->words[1]) {
                return (built_in){in->words[1], variable_type(g->finder.module, definition(g, in->words[1]))};
            }
        }
    }
    uint32_t variable = declare_variable(g, SpvStorageClassInput, word_type(g), inputs);
    spirv_emit(&g->editor->added[EDIT_DECORATIONS], SpvOpDecorate,
               WORDS(variable, SpvDecorationBuiltIn, which));
    return (built_in){variable, word_type(g)};
}

void matrices_declare(guard *g, const spirv_instruction *entry, text *inputs, text *others) {
    const spirv_module *module = g->finder.module;
    /* Shared blocks all alias, and no plain shared variable may stand beside them. */
    bool has_blocks = spirv_has_capability(module, SpvCapabilityWorkgroupMemoryExplicitLayoutKHR,
                                           SpvCapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR);
    if (g->stage_bytes == 0 || g->stage_bytes > g->request.spare_shared_bytes || has_blocks) {
        return;
    }
    for (uint32_t type = 1; type < module->id_count; type++) {
        if (g->stages[type].length > 0) {
            /* A type of its own: an equal one of the shader's may have an ArrayStride. */
            uint32_t length = word(g, g->stages[type].length * g->subgroup_count);
            uint32_t array = edit_new_id(g->editor);
            spirv_emit(&g->editor->added[EDIT_DECLARATIONS], SpvOpTypeArray, WORDS(array, type, length));
            g->stages[type].variable = declare_variable(g, SpvStorageClassWorkgroup, array, others);
        }
    }
    spirv_emit(&g->editor->added[EDIT_CAPABILITIES], SpvOpCapability, WORDS(SpvCapabilityGroupNonUniform));
    g->lane = find_or_declare_built_in(g, entry, SpvBuiltInSubgroupLocalInvocationId, inputs);
    g->subgroup = find_or_declare_built_in(g, entry, SpvBuiltInSubgroupId, inputs);
}

static uint32_t emit_built_in(guard *g, built_in wanted) {
    uint32_t value = EDIT_VALUE(g->editor, SpvOpLoad, wanted.type, wanted.variable);
    return EDIT_VALUE(g->editor, SpvOpBitcast, word_type(g), value);
}

/* Shaders with cooperative matrices follow the Vulkan memory model, which needs all these semantics. */
static void emit_subgroup_barrier(guard *g) {
    const uint32_t semantics = SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask |
                               SpvMemorySemanticsMakeAvailableMask | SpvMemorySemanticsMakeVisibleMask;
    uint32_t scope = word(g, SpvScopeSubgroup);
    spirv_emit(&g->editor->out, SpvOpControlBarrier, WORDS(scope, scope, word(g, semantics)));
}

/* The unit at an index of the subgroup's own part of the stage. */
static uint32_t emit_stage_pointer(guard *g, const access *a, uint32_t index) {
    const stage *used = &g->stages[a->at.type];
    uint32_t subgroup = emit_built_in(g, g->subgroup);
    uint32_t length = word(g, used->length);
    uint32_t start = EDIT_VALUE(g->editor, SpvOpIMul, word_type(g), subgroup, length);
    uint32_t position = EDIT_VALUE(g->editor, SpvOpIAdd, word_type(g), start, index);
    return EDIT_VALUE(g->editor, SpvOpAccessChain, pointer_type(g, SpvStorageClassWorkgroup, a->at.type),
                      used->variable, position);
}

/* The pointer that lies `distance` units past the matrix's own. */
static uint32_t emit_buffer_pointer(guard *g, const access *a, uint32_t distance) {
    const spirv_instruction *chain = definition(g, a->operands[0]);
    uint32_t operands[MAX_ACCESS_OPERANDS] = {0};
    for (uint32_t i = 0; i < chain->use_count; i++) {
        operands[i] = chain->uses[i];
    }
    uint32_t *last = &operands[chain->use_count - 1];
    uint32_t first = place_emit_word(&g->finder, g->editor, *last);
    *last = EDIT_VALUE(g->editor, SpvOpIAdd, word_type(g), first, distance);
    return place_emit_pointer(&g->finder, g->editor, a->at, chain->type, operands, chain->use_count);
}

/* Copies the unit at an index of the stage, from the buffer or to it. */
static void emit_copy_unit(guard *g, const access *a, tile shape, uint32_t index) {
    spirv_editor *editor = g->editor;
    uint32_t type = word_type(g);
    uint32_t line_units = word(g, shape.line_bytes / shape.unit_bytes);
    uint32_t stride = place_emit_word(&g->finder, editor, shape.stride);
    uint32_t line = EDIT_VALUE(editor, SpvOpUDiv, type, index, line_units);
    uint32_t within_line = EDIT_VALUE(editor, SpvOpUMod, type, index, line_units);
    uint32_t line_start = EDIT_VALUE(editor, SpvOpIMul, type, line, stride);
    const place_term distance = {a->at.terms, EDIT_VALUE(editor, SpvOpIAdd, type, line_start, within_line),
                                 shape.unit_bytes};
    uint32_t staged = emit_stage_pointer(g, a, index);

    access unit = {a->type ? SpvOpLoad : SpvOpStore, a->type ? a->at.type : 0, .at = a->at,
                   .is_part_of_matrix = true};
    unit.at.terms = &distance;
    unit.operands[unit.operand_count++] = emit_buffer_pointer(g, a, distance.index);
    if (!a->type) {
        unit.operands[unit.operand_count++] =
            EDIT_VALUE(editor, SpvOpLoad, a->at.type, staged, SpvMemoryAccessNonPrivatePointerMask);
    }
    for (uint32_t i = layout_position(a) + 2; i < a->operand_count; i++) { /* the memory operands */
        unit.operands[unit.operand_count++] = a->operands[i];
    }
    access_limit_alignment(&unit, shape.scalar_bytes);
    uint32_t loaded = guard_emit_access(g, &unit);
    if (a->type) {
        spirv_emit(&editor->out, SpvOpStore, WORDS(staged, loaded, SpvMemoryAccessNonPrivatePointerMask));
    }
}

/* for (index = lane; index < units; index += lanes). In a larger subgroup, some lanes repeat others' work. */
static void emit_copy(guard *g, const access *a, tile shape) {
    spirv_editor *editor = g->editor;
    uint32_t lane = emit_built_in(g, g->lane);
    uint32_t before = g->label;
    uint32_t header = edit_new_id(editor);
    uint32_t body = edit_new_id(editor);
    uint32_t step = edit_new_id(editor);
    uint32_t end = edit_new_id(editor);
    uint32_t next_index = edit_new_id(editor);
    uint32_t units = word(g, unit_count(shape));
    uint32_t lanes = word(g, g->request.least_subgroup_size);
    emit_branch(g, header);
    emit_label(g, header);
    uint32_t index = EDIT_VALUE(editor, SpvOpPhi, word_type(g), lane, before, next_index, step);
    uint32_t goes_on = EDIT_VALUE(editor, SpvOpULessThan, edit_bool_type(editor), index, units);
    spirv_emit(&editor->out, SpvOpLoopMerge, WORDS(end, step, SpvLoopControlDontUnrollMask));
    spirv_emit(&editor->out, SpvOpBranchConditional, WORDS(goes_on, body, end));
    emit_label(g, body);
    emit_copy_unit(g, a, shape, index);
    emit_branch(g, step);
    emit_label(g, step);
    edit_emit(editor, SpvOpIAdd, word_type(g), next_index, WORDS(index, lanes));
    emit_branch(g, header);
    emit_label(g, end);
}

static uint32_t emit_through_stage(guard *g, const access *a, tile shape) {
    spirv_editor *editor = g->editor;
    uint32_t line_units = word(g, shape.line_bytes / shape.unit_bytes);
    uint32_t start = emit_stage_pointer(g, a, word(g, 0));
    emit_subgroup_barrier(g); /* the stage's last use has ended */
    if (a->type) {
        emit_copy(g, a, shape);
        emit_subgroup_barrier(g);
        return EDIT_VALUE(editor, a->opcode, a->type, start, shape.layout, line_units,
                          SpvMemoryAccessNonPrivatePointerMask);
    }
    spirv_emit(&editor->out, a->opcode,
               WORDS(start, a->operands[1], shape.layout, line_units, SpvMemoryAccessNonPrivatePointerMask));
    emit_subgroup_barrier(g);
    emit_copy(g, a, shape);
    return 0;
}

uint32_t matrix_emit_straddling(guard *g, const access *a, uint32_t zero) {
    tile shape = tile_of(g, a);
    if (!g->stages[a->at.type].variable || !can_stage(g, a, shape)) {
        return zero;
    }
    uint32_t starts_in_range = place_emit_fits(&g->finder, g->editor, a->at, shape.scalar_bytes);
    uint32_t skipped = g->label;
    uint32_t body = edit_new_id(g->editor);
    uint32_t end = edit_new_id(g->editor);
    emit_selection(g, starts_in_range, body, end, end);
    uint32_t loaded = emit_through_stage(g, a, shape);
    uint32_t staged = g->label;
    emit_branch(g, end);
    emit_label(g, end);
    return a->type ? EDIT_VALUE(g->editor, SpvOpPhi, a->type, loaded, staged, zero, skipped) : 0;
}
