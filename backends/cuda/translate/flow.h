/* Functions as trees of structured control flow. */
#ifndef TWINQ_CUDA_TRANSLATE_FLOW_H
#define TWINQ_CUDA_TRANSLATE_FLOW_H

#include "backends/cuda/translate/translator.h"

/* What a block hands to a phi of one of its successors. */
typedef struct phi_input {
    struct phi_input *next;
    const spirv_instruction *phi;
    uint32_t value_id;
} phi_input;

typedef struct block {
    const spirv_instruction *label;
    const spirv_instruction *merge; /* of a header */
    const spirv_instruction *terminator;
    phi_input *phi_inputs;
    uint32_t earlier_predecessors;
    struct construct *owner; /* the innermost construct that holds it; NULL if it cannot be reached */

    /* While the constructs are being built: what a branch to this block means. */
    struct construct *ends;
    struct construct *repeats;
    struct construct *starts_case;
} block;

typedef enum statement_kind {
    STATEMENT_BLOCK,     /* a block's instructions, but for its terminator */
    STATEMENT_CONSTRUCT, /* a nested construct */
    STATEMENT_IF,
    STATEMENT_EXIT, /* to the end of an enclosing construct */
} statement_kind;

typedef struct statement {
    struct statement *next;
    statement_kind kind;
    block *block;
    struct construct *construct;
    const spirv_instruction *branch; /* of an if or an exit */
    bool negated;                    /* the condition of an if */
    divergence divergence;           /* of an if */
    struct statement *then_statements;
    struct statement *else_statements;
} statement;

typedef enum construct_kind {
    CONSTRUCT_FUNCTION,
    CONSTRUCT_SELECTION,
    CONSTRUCT_LOOP,      /* holds an iteration, then the continue blocks */
    CONSTRUCT_ITERATION, /* ends at the continue target */
    CONSTRUCT_SWITCH,    /* holds its cases */
    CONSTRUCT_CASE,      /* ends by falling through */
} construct_kind;

typedef struct case_literal {
    struct case_literal *next;
    uint64_t bits;
} case_literal;

typedef struct construct {
    construct_kind kind;
    struct construct *parent;
    uint32_t depth; /* 1 for a function */
    uint32_t number;
    block *header;
    statement *statements;
    uint32_t exit_count; /* of the exits to its end */

    case_literal *literals; /* of a case */
    bool is_default;
    struct construct *falls_into;
    bool is_fallen_into;

    bool escapes;        /* something in it exits to an enclosing construct's end */
    bool needs_lanes;    /* something in it is a subgroup operation */
    bool indexes_locals; /* or chooses a part of a local variable at run time */
    divergence divergence;
    bool is_closed; /* the search for divergence has passed its end */

    /* While it is being written. */
    bool has_label;
    bool receives_flag;
} construct;

typedef struct function {
    struct function *next;
    const spirv_instruction *definition;
    const spirv_instruction *end;
    block *first_block;
    construct *root;
    divergence result_divergence;
    divergence caller_divergence; /* some call lies in a divergent construct */
    uint64_t inlined_size;        /* in instructions; 0 until its callees are known */
    bool entered;
} function;

/* blocks.c: lists the functions that the entry point reaches. */
void blocks_find(translator *t);
function *function_of(translator *t, uint32_t id);
block *block_of(translator *t, uint32_t id);

/* structure.c: builds their trees. */
void structure_build(translator *t);

/* divergence.c: finds the constructs in which the lanes of a subgroup may take different paths. */
void divergence_find(translator *t);

/* unroll.c */
bool unroll_would_fix_index(translator *t, const spirv_instruction *in);
void emit_unroll_hint(translator *t, const construct *loop);

/* control.c */
void emit_function_body(translator *t, function *written);

#endif
