/* Makes `#pragma once` work, which glslang ignores, by turning it into an include guard. The preprocessor
 * then decides whether the pragma counts, so one in a comment or under a false #if does not. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "shader/glsl/glsl.h"
#include "shader/record.h"

/* Returns the position after blanks and then the word, or NULL if something else comes there. */
static const char *skip_word(const char *code, const char *word) {
    code = code ? code + strspn(code, " \t") : NULL;
    return code && strncmp(code, word, strlen(word)) == 0 ? code + strlen(word) : NULL;
}

/* Returns the end of the pragma that the line starts with, or NULL. */
static const char *skip_pragma(const char *line) {
    const char *end = skip_word(skip_word(skip_word(line, "#"), "pragma"), "once");
    return end && strchr(" \t\r\n/", *end) ? end : NULL;
}

const char *glsl_guard_once(arena *memory, const char *code) {
    /* A file is known by its contents, so every path to it has the same guard. */
    uint64_t guard = record_hash(code, strlen(code));
    text out = {0};
    const char *copied = code;
    for (const char *line = code; *line; line += strspn(line, "\r\n")) {
        const char *end = skip_pragma(line);
        if (end) {
            text_append(&out, copied, (size_t)(line - copied));
            text_format(&out, "#define twinq_once_%" PRIx64 " ", guard);
            copied = end;
        }
        line += strcspn(line, "\r\n");
    }
    const char *guarded = code;
    if (copied != code) {
        /* The empty line ends a comment or a directive that is continued by a backslash. */
        guarded = out.failed
                      ? NULL
                      : arena_format(memory, "#ifndef twinq_once_%" PRIx64 "\n#line 1\n%s%s\n\n#endif\n",
                                     guard, out.data, copied);
    }
    text_free(&out);
    return guarded;
}
