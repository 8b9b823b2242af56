/* Turns results into C variables or expressions.
 *
 * A result's variable is declared where the result is computed. SPIR-V allows a use in any block that the
 * definition dominates, which may lie past the end of that C scope. Such a use hoists the declaration to the
 * top of the function. */
#include <string.h>

#include "backends/cuda/translate/translator.h"

enum { LONGEST_INLINE_EXPRESSION = 72 };

static bool is_local_pointer(const value *asked) {
    return asked->type->kind == TYPE_POINTER && pointer_is_local(asked->type);
}

value *value_declare(translator *t, uint32_t id, type *of, const char *spelling) {
    value *made = TRANSLATOR_NEW(t, value, 1);
    made->type = of;
    made->text = spelling;
    if (of->kind == TYPE_POINTER) {
        made->pointer = pointer_unknown(t, of);
    }
    state_of(t, id)->value = made;
    return made;
}

value *value_of(translator *t, uint32_t id) {
    const id_state *found = state_of(t, id);
    if (found->value) {
        return found->value;
    }
    const spirv_instruction *definition = definition_of(t, id);
    if (constant_is(t, id)) {
        return value_declare(t, id, type_of_value(t, id), constant_text(t, id));
    }
    if (definition->opcode != SpvOpVariable) {
        type_of_value(t, id); /* if the type is unsupported, that is the clearer message */
        refuse_instruction(t, definition);
    }
    variable_declare(t, definition);
    return found->value;
}

const char *parenthesize(translator *t, const char *expression) {
    bool needed = strchr("(-~!*&", expression[0]) != NULL;
    int depth = 0;
    for (const char *c = expression; *c && !needed; c++) {
        depth += (strchr("([{", *c) != NULL) - (strchr(")]}", *c) != NULL);
        /* A space outside brackets means a binary operator, unless it follows a comma
         * in a template's arguments. */
        needed = depth == 0 && *c == ' ' && c[-1] != ',';
    }
    return needed ? phrase(t, "(%s)", expression) : expression;
}

const char *use_argument(translator *t, uint32_t id) {
    value *used = value_of(t, id);
    if (!used->hoisted && !scope_is_open(used->scope)) {
        used->hoisted = true;
        emit_hoisted(t, is_local_pointer(used)
                            ? phrase(t, "%s *%s;", used->pointer.layout.type->name, used->name)
                            : phrase(t, "%s %s;", used->type->name, used->name));
    }
    return used->text;
}

const char *use_value(translator *t, uint32_t id) {
    return parenthesize(t, use_argument(t, id));
}

const char *use_operand(translator *t, const spirv_instruction *in, uint32_t index) {
    return use_argument(t, operand_word(t, in, index));
}

const char *use_component(translator *t, uint32_t id, uint32_t index) {
    type *whole = type_of_value(t, id);
    if (!type_is_vector(whole)) {
        return use_argument(t, id);
    }
    if (index >= whole->count) {
        refuse_malformed(t, "a vector has too few components");
    }
    if (constant_is(t, id)) {
        uint32_t component = constant_component(t, id, index);
        return component ? use_argument(t, component) : constant_zero(t, whole->element);
    }
    return phrase(t, "%s.e[%u]", use_value(t, id), index);
}

value *define_variable(translator *t, const spirv_instruction *in, const char *expression) {
    const char *name = identifier_of(t, in->result, "v");
    value *made = value_declare(t, in->result, type_of_id(t, in->type), name);
    made->name = name;
    if (is_local_pointer(made)) {
        type_name(t, made->pointer.layout.type);
        made->text = phrase(t, "*%s", name);
    } else {
        type_name(t, made->type);
    }
    emit_definition(t, made, expression);
    return made;
}

/* Whether an expression can be written into its user. There must be just one user, with no write to memory in
 * between. A result that the shader names keeps its variable, so that the output stays readable. */
static bool can_inline(translator *t, const spirv_instruction *in, const char *expression) {
    const id_state *result = state_of(t, in->result);
    if (result->user_count != 1 || result->version_at_last_use != result->version_at_definition ||
        result->last_user->opcode == SpvOpPhi || decorations_of(t, in->result)->name ||
        strlen(expression) > LONGEST_INLINE_EXPRESSION) {
        return false;
    }
    /* Most users take a composite apart, and would repeat a call or an initializer for each part. */
    return type_of_id(t, in->type)->kind < TYPE_VECTOR || !strpbrk(expression, "({") ||
           result->last_user->opcode == SpvOpStore;
}

value *define_pure(translator *t, const spirv_instruction *in, const char *expression) {
    if (!can_inline(t, in, expression)) {
        return define_variable(t, in, expression);
    }
    return value_declare(t, in->result, type_of_id(t, in->type), expression);
}

const char *define_temporary(translator *t, const char *c_type, const char *expression) {
    const char *name = phrase(t, "t%u", t->temporary_count++);
    emit_line(t, "%s %s = %s;", c_type, name, expression);
    return name;
}

const char *compose_value(translator *t, type *of, const char *const *parts, size_t count) {
    const char *list = phrase_join(t, parts, count, ", ");
    return phrase(t, of->kind == TYPE_STRUCT ? "%s{%s}" : "%s{{%s}}", type_name(t, of), list);
}
