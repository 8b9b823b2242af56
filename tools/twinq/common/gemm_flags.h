/* The values of the flags that describe a GEMM. The parse functions follow the rules of parse.h. */
#ifndef TWINQ_COMMAND_GEMM_FLAGS_H
#define TWINQ_COMMAND_GEMM_FLAGS_H

#include <twinq.h>

/* A GEMM's layout is a combination of the TRANSPOSED bits. */
enum { TRANSPOSED_B = 1, TRANSPOSED_A = 2, LAYOUT_COUNT = 4 };

/* Returns "nn", "nt", "tn" or "tt". */
const char *layout_name(unsigned layout);

/* Parses MxNxK. */
int parse_shape(const char *what, const char *text, twq_shape *shape);

/* These add the value to a set, which has a bit for each type or for each layout. */
int parse_gemm_type(const char *what, const char *text, unsigned *types);
int parse_layout(const char *what, const char *text, unsigned *layouts);

#endif
