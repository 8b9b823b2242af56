/* Replaces a call of printf with the calls that store its arguments. */
#include "shader/spirv/monitor/instrument.h"

/* Converts a value of bools or narrow numbers to 32 bits. A shader that may only store a narrow type can
 * convert a vector of it, but not take it apart. */
static uint32_t emit_widened(instrumenter *state, uint32_t value, uint32_t type, uint32_t *element) {
    spirv_editor *editor = state->editor;
    if (spirv_definition(editor->module, *element)->opcode == SpvOpTypeBool) {
        *element = word_type(state);
        return EDIT_VALUE(editor, SpvOpSelect, edit_shaped_type(editor, *element, type), value,
                          edit_constant(editor, TWQ_TYPE_U32, type, 1),
                          edit_constant(editor, TWQ_TYPE_U32, type, 0));
    }
    twq_type number = spirv_scalar_type(editor->module, *element);
    if (number == TWQ_TYPE_NONE || spirv_type_width(number) >= 32) {
        return value;
    }
    SpvOp conversion = spirv_type_is_signed(number) ? SpvOpSConvert : SpvOpUConvert;
    *element = edit_number_type(editor, spirv_type_is_float(number) ? TWQ_TYPE_F32 : TWQ_TYPE_U32);
    return EDIT_VALUE(editor, spirv_type_is_float(number) ? SpvOpFConvert : conversion,
                      edit_shaped_type(editor, *element, type), value);
}

uint32_t emit_bits(instrumenter *state, uint32_t value, uint32_t *words) {
    spirv_editor *editor = state->editor;
    const spirv_instruction *type =
        spirv_definition(editor->module, spirv_definition(editor->module, value)->type);
    bool is_vector = type->opcode == SpvOpTypeVector;
    const spirv_instruction *scalar = is_vector ? spirv_definition(editor->module, type->words[2]) : type;
    bool is_address =
        scalar->opcode == SpvOpTypePointer && scalar->words[2] == SpvStorageClassPhysicalStorageBuffer;
    bool is_number = scalar->opcode == SpvOpTypeInt || scalar->opcode == SpvOpTypeFloat;
    if (!is_address && !is_number && scalar->opcode != SpvOpTypeBool) {
        return 0;
    }
    uint32_t width = is_address || (is_number && scalar->words[2] == 64) ? 2 : 1;
    uint32_t element = scalar->result;
    value = emit_widened(state, value, type->result, &element);
    uint32_t count = 0;
    for (uint32_t i = 0; i < (is_vector ? type->words[3] : 1); i++) {
        uint32_t component = is_vector ? EDIT_VALUE(editor, SpvOpCompositeExtract, element, value, i) : value;
        uint32_t bits = EDIT_VALUE(editor, SpvOpBitcast, words_type(state, width), component);
        for (uint32_t half = 0; half < width; half++) {
            words[count++] =
                width > 1 ? EDIT_VALUE(editor, SpvOpCompositeExtract, word_type(state), bits, half) : bits;
        }
    }
    return count;
}

void emit_print(instrumenter *state, const planned_site *print) {
    const print_format *format = &print->site.print;
    const spirv_instruction *call = print->instruction;
    uint32_t at = CALL(state, "monitor_print", word(state, print->number), word(state, format->word_count));
    uint32_t position = 0;
    for (uint32_t i = call->operand_count - format->argument_count; i < call->operand_count; i++) {
        uint32_t words[MOST_VALUE_WORDS];
        uint32_t count = emit_bits(state, call->operands[i], words);
        for (uint32_t j = 0; j < count; j++) {
            CALL(state, "monitor_print_word", at, word(state, position++), words[j]);
        }
    }
}
