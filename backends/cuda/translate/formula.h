/* Instructions that are one C expression, written from a pattern. */
#ifndef TWINQ_CUDA_TRANSLATE_FORMULA_H
#define TWINQ_CUDA_TRANSLATE_FORMULA_H

#include "backends/cuda/translate/translator.h"

enum { MAX_FORMULA_OPERANDS = 4 };

enum {
    FORMULA_WHOLE = 1 << 0,   /* takes whole vectors and matrices; otherwise it applies to each component */
    FORMULA_VECTORS = 1 << 1, /* with WHOLE: takes and gives a scalar as a vector of one */
    FORMULA_MOVES = 1 << 2,   /* does not compute, so its operands and its result are left as they are */
};

/* In a pattern, $a to $d are the operands and $A to $D the same as signed integers. Narrow operands are
 * widened to 32 bits and the result is narrowed again. $T is the result's type, $F the same after widening,
 * $W the width of the first operand in bits, $M that less one, and $R how the instruction must round. */
typedef struct formula {
    uint32_t code; /* the opcode, or the number of an extended spirv_instruction */
    const char *pattern;
    helper helper;
    uint32_t flags;
    const char *strict;    /* replaces the pattern where it must not be contracted or has a rounding mode */
    const char *on_halves; /* a function that does the same on halves and on whole vectors of them */
} formula;

/* NULL if there is none. */
const formula *formula_find(const formula *table, size_t count, uint32_t code);

/* The expression for a result of the given type. */
const char *formula_text(translator *t, const spirv_instruction *in, const formula *used, type *result,
                         const uint32_t *ids, uint32_t count);

/* Defines the instruction's result. Its operands are the words from `first` on. */
void formula_emit(translator *t, const spirv_instruction *in, const formula *used, uint32_t first);

/* The same for a result that is a struct of two. */
void formula_emit_pair(translator *t, const spirv_instruction *in, const formula pair[2], uint32_t first);

#endif
