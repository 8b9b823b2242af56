/* Each function as a tree of structured control flow.
 *
 * A construct is a region with one entry and one end, such as a loop. It holds a list of statements, which
 * may hold further constructs. Every branch that is not an `if` becomes an exit to the end of an enclosing
 * construct, which covers break, continue, return and falling through. */
#ifndef TWINQ_CUDA_TRANSLATE_FLOW_H
#define TWINQ_CUDA_TRANSLATE_FLOW_H

#include "backends/cuda/translate/translator.h"

/* A value that a block passes to a phi in one of its successors. */
typedef struct phi_input {
    struct phi_input *next;
    const spirv_instruction *phi;
    uint32_t value_id;
} phi_input;

typedef struct block {
    const spirv_instruction *label;
    const spirv_instruction *merge; /* the merge instruction, if the block heads a construct */
    const spirv_instruction *terminator;
    phi_input *phi_inputs;
    uint32_t earlier_predecessors; /* the branches to it from blocks that come before it */
    struct construct *owner;       /* the innermost construct that holds it; NULL if it cannot be reached */

    /* While structure.c builds the tree, these say what a branch to this block means. */
    struct construct *ends;        /* the branch exits this construct */
    struct construct *repeats;     /* the branch is the back edge of this loop */
    struct construct *starts_case; /* the branch falls through into this case */
} block;

typedef enum statement_kind {
    STATEMENT_BLOCK,     /* a block's instructions, without its terminator */
    STATEMENT_CONSTRUCT, /* a nested construct */
    STATEMENT_IF,        /* a conditional branch, with a list of statements for each side */
    STATEMENT_EXIT,      /* a jump to the end of an enclosing construct */
} statement_kind;

typedef struct statement {
    struct statement *next;
    statement_kind kind;
    block *block;
    struct construct *construct;     /* the nested construct, or the one that an exit leaves */
    const spirv_instruction *branch; /* for an if or an exit, the instruction that it comes from */
    bool negated;                    /* the if tests the opposite of the branch's condition */
    divergence divergence;           /* whether the if's condition is divergent */
    struct statement *then_statements;
    struct statement *else_statements;
} statement;

typedef enum construct_kind {
    CONSTRUCT_FUNCTION,
    CONSTRUCT_SELECTION,
    CONSTRUCT_LOOP,      /* holds an iteration, then the continue blocks */
    CONSTRUCT_ITERATION, /* ends at the continue target */
    CONSTRUCT_SWITCH,    /* holds its cases */
    CONSTRUCT_CASE,      /* an exit to its end falls through into the next case */
} construct_kind;

typedef struct case_literal {
    struct case_literal *next;
    uint64_t bits;
} case_literal;

typedef struct construct {
    construct_kind kind;
    struct construct *parent;
    uint32_t depth;  /* 1 for a function */
    uint32_t number; /* makes its labels and variables unique */
    block *header;
    statement *statements;
    uint32_t exit_count; /* the number of exits to its end */

    /* These four are for a case. */
    case_literal *literals;
    bool is_default;
    struct construct *falls_into;
    bool is_fallen_into;

    bool escapes;        /* something in it exits to an enclosing construct's end */
    bool needs_lanes;    /* something in it is a subgroup operation */
    bool indexes_locals; /* something in it indexes a local variable at run time */
    divergence divergence;
    bool is_closed; /* the search for divergence has passed its end */

    /* control.c sets these while it writes the construct. */
    bool has_label;     /* a goto leads to its end */
    bool receives_flag; /* an exit reaches its end by way of the variable `leaving` */
} construct;

typedef struct function {
    struct function *next;
    const spirv_instruction *definition;
    const spirv_instruction *end;
    block *first_block;
    construct *root;
    divergence result_divergence;
    divergence caller_divergence; /* whether some call to it lies in a divergent construct */
    uint64_t inlined_size;        /* in instructions; 0 until its callees are known */
    bool entered;                 /* the search for callees has reached it */
} function;

/* blocks.c: lists the functions that the entry point reaches. */
void blocks_find(translator *t);
function *function_of(translator *t, uint32_t id);
block *block_of(translator *t, uint32_t id);

/* structure.c: builds the tree of each listed function. */
void structure_build(translator *t);

/* divergence.c: finds the constructs in which the lanes of a subgroup may take different paths. */
void divergence_find(translator *t);

/* unroll.c */

/* Whether the instruction indexes a local variable at run time. Unrolling may make that index constant. */
bool unroll_would_fix_index(translator *t, const spirv_instruction *in);
void emit_unroll_hint(translator *t, const construct *loop);

/* control.c */
void emit_function_body(translator *t, function *written);

#endif
