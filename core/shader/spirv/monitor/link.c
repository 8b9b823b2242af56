#include "shader/spirv/monitor/link.h"

#include <string.h>

enum { MOST_OPERANDS = 16 };

static uint32_t map_id(linked_library *library, spirv_editor *editor, uint32_t id) {
    if (!library->ids[id]) {
        library->ids[id] = edit_new_id(editor);
    }
    return library->ids[id];
}

static void copy_to(linked_library *library, spirv_editor *editor, edit_section section,
                    const spirv_instruction *in) {
    for (uint32_t i = 0; i < in->use_count; i++) {
        map_id(library, editor, in->uses[i]);
    }
    if (in->result) {
        map_id(library, editor, in->result);
    }
    spirv_emit_renumbered(&editor->added[section], in, library->ids);
}

/* Arrays and structs have decorations, and a pointer that was declared forward has an id already. All other
 * types and constants are the shader's own, if it has them. */
static void add_declaration(linked_library *library, spirv_editor *editor, const spirv_instruction *in) {
    if (in->opcode == SpvOpVariable || in->opcode == SpvOpTypeArray || in->opcode == SpvOpTypeRuntimeArray ||
        in->opcode == SpvOpTypeStruct || library->ids[in->result] || in->operand_count > MOST_OPERANDS) {
        copy_to(library, editor, EDIT_DECLARATIONS, in);
        return;
    }
    uint32_t operands[MOST_OPERANDS];
    memcpy(operands, in->operands, in->operand_count * sizeof(uint32_t));
    for (uint32_t i = 0; i < in->use_count; i++) {
        operands[in->use_positions[i] - (in->operands - in->words)] = library->ids[in->uses[i]];
    }
    library->ids[in->result] =
        edit_declare(editor, in->opcode, library->ids[in->type], operands, in->operand_count);
}

static void add_global(linked_library *library, spirv_editor *editor, const spirv_instruction *in) {
    switch (in->opcode) {
    case SpvOpCapability:
        edit_require_capability(editor, in->operands[0]);
        break;
    case SpvOpExtInstImport:
        library->ids[in->result] = edit_extended_set(editor);
        break;
    case SpvOpTypeForwardPointer:
        copy_to(library, editor, EDIT_DECLARATIONS, in);
        break;
    default:
        if (in->result && in->opcode != SpvOpString) {
            add_declaration(library, editor, in);
        }
    }
}

void library_link(linked_library *library, spirv_editor *editor, text *variables) {
    uint32_t entry = 0;
    bool in_entry = false;
    FOR_EACH_INSTRUCTION(in, &library->module) {
        entry = in->opcode == SpvOpEntryPoint ? in->uses[0] : entry;
        in_entry = in->opcode == SpvOpFunction ? in->result == entry : in_entry;
        if (!in->in_function) {
            add_global(library, editor, in);
        } else if (!in_entry) {
            copy_to(library, editor, EDIT_FUNCTIONS, in);
        }
        if (in->opcode == SpvOpVariable && !in->in_function) {
            text_append(variables, &library->ids[in->result], sizeof(uint32_t));
        }
    }
    FOR_EACH_INSTRUCTION(in, &library->module) {
        if ((in->opcode == SpvOpDecorate || in->opcode == SpvOpMemberDecorate) && library->ids[in->uses[0]]) {
            copy_to(library, editor, EDIT_DECORATIONS, in);
        }
    }
}

uint32_t library_call(const linked_library *library, spirv_editor *editor, const char *name,
                      const uint32_t *arguments, uint32_t argument_count) {
    const spirv_instruction *function = NULL;
    for (size_t i = 0; !function; i++) {
        /* glslang adds the types of the parameters to a function's name. */
        const spirv_instruction *in = &library->module.instructions.items[i];
        const char *known = in->opcode == SpvOpName ? spirv_string(in, 2) : "";
        if (strncmp(known, name, strlen(name)) == 0 && known[strlen(name)] == '(') {
            function = spirv_definition(&library->module, in->uses[0]);
        }
    }
    uint32_t operands[MOST_OPERANDS] = {library->ids[function->result]};
    for (uint32_t i = 0; i < argument_count; i++) {
        operands[i + 1] = arguments[i];
    }
    return edit_emit(editor, SpvOpFunctionCall, library->ids[function->type], 0, operands,
                     argument_count + 1);
}
