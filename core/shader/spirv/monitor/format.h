/* The format strings of debugPrintfEXT. They are C's, without %s, %c and %n, and with %v2f and the like for
 * vectors. The shader's types are known, so a length such as `l` may be left out. */
#ifndef TWINQ_SHADER_SPIRV_MONITOR_FORMAT_H
#define TWINQ_SHADER_SPIRV_MONITOR_FORMAT_H

#include "base/text.h"

typedef struct print_argument {
    twq_type type; /* I32, U32, F32, I64, U64 or F64: narrower types are widened */
    uint32_t components;
} print_argument;

typedef struct print_format {
    const char *text;
    const print_argument *arguments;
    uint32_t argument_count;
    uint32_t word_count; /* of all the arguments */
} print_format;

/* Fails unless the text has one valid conversion for each argument. */
twq_status format_check(const print_format *format);

/* Appends what a checked format prints for these words of arguments. */
void format_append(text *out, const print_format *format, const uint32_t *words);

#endif
