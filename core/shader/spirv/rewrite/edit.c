#include "shader/spirv/rewrite/edit.h"

#include <string.h>

#include "base/numbers.h"
#include "shader/record.h"

enum { FIRST_TABLE_CAPACITY = 256 };

typedef struct edit_declaration {
    SpvOp opcode;
    uint32_t type;
    uint32_t result; /* 0 in an empty slot */
    uint32_t operand_count;
    const uint32_t *operands;
} declaration;

static bool declarations_equal(const declaration *a, const declaration *b) {
    return a->opcode == b->opcode && a->type == b->type && a->operand_count == b->operand_count &&
           (a->operand_count == 0 ||
            memcmp(a->operands, b->operands, a->operand_count * sizeof(uint32_t)) == 0);
}

/* Returns the slot that holds an equal declaration, or else the empty slot where this one belongs. */
static declaration *find_slot(declaration *table, size_t capacity, const declaration *wanted) {
    size_t slot = record_hash(wanted->operands, wanted->operand_count * sizeof(uint32_t)) + wanted->type;
    while (table[slot % capacity].result && !declarations_equal(&table[slot % capacity], wanted)) {
        slot++;
    }
    return &table[slot % capacity];
}

static bool grow_table(spirv_editor *editor) {
    size_t capacity = max_u64(FIRST_TABLE_CAPACITY, editor->declaration_capacity * 2);
    declaration *table = NEW_ARRAY(declaration, capacity);
    if (!table) {
        return false;
    }
    for (size_t i = 0; i < editor->declaration_capacity; i++) {
        if (editor->declarations[i].result) {
            *find_slot(table, capacity, &editor->declarations[i]) = editor->declarations[i];
        }
    }
    free(editor->declarations);
    editor->declarations = table;
    editor->declaration_capacity = capacity;
    return true;
}

/* Adds a declaration to the table unless it has an equal one. Returns the id of
 * whichever is there afterwards. */
static uint32_t intern(spirv_editor *editor, declaration entered) {
    if (editor->declaration_count * 2 >= editor->declaration_capacity && !grow_table(editor)) {
        editor->out.failed = true;
        return entered.result;
    }
    declaration *slot = find_slot(editor->declarations, editor->declaration_capacity, &entered);
    if (!slot->result) {
        entered.operands =
            arena_copy(&editor->memory, entered.operands, entered.operand_count * sizeof(uint32_t));
        if (!entered.operands) {
            editor->out.failed = true;
            return entered.result;
        }
        *slot = entered;
        editor->declaration_count++;
    }
    return slot->result;
}

void spirv_emit(text *out, SpvOp opcode, const uint32_t *operands, uint32_t operand_count) {
    uint32_t first = (operand_count + 1) << SpvWordCountShift | opcode;
    text_append(out, &first, sizeof first);
    text_append(out, operands, operand_count * sizeof *operands);
}

void spirv_emit_copy(text *out, const spirv_instruction *instruction) {
    text_append(out, instruction->words, instruction->word_count * sizeof(uint32_t));
}

uint32_t *spirv_emit_renumbered(text *out, const spirv_instruction *instruction, const uint32_t *ids) {
    spirv_emit_copy(out, instruction);
    if (out->failed) {
        return NULL;
    }
    uint32_t *words = (uint32_t *)(out->data + out->size) - instruction->word_count;
    for (uint32_t *id = words + 1; id < words + (instruction->operands - instruction->words); id++) {
        *id = ids[*id];
    }
    for (uint32_t i = 0; i < instruction->use_count; i++) {
        words[instruction->use_positions[i]] = ids[instruction->uses[i]];
    }
    return words;
}

static void emit_with_result(text *out, SpvOp opcode, uint32_t type, uint32_t result,
                             const uint32_t *operands, uint32_t operand_count) {
    uint32_t first = (operand_count + (type ? 3 : 2)) << SpvWordCountShift | opcode;
    text_append(out, &first, sizeof first);
    text_append(out, &type, type ? sizeof type : 0);
    text_append(out, &result, sizeof result);
    text_append(out, operands, operand_count * sizeof *operands);
}

void edit_patch_word(spirv_editor *editor, size_t start, uint32_t word, uint32_t value) {
    if (!editor->out.failed) {
        memcpy(editor->out.data + start + word * sizeof value, &value, sizeof value);
    }
}

uint32_t edit_new_id(spirv_editor *editor) {
    return editor->id_count++;
}

uint32_t edit_emit(spirv_editor *editor, SpvOp opcode, uint32_t type, uint32_t result,
                   const uint32_t *operands, uint32_t operand_count) {
    result = result ? result : edit_new_id(editor);
    emit_with_result(&editor->out, opcode, type, result, operands, operand_count);
    return result;
}

uint32_t edit_declare(spirv_editor *editor, SpvOp opcode, uint32_t type, const uint32_t *operands,
                      uint32_t operand_count) {
    uint32_t id = intern(editor, (declaration){opcode, type, editor->id_count, operand_count, operands});
    bool is_needed_here = editor->section == EDIT_DECLARATIONS;
    if (id == editor->id_count) {
        emit_with_result(is_needed_here ? &editor->out : &editor->added[EDIT_DECLARATIONS], opcode, type,
                         edit_new_id(editor), operands, operand_count);
    } else if (is_needed_here && id < editor->module->id_count && !editor->moved[id] &&
               spirv_definition(editor->module, id) > editor->current) {
        editor->moved[id] = true;
        spirv_emit_copy(&editor->out, spirv_definition(editor->module, id));
    }
    return id;
}

uint32_t edit_bool_type(spirv_editor *editor) {
    return edit_declare(editor, SpvOpTypeBool, 0, NULL, 0);
}

uint32_t edit_number_type(spirv_editor *editor, twq_type type) {
    uint32_t width = spirv_type_width(type);
    if (type == TWQ_TYPE_BF16) {
        return edit_declare(editor, SpvOpTypeFloat, 0, WORDS(width, SpvFPEncodingBFloat16KHR));
    }
    return spirv_type_is_float(type)
               ? edit_declare(editor, SpvOpTypeFloat, 0, WORDS(width))
               : edit_declare(editor, SpvOpTypeInt, 0, WORDS(width, spirv_type_is_signed(type)));
}

uint32_t edit_shaped_type(spirv_editor *editor, uint32_t element, uint32_t shape) {
    const spirv_instruction *vector = spirv_definition(editor->module, shape);
    return vector->opcode == SpvOpTypeVector
               ? edit_declare(editor, SpvOpTypeVector, 0, WORDS(element, vector->words[3]))
               : element;
}

uint32_t edit_constant(spirv_editor *editor, twq_type type, uint32_t shape, uint64_t bits) {
    uint32_t spare_bits = 64 - spirv_type_width(type);
    bits = spirv_type_is_signed(type) ? (uint64_t)spirv_sign_extend(bits, type)
                                      : bits & UINT64_MAX >> spare_bits;
    const uint32_t halves[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    uint32_t element = edit_number_type(editor, type);
    uint32_t scalar = edit_declare(editor, SpvOpConstant, element, halves, spare_bits == 0 ? 2 : 1);
    const spirv_instruction *vector = spirv_definition(editor->module, shape);
    if (vector->opcode != SpvOpTypeVector) {
        return scalar;
    }
    const uint32_t copies[EDIT_MAX_COMPONENTS] = {scalar, scalar, scalar, scalar};
    return edit_declare(editor, SpvOpConstantComposite, edit_shaped_type(editor, element, shape), copies,
                        (uint32_t)min_u64(vector->words[3], EDIT_MAX_COMPONENTS));
}

uint32_t edit_extended_set(spirv_editor *editor) {
    if (!editor->extended_set) {
        uint32_t name[4] = {0};
        memcpy(name, SPIRV_GLSL_SET, sizeof SPIRV_GLSL_SET);
        editor->extended_set = edit_new_id(editor);
        emit_with_result(&editor->added[EDIT_IMPORTS], SpvOpExtInstImport, 0, editor->extended_set, name,
                         COUNT_OF(name));
    }
    return editor->extended_set;
}

void edit_require_capability(spirv_editor *editor, SpvCapability capability) {
    if (!spirv_has_capability(editor->module, capability, capability)) {
        spirv_emit(&editor->added[EDIT_CAPABILITIES], SpvOpCapability, WORDS(capability));
    }
}

uint32_t edit_declare_variable(spirv_editor *editor, SpvStorageClass storage, uint32_t type, text *list) {
    uint32_t pointer = edit_declare(editor, SpvOpTypePointer, 0, WORDS(storage, type));
    uint32_t variable = edit_new_id(editor);
    spirv_emit(&editor->added[EDIT_DECLARATIONS], SpvOpVariable, WORDS(pointer, variable, storage));
    text_append(list, &variable, sizeof variable);
    return variable;
}

edit_built_in edit_find_built_in(spirv_editor *editor, const spirv_instruction *entry, SpvBuiltIn which,
                                 uint32_t type, text *inputs) {
    for (uint32_t i = 0; i < entry->use_count; i++) {
        const spirv_id *listed = spirv_lookup(editor->module, entry->uses[i]);
        if (listed->is_built_in && listed->built_in == which) {
            return (edit_built_in){entry->uses[i], spirv_variable_type(editor->module, listed->definition)};
        }
    }
    uint32_t variable = edit_declare_variable(editor, SpvStorageClassInput, type, inputs);
    spirv_emit(&editor->added[EDIT_DECORATIONS], SpvOpDecorate, WORDS(variable, SpvDecorationBuiltIn, which));
    return (edit_built_in){variable, type};
}

void edit_emit_entry_point(spirv_editor *editor, const spirv_instruction *entry, text *inputs, text *others) {
    text operands = {0};
    text_append(&operands, entry->operands, entry->operand_count * sizeof(uint32_t));
    text_append(&operands, inputs->data, inputs->size);
    /* Before SPIR-V 1.4, an entry point lists only its inputs and outputs. */
    if (editor->module->words[SPIRV_VERSION_WORD] >= SPIRV_VERSION_1_4) {
        text_append(&operands, others->data, others->size);
    }
    spirv_emit(&editor->out, SpvOpEntryPoint, (const uint32_t *)operands.data,
               (uint32_t)(operands.size / sizeof(uint32_t)));
    editor->out.failed |= operands.failed || inputs->failed || others->failed;
    text_free(&operands);
    text_free(inputs);
    text_free(others);
}

static void index_declarations(spirv_editor *editor) {
    FOR_EACH_INSTRUCTION(instruction, editor->module) {
        if (spirv_imports_glsl(instruction)) {
            editor->extended_set = instruction->result;
        } else if (instruction->result && !instruction->in_function) {
            intern(editor, (declaration){instruction->opcode, instruction->type, instruction->result,
                                         instruction->operand_count, instruction->operands});
        }
    }
}

/* The first section whose additions may come after an instruction. */
static edit_section section_after(const spirv_instruction *instruction) {
    switch (instruction->opcode) {
    case SpvOpCapability:
        return EDIT_CAPABILITIES;
    case SpvOpExtension:
        return EDIT_EXTENSIONS;
    case SpvOpExtInstImport:
        return EDIT_IMPORTS;
    case SpvOpMemoryModel:
    case SpvOpEntryPoint:
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
    case SpvOpString:
    case SpvOpSource:
    case SpvOpSourceContinued:
    case SpvOpSourceExtension:
        return EDIT_SOURCES;
    case SpvOpDecorationGroup:
        return EDIT_DECORATIONS;
    case SpvOpLine:
    case SpvOpNoLine:
    case SpvOpTypeForwardPointer:
        return EDIT_DECLARATIONS;
    default:
        if (instruction->in_function) {
            return EDIT_FUNCTIONS;
        }
        return instruction->result ? EDIT_DECLARATIONS : EDIT_DECORATIONS;
    }
}

/* Puts each section's additions into the copy, at the offset where the section ends. */
static twq_status assemble(const spirv_editor *editor, const size_t *section_ends, bytes *words) {
    uint32_t header[SPIRV_HEADER_WORDS];
    memcpy(header, editor->module->words, sizeof header);
    header[SPIRV_BOUND_WORD] = editor->id_count;
    text whole = {.failed = editor->out.failed};
    text_append(&whole, header, sizeof header);
    size_t copied = 0;
    for (size_t i = 0; i < EDIT_SECTION_COUNT && !whole.failed; i++) {
        text_append(&whole, editor->out.data + copied, section_ends[i] - copied);
        text_append(&whole, editor->added[i].data, editor->added[i].size);
        whole.failed |= editor->added[i].failed;
        copied = section_ends[i];
    }
    return text_finish(&whole, words);
}

twq_status spirv_edit(const spirv_module *module, spirv_rewrite *rewrite, void *user, bytes *words) {
    spirv_editor editor = {.module = module, .id_count = module->id_count};
    editor.moved = NEW_ARRAY(bool, module->id_count);
    if (!editor.moved) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    size_t section_ends[EDIT_SECTION_COUNT] = {0};
    index_declarations(&editor);
    FOR_EACH_INSTRUCTION(instruction, module) {
        editor.current = instruction;
        while (editor.section < section_after(instruction)) {
            section_ends[editor.section] = editor.out.size;
            editor.section++;
        }
        if (!editor.moved[instruction->result] && !rewrite(&editor, instruction, user)) {
            spirv_emit_copy(&editor.out, instruction);
        }
    }
    while (editor.section < EDIT_SECTION_COUNT) {
        section_ends[editor.section] = editor.out.size;
        editor.section++;
    }
    twq_status status = assemble(&editor, section_ends, words);

    for (size_t i = 0; i < EDIT_SECTION_COUNT; i++) {
        text_free(&editor.added[i]);
    }
    text_free(&editor.out);
    free(editor.moved);
    free(editor.declarations);
    arena_free(&editor.memory);
    return status;
}
