/* Names: those of SPIR-V for messages, and identifiers for the generated source. */

/* The header defines its name tables as inline functions with no external definition. */
#define SPV_ENABLE_UTILITY_CODE
#include <stdbool.h>
#pragma GCC diagnostic push
#ifdef __clang__
#pragma clang diagnostic ignored "-Wkeyword-macro"
#endif
#define inline static inline
#include <spirv/unified1/spirv.h>
#undef inline
#pragma GCC diagnostic pop

#include "backends/cuda/translate/translator.h"

enum { MAX_IDENTIFIER_LENGTH = 32 };

const char *name_of_built_in(SpvBuiltIn built_in) {
    return SpvBuiltInToString(built_in);
}

const char *name_of_decoration(SpvDecoration which) {
    return SpvDecorationToString(which);
}

const char *name_of_execution_mode(SpvExecutionMode mode) {
    return SpvExecutionModeToString(mode);
}

const char *name_of_storage_class(SpvStorageClass storage) {
    return SpvStorageClassToString(storage);
}

/* The number keeps it apart from keywords, helpers and other ids; a small first letter, from macros. */
const char *identifier_from(translator *t, const char *name, const char *fallback, uint32_t number) {
    char kept[MAX_IDENTIFIER_LENGTH + 1] = "";
    size_t length = 0;
    /* glslang appends a function's signature after a parenthesis. */
    for (const char *c = name; c && *c && *c != '(' && length < MAX_IDENTIFIER_LENGTH; c++) {
        bool capital = *c >= 'A' && *c <= 'Z';
        bool digit = *c >= '0' && *c <= '9';
        if (capital && length == 0) {
            kept[length++] = (char)(*c - 'A' + 'a');
        } else if (capital || (*c >= 'a' && *c <= 'z') || (digit && length > 0)) {
            kept[length++] = *c;
        } else if (length > 0 && kept[length - 1] != '_') {
            kept[length++] = '_';
        }
    }
    if (length == 0) {
        return phrase(t, "%s%u", fallback, number);
    }
    return phrase(t, "%s%s%u", kept, kept[length - 1] == '_' ? "" : "_", number);
}

const char *identifier_of(translator *t, uint32_t id, const char *fallback) {
    return identifier_from(t, entry_of(t, id)->name, fallback, id);
}
