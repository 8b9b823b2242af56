/* Accumulators of bf16, on a device whose products of bf16 have only sums of f32. A shader uses one to store
 * its sums narrowly, and Vulkan forbids the type on such a device.
 *
 * An accumulator of f16 carries its bits instead, so loads and stores stay as they are. A conversion cannot
 * go element by element, because nothing says that an invocation holds the same elements of two types. So the
 * two bytes of each element travel in two matrices, as small whole numbers that f16 and f32 both hold
 * exactly. */
#include "shader/spirv/emulate/instructions.h"
#include "shader/spirv/rewrite/matrix_map.h"

/* The operands of a matrix type. */
enum { ELEMENT, SCOPE, ROWS, COLUMNS, USE };

enum { BYTE_BITS = 8, BYTE_MASK = 0xff };

bool is_bf16_accumulator(const spirv_module *module, uint32_t type) {
    const spirv_instruction *matrix = spirv_definition(module, type);
    uint64_t use = 0;
    return matrix->opcode == SpvOpTypeCooperativeMatrixKHR &&
           spirv_scalar_type(module, type) == TWQ_TYPE_BF16 &&
           spirv_constant(module, matrix->operands[USE], &use) &&
           use == SpvCooperativeMatrixUseMatrixAccumulatorKHR;
}

static uint32_t type_of(const spirv_module *module, uint32_t value) {
    return spirv_definition(module, value)->type;
}

/* Whether a path of indices into a type ends at an element of such an accumulator. */
static bool reaches_element(const spirv_module *module, uint32_t type, const uint32_t *indices,
                            uint32_t count, bool are_literals) {
    for (uint32_t i = 0; i + 1 < count; i++) {
        const spirv_instruction *whole = spirv_definition(module, type);
        uint64_t index = indices[i];
        if (!are_literals) {
            spirv_constant(module, indices[i], &index);
        }
        type = whole->operands[whole->opcode == SpvOpTypeStruct ? index : 0];
    }
    return count > 0 && is_bf16_accumulator(module, type);
}

static bool points_to_element(const spirv_module *module, const spirv_instruction *chain) {
    return (chain->opcode == SpvOpAccessChain || chain->opcode == SpvOpInBoundsAccessChain) &&
           reaches_element(module, spirv_variable_type(module, spirv_definition(module, chain->uses[0])),
                           chain->uses + 1, chain->use_count - 1, false);
}

static uint32_t word_operation(spirv_editor *editor, SpvOp opcode, uint32_t word, uint32_t constant) {
    return EDIT_VALUE(editor, opcode, edit_number_type(editor, TWQ_TYPE_U32), word,
                      edit_constant(editor, TWQ_TYPE_U32, 0, constant));
}

/* The f32, or the pair of f16, that fills a word. The bits of a bf16 lie in its upper half. */
static uint32_t word_of_floats(spirv_editor *editor, twq_type scalar) {
    uint32_t type = edit_number_type(editor, scalar);
    return scalar == TWQ_TYPE_F16 ? edit_declare(editor, SpvOpTypeVector, 0, WORDS(type, 2)) : type;
}

typedef struct byte_choice {
    twq_type scalar;
    uint32_t byte; /* of the word */
} byte_choice;

static uint32_t emit_byte(spirv_editor *editor, const uint32_t *elements, void *user) {
    const byte_choice *choice = user;
    uint32_t floats = elements[0];
    if (choice->scalar == TWQ_TYPE_F16) {
        floats =
            EDIT_VALUE(editor, SpvOpCompositeConstruct, word_of_floats(editor, TWQ_TYPE_F16), floats, floats);
    }
    uint32_t bits = EDIT_VALUE(editor, SpvOpBitcast, edit_number_type(editor, TWQ_TYPE_U32), floats);
    bits = word_operation(editor, SpvOpShiftRightLogical, bits, choice->byte * BYTE_BITS);
    return EDIT_VALUE(editor, SpvOpConvertUToF, edit_number_type(editor, choice->scalar),
                      word_operation(editor, SpvOpBitwiseAnd, bits, BYTE_MASK));
}

static uint32_t emit_joined_bytes(spirv_editor *editor, const uint32_t *elements, void *user) {
    twq_type scalar = *(const twq_type *)user;
    uint32_t word = edit_number_type(editor, TWQ_TYPE_U32);
    uint32_t parts[2];
    for (uint32_t i = 0; i < 2; i++) {
        parts[i] =
            word_operation(editor, SpvOpShiftLeftLogical,
                           EDIT_VALUE(editor, SpvOpConvertFToU, word, elements[i]), (2 + i) * BYTE_BITS);
    }
    uint32_t floats = EDIT_VALUE(editor, SpvOpBitcast, word_of_floats(editor, scalar),
                                 EDIT_VALUE(editor, SpvOpBitwiseOr, word, parts[0], parts[1]));
    return scalar == TWQ_TYPE_F16
               ? EDIT_VALUE(editor, SpvOpCompositeExtract, edit_number_type(editor, scalar), floats, 1)
               : floats;
}

/* Moves the bits of bf16 from a matrix of f32 to its carrier, or back. */
static uint32_t carry(spirv_editor *editor, uint32_t value, uint32_t from_type, uint32_t to_type,
                      twq_type from) {
    twq_type to = from == TWQ_TYPE_F32 ? TWQ_TYPE_F16 : TWQ_TYPE_F32;
    matrix_map join = {to_type, edit_number_type(editor, to), .input_count = 2, emit_joined_bytes, &to};
    for (uint32_t i = 0; i < join.input_count; i++) {
        byte_choice choice = {from, 2 + i};
        const matrix_map split = {from_type, edit_number_type(editor, from), {value}, 1, emit_byte, &choice};
        join.inputs[i] = EDIT_VALUE(editor, SpvOpFConvert, to_type, edit_map_matrix(editor, &split));
    }
    return edit_map_matrix(editor, &join);
}

/* A conversion from or to any other type than f32 goes through f32. */
static void convert(spirv_editor *editor, const spirv_instruction *conversion, bool narrows) {
    const spirv_module *module = editor->module;
    uint32_t value = conversion->uses[0];
    uint32_t carrier = narrows ? conversion->type : type_of(module, value);
    uint32_t other = narrows ? type_of(module, value) : conversion->type;
    const uint32_t *shape = spirv_definition(module, other)->operands;
    uint32_t wide = edit_declare(
        editor, SpvOpTypeCooperativeMatrixKHR, 0,
        WORDS(edit_number_type(editor, TWQ_TYPE_F32), shape[SCOPE], shape[ROWS], shape[COLUMNS], shape[USE]));
    SpvOp to_other = wide == other ? SpvOpCopyObject : conversion->opcode;
    if (narrows) {
        value = carry(editor, EDIT_VALUE(editor, to_other, wide, value), wide, carrier, TWQ_TYPE_F32);
    } else {
        value = carry(editor, value, carrier, wide, TWQ_TYPE_F16);
    }
    edit_emit(editor, narrows ? SpvOpCopyObject : to_other, conversion->type, conversion->result,
              WORDS(value));
}

/* The f16 that has the bits of a bf16. */
static uint32_t as_half(spirv_editor *editor, uint32_t value) {
    uint64_t bits = 0;
    return spirv_constant(editor->module, value, &bits)
               ? edit_constant(editor, TWQ_TYPE_F16, 0, bits)
               : EDIT_VALUE(editor, SpvOpBitcast, edit_number_type(editor, TWQ_TYPE_F16), value);
}

/* Emits an instruction that reads one element, which is now an f16. */
static void read_element(spirv_editor *editor, const spirv_instruction *read) {
    uint32_t half = edit_emit(editor, read->opcode, edit_number_type(editor, TWQ_TYPE_F16), 0, read->operands,
                              read->operand_count);
    edit_emit(editor, SpvOpBitcast, read->type, read->result, WORDS(half));
}

/* Emits an instruction whose operand at `position` among its words is one element. */
static void write_element(spirv_editor *editor, const spirv_instruction *write, uint32_t position) {
    uint32_t half = as_half(editor, write->words[position]);
    text_append(&editor->out, write->words, position * sizeof half);
    text_append(&editor->out, &half, sizeof half);
    text_append(&editor->out, write->words + position + 1, (write->word_count - position - 1) * sizeof half);
}

/* A constant of its own for the use keeps the type distinct from any accumulator of f16 in the module. */
static void declare_carrier(spirv_editor *editor, const spirv_instruction *type) {
    const uint32_t *shape = type->operands;
    uint32_t use = EDIT_VALUE(editor, SpvOpConstant, type_of(editor->module, shape[USE]),
                              SpvCooperativeMatrixUseMatrixAccumulatorKHR);
    spirv_emit(&editor->added[EDIT_CAPABILITIES], SpvOpCapability, WORDS(SpvCapabilityFloat16));
    edit_emit(editor, type->opcode, 0, type->result,
              WORDS(edit_number_type(editor, TWQ_TYPE_F16), shape[SCOPE], shape[ROWS], shape[COLUMNS], use));
}

static bool replace_element_access(spirv_editor *editor, const spirv_instruction *access) {
    const spirv_module *module = editor->module;
    const uint32_t *operands = access->operands;
    SpvOp opcode = access->opcode;
    bool is_indirect = (opcode == SpvOpLoad || opcode == SpvOpStore) &&
                       points_to_element(module, spirv_definition(module, operands[0]));
    if (points_to_element(module, access)) {
        uint32_t pointer = edit_declare(editor, SpvOpTypePointer, 0,
                                        WORDS(spirv_definition(module, access->type)->operands[0],
                                              edit_number_type(editor, TWQ_TYPE_F16)));
        edit_emit(editor, opcode, pointer, access->result, operands, access->operand_count);
    } else if (is_indirect && opcode == SpvOpStore) {
        write_element(editor, access, 2);
    } else if (is_indirect || (opcode == SpvOpCompositeExtract &&
                               reaches_element(module, type_of(module, operands[0]), operands + 1,
                                               access->operand_count - 1, true))) {
        read_element(editor, access);
    } else if (opcode == SpvOpCompositeInsert &&
               reaches_element(module, access->type, operands + 2, access->operand_count - 2, true)) {
        write_element(editor, access, 3);
    } else {
        return false;
    }
    return true;
}

bool emulate_bf16_accumulator(spirv_editor *editor, const spirv_instruction *instruction) {
    const spirv_module *module = editor->module;
    SpvOp opcode = instruction->opcode;
    bool makes_one = is_bf16_accumulator(module, instruction->type);
    bool converts = opcode >= SpvOpConvertFToU && opcode <= SpvOpFConvert;
    bool fills = opcode == SpvOpConstantComposite || opcode == SpvOpConstantCompositeReplicateEXT ||
                 opcode == SpvOpCompositeConstruct || opcode == SpvOpCompositeConstructReplicateEXT;
    if (is_bf16_accumulator(module, instruction->result)) {
        declare_carrier(editor, instruction);
    } else if (converts &&
               (makes_one || is_bf16_accumulator(module, type_of(module, instruction->uses[0])))) {
        convert(editor, instruction, makes_one);
    } else if (fills && makes_one) {
        write_element(editor, instruction, 3);
    } else {
        return replace_element_access(editor, instruction);
    }
    return true;
}
