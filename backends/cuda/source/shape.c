#include "backends/cuda/source/shape.h"

enum { MAX_MACRO_DEPTH = 64 };

/* Parentheses after one of these are no function's parameters. */
#define TAKES_ARGUMENTS                                                                                 \
    " __attribute__ __declspec alignas __align__ __builtin_align__ __launch_bounds__ __cluster_dims__ " \
    "__maxnreg__ __block_size__ decltype typeof __typeof__ noexcept throw requires explicit _Pragma "

static unsigned keyword_specifiers(const token *at) {
    static const struct {
        const char *words;
        unsigned specifiers;
    } keywords[] = {
        {" __global__ ", SPECIFIER_DEVICE | SPECIFIER_KERNEL},
        {" __device__ __constant__ __shared__ __managed__ _CCCL_DEVICE _CCCL_HOST_DEVICE ", SPECIFIER_DEVICE},
        {" __host__ ", SPECIFIER_HOST},
        {" constexpr consteval concept ", SPECIFIER_CONSTEXPR},
        {" const ", SPECIFIER_CONST},
        {" typedef using ", SPECIFIER_TYPEDEF},
        {" virtual ", SPECIFIER_VIRTUAL},
        {" static ", SPECIFIER_STATIC},
    };
    for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++) {
        if (token_is_any(at, keywords[i].words)) {
            return keywords[i].specifiers;
        }
    }
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static unsigned find_specifiers(const token *at, unsigned depth) {
    source_name *name = at->name;
    if (name && !name->has_specifiers && depth < MAX_MACRO_DEPTH) {
        name->has_specifiers = true;
        name->specifiers = keyword_specifiers(at);
        for (const source_macro *macro = name->macros; macro; macro = macro->next) {
            for (const token *inner = macro->body.begin; inner < macro->body.end; inner++) {
                name->specifiers |= find_specifiers(inner, depth + 1);
            }
        }
    }
    return name ? name->specifiers : 0;
}

unsigned token_specifiers(const token *at) {
    return find_specifiers(at, 0);
}

static bool opens_bracket(const token *at) {
    return token_is_any(at, " ( [ { ");
}

/* A `<` after a name opens a template's arguments, unless it has a space on each side as a comparison does.
 */
static bool opens_angle(const token *at) {
    bool is_spaced = at->text[-1] == ' ' && at->text[1] == ' ';
    return token_is(at, "<") && at[-1].name && (!is_spaced || token_is(at - 1, "template"));
}

/* Returns the `>` that closes a `<`, or the `<` itself if none does. */
static token *close_angle(token *open, const token *end) {
    size_t depth = 1;
    for (token *at = open + 1; at < end && !token_is(at, ";"); at = at->partner ? at->partner + 1 : at + 1) {
        depth += opens_angle(at);
        if (token_is(at, ">") && --depth == 0) {
            return at;
        }
    }
    return open;
}

static bool is_macro_call(const token *name) {
    return name->name && name->name->macros && name->name->macros->parameters.begin;
}

typedef struct shape_reader {
    declaration_shape shape;
    token *end;
    bool in_initializer; /* all that matters has been read */
    bool after_colon;    /* in a class's bases, or in a constructor's initialisers */
    bool is_operator;
} shape_reader;

/* A macro's arguments may hold the specifiers, as in DECLARE(__device__, f). If no parameters follow them,
 * they stand in for those. */
static void read_parentheses(shape_reader *reader, token *open) {
    declaration_shape *shape = &reader->shape;
    token *before = open > shape->tokens.begin ? open - 1 : open;
    bool follows_macro = shape->parameters && is_macro_call(shape->parameters - 1);
    if (token_is_any(before, TAKES_ARGUMENTS) || (shape->parameters && (!follows_macro || !before->name)) ||
        before == open || (reader->after_colon && !shape->parameters)) {
        return;
    }
    if (is_macro_call(before)) {
        for (const token *at = open; at < open->partner; at++) {
            shape->specifiers |= token_specifiers(at) & (SPECIFIER_DEVICE | SPECIFIER_KERNEL);
        }
        if (shape->type_keyword && !shape->type_name) {
            return;
        }
    } else if (token_is_any(open + 1, " * & ") && open->partner[-1].name) {
        shape->name = open->partner - 1; /* of a pointer to a function or to an array */
        reader->in_initializer = true;
        return;
    }
    shape->parameters = open;
    shape->name = reader->is_operator ? NULL : (before->name ? before : shape->name);
}

static void read_name(shape_reader *reader, token *at) {
    declaration_shape *shape = &reader->shape;
    unsigned specifiers = token_specifiers(at);
    shape->specifiers |= shape->parameters ? specifiers & ~SPECIFIER_CONST : specifiers;
    bool is_attribute = token_is_any(at, TAKES_ARGUMENTS "final ") || specifiers || is_macro_call(at);
    if (shape->parameters || reader->after_colon || reader->is_operator || is_attribute) {
        return;
    }
    if (token_is_any(at, " struct class union enum ")) {
        shape->type_keyword = shape->type_keyword ? shape->type_keyword : at;
        return;
    }
    if (shape->type_keyword && !shape->type_body) {
        shape->type_name = at;
    }
    shape->name = at;
}

/* Returns whether the braces end the declaration. */
static bool read_braces(shape_reader *reader, token *open) {
    declaration_shape *shape = &reader->shape;
    if (!shape->parameters) {
        if (shape->type_keyword && !shape->type_body) {
            shape->type_body = open;
            reader->after_colon = false;
            return false;
        }
        /* With no name before them, they are the body of a function whose head is a macro. */
        shape->is_malformed |= open == shape->tokens.begin;
        reader->in_initializer = shape->name != NULL;
    } else if (reader->after_colon && (open[-1].name || token_is(open - 1, ">"))) {
        return false; /* they initialise a member */
    }
    if (reader->in_initializer || (open > shape->tokens.begin && token_is(open - 1, "requires"))) {
        return false;
    }
    shape->function_body = open;
    return open->partner + 1 == reader->end || !token_is(open->partner + 1, "catch");
}

/* Reads the symbol after `operator`, which may look like a bracket or an initialiser. Returns its last token.
 */
static token *read_operator(shape_reader *reader, token *at) {
    reader->is_operator = true;
    reader->shape.name = NULL;
    if (at + 1 < reader->end && token_is(at + 1, "(") && at[1].partner) {
        return at[1].partner;
    }
    while (at + 1 < reader->end && at[1].kind == TOKEN_PUNCTUATION && !token_is_any(at + 1, " ( ; ")) {
        at++;
    }
    return at;
}

/* Reads a token that is outside all brackets, and any that belong to it. Returns the last of them. */
static token *read_token(shape_reader *reader, token *at) {
    declaration_shape *shape = &reader->shape;
    if (token_is(at, "operator")) {
        return read_operator(reader, at);
    }
    if (at > shape->tokens.begin && opens_angle(at)) {
        token *last = close_angle(at, reader->end);
        if (token_is(at - 1, "template") && at - 1 == shape->start) {
            shape->is_template = true;
            shape->is_explicit_specialization |= last == at + 1;
            shape->start = last + 1;
            shape->name = NULL;
        }
        shape->has_type_arguments |= at - 1 == shape->type_name;
        return last;
    }
    if (at->name) {
        read_name(reader, at);
    } else if (token_is(at, "(")) {
        read_parentheses(reader, at);
    } else if (token_is(at, "{")) {
        shape->is_complete = read_braces(reader, at);
    } else if (token_is(at, ":")) {
        reader->after_colon = true;
    } else if (token_is(at, "=")) {
        shape->is_defaulted = at + 1 < reader->end && token_is_any(at + 1, " default delete ");
        reader->in_initializer = true;
    }
    return at->partner ? at->partner : at;
}

declaration_shape shape_read(token_range rest) {
    shape_reader reader = {.shape = {.tokens = rest, .start = rest.begin}, .end = rest.end};
    declaration_shape *shape = &reader.shape;
    token *at = rest.begin;
    for (; at < rest.end && !shape->is_complete; at++) {
        if (token_is_any(at, " ) ] } ") || (opens_bracket(at) && !at->partner)) {
            shape->is_malformed = true;
            return *shape;
        }
        if (token_is(at, ";")) {
            shape->is_complete = true;
        } else if (reader.in_initializer) {
            at = at->partner ? at->partner : at;
        } else {
            at = read_token(&reader, at);
        }
    }
    shape->tokens.end = at;
    return *shape;
}
