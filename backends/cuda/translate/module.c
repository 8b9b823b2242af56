/* Reads the words into instructions and the id table, and guards every access to them. */
#include <spirv-tools/libspirv.h>
#include <string.h>

#include "backends/cuda/translate/translator.h"

enum { HEADER_WORDS = 5, BOUND_WORD = 3 };

typedef struct reader {
    translator *t;
    const uint32_t *next_word;
    uint32_t *next_id;
    uint32_t file_id;
    uint32_t line;
} reader;

entry *entry_of(translator *t, uint32_t id) {
    if (id == 0 || id >= t->id_bound) {
        refuse_malformed(t, "an id is out of range");
    }
    if (!t->entries[id]) {
        t->entries[id] = TRANSLATOR_NEW(t, entry, 1);
    }
    return t->entries[id];
}

const instruction *definition_of(translator *t, uint32_t id) {
    const instruction *definition = entry_of(t, id)->definition;
    if (!definition) {
        refuse_malformed(t, "an id has no definition");
    }
    return definition;
}

uint32_t operand_word(translator *t, const instruction *in, uint32_t index) {
    if (index >= in->operand_count) {
        refuse_malformed(t, "an instruction lacks an operand");
    }
    return in->operands[index];
}

const char *operand_string(translator *t, const instruction *in, uint32_t index) {
    if (index >= in->operand_count ||
        !memchr(in->operands + index, 0, (in->operand_count - index) * sizeof(uint32_t))) {
        refuse_malformed(t, "a string has no end");
    }
    return (const char *)(in->operands + index);
}

static bool is_id(spv_operand_type_t operand) {
    return operand == SPV_OPERAND_TYPE_ID || operand == SPV_OPERAND_TYPE_SCOPE_ID ||
           operand == SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID;
}

static bool has_no_meaning(const spv_parsed_instruction_t *parsed) {
    switch (parsed->ext_inst_type) {
    case SPV_EXT_INST_TYPE_NONSEMANTIC_CLSPVREFLECTION:
    case SPV_EXT_INST_TYPE_NONSEMANTIC_SHADER_DEBUGINFO_100:
    case SPV_EXT_INST_TYPE_NONSEMANTIC_UNKNOWN:
    case SPV_EXT_INST_TYPE_NONSEMANTIC_VKSPREFLECTION:
    case SPV_EXT_INST_TYPE_OPENCL_DEBUGINFO_100:
        return true;
    default:
        return parsed->opcode == SpvOpNop;
    }
}

/* SPIRV-Tools calls this, so it must not fail: all its memory is allocated beforehand. */
static spv_result_t keep_instruction(void *state, const spv_parsed_instruction_t *parsed) {
    reader *r = state;
    const uint32_t *words = r->next_word;
    r->next_word += parsed->num_words;
    if (parsed->opcode == SpvOpLine) {
        r->file_id = words[1];
        r->line = words[2];
    } else if (parsed->opcode == SpvOpNoLine || parsed->opcode == SpvOpFunctionEnd) {
        r->line = 0;
    }
    if (parsed->opcode == SpvOpLine || parsed->opcode == SpvOpNoLine || has_no_meaning(parsed)) {
        return SPV_SUCCESS;
    }
    uint32_t skipped = 1 + (parsed->type_id != 0) + (parsed->result_id != 0);
    instruction *in = &r->t->instructions[r->t->instruction_count++];
    *in = (instruction){.opcode = parsed->opcode,
                        .type_id = parsed->type_id,
                        .result_id = parsed->result_id,
                        .operands = words + skipped,
                        .operand_count = parsed->num_words - skipped,
                        .ids = r->next_id,
                        .file_id = r->file_id,
                        .line = r->line};
    for (uint16_t i = 0; i < parsed->num_operands; i++) {
        if (is_id(parsed->operands[i].type)) {
            *r->next_id++ = words[parsed->operands[i].offset];
            in->id_count++;
        }
    }
    return SPV_SUCCESS;
}

static size_t count_instructions(translator *t) {
    size_t count = 0;
    for (size_t at = HEADER_WORDS; at < t->module->word_count; count++) {
        uint32_t length = t->module->words[at] >> SpvWordCountShift;
        if (length == 0) {
            refuse_malformed(t, "an instruction has no words");
        }
        at += length;
    }
    return count;
}

static void parse_words(translator *t) {
    const shader *module = t->module;
    if (module->word_count < HEADER_WORDS || module->words[0] != SpvMagicNumber) {
        refuse_malformed(t, "the header is wrong");
    }
    t->entries = TRANSLATOR_NEW(t, entry *, module->words[BOUND_WORD]);
    t->id_bound = module->words[BOUND_WORD];
    t->instructions = TRANSLATOR_NEW(t, instruction, count_instructions(t));
    reader r = {.t = t,
                .next_word = module->words + HEADER_WORDS,
                .next_id = TRANSLATOR_NEW(t, uint32_t, module->word_count)};

    spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
    spv_result_t result =
        spvBinaryParse(context, &r, module->words, module->word_count, NULL, keep_instruction, NULL);
    spvContextDestroy(context);
    if (result != SPV_SUCCESS) {
        refuse_malformed(t, "it cannot be parsed");
    }
}

static void read_entry_point(translator *t, const instruction *in) {
    bool named = !t->module->entry || strcmp(operand_string(t, in, 2), t->module->entry) == 0;
    if (named && operand_word(t, in, 0) == SpvExecutionModelGLCompute) {
        t->entry_point_id = operand_word(t, in, 1);
    }
}

void module_read(translator *t) {
    parse_words(t);
    for (size_t i = 0; i < t->instruction_count; i++) {
        const instruction *in = &t->instructions[i];
        if (in->result_id) {
            entry_of(t, in->result_id)->definition = in;
        }
        if (in->opcode == SpvOpEntryPoint) {
            read_entry_point(t, in);
        }
        decorations_read(t, in);
    }
    if (!t->entry_point_id) {
        refuse_malformed(t, "there is no compute entry point");
    }
}
