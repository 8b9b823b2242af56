/* The shader that a kernel desc names: checked, and read into memory. */
#ifndef TWINQ_SHADER_SOURCE_H
#define TWINQ_SHADER_SOURCE_H

#include <stdbool.h>

#include "base/arena.h"

typedef enum source_kind { SOURCE_NONE, SOURCE_GLSL, SOURCE_SPIRV, SOURCE_PACKAGE } source_kind;

typedef struct shader_source {
    twq_kernel_desc desc; /* its constants are sorted by id */
    source_kind kind;
    const void *data; /* GLSL has no byte-order mark, and a zero byte after it */
    size_t size;
    bool trusted; /* the library's own, so neither validated nor held to the profile */
    bytes file;
    twq_constant *sorted;
} shader_source;

/* A desc with no shader gives SOURCE_NONE. Free the source whatever the outcome. */
twq_status source_open(const twq_kernel_desc *desc, shader_source *source);
void source_free(shader_source *source);

/* Replaces the source's constants. */
twq_status source_set_constants(shader_source *source, const twq_constant *constants, size_t count);

/* Fails if the list or one of its `count` strings is NULL. */
twq_status source_check_strings(const char *name, const char *const *strings, size_t count);

/* The text past a byte-order mark. */
const char *source_skip_mark(const char *contents);

/* Fails if a file's contents cannot be source text. */
twq_status source_check_text(const char *path, bytes contents);

/* The last part of a path. */
const char *source_file_name(const char *path);

#endif
