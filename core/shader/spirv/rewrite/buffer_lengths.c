/* The rewrite that measures every buffer of an array, and picks the length that was asked for. */
#include "shader/spirv/rewrite/edit.h"
#include "shader/spirv/rewrite/rewrite.h"

/* The access chain that picks a buffer with a variable, if the pointer comes from one, or else NULL. */
static const spirv_instruction *find_choice(const spirv_module *module, uint32_t pointer) {
    const spirv_instruction *chain = spirv_definition(module, pointer);
    while (chain->opcode == SpvOpCopyObject) {
        chain = spirv_definition(module, chain->uses[0]);
    }
    return spirv_uses_capability(module, chain, SpvCapabilityStorageBufferArrayDynamicIndexing) ? chain
                                                                                                : NULL;
}

static bool replace_length(spirv_editor *editor, const spirv_instruction *asked, void *user) {
    (void)user;
    const spirv_module *module = editor->module;
    const spirv_instruction *chain =
        asked->opcode == SpvOpArrayLength ? find_choice(module, asked->uses[0]) : NULL;
    if (!chain) {
        return false;
    }
    uint32_t buffers = chain->uses[0];
    uint32_t index = chain->uses[1];
    twq_type index_type = spirv_scalar_type(module, spirv_definition(module, index)->type);
    uint32_t array = spirv_variable_type(module, spirv_definition(module, buffers));
    uint64_t count = 0;
    spirv_constant(module, spirv_definition(module, array)->uses[1], &count);

    uint32_t picked = edit_declare(editor, SpvOpConstantNull, asked->type, NULL, 0);
    for (uint64_t i = 0; i < count; i++) {
        uint32_t element = edit_constant(editor, index_type, 0, i);
        uint32_t buffer = EDIT_VALUE(editor, SpvOpAccessChain, chain->type, buffers, element);
        uint32_t length = EDIT_VALUE(editor, SpvOpArrayLength, asked->type, buffer, asked->operands[1]);
        uint32_t is_wanted = EDIT_VALUE(editor, SpvOpIEqual, edit_bool_type(editor), index, element);
        picked = EDIT_VALUE(editor, SpvOpSelect, asked->type, is_wanted, length, picked);
    }
    edit_emit(editor, SpvOpCopyObject, asked->type, asked->result, WORDS(picked));
    return true;
}

twq_status rewrite_buffer_lengths(const spirv_module *module, bytes *words) {
    return spirv_edit(module, replace_length, NULL, words);
}
