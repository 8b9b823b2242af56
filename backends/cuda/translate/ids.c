#include "backends/cuda/translate/translator.h"

enum { MAX_IDENTIFIER_LENGTH = 32 };

id_state *state_of(translator *t, uint32_t id) {
    if (id == 0 || id >= t->module.id_count) {
        refuse_malformed(t, "an id is out of range");
    }
    if (!t->states[id]) {
        t->states[id] = TRANSLATOR_NEW(t, id_state, 1);
    }
    return t->states[id];
}

const spirv_instruction *definition_of(translator *t, uint32_t id) {
    const spirv_instruction *definition = spirv_lookup(&t->module, id)->definition;
    if (!definition) {
        refuse_malformed(t, "an id has no definition");
    }
    return definition;
}

uint32_t operand_word(translator *t, const spirv_instruction *in, uint32_t index) {
    if (index >= in->operand_count) {
        refuse_malformed(t, "an instruction lacks an operand");
    }
    return in->operands[index];
}

const spirv_id *decorations_of(const translator *t, uint32_t id) {
    return spirv_lookup(&t->module, id);
}

/* The number keeps the identifier apart from keywords, helpers and other ids. A lower-case first letter keeps
 * it apart from macros. */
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
    return identifier_from(t, decorations_of(t, id)->name, fallback, id);
}
