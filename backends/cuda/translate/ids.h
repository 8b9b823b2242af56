/* What the translator knows about each id beyond what the SPIR-V reader gives, and checked access to both. */
#ifndef TWINQ_CUDA_TRANSLATE_IDS_H
#define TWINQ_CUDA_TRANSLATE_IDS_H

#include "shader/spirv/spirv.h"

typedef struct translator translator;

/* A node in the graph that divergence.c builds. A value is divergent if it may differ between the lanes of a
 * subgroup, and a construct is divergent if those lanes may take different paths through it. */
typedef struct divergence {
    bool divergent;
    struct dependent *dependents;    /* the nodes that are divergent if this one is */
    struct divergence *next_pending; /* links the search's work list */
} divergence;

typedef struct id_state {
    /* uses.c fills this group. */
    uint32_t user_count; /* how often the id is an operand within a function */
    const spirv_instruction *last_user;
    /* The memory version where the id is defined and where it is last used. The version rises at each new
     * block and each instruction that may write memory. While it stays the same, a load gives one value. */
    uint32_t version_at_definition;
    uint32_t version_at_last_use;
    uint32_t root_id;     /* for a pointer, the variable or parameter that it points into; 0 if unknown */
    uint32_t write_count; /* for a variable, the uses that may change it, including its initializer */
    uint32_t contents_id; /* for a variable, the value that was last stored to the whole of it */

    /* divergence.c fills this group. */
    divergence divergence;                 /* for a variable, this is about its contents */
    struct construct *home;                /* for a result, the construct that computes it */
    const struct statement_list *lifetime; /* for a local variable, the statements that hold all its uses */

    bool is_run; /* runs.c sets this for an access chain whose last index goes along a run */

    /* These are set while the code is written. */
    bool is_computed;      /* the id is a constant that could not be folded, so the kernel computes it */
    bool has_phi_variable; /* the id is a phi, and the variable that its predecessors write is declared */

    /* What the id stands for. At most one of these is set. */
    struct type *type;
    struct value *value;
    struct block *block;
    struct function *function;
} id_state;

/* These fail the translation if the id or the operand does not exist. */
id_state *state_of(translator *t, uint32_t id);
const spirv_instruction *definition_of(translator *t, uint32_t id);
uint32_t operand_word(translator *t, const spirv_instruction *in, uint32_t index);

/* The id's name and decorations, from the reader. */
const spirv_id *decorations_of(const translator *t, uint32_t id);

/* Makes a C identifier that ends in `number`. Of the user's name only ASCII letters and digits survive, and
 * `fallback` stands in if none do. */
const char *identifier_from(translator *t, const char *name, const char *fallback, uint32_t number);

/* The same for an id, from its own name and number. */
const char *identifier_of(translator *t, uint32_t id, const char *fallback);

#endif
