#include "shader/spirv/spirv.h"

#include <inttypes.h>
#include <spirv-tools/libspirv.h>
#include <string.h>

#include "base/numbers.h"
#include "shader/bounds.h"

bool spirv_has_magic(const void *data, size_t size) {
    uint32_t first = 0;
    memcpy(&first, data, min_u64(size, sizeof first));
    return first == SpvMagicNumber || __builtin_bswap32(first) == SpvMagicNumber;
}

twq_status spirv_copy(const void *data, size_t size, bytes *words) {
    if (!spirv_has_magic(data, size)) {
        return FAIL(TWQ_ERROR_COMPILE, "the %zu bytes of SPIR-V do not start with its magic number", size);
    }
    if (size % sizeof(uint32_t) != 0 || size <= SPIRV_HEADER_WORDS * sizeof(uint32_t)) {
        return FAIL(TWQ_ERROR_COMPILE, "the SPIR-V is cut short: it has %zu bytes", size);
    }
    uint32_t *copy = memory_copy(data, size);
    if (!copy) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    if (copy[0] != SpvMagicNumber) {
        for (size_t i = 0; i < size / sizeof *copy; i++) {
            copy[i] = __builtin_bswap32(copy[i]);
        }
    }
    *words = (bytes){copy, size};
    return TWQ_OK;
}

static bool is_use(spv_operand_type_t type) {
    return type == SPV_OPERAND_TYPE_ID || type == SPV_OPERAND_TYPE_SCOPE_ID ||
           type == SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID;
}

static spv_result_t add_instruction(void *user, const spv_parsed_instruction_t *parsed) {
    spirv_module *module = user;
    size_t count = module->instructions.count;
    const spirv_instruction *last = count > 0 ? &module->instructions.items[count - 1] : NULL;
    spirv_instruction added = {
        .words = last ? last->words + last->word_count : module->words + SPIRV_HEADER_WORDS,
        .word_count = parsed->num_words,
        .opcode = parsed->opcode,
        .type = parsed->type_id,
        .result = parsed->result_id,
    };
    uint32_t *uses = ARENA_NEW(&module->memory, uint32_t, parsed->num_operands);
    if (!uses) {
        return SPV_ERROR_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < parsed->num_operands; i++) {
        if (is_use(parsed->operands[i].type)) {
            uses[added.use_count++] = parsed->words[parsed->operands[i].offset];
        }
    }
    if (added.opcode == SpvOpLine || added.opcode == SpvOpNoLine || added.opcode == SpvOpLabel) {
        module->line = added.opcode == SpvOpLine ? added.words : NULL;
    }
    module->in_function |= added.opcode == SpvOpFunction;
    added.uses = uses;
    added.line = module->line;
    added.in_function = module->in_function;
    return ARRAY_PUSH(&module->instructions, added) == TWQ_OK ? SPV_SUCCESS : SPV_ERROR_OUT_OF_MEMORY;
}

static twq_status read_instructions(spirv_module *module, size_t word_count) {
    spv_context tools = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_diagnostic diagnostic = NULL;
    spv_result_t result =
        spvBinaryParse(tools, module, module->words, word_count, NULL, add_instruction, &diagnostic);
    twq_status status = TWQ_OK;
    if (result == SPV_ERROR_OUT_OF_MEMORY) {
        status = FAIL_HOST_MEMORY();
    } else if (result != SPV_SUCCESS) {
        status = FAIL(TWQ_ERROR_COMPILE, "invalid SPIR-V: %s", diagnostic ? diagnostic->error : "unreadable");
    }
    spvDiagnosticDestroy(diagnostic);
    spvContextDestroy(tools);
    return status;
}

static twq_status index_definitions(spirv_module *module) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (instruction->result >= module->id_count) {
            return FAIL(TWQ_ERROR_COMPILE, "invalid SPIR-V: id %" PRIu32 " is past the bound of %" PRIu32,
                        instruction->result, module->id_count);
        }
        spirv_id *id = &module->ids[instruction->result];
        if (instruction->result != 0) {
            id->definition = instruction;
        }
        if (instruction->opcode == SpvOpTypeStruct) {
            id->members = ARENA_NEW(&module->memory, spirv_member, instruction->use_count);
            if (!id->members) {
                return TWQ_ERROR_OUT_OF_HOST_MEMORY;
            }
        }
    }
    return TWQ_OK;
}

static twq_access forbidden_by(SpvDecoration decoration) {
    if (decoration == SpvDecorationNonWritable) {
        return TWQ_ACCESS_WRITE;
    }
    return decoration == SpvDecorationNonReadable ? TWQ_ACCESS_READ : 0;
}

static void decorate(spirv_id *id, SpvDecoration decoration, uint32_t value) {
    id->forbidden |= forbidden_by(decoration);
    id->is_built_in |= decoration == SpvDecorationBuiltIn;
    id->is_block |= decoration == SpvDecorationBlock;
    id->is_buffer_block |= decoration == SpvDecorationBufferBlock;
    id->has_rounding_mode |= decoration == SpvDecorationFPRoundingMode;
    if (decoration == SpvDecorationDescriptorSet) {
        id->set = value;
    } else if (decoration == SpvDecorationBinding) {
        id->binding = value;
    } else if (decoration == SpvDecorationArrayStride) {
        id->array_stride = value;
    } else if (decoration == SpvDecorationSpecId) {
        id->has_constant_id = true;
        id->constant_id = value;
    }
}

static void decorate_member(spirv_member *member, SpvDecoration decoration, uint32_t value) {
    member->forbidden |= forbidden_by(decoration);
    member->row_major |= decoration == SpvDecorationRowMajor;
    if (decoration == SpvDecorationOffset) {
        member->offset = value;
    } else if (decoration == SpvDecorationMatrixStride) {
        member->matrix_stride = value;
    }
}

static void annotate(spirv_module *module, const spirv_instruction *instruction) {
    const uint32_t *words = instruction->words;
    if (instruction->word_count < 3 || words[1] >= module->id_count) {
        return;
    }
    spirv_id *id = &module->ids[words[1]];
    bool has_member = id->members && words[2] < id->definition->use_count;
    uint32_t last_word = words[instruction->word_count - 1];
    if (instruction->opcode == SpvOpName) {
        id->name = spirv_string(instruction, 2);
    } else if (instruction->opcode == SpvOpDecorate) {
        decorate(id, words[2], last_word);
    } else if (instruction->opcode == SpvOpMemberName && has_member) {
        id->members[words[2]].name = spirv_string(instruction, 3);
    } else if (instruction->opcode == SpvOpMemberDecorate && has_member) {
        decorate_member(&id->members[words[2]], words[3], last_word);
    }
}

twq_status spirv_parse(bytes words, spirv_module *module) {
    *module = (spirv_module){.words = words.data};
    uint32_t version = module->words[SPIRV_VERSION_WORD];
    if (version > SPIRV_VERSION_1_6) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "SPIR-V %" PRIu32 ".%" PRIu32 " is newer than 1.6", version >> 16,
                    version >> 8 & UINT8_MAX);
    }
    module->id_count = module->words[SPIRV_BOUND_WORD];
    if (module->id_count > SHADER_MAX_IDS) {
        return FAIL(TWQ_ERROR_LIMIT, "the SPIR-V has %" PRIu32 " ids, past the limit of %d", module->id_count,
                    SHADER_MAX_IDS);
    }
    module->ids = NEW_ARRAY(spirv_id, module->id_count);
    if (!module->ids) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(read_instructions(module, words.size / sizeof(uint32_t)));
    TRY(index_definitions(module));
    FOR_EACH_INSTRUCTION(instruction, module) {
        annotate(module, instruction);
    }
    return TWQ_OK;
}

void spirv_free(spirv_module *module) {
    free(module->instructions.items);
    free(module->ids);
    arena_free(&module->memory);
}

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
        if (instruction->opcode == SpvOpCapability && instruction->words[1] >= first &&
            instruction->words[1] <= last) {
            return true;
        }
    }
    return false;
}

bool spirv_constant(const spirv_module *module, uint32_t id, uint64_t *value) {
    const spirv_instruction *constant = spirv_definition(module, id);
    *value = 0;
    if (constant->opcode == SpvOpConstant) {
        *value = constant->words[3] | (constant->word_count > 4 ? (uint64_t)constant->words[4] << 32 : 0);
    }
    return constant->opcode == SpvOpConstant || constant->opcode == SpvOpConstantNull;
}

static twq_type integer_type(uint32_t width, bool is_signed) {
    for (twq_type type = TWQ_TYPE_U8; type <= TWQ_TYPE_U64; type += 2) {
        if (spirv_type_width(type) == width) {
            return type + is_signed;
        }
    }
    return TWQ_TYPE_NONE;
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

const char *spirv_string(const spirv_instruction *instruction, uint32_t word) {
    return (const char *)&instruction->words[word];
}

bool spirv_imports_glsl(const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpExtInstImport &&
           strcmp(spirv_string(instruction, 2), SPIRV_GLSL_SET) == 0;
}

twq_status spirv_locate(twq_status status, const spirv_module *module, const spirv_instruction *instruction) {
    const spirv_instruction *file = spirv_definition(module, instruction->line ? instruction->line[1] : 0);
    if (!instruction->line || file->opcode != SpvOpString) {
        return status;
    }
    return error_prefix(status, "%s:%" PRIu32, spirv_string(file, 2), instruction->line[2]);
}

void spirv_emit(text *out, SpvOp opcode, const uint32_t *operands, uint32_t operand_count) {
    uint32_t first = (operand_count + 1) << SpvWordCountShift | opcode;
    text_append(out, &first, sizeof first);
    text_append(out, operands, operand_count * sizeof *operands);
}

void spirv_emit_copy(text *out, const spirv_instruction *instruction) {
    text_append(out, instruction->words, instruction->word_count * sizeof(uint32_t));
}
