/* Compiles GLSL to SPIR-V with glslang. */
#ifndef TWINQ_SHADER_GLSL_GLSL_H
#define TWINQ_SHADER_GLSL_GLSL_H

#include "base/array.h"
#include "shader/source.h"

/* A path that an #include tried. The cache needs the missing files too: if one of them appears later, it
 * hides the file that was found. */
typedef struct included_file {
    char *path;
    bytes contents; /* data is NULL if there was no such file */
} included_file;

typedef ARRAY(included_file) include_list;

/* Appends every path that was tried to `included`, which the caller frees whatever the outcome. */
twq_status glsl_compile(const shader_source *source, include_list *included, bytes *spirv);

void include_list_free(include_list *included);

/* Returns an included file's code with its `#pragma once` made effective, or NULL if memory runs out. The
 * lines keep their numbers. */
const char *glsl_guard_once(arena *memory, const char *code);

/* Returns the first character that is neither white space nor part of a comment. */
const char *glsl_skip_blanks(const char *code);

/* Refuses code that would overflow glslang's stack, since glslang recurses over brackets and operators.
 * Before preprocessing only parentheses are counted, because #if may leave braces unbalanced. */
twq_status glsl_check_nesting(const char *code, bool preprocessed);

#endif
