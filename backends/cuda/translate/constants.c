/* Writes constants as C. Scalars and vectors are written where they are used. Anything larger is declared
 * once, in device memory. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "backends/cuda/translate/translator.h"

enum { MIN_DIGITS = 6, MAX_DIGITS = 17, NUMBER_CAPACITY = 48 };

bool constant_is(translator *t, uint32_t id) {
    switch (definition_of(t, id)->opcode) {
    case SpvOpUndef:
    case SpvOpConstantNull:
    case SpvOpConstantTrue:
    case SpvOpConstantFalse:
    case SpvOpConstant:
        return true;
    case SpvOpConstantComposite:
    case SpvOpConstantCompositeReplicateEXT:
    case SpvOpSpecConstantComposite:
    case SpvOpSpecConstantCompositeReplicateEXT:
        return !state_of(t, id)->is_computed;
    default:
        return false;
    }
}

bool constant_scalar(translator *t, uint32_t id, uint64_t *bits) {
    if (!constant_is(t, id) || type_of_value(t, id)->kind > TYPE_FLOAT) {
        return false;
    }
    /* The reader gives 0 for an OpUndef, which is as good a value for it as any. */
    spirv_constant(&t->module, id, bits);
    return true;
}

uint32_t constant_required(translator *t, uint32_t id, const char *what) {
    uint64_t bits = 0;
    if (!constant_scalar(t, id, &bits)) {
        refuse_feature(t, phrase(t, "%s that is not a constant", what));
    }
    return (uint32_t)min_u64(bits, UINT32_MAX);
}

uint32_t constant_component(translator *t, uint32_t id, uint32_t index) {
    const spirv_instruction *in = definition_of(t, id);
    /* A cooperative matrix or a replicated composite has one operand, which fills all its parts. */
    return in->operand_count == 0 ? 0 : operand_word(t, in, in->operand_count == 1 ? 0 : index);
}

const char *constant_zero(translator *t, type *of) {
    if (of->kind == TYPE_BOOL) {
        return "false";
    }
    return phrase(t, "%s{}", type_name(t, of));
}

/* The shortest decimal literal that reads back as the number. It has a decimal point whatever the locale. */
static const char *decimal_text(translator *t, double number, bool single) {
    char digits[NUMBER_CAPACITY];
    for (int precision = MIN_DIGITS; precision <= MAX_DIGITS; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if ((single ? strtof(digits, NULL) : strtod(digits, NULL)) == number) {
            break;
        }
    }
    int whole_length = (int)strspn(digits, "-0123456789");
    const char *rest = digits + whole_length + strcspn(digits + whole_length, "0123456789e");
    bool has_fraction = rest[0] && rest[0] != 'e';
    return phrase(t, "%.*s.%s%s%s", whole_length, digits, has_fraction ? "" : "0", rest, single ? "f" : "");
}

static const char *float_text(translator *t, type *of, uint64_t bits) {
    if (type_is_narrow(of)) {
        return phrase(t, "%s{0x%04" PRIx64 "}", type_name(t, of), bits);
    }
    bool single = of->width == 32;
    uint32_t word = (uint32_t)bits;
    float as_float = 0;
    double as_double = 0;
    memcpy(&as_float, &word, sizeof word);
    memcpy(&as_double, &bits, sizeof bits);
    /* Denormals, infinities and NaNs are written as their bits, which no compiler option can change. */
    int class = single ? fpclassify(as_float) : fpclassify(as_double);
    if (class != FP_NORMAL && class != FP_ZERO) {
        return phrase(t, "__builtin_bit_cast(%s, 0x%" PRIx64 "%s)", type_name(t, of), bits,
                      single ? "u" : "ull");
    }
    return decimal_text(t, single ? as_float : as_double, single);
}

static const char *scalar_text(translator *t, type *of, uint64_t bits) {
    if (of->kind == TYPE_FLOAT) {
        return float_text(t, of, bits);
    }
    if (of->kind == TYPE_BOOL) {
        return bits ? "true" : "false";
    }
    const char *digits = phrase(t, bits > UINT16_MAX ? "0x%" PRIx64 : "%" PRIu64, bits);
    if (of->width < 32) {
        return phrase(t, "%s(%s)", type_name(t, of), digits);
    }
    return phrase(t, "%s%s", digits, of->width == 32 ? "u" : "ull");
}

static const char *composite_text(translator *t, uint32_t id, type *of) {
    const char *name = type_name(t, of);
    if (definition_of(t, id)->operand_count == 0) {
        return phrase(t, "%s{}", name);
    }
    const char **parts = TRANSLATOR_NEW(t, const char *, of->count);
    for (uint32_t i = 0; i < of->count; i++) {
        uint32_t part_id = constant_component(t, id, i);
        if (type_of_value(t, part_id)->depth >= of->depth) {
            refuse_malformed(t, "a constant does not match its type");
        }
        parts[i] = use_argument(t, part_id);
    }
    return compose_value(t, of, parts, of->count);
}

const char *constant_text(translator *t, uint32_t id) {
    type *of = type_of_value(t, id);
    uint64_t bits = 0;
    if (constant_scalar(t, id, &bits)) {
        return scalar_text(t, of, bits);
    }
    const char *initializer = composite_text(t, id, of);
    if (of->kind == TYPE_POINTER || type_is_vector(of)) {
        return initializer;
    }
    const char *name = identifier_of(t, id, "table");
    emit_line_to(t, &t->declarations, "__device__ constexpr auto %s = %s;", name, initializer);
    return name;
}
