/* The values of the flags that describe a GEMM. The parse functions follow the rules of parse.h. */
#ifndef TWINQ_COMMAND_GEMM_FLAGS_H
#define TWINQ_COMMAND_GEMM_FLAGS_H

#include "common/text.h"

#include <twinq.h>

/* A GEMM's layout is a combination of the TRANSPOSED bits. */
enum { TRANSPOSED_B = 1, TRANSPOSED_A = 2, LAYOUT_COUNT = 4 };

enum { ADDS_BIAS = 1, ADDS_C = 2 };

/* An epilogue is numbered by its ADDS_* bits, plus ADDEND_SETS times its activation. */
enum { ADDEND_SETS = 4, EPILOGUE_COUNT = ADDEND_SETS * (TWQ_ACTIVATION_SILU + 1) };

/* The benchmark's example of a program's own epilogue comes after those that the library has built in. */
enum { EPILOGUE_GATED = EPILOGUE_COUNT };

/* Returns "nn", "nt", "tn" or "tt". */
const char *layout_name(unsigned layout);

/* Returns a name such as "bias+gelu", or "none". */
short_text epilogue_name(unsigned epilogue);

/* Returns the type of a GEMM's output unless another is asked for. That is the inputs' type, except that
 * integer sums do not fit it, and so are stored as they are. */
twq_type usual_out_type(twq_type type);

/* Returns whether inputs of this type can be multiplied with quantized weights in this layout. */
bool takes_weights(twq_type type, unsigned layout);

/* Returns how many quantized weights share a scale in the command's problems: 128 if that divides k, or else
 * 32. Returns 0 if neither does, in which case the weights cannot be quantized. */
uint64_t weights_group_size(uint64_t k);

/* Parses MxNxK. */
int parse_shape(const char *what, const char *text, twq_shape *shape);

/* These add the value to a set, which has a bit for each type, each layout or each epilogue. */
int parse_gemm_type(const char *what, const char *text, unsigned *types);
int parse_layout(const char *what, const char *text, unsigned *layouts);
int parse_epilogue(const char *what, const char *text, bool takes_gated, unsigned *epilogues);

/* The same for the type of quantized weights. "none" is TWQ_TYPE_NONE, which leaves B with the type of A. */
int parse_weights(const char *what, const char *text, unsigned *types);

/* Refuses quantized weights unless they suit all these shapes, and each member of these sets of types and
 * layouts. `weights` is a set from parse_weights. */
int check_weights(const char *what, unsigned weights, unsigned types, unsigned layouts,
                  const twq_shape *shapes, size_t shape_count);

#endif
