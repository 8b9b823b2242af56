#include "backends/cuda/source/declarations.h"

#include "backends/cuda/source/shape.h"

/* Scopes and macros that nest more deeply are kept as they are. */
enum { MAX_DEPTH = 64 };

typedef struct scope {
    source_outline *outline;
    const char *path;
    const char *qualifier; /* the namespaces around it, as in "a::b::" */
    const token *class_name;
    bool is_class;
    bool is_anonymous; /* one of those namespaces has no name */
    bool is_macro;     /* it is a macro's body, whose declarations cannot be told apart by name */
    unsigned depth;
} scope;

static twq_status read_scope(scope within, token_range rest);

static token_range inside(token *open) {
    return (token_range){open + 1, open->partner};
}

static void mark_host(token_range range) {
    for (token *at = range.begin; at < range.end; at++) {
        at->is_host = true;
        at->prefix = NULL;
    }
}

/* The members of a class and the parts of a macro are kept or left out with the whole. */
static twq_status add(const scope *within, declaration wanted) {
    if (within->is_class || within->is_macro) {
        return TWQ_OK;
    }
    source_outline *outline = within->outline;
    declaration *added = ARENA_NEW(&outline->memory, declaration, 1);
    if (!added) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *added = wanted;
    added->path = within->path;
    *(outline->last ? &outline->last->next : &outline->first) = added;
    outline->last = added;
    return TWQ_OK;
}

static twq_status add_unnamed(const scope *within, declaration_kind kind, token_range tokens) {
    return add(within, (declaration){.kind = kind, .tokens = tokens});
}

static twq_status add_on_demand(const scope *within, const declaration_shape *shape, const token *name) {
    return add(within,
               (declaration){
                   .kind = name ? DECLARATION_ON_DEMAND : DECLARATION_REQUIRED,
                   .tokens = shape->tokens,
                   .declarator = name,
                   .is_function = shape->function_body != NULL,
                   .is_specialization = shape->is_explicit_specialization || shape->has_type_arguments,
               });
}

/* Adds each name of a list with commas: the last name before an item's initialiser or its end. */
static twq_status add_listed_names(const scope *within, const declaration_shape *shape, token_range list) {
    const token *name = NULL;
    bool is_named = false;
    for (token *at = list.begin; at <= list.end;
         at = at < list.end && at->partner ? at->partner + 1 : at + 1) {
        if (at == list.end || token_is_any(at, " , ; ")) {
            TRY(name && name != shape->name ? add_on_demand(within, shape, name) : TWQ_OK);
            name = NULL;
            is_named = false;
        } else if (token_is_any(at, " = ( { [ < ")) {
            is_named = true;
        } else if (at->name && !is_named) {
            name = at;
        }
    }
    return TWQ_OK;
}

/* A class keeps its pointer to the virtual functions, so that its layout is the one that the host sees. */
static twq_status leave_out(const scope *within, const declaration_shape *shape) {
    source_outline *outline = within->outline;
    mark_host(shape->tokens);
    if (shape->name) {
        shape->name->name->is_host = true;
    }
    if (!within->is_class || !(shape->specifiers & SPECIFIER_VIRTUAL)) {
        return TWQ_OK;
    }
    shape->tokens.begin->prefix = arena_format(
        &outline->memory, "__device__ virtual void host_function_%u() {}", outline->placeholder_count++);
    return shape->tokens.begin->prefix ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

static twq_status add_kernel_template(const scope *within, const declaration_shape *shape) {
    const token *name = shape->name;
    if (within->is_macro || !name || name->name->macros || !shape->is_template ||
        shape->is_explicit_specialization || !shape->function_body) {
        return TWQ_OK;
    }
    const char *listed =
        arena_format(&within->outline->memory, "%s%.*s", within->qualifier, (int)name->length, name->text);
    return listed ? ARRAY_PUSH(&within->outline->kernel_templates, listed) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

/* NVRTC compiles no launch from the device, but that need not stop the file's other kernels. */
static bool launches_kernels(token_range range) {
    for (const token *at = range.begin; at + 1 < range.end; at++) {
        if (token_is(at, "<<") && token_is(at + 1, "<")) {
            return true;
        }
    }
    return false;
}

static twq_status read_device_code(const scope *within, const declaration_shape *shape) {
    bool is_function = shape->parameters && shape->name;
    if (is_function) {
        shape->name->name->has_device_function = true;
        shape->name->name->has_device_prototype |= !shape->function_body;
    }
    if (within->is_anonymous && !within->is_class && !shape->parameters && !shape->is_template) {
        /* NVRTC would take a variable that no kernel writes for a constant, but the program may set it. */
        shape->start->prefix = "__attribute__((used)) ";
    }
    TRY(shape->specifiers & SPECIFIER_KERNEL ? add_kernel_template(within, shape) : TWQ_OK);
    if (is_function && launches_kernels(shape->tokens)) {
        return add_on_demand(within, shape, shape->name);
    }
    bool is_shared = is_function && (shape->specifiers & SPECIFIER_HOST);
    return add(within, (declaration){
                           .kind = is_shared ? DECLARATION_SHARED : DECLARATION_REQUIRED,
                           .tokens = shape->tokens,
                           .declarator = shape->name,
                           .is_function = is_function,
                       });
}

/* nvcc lets device variables have a class whose constructor and destructor are empty host functions. */
static bool is_empty_special_member(const scope *within, const declaration_shape *shape) {
    return within->class_name && shape->name && shape->name->name == within->class_name->name &&
           shape->parameters->partner == shape->parameters + 1 &&
           shape->function_body == shape->parameters + 2 &&
           shape->function_body->partner == shape->function_body + 1;
}

/* Reads something with parentheses and no execution space on the device. */
static twq_status read_function(const scope *within, const declaration_shape *shape) {
    bool is_explicitly_host = shape->specifiers & SPECIFIER_HOST;
    bool has_no_type = shape->name == shape->start;
    if (is_explicitly_host) {
        return leave_out(within, shape);
    }
    if ((shape->specifiers & SPECIFIER_CONSTEXPR) || shape->is_defaulted ||
        within->outline->defaults_to_device || is_empty_special_member(within, shape)) {
        return add_on_demand(within, shape, shape->name);
    }
    if (!shape->function_body && has_no_type &&
        (!within->class_name || shape->name->name != within->class_name->name)) {
        return add_unnamed(within, DECLARATION_TENTATIVE, shape->tokens); /* a call of an unknown macro */
    }
    if (within->is_class || within->is_macro) {
        return leave_out(within, shape);
    }
    if (!shape->function_body) {
        /* With const, the parentheses may hold the initialiser of a constant. */
        return shape->specifiers & SPECIFIER_CONST ? add_on_demand(within, shape, shape->name)
                                                   : leave_out(within, shape);
    }
    return add(within,
               (declaration){
                   .kind = shape->is_explicit_specialization ? DECLARATION_REQUIRED : DECLARATION_TENTATIVE,
                   .tokens = shape->tokens,
                   .declarator = shape->name,
                   .is_function = true,
                   .is_specialization = shape->is_explicit_specialization,
                   .may_inherit_space = true,
               });
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */

static twq_status read_type_body(const scope *within, const declaration_shape *shape) {
    if (token_is(shape->type_keyword, "enum")) {
        return TWQ_OK;
    }
    scope members = *within;
    members.is_class = true;
    members.class_name = shape->type_name;
    return read_scope(members, inside(shape->type_body));
}

static twq_status read_type(const scope *within, const declaration_shape *shape) {
    const token *name = shape->type_name;
    if (name && token_is(shape->type_keyword + 1, "std")) {
        return leave_out(within, shape); /* it specialises a template of the host's library */
    }
    bool is_enum = token_is(shape->type_keyword, "enum");
    TRY(name || (!is_enum && !shape->name) ? add_on_demand(within, shape, name) : TWQ_OK);
    if (is_enum && !token_is_any(shape->type_keyword + 1, " class struct ")) {
        TRY(add_listed_names(within, shape, inside(shape->type_body)));
    }
    TRY(shape->name && shape->name != name ? add_on_demand(within, shape, shape->name) : TWQ_OK);
    return add_listed_names(within, shape, (token_range){shape->type_body->partner + 1, shape->tokens.end});
}

static twq_status read_using_namespace(const scope *within, const declaration_shape *shape) {
    const token *name = shape->start + 2;
    if (name + 1 < shape->tokens.end && token_is(name, "std") && token_is(name + 1, "::")) {
        mark_host(shape->tokens);
        return TWQ_OK;
    }
    return add_unnamed(within, DECLARATION_TENTATIVE, shape->tokens);
}

static twq_status read_declaration(const scope *within, const declaration_shape *shape) {
    const token *start = shape->start;
    bool is_cut_short = !shape->is_complete && !(within->is_macro && shape->parameters);
    if (shape->is_malformed || is_cut_short || start + 1 >= shape->tokens.end ||
        token_is(start, "static_assert")) {
        return add_unnamed(within, DECLARATION_REQUIRED, shape->tokens);
    }
    TRY(shape->type_body ? read_type_body(within, shape) : TWQ_OK);
    if (shape->specifiers & SPECIFIER_DEVICE) {
        return read_device_code(within, shape);
    }
    if (token_is(start, "using") && token_is(start + 1, "namespace")) {
        return read_using_namespace(within, shape);
    }
    if (shape->type_body) {
        return read_type(within, shape);
    }
    if ((shape->parameters || shape->function_body) && !(shape->specifiers & SPECIFIER_TYPEDEF)) {
        return shape->parameters ? read_function(within, shape) : leave_out(within, shape);
    }
    bool is_forward =
        shape->type_keyword && shape->type_name <= shape->type_keyword + 1 + token_is(start, "enum");
    unsigned usable = SPECIFIER_CONST | SPECIFIER_CONSTEXPR | SPECIFIER_TYPEDEF;
    bool is_member = within->is_class && !(shape->specifiers & SPECIFIER_STATIC);
    if (is_member || is_forward || (shape->specifiers & usable) || token_is(start, "namespace")) {
        TRY(add_on_demand(within, shape, shape->name));
        return shape->name ? add_listed_names(within, shape, (token_range){shape->name, shape->tokens.end})
                           : TWQ_OK;
    }
    /* A variable has at least a type and a name. Anything shorter is a macro. */
    return shape->name && shape->name != start ? leave_out(within, shape)
                                               : add_unnamed(within, DECLARATION_TENTATIVE, shape->tokens);
}

/* Whether a macro expands to whole declarations, or to the start or the end of a scope. */
static bool is_self_contained(const token *at, unsigned depth) {
    for (const source_macro *macro = at->name ? at->name->macros : NULL; macro && depth < MAX_DEPTH;
         macro = macro->next) {
        token_range body = macro->body;
        if (body.begin < body.end &&
            (token_is_any(body.end - 1, " ; { } ") || token_is(body.begin, "_Pragma"))) {
            return true;
        }
    }
    const source_macro *macro = at->name ? at->name->macros : NULL;
    return macro && depth < MAX_DEPTH && macro->body.begin < macro->body.end &&
           is_self_contained(macro->body.begin, depth + 1);
}

/* If the range begins with a call of a macro that stands by itself, returns the end of the call. */
static token *find_macro_end(token_range rest) {
    token *at = rest.begin;
    if (!at->name || (!at->name->macros && !token_is(at, "_Pragma"))) {
        return NULL;
    }
    token *end = at + 1;
    bool stands_alone = is_self_contained(at, 0) || !at->name->macros;
    if ((!at->name->macros || at->name->macros->parameters.begin) && end < rest.end && token_is(end, "(") &&
        end->partner) {
        for (end = end->partner + 1, at += 2; at < end; at++) {
            stands_alone |= is_self_contained(at, 0);
        }
    }
    return stands_alone || end == rest.end || token_is(end, ";") ? end : NULL;
}

/* Leaves the host code out of the macro, and out of any that are its arguments. If an argument is an
 * execution space, the macro's functions may lack one only in appearance. */
static twq_status read_macro_call(const scope *within, token_range call) {
    scope body = *within;
    body.is_macro = true;
    bool is_given_space = false;
    for (const token *at = call.begin + 1; at < call.end; at++) {
        is_given_space |= (token_specifiers(at) & SPECIFIER_DEVICE) && !is_self_contained(at, 0);
    }
    for (const token *at = call.begin; at < call.end && !is_given_space; at++) {
        bool declares = at->name && (at == call.begin || is_self_contained(at, 0));
        for (source_macro *macro = declares ? at->name->macros : NULL; macro; macro = macro->next) {
            if (!macro->is_parsed) {
                macro->is_parsed = true;
                TRY(read_scope(body, macro->body));
            }
        }
    }
    return add_unnamed(within, DECLARATION_REQUIRED, call);
}

/* If the range begins with a namespace or with `extern "C" {`, returns the opening brace. */
static token *find_scope_start(token_range rest) {
    token *at = rest.begin + token_is(rest.begin, "inline");
    if (rest.end - at > 2 && token_is(at, "extern") && at[1].kind == TOKEN_LITERAL && token_is(at + 2, "{")) {
        return at + 2;
    }
    if (at == rest.end || !token_is(at, "namespace")) {
        return NULL;
    }
    while (at < rest.end && !token_is_any(at, " { = ; ")) {
        at++;
    }
    return at < rest.end && token_is(at, "{") ? at : NULL;
}

static twq_status read_namespace(const scope *within, const token *first, token *open) {
    scope inner = *within;
    inner.is_anonymous |= token_is(open - 1, "namespace");
    if (token_is(first, "namespace") && first[1].name) {
        if (token_is(first + 1, "std") && !within->qualifier[0]) {
            mark_host(inside(open));
            return TWQ_OK;
        }
        int length = (int)(open[-1].text + open[-1].length - first[1].text);
        inner.qualifier =
            arena_format(&within->outline->memory, "%s%.*s::", within->qualifier, length, first[1].text);
    }
    return inner.qualifier ? read_scope(inner, inside(open)) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

static twq_status read_scope(scope within, token_range rest) {
    if (++within.depth > MAX_DEPTH) {
        return add_unnamed(&within, DECLARATION_REQUIRED, rest);
    }
    while (rest.begin < rest.end) {
        token *first = rest.begin;
        token *open = find_scope_start(rest);
        token *macro_end = find_macro_end(rest);
        if (token_is_any(first, " ; : public protected private ")) {
            rest.begin++;
        } else if (open && open->partner) {
            TRY(read_namespace(&within, first, open));
            rest.begin = open->partner + 1;
        } else if (macro_end) {
            TRY(read_macro_call(&within, (token_range){first, macro_end}));
            rest.begin = macro_end;
        } else {
            declaration_shape shape = shape_read(rest);
            TRY(read_declaration(&within, &shape));
            rest.begin = shape.tokens.end;
        }
    }
    return TWQ_OK;
}

/* NOLINTEND(misc-no-recursion) */

twq_status outline_add_file(source_outline *outline, const char *path, source_tokens *tokens) {
    token *first = tokens->code.items;
    return read_scope((scope){.outline = outline, .path = path, .qualifier = ""},
                      (token_range){first, first + tokens->code.count});
}

/* A definition takes its execution space from a prototype, and a specialisation takes it from its template.
 */
static bool is_host_function(const declaration *function) {
    const source_name *name = function->declarator ? function->declarator->name : NULL;
    return function->may_inherit_space &&
           !(name && (function->is_specialization ? name->has_device_function : name->has_device_prototype));
}

static void leave_out_functions(source_outline *outline) {
    for (declaration **link = &outline->first; *link;) {
        declaration *next = *link;
        if (!is_host_function(next)) {
            link = &next->next;
            continue;
        }
        mark_host(next->tokens);
        if (next->declarator) {
            next->declarator->name->is_host = true;
            outline->has_main |= token_is(next->declarator, "main") && !next->declarator->is_conditional;
        }
        *link = next->next;
    }
}

void outline_finish(source_outline *outline) {
    leave_out_functions(outline);
    for (declaration *next = outline->first; next; next = next->next) {
        if (next->declarator) {
            source_name *name = next->declarator->name;
            name->is_declared |= !next->is_specialization;
            next->next_of_name = name->declarations;
            name->declarations = next;
        }
    }
    /* Only the library whose template it is may ever name a specialisation. */
    for (declaration *next = outline->first; next; next = next->next) {
        if (next->is_specialization && next->declarator && !next->declarator->name->is_declared) {
            next->kind = DECLARATION_REQUIRED;
        }
    }
}

void outline_free(source_outline *outline) {
    free((void *)outline->kernel_templates.items);
    arena_free(&outline->memory);
}
