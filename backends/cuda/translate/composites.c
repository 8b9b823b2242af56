/* The instructions that build vectors, matrices, arrays and structs, and take them apart. */
#include "backends/cuda/translate/translator.h"

/* In an OpVectorShuffle, this index stands for a component with no defined value. */
static const uint32_t undefined_component = UINT32_MAX;

static void emit_construct(translator *t, const spirv_instruction *in) {
    type *made = type_of_id(t, in->type);
    type_name(t, made); /* refuses a type with too many parts to list */
    const char **parts = TRANSLATOR_NEW(t, const char *, made->count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < in->operand_count; i++) {
        const type *given = type_of_value(t, in->operands[i]);
        bool spreads = made->kind == TYPE_VECTOR && given->kind == TYPE_VECTOR;
        for (uint32_t j = 0; j < (spreads ? given->count : 1) && count < made->count; j++) {
            parts[count++] = spreads ? use_component(t, in->operands[i], j) : use_operand(t, in, i);
        }
    }
    /* A cooperative matrix or a replicated composite has one operand, which fills all its parts. */
    while (count < made->count) {
        parts[count++] = use_operand(t, in, 0);
    }
    define_pure(t, in, compose_value(t, made, parts, count));
}

/* The C expression for the part that the literal operands from `first` on select. `whole` is the expression
 * for the composite, which has the same type as the value `id`. */
static const char *select_part(translator *t, const spirv_instruction *in, uint32_t first, uint32_t id,
                               const char *whole) {
    const type *current = type_of_value(t, id);
    for (uint32_t i = first; i < in->operand_count; i++) {
        uint32_t index = in->operands[i];
        const type *part = type_element(t, current, index);
        /* The index is clamped, because code that never runs may name more elements of a cooperative matrix
         * than a lane holds. */
        whole = current->kind == TYPE_STRUCT
                    ? phrase(t, "%s.%s", whole, current->members[index].name)
                    : phrase(t, "%s.e[%u]", whole, (unsigned)min_u64(index, current->count - 1));
        current = part;
    }
    return whole;
}

static void emit_insert(translator *t, const spirv_instruction *in) {
    const char *name = define_variable(t, in, use_operand(t, in, 1))->name;
    emit_line(t, "%s = %s;", select_part(t, in, 2, in->operands[1], name), use_operand(t, in, 0));
}

static void emit_shuffle(translator *t, const spirv_instruction *in) {
    type *made = type_of_id(t, in->type);
    uint32_t first_count = type_of_value(t, operand_word(t, in, 0))->count;
    const char **parts = TRANSLATOR_NEW(t, const char *, made->count);
    for (uint32_t i = 0; i < made->count; i++) {
        uint32_t index = operand_word(t, in, 2 + i);
        if (index == undefined_component) {
            parts[i] = constant_zero(t, made->element);
        } else {
            bool from_first = index < first_count;
            parts[i] = use_component(t, in->operands[!from_first], from_first ? index : index - first_count);
        }
    }
    define_pure(t, in, compose_value(t, made, parts, made->count));
}

bool emit_composite(translator *t, const spirv_instruction *in) {
    switch (in->opcode) {
    case SpvOpCompositeConstruct:
    case SpvOpCompositeConstructReplicateEXT:
        emit_construct(t, in);
        return true;
    case SpvOpCompositeExtract: {
        uint32_t id = operand_word(t, in, 0);
        define_pure(t, in, select_part(t, in, 1, id, use_value(t, id)));
        return true;
    }
    case SpvOpCompositeInsert:
        emit_insert(t, in);
        return true;
    case SpvOpVectorShuffle:
        emit_shuffle(t, in);
        return true;
    case SpvOpVectorExtractDynamic:
        define_pure(t, in, phrase(t, "component(%s, %s)", use_operand(t, in, 0), use_operand(t, in, 1)));
        return true;
    case SpvOpVectorInsertDynamic: {
        const char *name = define_variable(t, in, use_operand(t, in, 0))->name;
        emit_line(t, "set_component(%s, %s, %s);", name, use_operand(t, in, 2), use_operand(t, in, 1));
        return true;
    }
    default:
        /* An OpUndef counts as a constant, which is written where it is used. */
        return in->opcode == SpvOpUndef;
    }
}
