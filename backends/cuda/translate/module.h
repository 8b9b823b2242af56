/* The module as the translator sees it: instructions, and a table indexed by result id. */
#ifndef TWINQ_CUDA_TRANSLATE_MODULE_H
#define TWINQ_CUDA_TRANSLATE_MODULE_H

#include <spirv/unified1/spirv.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct translator translator;

typedef struct instruction {
    SpvOp opcode;
    uint32_t type_id;
    uint32_t result_id;
    const uint32_t *operands; /* the words after the type and the result */
    uint32_t operand_count;
    const uint32_t *ids; /* those operands that are ids */
    uint32_t id_count;
    uint32_t file_id;
    uint32_t line; /* 0: unknown */
    /* Instructions of one epoch lie in one block, and nothing writes memory between them. */
    uint32_t epoch;
} instruction;

/* The decorations that bear on the translation. */
typedef enum decoration {
    DECORATION_ARRAY_STRIDE,
    DECORATION_BINDING,
    DECORATION_BLOCK,
    DECORATION_BUFFER_BLOCK,
    DECORATION_BUILT_IN,
    DECORATION_COHERENT,
    DECORATION_FAST_MATH,
    DECORATION_MATRIX_STRIDE,
    DECORATION_NO_CONTRACTION,
    DECORATION_OFFSET,
    DECORATION_READ_ONLY,
    DECORATION_RESTRICT,
    DECORATION_ROUNDING,
    DECORATION_ROW_MAJOR,
    DECORATION_SET,
    DECORATION_COUNT,
} decoration;

typedef struct decorations {
    uint32_t present;
    uint32_t values[DECORATION_COUNT];
} decorations;

/* A name or some decorations for one member of a struct. */
typedef struct member_note {
    struct member_note *next;
    uint32_t index;
    const char *name;
    decorations decorations;
} member_note;

/* A node in the graph of what makes what differ between the lanes of a subgroup. */
typedef struct divergence {
    bool divergent;
    struct dependent *dependents;
    struct divergence *next_pending;
} divergence;

typedef struct entry {
    const instruction *definition;
    const char *name; /* as the user spelled it */
    decorations decorations;
    member_note *member_notes;

    bool is_computed; /* a specialization constant that the kernel works out */
    uint32_t use_count;
    const instruction *last_user;
    uint32_t root_id;     /* of a pointer: the variable or parameter that it points into, if known */
    uint32_t write_count; /* of a variable: the uses that may change it, its initializer among them */
    uint32_t contents_id; /* of a variable: what was last written to the whole of it */

    divergence divergence;            /* of a variable: that of its contents */
    struct construct *home;           /* of a result: where it is computed */
    const struct step_list *lifetime; /* of a local variable */

    /* What the id stands for. */
    struct type *type;
    struct value *value;
    struct block *block;
    struct function *function;
} entry;

static inline bool is_decorated(const decorations *set, decoration which) {
    return (set->present >> which & 1) != 0;
}

/* module.c */
void module_read(translator *t);
entry *entry_of(translator *t, uint32_t id);
const instruction *definition_of(translator *t, uint32_t id);
uint32_t operand_word(translator *t, const instruction *in, uint32_t index);
const char *operand_string(translator *t, const instruction *in, uint32_t index);

/* decorations.c */
void decorations_read(translator *t, const instruction *in);
void decorations_merge(decorations *into, const decorations *from);
void execution_mode_read(translator *t, const instruction *in);

/* uses.c */
void uses_count(translator *t);

/* The constant that a variable always holds, or 0. */
uint32_t uses_constant_contents(translator *t, uint32_t variable_id);

#endif
