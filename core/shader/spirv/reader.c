/* Reads a module's words into a list of instructions and a table of ids. SPIRV-Tools supplies the grammar. */
#include <inttypes.h>
#include <spirv-tools/libspirv.h>
#include <string.h>

#include "base/numbers.h"
#include "shader/limits.h"
#include "shader/sdk.h"
#include "shader/spirv/decorations.h"
#include "shader/spirv/spirv.h"

typedef struct reader {
    spirv_module *module;
    bool only_semantic; /* instructions that do nothing are left out */
    const uint32_t *next_word;
    uint32_t *next_use;      /* in one array that holds the uses of all the instructions */
    uint16_t *next_position; /* in a second such array */
    uint32_t file;           /* the source position in force */
    uint32_t line;
    bool in_function;
    twq_status status; /* why the callback stopped the parser */
} reader;

bool spirv_has_magic(const void *data, size_t size) {
    uint32_t first = 0;
    memcpy(&first, data, min_u64(size, sizeof first));
    return first == SpvMagicNumber || __builtin_bswap32(first) == SpvMagicNumber;
}

static twq_status check_magic_and_size(const void *data, size_t size) {
    if (!spirv_has_magic(data, size)) {
        return FAIL(TWQ_ERROR_COMPILE, "the %zu bytes of SPIR-V do not start with its magic number", size);
    }
    if (size % sizeof(uint32_t) != 0 || size <= SPIRV_HEADER_WORDS * sizeof(uint32_t)) {
        return FAIL(TWQ_ERROR_COMPILE, "the SPIR-V is cut short: it has %zu bytes", size);
    }
    return TWQ_OK;
}

twq_status spirv_copy(const void *data, size_t size, bytes *words) {
    TRY(check_magic_and_size(data, size));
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

static bool does_nothing(const spv_parsed_instruction_t *parsed) {
    switch (parsed->ext_inst_type) {
    case SPV_EXT_INST_TYPE_NONSEMANTIC_CLSPVREFLECTION:
    case SPV_EXT_INST_TYPE_NONSEMANTIC_SHADER_DEBUGINFO_100:
    case SPV_EXT_INST_TYPE_NONSEMANTIC_UNKNOWN:
    case SPV_EXT_INST_TYPE_NONSEMANTIC_VKSPREFLECTION:
    case SPV_EXT_INST_TYPE_OPENCL_DEBUGINFO_100:
        return true;
    default:
        return parsed->opcode == SpvOpNop || parsed->opcode == SpvOpLine || parsed->opcode == SpvOpNoLine;
    }
}

static bool ends_block(SpvOp opcode) {
    return (opcode >= SpvOpBranch && opcode <= SpvOpUnreachable) || opcode == SpvOpTerminateInvocation;
}

static twq_status check_id(const spirv_module *module, uint32_t id) {
    if (id >= module->id_count) {
        return FAIL(TWQ_ERROR_COMPILE, "invalid SPIR-V: id %" PRIu32 " is past the bound of %" PRIu32, id,
                    module->id_count);
    }
    return TWQ_OK;
}

static twq_status add_instruction(reader *state, const spv_parsed_instruction_t *parsed) {
    spirv_module *module = state->module;
    uint32_t first_operand = 1 + (parsed->type_id != 0) + (parsed->result_id != 0);
    spirv_instruction added = {
        .words = state->next_word,
        .operands = state->next_word + first_operand,
        .uses = state->next_use,
        .use_positions = state->next_position,
        .word_count = parsed->num_words,
        .operand_count = parsed->num_words - first_operand,
        .opcode = parsed->opcode,
        .type = parsed->type_id,
        .result = parsed->result_id,
        .file = state->file,
        .line = state->line,
        .in_function = state->in_function,
    };
    TRY(check_id(module, added.type));
    TRY(check_id(module, added.result));
    for (size_t i = 0; i < parsed->num_operands; i++) {
        if (is_use(parsed->operands[i].type)) {
            uint32_t id = parsed->words[parsed->operands[i].offset];
            TRY(check_id(module, id));
            state->next_position[added.use_count] = parsed->operands[i].offset;
            state->next_use[added.use_count++] = id;
        }
    }
    state->next_use += added.use_count;
    state->next_position += added.use_count;
    return ARRAY_PUSH(&module->instructions, added);
}

/* SPIRV-Tools calls this for each instruction, once it has checked the operands against the grammar. */
static spv_result_t read_instruction(void *user, const spv_parsed_instruction_t *parsed) {
    reader *state = user;
    state->in_function |= parsed->opcode == SpvOpFunction;
    if (!state->only_semantic || !does_nothing(parsed)) {
        state->status = add_instruction(state, parsed);
    }
    /* An OpLine applies up to the next OpLine, the next OpNoLine or the end of the block. */
    if (parsed->opcode == SpvOpLine) {
        state->file = parsed->words[1];
        state->line = parsed->words[2];
    } else if (parsed->opcode == SpvOpNoLine || ends_block(parsed->opcode)) {
        state->file = 0;
        state->line = 0;
    }
    state->next_word += parsed->num_words;
    return state->status == TWQ_OK ? SPV_SUCCESS : SPV_REQUESTED_TERMINATION;
}

static twq_status read_instructions(spirv_module *module, size_t word_count, bool only_semantic) {
    reader state = {
        .module = module,
        .only_semantic = only_semantic,
        .next_word = module->words + SPIRV_HEADER_WORDS,
        .next_use = ARENA_NEW(&module->memory, uint32_t, word_count),
        .next_position = ARENA_NEW(&module->memory, uint16_t, word_count),
    };
    if (!state.next_use || !state.next_position) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    spv_context tools = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_diagnostic diagnostic = NULL;
    spv_result_t result =
        spvBinaryParse(tools, &state, module->words, word_count, NULL, read_instruction, &diagnostic);
    twq_status status = state.status;
    if (status == TWQ_OK && result != SPV_SUCCESS) {
        status = FAIL(TWQ_ERROR_COMPILE, "invalid SPIR-V: %s", diagnostic ? diagnostic->error : "unreadable");
    }
    spvDiagnosticDestroy(diagnostic);
    spvContextDestroy(tools);
    return status;
}

/* A type is declared after its parts, so theirs are known already. A pointer holds nothing. */
static uint32_t find_scalar_types(const spirv_module *module, const spirv_instruction *instruction) {
    SpvOp opcode = instruction->opcode;
    if (opcode == SpvOpTypeInt || opcode == SpvOpTypeFloat) {
        return UINT32_C(1) << spirv_scalar_type(module, instruction->result);
    }
    bool has_parts =
        (opcode >= SpvOpTypeVector && opcode <= SpvOpTypeStruct) || opcode == SpvOpTypeCooperativeMatrixKHR;
    uint32_t found = 0;
    for (uint32_t i = 0; has_parts && i < instruction->use_count; i++) {
        found |= module->ids[instruction->uses[i]].scalar_types;
    }
    return found;
}

static twq_status index_definitions(spirv_module *module) {
    module->ids = NEW_ARRAY(spirv_id, module->id_count);
    if (!module->ids) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    FOR_EACH_INSTRUCTION(instruction, module) {
        spirv_id *id = &module->ids[instruction->result];
        if (instruction->result != 0) {
            id->definition = instruction;
            id->scalar_types = find_scalar_types(module, instruction);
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

static twq_status read_header(bytes words, spirv_module *module) {
    TRY(check_magic_and_size(words.data, words.size));
    if (module->words[0] != SpvMagicNumber) {
        return FAIL(TWQ_ERROR_COMPILE, "the SPIR-V is not in the host's byte order");
    }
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
    return TWQ_OK;
}

/* A module opens with its capabilities. They are checked before SPIRV-Tools sees them, because it would call
 * one that it does not know invalid. */
static twq_status check_capabilities(const uint32_t *words, size_t word_count) {
    const uint32_t declaration = 2 << SpvWordCountShift | SpvOpCapability;
    for (size_t i = SPIRV_HEADER_WORDS; i + 1 < word_count && words[i] == declaration; i += 2) {
        TRY(sdk_check_capability(words[i + 1]));
    }
    return TWQ_OK;
}

static twq_status parse(bytes words, bool only_semantic, spirv_module *module) {
    *module = (spirv_module){.words = words.data};
    TRY(read_header(words, module));
    TRY(check_capabilities(module->words, words.size / sizeof(uint32_t)));
    TRY(read_instructions(module, words.size / sizeof(uint32_t), only_semantic));
    TRY(index_definitions(module));
    return spirv_read_decorations(module);
}

twq_status spirv_parse(bytes words, spirv_module *module) {
    return parse(words, false, module);
}

twq_status spirv_parse_semantic(bytes words, spirv_module *module) {
    return parse(words, true, module);
}

void spirv_free(spirv_module *module) {
    free(module->instructions.items);
    free(module->ids);
    free(module->decorations.items);
    arena_free(&module->memory);
}
