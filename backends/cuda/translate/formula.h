/* Formulas: instructions that become one C expression, which is written from a pattern. */
#ifndef TWINQ_CUDA_TRANSLATE_FORMULA_H
#define TWINQ_CUDA_TRANSLATE_FORMULA_H

#include "backends/cuda/translate/translator.h"

enum { MAX_FORMULA_OPERANDS = 4 };

enum {
    /* The pattern takes whole vectors and matrices. Without this, it is applied to each component. */
    FORMULA_WHOLE = 1 << 0,
    /* With FORMULA_WHOLE: a scalar operand or result is passed as a vector of one component. */
    FORMULA_VECTORS = 1 << 1,
    /* The pattern only moves data, so nothing is widened, narrowed, cast or flushed around it. */
    FORMULA_MOVES = 1 << 2,
    /* `on_halves` is one rounding, and so serves also where contraction is forbidden. */
    FORMULA_ROUNDS_ONCE = 1 << 3,
};

/* A pattern is C with these placeholders:
 *
 *   $a to $d   the operands; those of 8 or 16 bits are widened to 32, and the result is narrowed again
 *   $A to $D   the same operands as signed integers
 *   $T         the type of the result
 *   $F         the type of the result before it is narrowed
 *   $W, $M     the width of the first operand in bits, and that width minus one
 *   $R         the rounding that the instruction needs: fused, nearest or toward_zero */
typedef struct formula {
    uint32_t code; /* the opcode, or the number of an extended instruction */
    const char *pattern;
    helper helper; /* the file in device/ that the pattern needs */
    uint32_t flags;
    const char *strict;    /* the pattern for when contraction is forbidden or a rounding mode is set */
    const char *on_halves; /* a helper that does the same directly on f16 scalars and vectors */
} formula;

/* Returns NULL if the table has no formula for the code. */
const formula *formula_find(const formula *table, size_t count, uint32_t code);

/* Expands a formula for a result of the given type, with the given ids as its operands. */
const char *formula_text(translator *t, const spirv_instruction *in, const formula *used, type *result,
                         const uint32_t *ids, uint32_t count);

/* Defines the instruction's result by a formula, which takes the instruction's operands
 * from index `first` on. */
void formula_emit(translator *t, const spirv_instruction *in, const formula *used, uint32_t first);

/* Does the same for a result that is a struct of two members, with a formula for each. */
void formula_emit_pair(translator *t, const spirv_instruction *in, const formula pair[2], uint32_t first);

#endif
