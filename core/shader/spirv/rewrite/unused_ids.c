/* The rewrite that drops the variables, constants and types that no code uses. The optimiser has a pass for
 * this, but it silently does nothing in a module with an extension that is not on its list. */
#include "shader/spirv/rewrite/edit.h"
#include "shader/spirv/rewrite/rewrite.h"

typedef struct marker {
    const spirv_module *module;
    bool keeps_interface;
    bool *used;        /* by id */
    uint32_t *pending; /* a stack of the ids that are marked, but whose own operands are not yet */
    uint32_t pending_count;
    uint32_t float_widths; /* the widths of the float types that are used, ORed together */
} marker;

static bool can_be_dropped(const spirv_instruction *instruction) {
    SpvOp opcode = instruction->opcode;
    bool is_declaration = !instruction->in_function && instruction->result && opcode != SpvOpString &&
                          opcode != SpvOpExtInstImport && opcode != SpvOpDecorationGroup;
    return is_declaration || opcode == SpvOpVariable || opcode == SpvOpUndef;
}

static bool is_interface(const spirv_instruction *instruction) {
    return spirv_is_variable_in(instruction, SpvStorageClassStorageBuffer) ||
           spirv_is_variable_in(instruction, SpvStorageClassUniform) ||
           spirv_is_variable_in(instruction, SpvStorageClassPushConstant);
}

/* Whether the instruction only says something about its first id, and so goes if that goes. */
static bool is_annotation(SpvOp opcode) {
    return opcode == SpvOpName || opcode == SpvOpMemberName || opcode == SpvOpDecorate ||
           opcode == SpvOpMemberDecorate || opcode == SpvOpDecorateId || opcode == SpvOpDecorateString ||
           opcode == SpvOpMemberDecorateString || opcode == SpvOpTypeForwardPointer;
}

static void mark(marker *state, uint32_t id) {
    if (id && !state->used[id]) {
        state->used[id] = true;
        state->pending[state->pending_count++] = id;
    }
}

static void mark_operands(marker *state, const spirv_instruction *instruction, uint32_t first) {
    mark(state, instruction->type);
    for (uint32_t i = first; i < instruction->use_count; i++) {
        mark(state, instruction->uses[i]);
    }
}

static void mark_all(marker *state) {
    FOR_EACH_INSTRUCTION(instruction, state->module) {
        if ((!can_be_dropped(instruction) && instruction->opcode != SpvOpEntryPoint) ||
            (state->keeps_interface && is_interface(instruction))) {
            mark(state, instruction->result);
            mark_operands(state, instruction, is_annotation(instruction->opcode) ? 1 : 0);
        }
    }
    while (state->pending_count > 0) {
        const spirv_instruction *next =
            spirv_definition(state->module, state->pending[--state->pending_count]);
        mark_operands(state, next, 0);
        state->float_widths |= next->opcode == SpvOpTypeFloat ? next->operands[0] : 0;
    }
}

static bool is_kept(const marker *state, const spirv_instruction *instruction) {
    if (is_annotation(instruction->opcode)) {
        return state->used[instruction->uses[0]];
    }
    if (instruction->opcode == SpvOpExecutionMode &&
        instruction->operands[1] >= SpvExecutionModeDenormPreserve &&
        instruction->operands[1] <= SpvExecutionModeRoundingModeRTZ) {
        return state->float_widths & instruction->operands[2];
    }
    return !instruction->result || state->used[instruction->result];
}

/* The instruction ends with the entry point's variables, which are all its ids but the first. */
static void emit_entry_point(const marker *state, const spirv_instruction *entry, text *out) {
    uint32_t head = entry->word_count - (entry->use_count - 1);
    uint32_t length = head;
    for (uint32_t i = head; i < entry->word_count; i++) {
        length += state->used[entry->words[i]];
    }
    const uint32_t first_word = length << SpvWordCountShift | SpvOpEntryPoint;
    text_append(out, &first_word, sizeof first_word);
    for (uint32_t i = 1; i < entry->word_count; i++) {
        if (i < head || state->used[entry->words[i]]) {
            text_append(out, &entry->words[i], sizeof(uint32_t));
        }
    }
}

static twq_status copy_marked(const marker *state, bytes *words) {
    text out = {0};
    text_append(&out, state->module->words, SPIRV_HEADER_WORDS * sizeof(uint32_t));
    FOR_EACH_INSTRUCTION(instruction, state->module) {
        if (instruction->opcode == SpvOpEntryPoint) {
            emit_entry_point(state, instruction, &out);
        } else if (is_kept(state, instruction)) {
            spirv_emit_copy(&out, instruction);
        }
    }
    return text_finish(&out, words);
}

static twq_status drop_unused(const spirv_module *module, bool keeps_interface, bytes *words) {
    marker state = {module, keeps_interface, .used = NEW_ARRAY(bool, module->id_count),
                    .pending = NEW_ARRAY(uint32_t, module->id_count)};
    twq_status status = TWQ_ERROR_OUT_OF_HOST_MEMORY;
    if (state.used && state.pending) {
        mark_all(&state);
        status = copy_marked(&state, words);
    }
    free(state.used);
    free(state.pending);
    return status;
}

twq_status rewrite_drop_unused_ids(const spirv_module *module, bytes *words) {
    return drop_unused(module, false, words);
}

twq_status rewrite_drop_unused_ids_but_interface(const spirv_module *module, bytes *words) {
    return drop_unused(module, true, words);
}
