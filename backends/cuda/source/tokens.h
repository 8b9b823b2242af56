/* Splitting CUDA C++ into tokens, and putting it together again with some of them left out or replaced.
 *
 * Nothing is preprocessed, because only the compiler knows all macros. So the tokens come from every branch
 * of each `#if`, and a macro has every definition that it has anywhere. */
#ifndef TWINQ_CUDA_SOURCE_TOKENS_H
#define TWINQ_CUDA_SOURCE_TOKENS_H

#include <string.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/os/search_tree.h"
#include "base/text.h"

typedef struct token token;

typedef struct token_range {
    token *begin;
    token *end;
} token_range;

typedef struct source_macro {
    struct source_macro *next; /* another definition of the same name */
    token_range parameters;    /* with the parentheses; empty if it has none */
    token_range body;
    bool is_parsed;
} source_macro;

/* An identifier or a keyword. All that are spelled alike share one, whatever their scopes. */
typedef struct source_name {
    const char *text;
    size_t length;
    struct source_name *next; /* in the list of all names */
    source_macro *macros;

    /* declarations.c sets these. */
    struct declaration *declarations; /* those of it that are not host code */
    unsigned specifiers;              /* what it stands for, if it is a macro */
    bool has_specifiers;
    bool is_declared;          /* outside any class, by something that device code may use */
    bool is_host;              /* host code declares it */
    bool has_device_function;  /* a function of this name has an execution space on the device */
    bool has_device_prototype; /* such a function is declared without its body */

    /* selection.c sets these. */
    struct source_name *next_pending;
    bool is_used;
    bool is_demanded; /* the compiler has missed it */
    bool is_banned;   /* its declarations did not compile */
} source_name;

typedef struct source_names {
    search_tree tree;
    source_name *first;
    arena memory;
} source_names;

typedef enum token_kind {
    TOKEN_NAME,
    TOKEN_LITERAL,
    TOKEN_PUNCTUATION,
    TOKEN_HEADER, /* what an `#include` names, with its quotes or its angle brackets */
    /* Punctuation in a later branch of an `#if` whose first branch has opened or closed the same brackets. */
    TOKEN_ALTERNATIVE,
} token_kind;

struct token {
    const char *text;
    size_t length;
    uint32_t line;
    token_kind kind;
    source_name *name; /* NULL unless it is a TOKEN_NAME */
    token *partner;    /* for an opening bracket, the one that closes it, if any does */
    bool is_conditional;

    /* These say how to write it. The prefix of host code is written only if that is left out. */
    bool is_host;
    bool is_unused;
    const char *replacement;
    const char *prefix;
};

typedef ARRAY(token) token_list;

typedef struct source_tokens {
    const char *text;
    token_list code;
    /* What follows the keyword of each `#define` and `#include`. A TOKEN_HEADER of no length is a name that a
     * macro gives. */
    token_list directives;
} source_tokens;

/* Reads text whose lines end in \n, and which outlives the tokens. Free them whatever the outcome. */
twq_status tokens_read(const char *contents, source_names *names, source_tokens *tokens);
void tokens_free(source_tokens *tokens);

/* Appends the text, with every line and column in its place but for those after a replacement or a prefix.
 * With `whole`, no token is left out. */
void tokens_write(const source_tokens *tokens, bool whole, text *out);

/* Returns NULL if no token has that spelling. */
source_name *names_find(const source_names *names, const char *spelling, size_t length);
void names_free(source_names *names);

static inline bool token_is(const token *at, const char *spelling) {
    return at->kind != TOKEN_ALTERNATIVE && strncmp(at->text, spelling, at->length) == 0 &&
           spelling[at->length] == '\0';
}

/* Whether a list of words, each between two spaces, has this one. */
bool words_contain(const char *words, const char *word, size_t length);

static inline bool token_is_any(const token *at, const char *words) {
    return at->kind != TOKEN_ALTERNATIVE && words_contain(words, at->text, at->length);
}

#endif
