/* Checks a kernel desc, and reads the shader that it names into memory. */
#ifndef TWINQ_SHADER_SOURCE_H
#define TWINQ_SHADER_SOURCE_H

#include <stdbool.h>

#include "base/arena.h"

typedef enum source_kind { SOURCE_NONE, SOURCE_GLSL, SOURCE_SPIRV, SOURCE_PACKAGE } source_kind;

typedef struct shader_source {
    twq_kernel_desc desc; /* a copy of the caller's, with the constants sorted by id */
    source_kind kind;
    const void *data; /* if it is GLSL, it has no byte-order mark, and a zero byte follows it */
    size_t size;
    /* The shader is one of the library's own. It is not validated or held to the profile, and its undefined
     * operations are not rewritten. */
    bool trusted;
    /* A trusted shader loses the branches that its constants rule out, before a driver sees it. */
    bool is_pruned;
    bool is_packaged;     /* it is the SPIR-V of a package, and must stay the same as the code beside it */
    bytes file;           /* owns the data if it was read from a path */
    twq_constant *sorted; /* owns desc.constants */
} shader_source;

/* A desc that names no shader gives SOURCE_NONE. The caller frees the source whatever the outcome. */
twq_status source_open(const twq_kernel_desc *desc, shader_source *source);
void source_free(shader_source *source);

/* Replaces the source's constants. */
twq_status source_set_constants(shader_source *source, const twq_constant *constants, size_t count);

/* Fails if the list or one of its `count` strings is NULL. */
twq_status source_check_strings(const char *name, const char *const *strings, size_t count);

/* Returns the text after its UTF-8 byte-order mark, if it has one. */
const char *source_skip_mark(const char *contents);

/* Fails if a file contains a NUL byte, as UTF-16 text does. */
twq_status source_check_text(const char *path, bytes contents);

#endif
