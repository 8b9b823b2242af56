#include "backends/cuda/source/selection.h"

static void use_name(source_name *name, source_name **pending) {
    if (name && !name->is_used) {
        name->is_used = true;
        name->next_pending = *pending;
        *pending = name;
    }
}

static void use_tokens(token_range range, const token *except, source_name **pending) {
    for (token *at = range.begin; at < range.end; at++) {
        at->is_unused = false;
        if (!at->is_host && at != except) {
            use_name(at->name, pending);
        }
    }
}

static void keep(const declaration *kept, source_name **pending) {
    bool is_banned =
        kept->declarator && kept->declarator->name->is_banned && kept->kind != DECLARATION_REQUIRED;
    if (kept->tokens.begin->is_unused && !kept->has_failed && !is_banned) {
        use_tokens(kept->tokens, kept->is_function ? kept->declarator : NULL, pending);
    }
}

static void mark_unused(token_range range) {
    for (token *at = range.begin; at < range.end; at++) {
        at->is_unused = true;
    }
}

void selection_make(source_outline *outline, source_names *names) {
    source_name *pending = NULL;
    for (source_name *name = names->first; name; name = name->next) {
        name->is_used = false;
        use_name(name->is_demanded ? name : NULL, &pending);
    }
    for (const declaration *next = outline->first; next; next = next->next) {
        if (!next->tokens.begin->is_unused) {
            mark_unused(next->tokens);
        }
    }
    for (const declaration *next = outline->first; next; next = next->next) {
        if (next->kind != DECLARATION_ON_DEMAND) {
            keep(next, &pending);
        }
    }
    while (pending) {
        const source_name *name = pending;
        pending = name->next_pending;
        for (const source_macro *macro = name->macros; macro; macro = macro->next) {
            use_tokens(macro->body, NULL, &pending);
        }
        for (const declaration *next = name->declarations; next; next = next->next_of_name) {
            keep(next, &pending);
        }
    }
}

/* One of the compiler's errors, which it writes as `PATH(LINE): error: MESSAGE`. */
typedef struct log_error {
    const char *path;
    size_t path_length;
    unsigned long line;
    const char *message;
    const char *end;
} log_error;

/* Finds the next error after error->end. */
static bool next_error(log_error *error) {
    const char *mark = strstr(error->end, "): error");
    if (!mark) {
        return false;
    }
    const char *number = mark;
    while (number > error->end && number[-1] != '(') {
        number--;
    }
    error->path = number;
    while (error->path > error->end && error->path[-1] != '\n') {
        error->path--;
    }
    error->path_length = (size_t)(number - error->path) - (number > error->path);
    error->line = strtoul(number, NULL, 10);
    error->message = mark;
    error->end = mark + strcspn(mark, "\n");
    return true;
}

/* The name that an error says is missing, or NULL. */
static source_name *missing_name(const source_names *names, const log_error *error) {
    static const char *const phrases[] = {"identifier \"", "has no member \"", "incomplete type \"",
                                          "namespace \""};
    for (size_t i = 0; i < sizeof phrases / sizeof *phrases; i++) {
        const char *found = strstr(error->message, phrases[i]);
        if (found && found < error->end) {
            found += strlen(phrases[i]);
            return names_find(names, found, strcspn(found, "\""));
        }
    }
    return NULL;
}

static bool holds(const declaration *kept, const log_error *error) {
    return !kept->tokens.begin->is_unused && kept->tokens.begin->line <= error->line &&
           error->line <= kept->tokens.end[-1].line && strlen(kept->path) == error->path_length &&
           memcmp(kept->path, error->path, error->path_length) == 0;
}

/* All declarations of a name go together. If one overload or specialisation went alone, device code might
 * compile with another in its place. */
static bool give_up(declaration *failed) {
    source_name *name = failed->declarator ? failed->declarator->name : NULL;
    switch (failed->kind) {
    case DECLARATION_REQUIRED:
        return false;
    case DECLARATION_ON_DEMAND:
        name->is_banned |= !(failed->is_function && name->has_device_function);
        return name->is_banned;
    case DECLARATION_SHARED:
        name->is_banned |= !name->is_used;
        return name->is_banned;
    case DECLARATION_TENTATIVE:
        failed->has_failed = true;
        return true;
    }
    UNREACHABLE();
}

bool selection_revise(source_outline *outline, const source_names *names, const char *log) {
    bool has_changed = false;
    for (log_error error = {.end = log}; next_error(&error);) {
        source_name *name = missing_name(names, &error);
        if (name && name->declarations && !name->is_used) {
            name->is_demanded = true;
            has_changed = true;
        }
    }
    if (has_changed) {
        return true;
    }
    for (log_error error = {.end = log}; next_error(&error);) {
        for (declaration *next = outline->first; next; next = next->next) {
            has_changed |= holds(next, &error) && give_up(next);
        }
    }
    return has_changed;
}

/* The log quotes each line that has an error. */
static bool mentions(const char *log, const source_name *name) {
    for (const char *at = strchr(log, name->text[0]); at; at = strchr(at + 1, name->text[0])) {
        if (strncmp(at, name->text, name->length) == 0) {
            return true;
        }
    }
    return false;
}

bool selection_caused(const source_outline *outline, const source_names *names, const char *log) {
    for (const declaration *next = outline->first; next; next = next->next) {
        if (next->has_failed && next->is_function && strstr(log, "Unresolved extern function")) {
            return true;
        }
    }
    for (const source_name *name = names->first; name; name = name->next) {
        if (name->is_banned && mentions(log, name)) {
            return true;
        }
    }
    return false;
}

const source_name *selection_find_host_name(const source_names *names, const char *log) {
    for (log_error error = {.end = log}; next_error(&error);) {
        const source_name *name = missing_name(names, &error);
        if (name && name->is_host) {
            return name;
        }
    }
    return NULL;
}
