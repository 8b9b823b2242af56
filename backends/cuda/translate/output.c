/* Collects the lines of output. They become text only at the end, because a later use of a value can still
 * move its declaration. */
#include <string.h>

#include "backends/cuda/translate/translator.h"
#include "base/embedded.h"

enum { INDENT_WIDTH = 4, DEEPEST_INDENT = 24, MAX_NAME_BYTES = 256 };

typedef struct scope {
    struct scope *outer;
    int depth;
    bool closed;
} scope;

typedef struct line {
    struct line *next;
    const char *text;
    const value *defined; /* if set, the line defines this value, and `text` is its expression */
    int depth;
    const spirv_instruction *source; /* the instruction that it comes from, if that has a source line */
} line;

EMBEDDED(translate_core);
EMBEDDED(translate_memory);
EMBEDDED(translate_bounds);
EMBEDDED(translate_runs);
EMBEDDED(translate_half);
EMBEDDED(translate_rounding);
EMBEDDED(translate_integer);
EMBEDDED(translate_math);
EMBEDDED(translate_linear);
EMBEDDED(translate_packing);
EMBEDDED(translate_atomic);
EMBEDDED(translate_subgroup);
EMBEDDED(translate_cooperative);
EMBEDDED(translate_texel);
EMBEDDED(translate_image);
EMBEDDED(translate_image_atomic);

static const struct {
    const unsigned char *source;
    uint32_t needs; /* the other helpers that it uses, beyond the three that every shader has */
} helper_files[HELPER_COUNT] = {
    [HELPER_CORE] = {translate_core, 0},
    [HELPER_MEMORY] = {translate_memory, 0},
    [HELPER_BOUNDS] = {translate_bounds, 0},
    [HELPER_RUNS] = {translate_runs, 0},
    [HELPER_HALF] = {translate_half, 0},
    [HELPER_ROUNDING] = {translate_rounding, 1U << HELPER_HALF},
    [HELPER_INTEGER] = {translate_integer, 0},
    [HELPER_MATH] = {translate_math, 0},
    [HELPER_LINEAR] = {translate_linear, 1U << HELPER_MATH},
    [HELPER_PACKING] = {translate_packing, 0},
    [HELPER_ATOMIC] = {translate_atomic, 1U << HELPER_HALF},
    [HELPER_SUBGROUP] = {translate_subgroup, 0},
    [HELPER_COOPERATIVE] = {translate_cooperative, 1U << HELPER_HALF | 1U << HELPER_INTEGER},
    [HELPER_TEXEL] = {translate_texel, 1U << HELPER_HALF},
    [HELPER_IMAGE] = {translate_image, 1U << HELPER_HALF | 1U << HELPER_TEXEL},
    [HELPER_IMAGE_ATOMIC] = {translate_image_atomic,
                             1U << HELPER_HALF | 1U << HELPER_TEXEL | 1U << HELPER_IMAGE},
};

void need_helper(translator *t, helper which) {
    t->helpers |= 1U << which | helper_files[which].needs;
}

static line *insert_line(translator *t, section *to, line *after, const char *words) {
    line *added = TRANSLATOR_NEW(t, line, 1);
    line **link = after ? &after->next : &to->first;
    *added = (line){.next = *link, .text = words, .depth = to->scope ? to->scope->depth : 0};
    *link = added;
    if (!added->next) {
        to->last = added;
    }
    return added;
}

/* Appends a line that comes from the current instruction to the current section. */
static line *append_statement(translator *t, const char *words) {
    section *to = t->section;
    line *added = insert_line(t, to, to->last, words);
    /* An epilogue stands before other source, which must keep its own lines. */
    if (t->current && t->current->line && t->current->line <= INT32_MAX && to != &t->prologue &&
        !t->options->is_epilogue) {
        added->source = t->current;
    }
    return added;
}

void emit_line(translator *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_statement(t, phrase_list(t, format, arguments));
    va_end(arguments);
}

void emit_line_to(translator *t, section *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    insert_line(t, to, to->last, phrase_list(t, format, arguments));
    va_end(arguments);
}

void emit_definition(translator *t, value *defined, const char *expression) {
    defined->scope = t->section->scope;
    append_statement(t, expression)->defined = defined;
}

void emit_hoisted(translator *t, const char *declaration) {
    line *top = t->function_top;
    line *added = insert_line(t, &t->body, top, declaration);
    added->depth = top ? top->depth + 1 : 0;
}

static void enter_scope(translator *t) {
    scope *outer = t->section->scope;
    t->section->scope = TRANSLATOR_NEW(t, scope, 1);
    *t->section->scope = (scope){.outer = outer, .depth = outer ? outer->depth + 1 : 1};
}

void emit_open(translator *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_statement(t, phrase_list(t, format, arguments));
    va_end(arguments);
    enter_scope(t);
}

void emit_close(translator *t, const char *closing) {
    t->section->scope->closed = true;
    t->section->scope = t->section->scope->outer;
    emit_line_to(t, t->section, "%s", closing);
}

void emit_else(translator *t) {
    emit_close(t, "} else {");
    enter_scope(t);
}

bool scope_is_open(const scope *asked) {
    return !asked || !asked->closed;
}

void output_helpers(const translator *t, text *out) {
    for (helper which = 0; which < HELPER_COUNT; which++) {
        if (t->helpers >> which & 1) {
            text_format(out, "%s\n", (const char *)helper_files[which].source);
        }
    }
}

static void output_definition(const value *defined, const char *expression, text *out) {
    if (defined->type->kind == TYPE_POINTER && pointer_is_local(defined->type)) {
        const char *pointee = defined->pointer.layout.type->name;
        if (!defined->hoisted) {
            text_format(out, "%s *", pointee);
        }
        text_format(out, "%s = (%s *)&%s;\n", defined->name, pointee, expression);
    } else if (defined->hoisted) {
        text_format(out, "%s = %s;\n", defined->name, expression);
    } else {
        text_format(out, "%s %s = %s;\n", defined->type->name, defined->name, expression);
    }
}

/* Writes a file's name between quotes. The name goes on into the PTX, so only plain characters and UTF-8 are
 * kept. */
static void output_file_name(const spirv_instruction *file, text *out) {
    const char *name = file->opcode == SpvOpString ? spirv_string(file, 2) : "";
    size_t length = strlen(name);
    name = length > MAX_NAME_BYTES ? name + length - MAX_NAME_BYTES : name;
    text_format(out, " \"%s", name[0] ? "" : "<spirv>");
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at > '~') {
            text_format(out, "\\%o", *at);
        } else {
            text_format(out, "%c", *at < ' ' || *at == '"' || *at == '\\' ? '_' : *at);
        }
    }
    text_format(out, "\"");
}

/* The compiler counts lines on from a #line, so each statement needs one of its own. */
static void output_position(const translator *t, const spirv_instruction *source,
                            const spirv_instruction *last, text *out) {
    text_format(out, "#line %u", source->line);
    if (!last || last->file != source->file) {
        output_file_name(spirv_definition(&t->module, source->file), out);
    }
    text_format(out, "\n");
}

void output_section(const translator *t, const section *lines, int indent, text *out) {
    const spirv_instruction *last = NULL;
    for (const line *next = lines->first; next; next = next->next) {
        /* A statement with no line of its own takes that of the one before. */
        const spirv_instruction *source = next->source ? next->source : last;
        if (source && next->text[0] && next->text[0] != '}') {
            output_position(t, source, last, out);
            last = source;
        }
        int depth = (int)min_u64(indent + next->depth, DEEPEST_INDENT);
        text_format(out, "%*s", next->text[0] ? depth * INDENT_WIDTH : 0, "");
        if (next->defined) {
            output_definition(next->defined, next->text, out);
        } else {
            text_format(out, "%s\n", next->text);
        }
    }
}
