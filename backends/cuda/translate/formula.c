#include "backends/cuda/translate/formula.h"

#include <string.h>

/* WHOLE_VALUE stands in for a component's index where a formula takes whole operands. */
enum { MAX_PATTERN_PARTS = 40, WHOLE_VALUE = -1 };

/* One use of a formula. */
typedef struct expansion {
    translator *t;
    const formula *formula;
    const char *pattern;
    const char *rounding;
    type *result;
    const uint32_t *ids;
    uint32_t count;
} expansion;

const formula *formula_find(const formula *table, size_t count, uint32_t code) {
    for (size_t i = 0; i < count; i++) {
        if (table[i].code == code) {
            return &table[i];
        }
    }
    return NULL;
}

static type *operand_type(const expansion *x, uint32_t index) {
    if (index >= x->count) {
        refuse_malformed(x->t, "an instruction lacks an operand");
    }
    return type_of_value(x->t, x->ids[index]);
}

/* Whether an execution mode flushes this type's denormals to zero. */
static bool flushes(const translator *t, const type *scalar) {
    return scalar->kind == TYPE_FLOAT && !scalar->is_bf16 && t->float_modes.flush_denormals & scalar->width;
}

static const char *flushed(translator *t, const type *scalar, const char *expression) {
    if (!flushes(t, scalar)) {
        return expression;
    }
    need_helper(t, HELPER_ROUNDING);
    return phrase(t, "flush(%s)", expression);
}

/* Returns "fused" if the compiler may contract the instruction with its neighbours. Otherwise returns the
 * rounding that each of its operations must have. */
static const char *rounding_of(translator *t, const spirv_instruction *in, const type *scalar) {
    const spirv_id *decorated = decorations_of(t, in->result);
    uint32_t width = scalar->kind == TYPE_FLOAT && !scalar->is_bf16 ? scalar->width : 0;
    if (decorated->has_rounding_mode) {
        SpvFPRoundingMode mode = decorated->rounding_mode;
        if (mode != SpvFPRoundingModeRTE && mode != SpvFPRoundingModeRTZ) {
            refuse_feature(t, "rounding toward an infinity");
        }
        return mode == SpvFPRoundingModeRTZ ? "toward_zero" : "nearest";
    }
    if (t->float_modes.toward_zero & width) {
        return "toward_zero";
    }
    bool may_contract = decorated->has_fast_math_mode
                            ? decorated->fast_math_mode & SpvFPFastMathModeAllowContractMask
                            : !(t->float_modes.no_contraction & width);
    return may_contract && !decorated->no_contraction ? "fused" : "nearest";
}

static const char *operand_text(const expansion *x, uint32_t index, bool as_signed, int component) {
    translator *t = x->t;
    type *whole = operand_type(x, index);
    const type *scalar = type_scalar(whole);
    const char *operand = component == WHOLE_VALUE ? use_argument(t, x->ids[index])
                                                   : use_component(t, x->ids[index], component);
    if (x->formula->flags & FORMULA_MOVES) {
        return operand;
    }
    if (scalar->kind == TYPE_INTEGER && component != WHOLE_VALUE && (as_signed || scalar->width < 32)) {
        const char *cast = "(u32)";
        if (as_signed) {
            cast = phrase(t, scalar->width < 32 ? "(i32)(i%u)" : "(i%u)", scalar->width);
        }
        return phrase(t, "%s%s", cast, parenthesize(t, operand));
    }
    operand = flushed(t, scalar, operand);
    operand = type_is_narrow(scalar) ? phrase(t, "widen(%s)", operand) : operand;
    bool wrapped = x->formula->flags & FORMULA_VECTORS && whole == scalar;
    return wrapped ? phrase(t, "as_vector(%s)", operand) : operand;
}

/* The text for the placeholder that `at` points to. */
static const char *placeholder_text(const expansion *x, const char *at, int component) {
    translator *t = x->t;
    type *result = component == WHOLE_VALUE ? x->result : type_scalar(x->result);
    switch (at[1]) {
    case 'T':
        return type_name(t, result);
    case 'F':
        return type_is_narrow(result) ? "float" : type_name(t, result);
    case 'W':
    case 'M':
        return phrase(t, "%u", type_scalar(operand_type(x, 0))->width - (at[1] == 'M'));
    case 'R':
        return x->rounding;
    default:
        break;
    }
    bool as_signed = at[1] < 'a';
    const char *operand = operand_text(x, at[1] - (as_signed ? 'A' : 'a'), as_signed, component);
    /* An operand that is a whole argument, or the whole pattern, needs no parentheses. */
    bool opens = at == x->pattern || at[-1] == '(' || (at[-1] == ' ' && at[-2] == ',');
    bool closes = at[2] == '\0' || at[2] == ')' || at[2] == ',';
    return opens && closes ? operand : parenthesize(t, operand);
}

static const char *substitute(const expansion *x, int component) {
    const char *parts[MAX_PATTERN_PARTS];
    size_t count = 0;
    const char *rest = x->pattern;
    for (const char *at = strchr(rest, '$'); at; rest = at + 2, at = strchr(rest, '$')) {
        parts[count++] = phrase(x->t, "%.*s", (int)(at - rest), rest);
        parts[count++] = placeholder_text(x, at, component);
    }
    parts[count++] = rest;
    return phrase_join(x->t, parts, count, "");
}

/* Whether the pattern's C type may differ from the integer result's. */
static bool needs_cast(const expansion *x, const type *scalar) {
    const type *first = x->count > 0 ? type_scalar(operand_type(x, 0)) : scalar;
    return scalar->width < 32 || first->kind != TYPE_INTEGER || first->width != scalar->width ||
           strstr(x->pattern, "$A") || strstr(x->pattern, "$B");
}

/* The expression for one component of the result, or for all of it, converted to the result's type. */
static const char *expand(const expansion *x, int component) {
    translator *t = x->t;
    type *scalar = type_scalar(x->result);
    const char *expression = substitute(x, component);
    if (x->formula->flags & FORMULA_MOVES) {
        return expression;
    }
    if (x->formula->flags & FORMULA_VECTORS && x->result == scalar) {
        expression = phrase(t, "as_scalar(%s)", expression);
    }
    if (type_is_narrow(scalar)) {
        bool toward_zero = strcmp(x->rounding, "toward_zero") == 0;
        need_helper(t, toward_zero ? HELPER_ROUNDING : HELPER_HALF);
        expression = phrase(t, "narrow<%s%s>(%s)", type_name(t, scalar), toward_zero ? ", toward_zero" : "",
                            expression);
    } else if (scalar->kind == TYPE_INTEGER && component != WHOLE_VALUE && needs_cast(x, scalar)) {
        expression = phrase(t, "(%s)%s", type_name(t, scalar), parenthesize(t, expression));
    }
    return flushed(t, scalar, expression);
}

static const char *expand_on_halves(const expansion *x) {
    const char *arguments[MAX_FORMULA_OPERANDS];
    for (uint32_t i = 0; i < x->count; i++) {
        arguments[i] = use_argument(x->t, x->ids[i]);
    }
    need_helper(x->t, HELPER_HALF);
    return phrase(x->t, "%s(%s)", x->formula->on_halves, phrase_join(x->t, arguments, x->count, ", "));
}

const char *formula_text(translator *t, const spirv_instruction *in, const formula *used, type *result,
                         const uint32_t *ids, uint32_t count) {
    if (count > MAX_FORMULA_OPERANDS) {
        refuse_malformed(t, "an instruction has too many operands");
    }
    const type *scalar = type_scalar(result);
    expansion x = {t, used, used->pattern, rounding_of(t, in, scalar), result, ids, count};
    bool fused = strcmp(x.rounding, "fused") == 0;
    bool suits_halves = fused || (used->flags & FORMULA_ROUNDS_ONCE && strcmp(x.rounding, "nearest") == 0);
    if (used->on_halves && suits_halves && type_is_narrow(scalar) && !scalar->is_bf16 &&
        !flushes(t, scalar)) {
        return expand_on_halves(&x);
    }
    need_helper(t, used->helper);
    if (used->strict && !fused) {
        need_helper(t, HELPER_MATH);
        x.pattern = used->strict;
    }
    if (used->flags & FORMULA_WHOLE) {
        return expand(&x, WHOLE_VALUE);
    }
    if (!type_is_vector(result)) {
        return expand(&x, 0);
    }
    const char **components = TRANSLATOR_NEW(t, const char *, result->count);
    for (uint32_t i = 0; i < result->count; i++) {
        components[i] = expand(&x, (int)i);
    }
    return compose_value(t, result, components, result->count);
}

void formula_emit(translator *t, const spirv_instruction *in, const formula *used, uint32_t first) {
    type *result = type_of_id(t, in->type);
    define_pure(t, in, formula_text(t, in, used, result, in->operands + first, in->operand_count - first));
}

void formula_emit_pair(translator *t, const spirv_instruction *in, const formula pair[2], uint32_t first) {
    type *result = type_of_id(t, in->type);
    const char *parts[2];
    for (uint32_t i = 0; i < 2; i++) {
        parts[i] = formula_text(t, in, &pair[i], type_element(t, result, i), in->operands + first,
                                in->operand_count - first);
    }
    define_variable(t, in, compose_value(t, result, parts, 2));
}
