/* The repair of a member that holds matrices and says nothing of their layout, as naga leaves an array of
 * arrays of them. It gets the layout that naga means: by columns, each aligned like a vector. */
#include "shader/spirv/repair/repair.h"
#include "shader/spirv/rewrite/edit.h"

/* The stride that a member lacks, or 0 if it lacks none. */
static uint32_t missing_stride(const spirv_module *module, uint32_t structure, uint32_t index) {
    const spirv_id *owner = spirv_lookup(module, structure);
    if (!owner->members || index >= owner->definition->use_count || !owner->members[index].has_offset ||
        owner->members[index].matrix_stride || owner->members[index].row_major) {
        return 0;
    }
    const spirv_instruction *type = spirv_definition(module, owner->definition->uses[index]);
    while (type->opcode == SpvOpTypeArray || type->opcode == SpvOpTypeRuntimeArray) {
        const spirv_instruction *element = spirv_definition(module, type->operands[0]);
        type = element->words && element < type ? element : spirv_definition(module, 0);
    }
    const spirv_instruction *column =
        spirv_definition(module, type->opcode == SpvOpTypeMatrix ? type->operands[0] : 0);
    if (column->opcode != SpvOpTypeVector) {
        return 0;
    }
    return (uint32_t)twq_type_size(spirv_scalar_type(module, column->result)) *
           (column->operands[1] == 2 ? 2 : 4);
}

static bool repair(spirv_editor *editor, const spirv_instruction *decoration, void *user) {
    (void)user;
    const uint32_t *operands = decoration->operands;
    uint32_t stride = decoration->opcode == SpvOpMemberDecorate
                          ? missing_stride(editor->module, operands[0], operands[1])
                          : 0;
    if (stride && operands[2] == SpvDecorationOffset) {
        spirv_emit(&editor->out, SpvOpMemberDecorate, WORDS(operands[0], operands[1], SpvDecorationColMajor));
        spirv_emit(&editor->out, SpvOpMemberDecorate,
                   WORDS(operands[0], operands[1], SpvDecorationMatrixStride, stride));
    }
    return stride && operands[2] == SpvDecorationColMajor;
}

twq_status repair_matrix_strides(const spirv_module *module, bytes *words) {
    return spirv_edit(module, repair, NULL, words);
}
