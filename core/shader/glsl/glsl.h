/* GLSL to SPIR-V, through glslang. */
#ifndef TWINQ_SHADER_GLSL_GLSL_H
#define TWINQ_SHADER_GLSL_GLSL_H

#include "base/array.h"
#include "shader/source.h"

/* A path that #include tried. A file that was missing matters too: if it appears, it hides another. */
typedef struct included_file {
    char *path;
    bytes contents; /* data is NULL if there was no such file */
} included_file;

typedef ARRAY(included_file) include_list;

/* Appends to `included`, which the caller frees whatever the outcome. */
twq_status glsl_compile(const shader_source *source, include_list *included, bytes *spirv);

void include_list_free(include_list *included);

/* The first character that is neither white space nor in a comment. */
const char *glsl_skip_blanks(const char *code);

/* Refuses what would overflow the stack of glslang, which recurses over brackets and operators. Before
 * preprocessing, only parentheses can be counted, for #if may leave braces unbalanced. */
twq_status glsl_check_nesting(const char *code, bool preprocessed);

#endif
