/* Finding where one declaration of C++ ends and what sort it is, without knowing which names are types. */
#ifndef TWINQ_CUDA_SOURCE_SHAPE_H
#define TWINQ_CUDA_SOURCE_SHAPE_H

#include "backends/cuda/source/tokens.h"

enum {
    SPECIFIER_DEVICE = 1 << 0, /* any execution or memory space on the device */
    SPECIFIER_KERNEL = 1 << 1,
    SPECIFIER_HOST = 1 << 2,
    SPECIFIER_CONSTEXPR = 1 << 3,
    SPECIFIER_CONST = 1 << 4,
    SPECIFIER_TYPEDEF = 1 << 5,
    SPECIFIER_VIRTUAL = 1 << 6,
    SPECIFIER_STATIC = 1 << 7,
};

/* The SPECIFIER_ bits of a keyword, or of all that a macro may expand to. */
unsigned token_specifiers(const token *at);

typedef struct declaration_shape {
    token_range tokens;
    token *start; /* the first token after any `template <...>` */
    unsigned specifiers;
    token *name; /* the last one before the parameters, the initialiser or the end; NULL for an operator */

    /* The opening brackets of these, or NULL. Parentheses that hold an initialiser count as parameters. */
    token *parameters;
    token *function_body;
    token *type_body;

    token *type_keyword; /* `struct`, `class`, `union` or `enum`, or NULL */
    token *type_name;    /* what follows that, or NULL */
    bool is_template;
    bool is_explicit_specialization; /* it begins with `template <>` */
    bool has_type_arguments;         /* they follow the name of the type */
    bool is_defaulted;               /* or deleted */
    bool is_complete;                /* it ends in a semicolon or a function's body */
    bool is_malformed;               /* a bracket has no partner */
} declaration_shape;

/* Reads the declaration that the range begins with. It takes at least one token. */
declaration_shape shape_read(token_range rest);

#endif
