/* Recognising and writing a module's OpExtension instructions. */
#ifndef TWINQ_SHADER_SPIRV_REWRITE_EXTENSIONS_H
#define TWINQ_SHADER_SPIRV_REWRITE_EXTENSIONS_H

#include "shader/spirv/spirv.h"

bool spirv_is_extension(const spirv_instruction *instruction, const char *name);

/* Appends an instruction whose only operand is a string, such as an OpExtension. */
void spirv_emit_string(text *out, SpvOp opcode, const char *string);

static inline void spirv_emit_extension(text *out, const char *name) {
    spirv_emit_string(out, SpvOpExtension, name);
}

#endif
