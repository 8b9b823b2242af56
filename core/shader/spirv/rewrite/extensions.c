#include "shader/spirv/rewrite/extensions.h"

#include <string.h>

bool spirv_is_extension(const spirv_instruction *instruction, const char *name) {
    return instruction->opcode == SpvOpExtension && strcmp(spirv_string(instruction, 1), name) == 0;
}

void spirv_emit_string(text *out, SpvOp opcode, const char *string) {
    const uint32_t zeros = 0;
    size_t length = strlen(string);
    const uint32_t first = (uint32_t)(length / sizeof first + 2) << SpvWordCountShift | opcode;
    text_append(out, &first, sizeof first);
    text_append(out, string, length);
    text_append(out, &zeros, sizeof zeros - length % sizeof zeros);
}
