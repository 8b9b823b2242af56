/* Telling the host code of a CUDA file from the rest, by the outline of each declaration.
 *
 * CUDA's own rules decide most: a function with no execution space on the device is host code unless it is
 * constexpr, and so is a variable with no memory space unless it is const. Types and constants may serve
 * either side, so they are only listed here, and selection.h picks those that the device code needs. Function
 * bodies are never looked into. */
#ifndef TWINQ_CUDA_SOURCE_DECLARATIONS_H
#define TWINQ_CUDA_SOURCE_DECLARATIONS_H

#include "backends/cuda/source/tokens.h"

typedef enum declaration_kind {
    /* Device code, and whatever is not understood. An error in it is the user's to see. */
    DECLARATION_REQUIRED,
    /* A type, a constant, a constexpr function or one that launches kernels. It is kept if its name is used.
     */
    DECLARATION_ON_DEMAND,
    /* A `__host__ __device__` function. If nothing uses it, it is kept only as long as it compiles. */
    DECLARATION_SHARED,
    /* Something that is kept as long as it compiles, because its absence would be an error too if it
     * mattered. An example is `using namespace`. */
    DECLARATION_TENTATIVE,
} declaration_kind;

/* One that declares several names, as an enum does, has an entry for each. */
typedef struct declaration {
    struct declaration *next;
    struct declaration *next_of_name;
    declaration_kind kind;
    token_range tokens;
    const token *declarator; /* the token with its name, or NULL */
    const char *path;        /* of its file */
    bool is_function;
    bool is_specialization;
    /* A function that has no execution space, but may take one from an earlier declaration. */
    bool may_inherit_space;
    bool has_failed; /* the compiler has found an error in it */
} declaration;

typedef struct source_outline {
    declaration *first; /* all that are not host code */
    declaration *last;
    ARRAY(const char *) kernel_templates; /* their names, with their namespaces */
    bool defaults_to_device;              /* functions need no execution space to be device code */
    bool has_main;                        /* outside any `#if` */
    unsigned placeholder_count;
    arena memory;
} source_outline;

/* Adds a file's declarations, and marks the tokens of its host code. All files must have been read, since any
 * may define a macro that this one uses. Call outline_finish after the last. */
twq_status outline_add_file(source_outline *outline, const char *path, source_tokens *tokens);
void outline_finish(source_outline *outline);
void outline_free(source_outline *outline);

#endif
