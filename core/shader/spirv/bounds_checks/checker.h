/* The state of the bounds-check rewrite, which accesses.c and matrices.c share. */
#ifndef TWINQ_SHADER_SPIRV_BOUNDS_CHECKS_CHECKER_H
#define TWINQ_SHADER_SPIRV_BOUNDS_CHECKS_CHECKER_H

#include "shader/spirv/bounds_checks/bounds_checks.h"
#include "shader/spirv/bounds_checks/places.h"

/* An access has at most a pointer, a value, a layout, a stride, and a mask of memory operands with an
 * alignment and two scopes. */
enum { MAX_ACCESS_OPERANDS = 8 };

/* An instruction whose first operand is a pointer. */
typedef struct access {
    SpvOp opcode;
    uint32_t type; /* the type of its result; 0 if it has none */
    uint32_t operands[MAX_ACCESS_OPERANDS];
    uint32_t operand_count;
    place at;
    bool is_part_of_matrix; /* it copies part of a matrix, so it is checked whenever matrices are */
} access;

/* Lowers the alignment that a load or a store promises, for an access to a part of the same memory. */
static inline void access_limit_alignment(access *part, uint32_t alignment) {
    uint32_t mask = part->type ? 1 : 2;
    if (part->operands[mask] & SpvMemoryAccessAlignedMask) {
        part->operands[mask + 1] = alignment;
    }
}

/* A block of the original module. */
typedef struct block {
    const spirv_instruction *last_check; /* its last access that needs a check; NULL if none does */
    const spirv_instruction *loop_merge; /* its OpLoopMerge, if it is a loop's header */
    bool is_split;                       /* the rewrite has passed its first check */
    uint32_t last_label;                 /* the label of its last part, once one has been chosen */
} block;

/* A staging array in shared memory, through which cooperative matrices pass. */
typedef struct stage {
    uint32_t length; /* the elements in one subgroup's part of it */
    uint32_t variable;
} stage;

typedef struct checker {
    bounds_check_request request;
    place_finder finder;
    block *blocks;        /* by label */
    bool *holds_address;  /* by type: it is or holds a buffer address */
    bool *is_only_stored; /* by type: the shader may load, store and convert it, and do nothing else */
    bool adds_float16;    /* the rewrite adds the Float16 capability */
    bool has_checks;      /* some access needs a check */
    bool is_complete;     /* every access that needs a check gets one */

    stage *stages; /* indexed by the type of their elements */
    uint64_t stage_bytes;
    uint32_t subgroup_count; /* the most that a workgroup can have */
    edit_built_in lane;
    edit_built_in subgroup;

    spirv_editor *editor;
    uint32_t original_label; /* the original block that is being copied */
    uint32_t label;          /* the new block that is being emitted */
} checker;

static inline const spirv_instruction *definition(const checker *c, uint32_t id) {
    return spirv_definition(c->finder.module, id);
}

static inline void emit_label(checker *c, uint32_t label) {
    spirv_emit(&c->editor->out, SpvOpLabel, WORDS(label));
    c->label = label;
}

static inline void emit_branch(checker *c, uint32_t label) {
    spirv_emit(&c->editor->out, SpvOpBranch, WORDS(label));
}

/* Branches on a condition, and begins the block for when it holds. */
static inline void emit_selection(checker *c, uint32_t condition, uint32_t if_true, uint32_t if_false,
                                  uint32_t merge) {
    spirv_emit(&c->editor->out, SpvOpSelectionMerge, WORDS(merge, SpvSelectionControlMaskNone));
    spirv_emit(&c->editor->out, SpvOpBranchConditional, WORDS(condition, if_true, if_false));
    emit_label(c, if_true);
}

/* accesses.c: emits an access with the check that it needs. Returns its result, if it has one. The result is
 * widened to 32 bits if the shader may only store its type. */
uint32_t access_emit(checker *c, const access *a);

/* matrices.c */

/* Notes the shared memory that a matrix's load or store needs. */
void matrix_plan(checker *c, const access *a);

/* Declares that memory. Appends the ids of new input variables to `inputs`, and of the rest to `others`. */
void matrices_declare(checker *c, const spirv_instruction *entry, text *inputs, text *others);

/* Emits the test of whether the whole matrix is in range. */
uint32_t matrix_emit_fits(checker *c, const access *a);

/* Emits the code for a matrix that does not fit, which moves the part that is in range. For a load it returns
 * the matrix, which is `zero` if no part can be loaded. */
uint32_t matrix_emit_straddling(checker *c, const access *a, uint32_t zero);

#endif
