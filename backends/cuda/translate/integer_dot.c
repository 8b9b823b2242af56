/* Integer dot products. The product of two vectors of four bytes is one dp4a instruction. */
#include "backends/cuda/translate/translator.h"

typedef struct signedness {
    bool first;
    bool second;
} signedness;

static bool holds_four_bytes(const type *of) {
    return of->kind != TYPE_VECTOR || (of->count == 4 && of->element->width == 8);
}

static const char *extended_component(translator *t, uint32_t id, uint32_t index, bool is_signed) {
    return phrase(t, "(u64)(%c%u)%s", is_signed ? 'i' : 'u', type_scalar(type_of_value(t, id))->width,
                  parenthesize(t, use_component(t, id, index)));
}

/* The low bits of the exact dot product. The expression's C type is signed or unsigned as the result's must
 * be, so a cast extends it rightly. */
static const char *product_text(translator *t, const spirv_instruction *in, signedness is_signed) {
    const type *vector = type_of_value(t, operand_word(t, in, 0));
    if (holds_four_bytes(vector)) {
        return phrase(t, "dot_bytes(bit_cast<%s>(%s), bit_cast<%s>(%s))", is_signed.first ? "i32" : "u32",
                      use_operand(t, in, 0), is_signed.second ? "i32" : "u32", use_operand(t, in, 1));
    }
    const char **terms = TRANSLATOR_NEW(t, const char *, vector->count);
    for (uint32_t i = 0; i < vector->count; i++) {
        terms[i] = phrase(t, "%s * %s", extended_component(t, in->operands[0], i, is_signed.first),
                          extended_component(t, operand_word(t, in, 1), i, is_signed.second));
    }
    return phrase(t, "(%s)", phrase_join(t, terms, vector->count, " + "));
}

bool emit_integer_dot(translator *t, const spirv_instruction *in) {
    if (in->opcode < SpvOpSDot || in->opcode > SpvOpSUDotAccSat) {
        return false;
    }
    need_helper(t, HELPER_INTEGER);
    signedness is_signed = {.first = in->opcode != SpvOpUDot && in->opcode != SpvOpUDotAccSat,
                            .second = in->opcode == SpvOpSDot || in->opcode == SpvOpSDotAccSat};
    uint32_t width = type_of_id(t, in->type)->width;
    const char *sum = product_text(t, in, is_signed);
    if (in->opcode >= SpvOpSDotAccSat) {
        sum = phrase(t, "add_saturated<%c%u>(%s, %s)", is_signed.first ? 'i' : 'u', width, sum,
                     use_operand(t, in, 2));
    }
    define_pure(t, in, phrase(t, "(u%u)%s", width, sum));
    return true;
}
