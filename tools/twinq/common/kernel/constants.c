#include "common/kernel/constants.h"

#include "base/os/command/libc.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/parse.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>

typedef struct constant_declaration {
    uint32_t id;
    const char *type;
    const char *name;
} constant_declaration;

static const constant_declaration *find_declaration(const constant_declarations *declared, uint32_t id) {
    for (size_t i = 0; i < declared->count; i++) {
        if (declared->items[i].id == id) {
            return &declared->items[i];
        }
    }
    return NULL;
}

int declarations_load(constant_declarations *declared, twq_context *context, const twq_kernel_desc *shader,
                      const char *name) {
    size_t size = 0;
    twq_status status = twq_compile(context, shader, TWQ_OUTPUT_CONSTANTS, NULL, &declared->text, &size);
    declared->shader = name;
    declared->are_known = status == TWQ_OK;
    for (size_t at = 0; at < size;) {
        char *entry = (char *)declared->text + at;
        at += strlen(entry) + 1;
        uint32_t id = (uint32_t)strtoul(strsep(&entry, " "), NULL, 10);
        const char *type = strsep(&entry, " ");
        if (!find_declaration(declared, id)) {
            APPEND(declared->items, declared->count, (constant_declaration){id, type, entry});
        }
    }
    return status == TWQ_ERROR_UNSUPPORTED ? 0 : check(status);
}

void declarations_release(constant_declarations *declared) {
    free(declared->items);
    twq_free(declared->text);
}

static int parse_as(const char *what, const char *text, twq_type type, twq_constant *constant) {
    uint64_t element = 0;
    RETURN_IF_FAILED(parse_element(what, text, type, &element));
    if (type_is_real(type)) {
        /* The value is not rounded to the type. A package finds a variant by its exact value, and a program
         * would pass the unrounded one. */
        constant->kind = TWQ_CONSTANT_REAL;
        return parse_real(what, text, &constant->value.real);
    }
    if (type_is_signed_integer(type)) {
        constant->kind = TWQ_CONSTANT_INTEGER;
        constant->value.integer = element_signed(type, &element, 0);
    } else {
        constant->kind = element > INT64_MAX ? TWQ_CONSTANT_BITS : TWQ_CONSTANT_INTEGER;
        constant->value.bits = element;
    }
    return 0;
}

/* Guesses the type of an undeclared constant from how its value is written. */
static twq_type type_by_spelling(const char *text) {
    const char *digits = text + (text[0] == '-' || text[0] == '+');
    bool is_whole =
        !digits[strspn(digits, "0123456789")] || strncasecmp(digits, "0x", 2) == 0 || is_boolean(text);
    if (!is_whole) {
        return TWQ_TYPE_F64;
    }
    return text[0] == '-' ? TWQ_TYPE_I64 : TWQ_TYPE_U64;
}

static int parse_value(const char *what, const char *text, const constant_declaration *declaration,
                       twq_constant *constant) {
    if (declaration && strcmp(declaration->type, "bool") == 0 && !is_boolean(text)) {
        return parse_unsigned(what, text, 0, 1, &constant->value.bits);
    }
    twq_type type = declaration ? type_named(declaration->type) : TWQ_TYPE_NONE;
    return parse_as(what, text, type ? type : type_by_spelling(text), constant);
}

static void warn_of_unknown_id(const constant_declarations *declared, const char *flag, uint32_t id) {
    char *known = NULL;
    for (size_t i = 0; i < declared->count; i++) {
        char *one = numbered_name(declared->items[i].id, declared->items[i].name);
        append_text(&known, "%s%s", known ? ", " : "", one);
        free(one);
    }
    complain("warning: %s: %s has no constant %" PRIu32 "; it has %s", flag, declared->shader, id,
             known ? known : "none");
    free(known);
}

void constants_set(constant_list *list, twq_constant constant) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].id == constant.id) {
            list->items[i] = constant;
            return;
        }
    }
    APPEND(list->items, list->count, constant);
}

static int parse_constant(constant_list *list, const constant_declarations *declared, const char *flag,
                          char *assignment) {
    const char *id_text = strsep(&assignment, "=");
    if (!assignment) {
        return usage_error("%s: \"%s\" is not ID=VALUE, such as 0=256", flag, id_text);
    }
    uint64_t id = 0;
    RETURN_IF_FAILED(parse_unsigned(flag, id_text, 0, UINT32_MAX, &id));
    twq_constant constant = twq_integer_constant((uint32_t)id, 0);
    const constant_declaration *declaration = find_declaration(declared, constant.id);
    short_text what = format_short("%s %" PRIu32, flag, constant.id);
    RETURN_IF_FAILED(parse_value(what.text, assignment, declaration, &constant));
    if (!declaration && declared->are_known) {
        warn_of_unknown_id(declared, flag, constant.id);
    }
    constants_set(list, constant);
    return 0;
}

int constants_parse(constant_list *list, const constant_declarations *declared, const char *flag,
                    const char *text) {
    char *copy = format_text("%s", text);
    int status = 0;
    for (char *rest = copy; !status && rest;) {
        status = parse_constant(list, declared, flag, strsep(&rest, ","));
    }
    free(copy);
    return status;
}
