/* The rewrite that zeroes all of a shader's shared blocks if it zeroes one. */
#include "shader/spirv/rewrite/edit.h"
#include "shader/spirv/rewrite/rewrite.h"

static bool is_shared_block(const spirv_module *module, const spirv_instruction *instruction) {
    return spirv_is_variable_in(instruction, SpvStorageClassWorkgroup) &&
           spirv_lookup(module, spirv_variable_type(module, instruction))->is_block;
}

static bool add_initializer(spirv_editor *editor, const spirv_instruction *variable, void *any_is_zeroed) {
    if (!*(const bool *)any_is_zeroed || !is_shared_block(editor->module, variable) ||
        variable->use_count > 0) {
        return false;
    }
    uint32_t zeros =
        edit_declare(editor, SpvOpConstantNull, spirv_variable_type(editor->module, variable), NULL, 0);
    edit_emit(editor, SpvOpVariable, variable->type, variable->result,
              WORDS(SpvStorageClassWorkgroup, zeros));
    return true;
}

twq_status rewrite_zero_shared_blocks(const spirv_module *module, bytes *words) {
    bool any_is_zeroed = false;
    FOR_EACH_INSTRUCTION(instruction, module) {
        any_is_zeroed |= is_shared_block(module, instruction) && instruction->use_count > 0;
    }
    return spirv_edit(module, add_initializer, &any_is_zeroed, words);
}
