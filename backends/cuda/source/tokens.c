#include "backends/cuda/source/tokens.h"

#include "base/numbers.h"

enum { MAX_RAW_DELIMITER = 16 };

/* An `#if` that has not ended yet. */
typedef struct conditional {
    long depth;     /* of the brackets at its start */
    bool is_false;  /* this branch is never taken */
    bool is_repeat; /* an earlier branch has changed the depth */
} conditional;

typedef struct lexer {
    const char *at;
    uint32_t line;
    long depth; /* how many brackets are open */
    ARRAY(conditional) conditionals;
    size_t false_count;  /* how many of those have is_false */
    size_t repeat_count; /* and is_repeat */
    source_names *names;
    source_tokens *tokens;
} lexer;

bool words_contain(const char *words, const char *word, size_t length) {
    for (const char *at = strchr(words, word[0]); at && length > 0; at = strchr(at + 1, word[0])) {
        if (at > words && at[-1] == ' ' && strncmp(at, word, length) == 0 && at[length] == ' ') {
            return true;
        }
    }
    return false;
}

static int compare_names(const void *first, const void *second) {
    const source_name *a = first;
    const source_name *b = second;
    return a->length != b->length ? compare_u64(a->length, b->length) : memcmp(a->text, b->text, a->length);
}

source_name *names_find(const source_names *names, const char *spelling, size_t length) {
    return search_tree_find(&names->tree, &(source_name){.text = spelling, .length = length});
}

static twq_status name_token(source_names *names, token *read) {
    names->tree.compare = compare_names;
    read->name = names_find(names, read->text, read->length);
    if (read->name) {
        return TWQ_OK;
    }
    read->name = ARENA_NEW(&names->memory, source_name, 1);
    if (!read->name) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *read->name = (source_name){.text = read->text, .length = read->length, .next = names->first};
    if (!search_tree_add(&names->tree, read->name)) {
        return FAIL_HOST_MEMORY();
    }
    names->first = read->name;
    return TWQ_OK;
}

void names_free(source_names *names) {
    for (const source_name *name = names->first; name; name = name->next) {
        search_tree_remove(&names->tree, name);
    }
    arena_free(&names->memory);
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static bool is_in_name(char letter) {
    return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           letter == '_' || letter == '$' || (unsigned char)letter >= 0x80;
}

static void advance_to(lexer *lex, const char *end) {
    for (; lex->at < end; lex->at++) {
        lex->line += *lex->at == '\n';
    }
}

/* Returns the place after the first `wanted`, or the end of the text. */
static const char *after(const char *at, const char *wanted) {
    const char *found = strstr(at, wanted);
    return found ? found + strlen(wanted) : at + strlen(at);
}

/* Skips spaces and comments, up to a token or the end of the line. */
static void skip_space(lexer *lex) {
    for (;;) {
        const char *at = lex->at + strspn(lex->at, " \t\f\v");
        if (at[0] == '\\' && at[1 + strspn(at + 1, " \t")] == '\n') {
            at = after(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            at = after(at + 2, "*/");
        } else if (at[0] == '/' && at[1] == '/') {
            while (*at && (*at != '\n' || at[-1] == '\\')) {
                at++;
            }
        }
        if (at == lex->at) {
            return;
        }
        advance_to(lex, at);
    }
}

/* A literal that is not closed, such as an apostrophe in the prose of a false branch, ends with its line. */
static const char *after_quoted(const char *at) {
    char quote = *at++;
    while (*at && *at != quote && *at != '\n') {
        at += at[0] == '\\' && at[1] ? 2 : 1;
    }
    return at + (*at == quote);
}

static const char *after_raw_string(const char *quote) {
    size_t length = strcspn(quote + 1, "(\n");
    if (length > MAX_RAW_DELIMITER) {
        return after_quoted(quote);
    }
    char ending[MAX_RAW_DELIMITER + sizeof ")\""] = ")";
    memcpy(ending + 1, quote + 1, length);
    ending[length + 1] = '"';
    return after(quote + 1, ending);
}

static const char *after_number(const char *at) {
    while (is_in_name(*at) || *at == '.' || (*at == '\'' && is_in_name(at[1]))) {
        at++;
    }
    return at;
}

/* Only those pairs are one token whose parts would be mistaken for something else. */
static const char *measure_token(const char *at, token_kind *kind) {
    *kind = TOKEN_LITERAL;
    if (*at == '"' || *at == '\'') {
        return after_quoted(at);
    }
    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        return after_number(at);
    }
    const char *end = at;
    while (is_in_name(*end)) {
        end++;
    }
    if (*end == '"' && words_contain(" R LR uR UR u8R ", at, (size_t)(end - at))) {
        return after_raw_string(end);
    }
    *kind = end > at ? TOKEN_NAME : TOKEN_PUNCTUATION;
    return end > at ? end
                    : at + 1 + (at[1] && at[1] != ' ' && words_contain(" :: -> == != <= >= << ", at, 2));
}

static bool at_line_end(lexer *lex) {
    skip_space(lex);
    return *lex->at == '\0' || *lex->at == '\n';
}

/* The token has no length at the end of a line. */
static token next_token(lexer *lex) {
    bool is_last = at_line_end(lex);
    token read = {.text = lex->at, .line = lex->line, .kind = TOKEN_PUNCTUATION};
    read.is_conditional = lex->conditionals.count > 0;
    advance_to(lex, is_last ? lex->at : measure_token(lex->at, &read.kind));
    read.length = (size_t)(lex->at - read.text);
    return read;
}

static twq_status add_token(lexer *lex, token_list *list, token read) {
    if (lex->false_count > 0) {
        return TWQ_OK;
    }
    TRY(read.kind == TOKEN_NAME ? name_token(lex->names, &read) : TWQ_OK);
    return ARRAY_PUSH(list, read);
}

static twq_status read_code(lexer *lex) {
    token read = next_token(lex);
    if (read.kind == TOKEN_PUNCTUATION && lex->repeat_count > 0) {
        read.kind = TOKEN_ALTERNATIVE;
    } else if (read.kind == TOKEN_PUNCTUATION && lex->false_count == 0) {
        lex->depth += token_is_any(&read, " ( [ { ") - token_is_any(&read, " ) ] } ");
    }
    return add_token(lex, &lex->tokens->code, read);
}

static twq_status read_include(lexer *lex) {
    token header = {.text = at_line_end(lex) ? "" : lex->at, .line = lex->line, .kind = TOKEN_HEADER};
    char opening = *header.text;
    header.text = lex->at;
    if (opening == '<' || opening == '"') {
        size_t length = 1 + strcspn(lex->at + 1, opening == '<' ? ">\n" : "\"\n");
        header.length = lex->at[length] && lex->at[length] != '\n' ? length + 1 : 0;
        lex->at += header.length;
    }
    return add_token(lex, &lex->tokens->directives, header);
}

/* A definition is stored as its tokens, followed by one of no length. */
static twq_status read_definition(lexer *lex) {
    token read;
    do {
        read = next_token(lex);
        TRY(add_token(lex, &lex->tokens->directives, read));
    } while (read.length > 0);
    return TWQ_OK;
}

static void leave_branch(lexer *lex) {
    const conditional *innermost = &lex->conditionals.items[lex->conditionals.count - 1];
    lex->false_count -= innermost->is_false;
    lex->repeat_count -= innermost->is_repeat;
}

static void enter_branch(lexer *lex, const token *keyword) {
    conditional *innermost = &lex->conditionals.items[lex->conditionals.count - 1];
    token condition = next_token(lex);
    innermost->is_false = token_is_any(keyword, " if elif ") && token_is(&condition, "0") && at_line_end(lex);
    innermost->is_repeat = lex->depth != innermost->depth;
    lex->false_count += innermost->is_false;
    lex->repeat_count += innermost->is_repeat;
}

static twq_status read_directive(lexer *lex) {
    token keyword = next_token(lex);
    if (token_is(&keyword, "include")) {
        TRY(read_include(lex));
    } else if (token_is(&keyword, "define")) {
        TRY(read_definition(lex));
    } else if (token_is_any(&keyword, " if ifdef ifndef ")) {
        TRY(ARRAY_PUSH(&lex->conditionals, (conditional){.depth = lex->depth}));
        enter_branch(lex, &keyword);
    } else if (lex->conditionals.count > 0 && token_is_any(&keyword, " else elif elifdef elifndef ")) {
        leave_branch(lex);
        enter_branch(lex, &keyword);
    } else if (lex->conditionals.count > 0 && token_is(&keyword, "endif")) {
        leave_branch(lex);
        lex->conditionals.count--;
    }
    while (!at_line_end(lex)) {
        next_token(lex);
    }
    return TWQ_OK;
}

static twq_status read_lines(lexer *lex) {
    while (*lex->at) {
        if (!at_line_end(lex) && *lex->at == '#') {
            lex->at++;
            TRY(read_directive(lex));
        }
        while (!at_line_end(lex)) {
            TRY(read_code(lex));
        }
        advance_to(lex, lex->at + (*lex->at == '\n'));
    }
    return TWQ_OK;
}

/* While a bracket is open, its `partner` is the open one around it. */
static void match_brackets(token_range range) {
    token *open = NULL;
    for (token *at = range.begin; at < range.end; at++) {
        if (token_is_any(at, " ( [ { ")) {
            at->partner = open;
            open = at;
        } else if (open && token_is_any(at, " ) ] } ")) {
            token *outer = open->partner;
            open->partner = at;
            open = outer;
        }
    }
    while (open) {
        token *outer = open->partner;
        open->partner = NULL;
        open = outer;
    }
}

static twq_status add_macro(source_names *names, token_range definition) {
    token *name = definition.begin;
    source_macro *macro = ARENA_NEW(&names->memory, source_macro, 1);
    if (!macro) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    match_brackets(definition);
    token *body = name + 1;
    if (name->text[name->length] == '(' && body->partner) {
        macro->parameters = (token_range){body, body->partner + 1};
        body = macro->parameters.end;
    }
    macro->body = (token_range){body, definition.end};
    macro->next = name->name->macros;
    name->name->macros = macro;
    return TWQ_OK;
}

static twq_status add_macros(source_names *names, token_list *directives) {
    for (size_t first = 0, i = 0; i < directives->count; i++) {
        token *at = &directives->items[i];
        if (at->kind == TOKEN_HEADER || at->length == 0) {
            token *name = &directives->items[first];
            TRY(name->name ? add_macro(names, (token_range){name, at}) : TWQ_OK);
            first = i + 1;
        }
    }
    return TWQ_OK;
}

twq_status tokens_read(const char *contents, source_names *names, source_tokens *tokens) {
    tokens->text = contents;
    TRY(ARRAY_RESERVE(&tokens->code, 1));
    lexer lex = {.at = contents, .line = 1, .names = names, .tokens = tokens};
    twq_status status = read_lines(&lex);
    free(lex.conditionals.items);
    TRY(status);
    match_brackets((token_range){tokens->code.items, tokens->code.items + tokens->code.count});
    return add_macros(names, &tokens->directives);
}

void tokens_free(source_tokens *tokens) {
    free(tokens->code.items);
    free(tokens->directives.items);
}

/* Line breaks stay, and so do the backslashes that join the lines of a macro. */
static void write_blank(const token *left_out, text *out) {
    for (const char *at = left_out->text; at < left_out->text + left_out->length; at++) {
        bool stays = at[0] == '\n' || (at[0] == '\\' && at[1] == '\n');
        text_append(out, stays ? at : " ", 1);
    }
}

static void write_token(const token *next, bool whole, text *out) {
    bool is_left_out = !whole && (next->is_host || next->is_unused);
    if (next->prefix && (whole ? !next->is_host : !next->is_unused)) {
        text_format(out, "%s", next->prefix);
    }
    if (is_left_out) {
        write_blank(next, out);
    } else if (next->replacement) {
        text_format(out, "%s", next->replacement);
    } else {
        text_append(out, next->text, next->length);
    }
}

void tokens_write(const source_tokens *tokens, bool whole, text *out) {
    const token_list *code = &tokens->code;
    const token_list *directives = &tokens->directives;
    const char *written = tokens->text;
    for (size_t i = 0, j = 0; i < code->count || j < directives->count;) {
        bool is_code =
            j == directives->count || (i < code->count && code->items[i].text < directives->items[j].text);
        const token *next = is_code ? &code->items[i++] : &directives->items[j++];
        text_append(out, written, (size_t)(next->text - written));
        write_token(next, whole, out);
        written = next->text + next->length;
    }
    text_format(out, "%s", written);
}
