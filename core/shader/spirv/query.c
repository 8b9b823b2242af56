/* Answers questions about the ids, types and constants of a module that has been read. */
#include <inttypes.h>
#include <spirv/unified1/NonSemanticDebugPrintf.h>
#include <string.h>

#include "shader/spirv/spirv.h"

const spirv_id *spirv_lookup(const spirv_module *module, uint32_t id) {
    static const spirv_id unknown;
    return id < module->id_count ? &module->ids[id] : &unknown;
}

const spirv_instruction *spirv_definition(const spirv_module *module, uint32_t id) {
    static const spirv_instruction nothing = {.opcode = SpvOpNop};
    const spirv_instruction *definition = spirv_lookup(module, id)->definition;
    return definition ? definition : &nothing;
}

bool spirv_has_capability(const spirv_module *module, SpvCapability first, SpvCapability last) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (instruction->opcode != SpvOpCapability) {
            break; /* they all come first */
        }
        if (instruction->words[1] >= first && instruction->words[1] <= last) {
            return true;
        }
    }
    return false;
}

bool spirv_constant(const spirv_module *module, uint32_t id, uint64_t *value) {
    const spirv_instruction *constant = spirv_definition(module, id);
    *value = constant->opcode == SpvOpConstantTrue;
    if (constant->opcode != SpvOpConstant) {
        return constant->opcode == SpvOpConstantTrue || constant->opcode == SpvOpConstantFalse ||
               constant->opcode == SpvOpConstantNull;
    }
    /* The parser has made sure that the type is a number, and that the words suit its width. */
    uint32_t width = spirv_definition(module, constant->type)->operands[0];
    *value = constant->operands[0];
    if (width > 32) {
        *value |= (uint64_t)constant->operands[1] << 32;
    } else if (width < 32) {
        *value &= (UINT32_C(1) << width) - 1; /* a signed one is stored sign-extended */
    }
    return true;
}

static twq_type integer_type(uint32_t width, bool is_signed) {
    switch (width) {
    case 8:
        return is_signed ? TWQ_TYPE_I8 : TWQ_TYPE_U8;
    case 16:
        return is_signed ? TWQ_TYPE_I16 : TWQ_TYPE_U16;
    case 32:
        return is_signed ? TWQ_TYPE_I32 : TWQ_TYPE_U32;
    case 64:
        return is_signed ? TWQ_TYPE_I64 : TWQ_TYPE_U64;
    default:
        return TWQ_TYPE_NONE;
    }
}

twq_type spirv_type_with_sign(twq_type type, bool is_signed) {
    return spirv_type_is_float(type) ? type : integer_type(spirv_type_width(type), is_signed);
}

static twq_type float_type(const spirv_instruction *type) {
    uint32_t width = type->words[2];
    if (type->word_count > 3) {
        return type->words[3] == SpvFPEncodingBFloat16KHR && width == 16 ? TWQ_TYPE_BF16 : TWQ_TYPE_NONE;
    }
    if (width == 16) {
        return TWQ_TYPE_F16;
    }
    if (width == 32) {
        return TWQ_TYPE_F32;
    }
    return width == 64 ? TWQ_TYPE_F64 : TWQ_TYPE_NONE;
}

twq_type spirv_scalar_type(const spirv_module *module, uint32_t type) {
    const spirv_instruction *found = spirv_definition(module, type);
    if (found->opcode == SpvOpTypeMatrix || found->opcode == SpvOpTypeCooperativeMatrixKHR) {
        found = spirv_definition(module, found->words[2]);
    }
    if (found->opcode == SpvOpTypeVector) {
        found = spirv_definition(module, found->words[2]);
    }
    if (found->opcode == SpvOpTypeInt) {
        return integer_type(found->words[2], found->words[3] != 0);
    }
    return found->opcode == SpvOpTypeFloat ? float_type(found) : TWQ_TYPE_NONE;
}

bool spirv_is_variable_in(const spirv_instruction *instruction, SpvStorageClass storage) {
    return instruction->opcode == SpvOpVariable && instruction->operands[0] == storage;
}

uint32_t spirv_variable_type(const spirv_module *module, const spirv_instruction *variable) {
    return spirv_definition(module, variable->type)->operands[1];
}

const char *spirv_string(const spirv_instruction *instruction, uint32_t word) {
    return (const char *)&instruction->words[word];
}

bool spirv_imports_glsl(const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpExtInstImport &&
           strcmp(spirv_string(instruction, 2), SPIRV_GLSL_SET) == 0;
}

bool spirv_imports_printf(const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpExtInstImport &&
           strcmp(spirv_string(instruction, 2), "NonSemantic.DebugPrintf") == 0;
}

bool spirv_is_printf(const spirv_module *module, const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpExtInst && instruction->in_function &&
           instruction->operands[1] == NonSemanticDebugPrintfDebugPrintf &&
           spirv_imports_printf(spirv_definition(module, instruction->operands[0]));
}

twq_status spirv_locate(twq_status status, const spirv_module *module, const spirv_instruction *instruction) {
    if (instruction->line == 0) {
        return status;
    }
    const spirv_instruction *file = spirv_definition(module, instruction->file);
    const char *path = file->opcode == SpvOpString ? spirv_string(file, 2) : "";
    return path[0] ? error_prefix(status, "%s:%" PRIu32, path, instruction->line)
                   : error_prefix(status, "line %" PRIu32, instruction->line);
}
