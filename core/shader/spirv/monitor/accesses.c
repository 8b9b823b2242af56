/* Emits the call that checks an access. The check adds no branch around the access. A stray one is made
 * harmless by the backend in a bound buffer, by a sink if it goes through an address, and by clamping its
 * indices anywhere else. */
#include <spirv/unified1/GLSL.std.450.h>

#include "base/numbers.h"
#include "shader/spirv/monitor/instrument.h"

/* The ids of what the variable indices of a path come to. */
typedef struct emitted_indices {
    uint32_t in_range; /* those whose arrays have a length */
    uint32_t recorded; /* a vector of the first few */
    uint32_t offset;   /* in the unit that was asked for, without the index into a run-time array */
    uint32_t buffer;   /* the index into an array of buffers, or 0 */
    uint32_t element;  /* the index into a run-time array */
    uint32_t element_stride;
} emitted_indices;

/* Converts an index to a word, in which a negative one is huge. */
static uint32_t emit_index(instrumenter *state, uint32_t index) {
    spirv_editor *editor = state->editor;
    uint32_t type = spirv_definition(editor->module, index)->type;
    twq_type number = spirv_scalar_type(editor->module, type);
    uint32_t width = spirv_type_width(number);
    uint32_t low = EDIT_VALUE(editor, width == 32 ? SpvOpBitcast : SpvOpSConvert, word_type(state), index);
    if (width <= 32) {
        return low;
    }
    /* The index fits if it lies from -2^31 to below 2^32. */
    uint32_t raised =
        EDIT_VALUE(editor, SpvOpIAdd, type, index, edit_constant(editor, number, 0, HUGE_INDEX));
    uint32_t limit = edit_constant(editor, number, 0, 3 * (uint64_t)HUGE_INDEX);
    uint32_t fits = EDIT_VALUE(editor, SpvOpULessThan, edit_bool_type(editor), raised, limit);
    return EDIT_VALUE(editor, SpvOpSelect, word_type(state), fits, low, word(state, HUGE_INDEX));
}

static uint32_t emit_times(instrumenter *state, uint32_t value, uint32_t factor) {
    return EDIT_VALUE(state->editor, SpvOpIMul, word_type(state), value, word(state, factor));
}

static uint32_t emit_sum(instrumenter *state, uint32_t a, uint32_t b) {
    return EDIT_VALUE(state->editor, SpvOpIAdd, word_type(state), a, b);
}

static emitted_indices emit_indices(instrumenter *state, const path *at, uint32_t unit_bytes) {
    spirv_editor *editor = state->editor;
    uint32_t truth = edit_bool_type(editor);
    uint32_t zero = word(state, 0);
    uint32_t recorded[RECORDED_INDICES] = {zero, zero, zero, zero};
    uint32_t count = 0;
    emitted_indices found = {
        .in_range = edit_declare(editor, SpvOpConstantTrue, truth, NULL, 0),
        .offset = word(state, (uint32_t)min_u64(at->offset / unit_bytes, UINT32_MAX)),
        .element = zero,
        .element_stride = 1,
    };
    for (const path_step *step = at->steps; step < at->steps + at->step_count; step++) {
        if (!step->is_variable) {
            continue;
        }
        uint32_t index = emit_index(state, step->index);
        if (count < RECORDED_INDICES) {
            recorded[count++] = index;
        }
        if (step->length == 0) {
            found.element = index;
            found.element_stride = (uint32_t)max_u64(step->stride, 1);
            continue;
        }
        uint32_t is_less = EDIT_VALUE(editor, SpvOpULessThan, truth, index, word(state, step->length));
        found.in_range = EDIT_VALUE(editor, SpvOpLogicalAnd, truth, found.in_range, is_less);
        found.offset = emit_sum(state, found.offset, emit_times(state, index, step->stride / unit_bytes));
        found.buffer = step->picks_buffer ? index : found.buffer;
    }
    found.recorded = edit_emit(editor, SpvOpCompositeConstruct, words_type(state, RECORDED_INDICES), 0,
                               recorded, RECORDED_INDICES);
    return found;
}

/* The distance between a matrix's rows. */
static uint32_t emit_pitch(instrumenter *state, const planned_site *access, uint32_t unit_bytes) {
    if (!access->rows.stride_word) {
        return word(state, 0);
    }
    uint32_t stride = emit_index(state, access->instruction->words[access->rows.stride_word]);
    return emit_times(state, stride, access->rows.unit_bytes / unit_bytes);
}

/* The arguments that every check begins with. */
#define SITE_ARGUMENTS(state, access, found) word(state, (access)->number), (found).in_range, (found).recorded

static void emit_buffer_check(instrumenter *state, const planned_site *access) {
    const monitor_site *site = &access->site;
    emitted_indices found = emit_indices(state, access->at, 1);
    uint32_t slot =
        found.buffer ? emit_sum(state, word(state, site->slot), found.buffer) : word(state, site->slot);
    uint32_t pitch = emit_pitch(state, access, 1);
    const uint32_t arguments[] = {SITE_ARGUMENTS(state, access, found),
                                  word(state, site->mode),
                                  slot,
                                  found.offset,
                                  found.element,
                                  word(state, found.element_stride),
                                  word(state, access->size),
                                  word(state, site->alignment),
                                  word(state, access->rows.count),
                                  pitch};
    library_call(&state->library, state->editor, site->is_matrix ? "monitor_buffer_matrix" : "monitor_buffer",
                 arguments, COUNT_OF(arguments) - (site->is_matrix ? 0 : 2));
}

/* Emits the bits that a store writes as a vector of four words. Returns 0 if they are too many, or if it is
 * no store. */
static uint32_t emit_stored_value(instrumenter *state, const spirv_instruction *in) {
    uint32_t zero = word(state, 0);
    uint32_t words[MOST_VALUE_WORDS] = {zero, zero, zero, zero};
    uint32_t count = in->opcode == SpvOpStore ? emit_bits(state, in->operands[1], words) : 0;
    return count == 0 || count > 4
               ? 0
               : edit_emit(state->editor, SpvOpCompositeConstruct, words_type(state, 4), 0, words, 4);
}

static void emit_shared_check(instrumenter *state, const planned_site *access) {
    const shared_area *area = access->area;
    emitted_indices found = emit_indices(state, access->at, area->cell_bytes);
    uint32_t first = emit_sum(state, word(state, area->first_cell), found.offset);
    uint32_t count = word(state, access->size / area->cell_bytes);
    uint32_t line = word(state, access->line);
    if (access->site.is_matrix) {
        uint32_t pitch = emit_pitch(state, access, area->cell_bytes);
        CALL(state, "monitor_shared_matrix", SITE_ARGUMENTS(state, access, found),
             word(state, access->site.mode), line, first, count, word(state, access->rows.count), pitch,
             word(state, area->first_cell + area->bytes / area->cell_bytes));
        return;
    }
    uint32_t value = emit_stored_value(state, access->instruction);
    uint32_t mode = word(state, access->site.mode | (value ? MODE_HAS_VALUE : 0));
    CALL(state, "monitor_shared", SITE_ARGUMENTS(state, access, found), mode, line, first, count,
         value ? value : found.recorded);
}

/* Emits a path's access chain again, from another root. A pointer that was cast from the path's own address
 * would not have the layout that a matrix takes from its block. */
static uint32_t emit_chain_from(instrumenter *state, uint32_t root, const path *at, uint32_t type) {
    text operands = {0};
    text_append(&operands, &root, sizeof root);
    for (uint32_t i = 0; i < at->step_count; i++) {
        text_append(&operands, &at->steps[i].index, sizeof(uint32_t));
    }
    state->editor->out.failed |= operands.failed;
    uint32_t pointer = at->step_count == 0 ? root
                                           : edit_emit(state->editor, SpvOpAccessChain, type, 0,
                                                       (const uint32_t *)operands.data,
                                                       (uint32_t)(operands.size / sizeof root));
    text_free(&operands);
    return pointer;
}

/* A matrix that goes to a sink has its rows side by side there. */
static void redirect_stride(instrumenter *state, const planned_site *access, uint32_t outcome) {
    spirv_editor *editor = state->editor;
    uint32_t *stride = &state->words[access->rows.stride_word];
    uint32_t is_kept =
        EDIT_VALUE(editor, SpvOpINotEqual, edit_bool_type(editor),
                   EDIT_VALUE(editor, SpvOpCompositeExtract, word_type(state), outcome, 2), word(state, 0));
    uint32_t own = emit_index(state, *stride);
    *stride = EDIT_VALUE(editor, SpvOpSelect, word_type(state), is_kept, own,
                         word(state, access->size / access->rows.unit_bytes));
}

static void emit_address_check(instrumenter *state, const planned_site *access) {
    spirv_editor *editor = state->editor;
    const path *at = access->at;
    uint32_t *pointer = &state->words[access->pointer_word];
    emitted_indices found = emit_indices(state, at, 1);
    uint32_t pair = words_type(state, 2);
    uint32_t root = EDIT_VALUE(editor, SpvOpBitcast, pair, at->root);
    uint32_t address = EDIT_VALUE(editor, SpvOpBitcast, pair, *pointer);
    uint32_t pitch = emit_pitch(state, access, 1);
    uint32_t outcome =
        CALL(state, "monitor_address", SITE_ARGUMENTS(state, access, found), word(state, access->site.mode),
             root, address, word(state, access->size), word(state, access->site.alignment),
             word(state, (uint32_t)max_u64(access->rows.count, 1)), pitch);
    root = EDIT_VALUE(editor, SpvOpVectorShuffle, pair, outcome, outcome, 0, 1);
    root = EDIT_VALUE(editor, SpvOpBitcast, spirv_definition(editor->module, at->root)->type, root);
    *pointer = emit_chain_from(state, root, at, spirv_definition(editor->module, *pointer)->type);
    if (access->rows.stride_word) {
        redirect_stride(state, access, outcome);
    }
}

static uint32_t emit_clamped(instrumenter *state, const path_step *step) {
    uint32_t index = emit_index(state, step->index);
    return EDIT_VALUE(state->editor, SpvOpExtInst, word_type(state), edit_extended_set(state->editor),
                      GLSLstd450UMin, index, word(state, step->length - 1));
}

static void emit_local_check(instrumenter *state, const planned_site *access) {
    const spirv_instruction *in = access->instruction;
    emitted_indices found = emit_indices(state, access->at, 1);
    CALL(state, access->is_unrolled ? "monitor_unrolled_indices" : "monitor_indices",
         SITE_ARGUMENTS(state, access, found));
    if (in->opcode == SpvOpVectorExtractDynamic || in->opcode == SpvOpVectorInsertDynamic) {
        state->words[in->word_count - 1] = emit_clamped(state, access->at->steps);
    }
}

void emit_access_check(instrumenter *state, const planned_site *access) {
    if (access->site.kind == SITE_BUFFER) {
        emit_buffer_check(state, access);
    } else if (access->site.kind == SITE_SHARED) {
        emit_shared_check(state, access);
    } else if (access->site.kind == SITE_ADDRESS) {
        emit_address_check(state, access);
    } else {
        emit_local_check(state, access);
    }
}

void clamp_chain(instrumenter *state, const spirv_instruction *chain) {
    const path *at = &state->plan->finder.paths[chain->result];
    if (at->storage == SpvStorageClassStorageBuffer || at->storage == SpvStorageClassUniform ||
        at->storage == SpvStorageClassPhysicalStorageBuffer ||
        at->storage == SpvStorageClassUniformConstant || at->step_count == 0) {
        return;
    }
    for (uint32_t i = 1; i < chain->use_count; i++) {
        const path_step *step = &at->steps[at->step_count - chain->use_count + i];
        if (step->is_variable && step->length > 0) {
            state->words[chain->use_positions[i]] = emit_clamped(state, step);
        }
    }
}
