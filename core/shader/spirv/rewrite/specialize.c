/* The rewrite that picks the entry point and sets the specialization constants. The optimiser has a pass for
 * the constants, but it takes their values as text, and silently keeps the default for some of them. */
#include <inttypes.h>

#include "base/numbers.h"
#include "shader/spirv/rewrite/edit.h"
#include "shader/spirv/rewrite/float_bits.h"
#include "shader/spirv/rewrite/rewrite.h"

/* Gives the bits of the caller's value in a constant's type. TWQ_TYPE_NONE stands for bool. Narrow signed
 * values are sign-extended, as SPIR-V demands. */
static twq_status encode_constant(const twq_constant *given, twq_type type, uint64_t *bits) {
    const char *type_name = type ? twq_type_name(type) : "bool";
    uint64_t top_bit = type ? UINT64_C(1) << (spirv_type_width(type) - 1) : 1;
    uint64_t all_bits = top_bit | (top_bit - 1);
    int64_t integer = given->value.integer;
    if (given->kind == TWQ_CONSTANT_BITS) {
        *bits = given->value.bits;
        if (type && *bits > all_bits) {
            return FAIL(TWQ_ERROR_INVALID, "0x%" PRIx64 " has more bits than its type, %s", *bits, type_name);
        }
        *bits |= spirv_type_is_signed(type) && (*bits & top_bit) ? ~all_bits : 0;
    } else if (spirv_type_is_float(type)) {
        *bits = float_encode(given->kind == TWQ_CONSTANT_REAL ? given->value.real : (double)integer, type);
    } else if (given->kind == TWQ_CONSTANT_REAL) {
        return FAIL(TWQ_ERROR_INVALID, "%g is a real number, but its type is %s", given->value.real,
                    type_name);
    } else {
        *bits = (uint64_t)integer;
        if (spirv_type_is_signed(type) ? *bits + top_bit > all_bits : integer < 0 || *bits > all_bits) {
            return FAIL(TWQ_ERROR_INVALID, "%" PRId64 " does not fit its type, %s", integer, type_name);
        }
    }
    return TWQ_OK;
}

static int compare_with_id(const void *id, const void *constant) {
    return compare_u64(*(const uint32_t *)id, ((const twq_constant *)constant)->id);
}

/* Emits a specialization constant as a plain one, with the caller's value or else its default. */
static twq_status freeze_constant(const spirv_module *module, const twq_kernel_desc *desc,
                                  const spirv_instruction *constant, text *out) {
    const spirv_id *id = spirv_lookup(module, constant->result);
    const twq_constant *given = id->has_constant_id
                                    ? bsearch(&id->constant_id, desc->constants, desc->constant_count,
                                              sizeof *desc->constants, compare_with_id)
                                    : NULL;
    bool is_number = constant->opcode == SpvOpSpecConstant;
    twq_type type = is_number ? spirv_scalar_type(module, constant->type) : TWQ_TYPE_NONE;
    /* The default is kept. A type that twinq does not know is refused by name later. */
    if (is_number && (!given || !type)) {
        spirv_emit(out, SpvOpConstant, constant->words + 1, constant->word_count - 1);
        return TWQ_OK;
    }
    uint64_t bits = constant->opcode == SpvOpSpecConstantTrue;
    if (given) {
        TRY(error_prefix(encode_constant(given, type, &bits), "constant %" PRIu32 "%s%s", given->id,
                         id->name ? ", " : "", id->name ? id->name : ""));
    }
    const uint32_t operands[] = {constant->type, constant->result, (uint32_t)bits, (uint32_t)(bits >> 32)};
    if (is_number) {
        spirv_emit(out, SpvOpConstant, operands, twq_type_size(type) > sizeof(uint32_t) ? 4 : 3);
    } else {
        spirv_emit(out, bits ? SpvOpConstantTrue : SpvOpConstantFalse, operands, 2);
    }
    return TWQ_OK;
}

static bool is_dropped(const spirv_instruction *instruction, const spirv_entry_point *entry) {
    switch (instruction->opcode) {
    case SpvOpEntryPoint:
        return instruction != entry->declaration;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        return !spirv_is_mode_of(instruction, entry);
    case SpvOpDecorate:
        return instruction->words[2] == SpvDecorationSpecId;
    default:
        return false;
    }
}

twq_status rewrite_specialize(const spirv_module *module, const twq_kernel_desc *desc, bytes *words,
                              bool *had_other_entry_points) {
    spirv_entry_point entry;
    TRY(spirv_find_entry_point(module, desc->entry, &entry));
    text out = {0};
    text_append(&out, module->words, SPIRV_HEADER_WORDS * sizeof(uint32_t));
    FOR_EACH_INSTRUCTION(instruction, module) {
        SpvOp opcode = instruction->opcode;
        if (opcode == SpvOpSpecConstant || opcode == SpvOpSpecConstantTrue ||
            opcode == SpvOpSpecConstantFalse) {
            twq_status status = freeze_constant(module, desc, instruction, &out);
            if (status != TWQ_OK) {
                text_free(&out);
                return status;
            }
        } else if (is_dropped(instruction, &entry)) {
            *had_other_entry_points |= opcode == SpvOpEntryPoint;
        } else {
            spirv_emit_copy(&out, instruction);
        }
    }
    return text_finish(&out, words);
}
