#include "shader/spirv/rewrite/matrix_map.h"

static uint32_t local_pointer(spirv_editor *editor, uint32_t type) {
    return edit_declare(editor, SpvOpTypePointer, 0, WORDS(SpvStorageClassFunction, type));
}

/* Emits the start of the function, up to where each input is in a variable. */
static uint32_t emit_head(spirv_editor *editor, const matrix_map *map, uint32_t start, uint32_t *variables) {
    const uint32_t types[1 + MATRIX_MAP_MAX_INPUTS] = {map->type, map->type, map->type};
    uint32_t signature = edit_declare(editor, SpvOpTypeFunction, 0, types, 1 + map->input_count);
    uint32_t function = EDIT_VALUE(editor, SpvOpFunction, map->type, SpvFunctionControlInlineMask, signature);
    uint32_t given[MATRIX_MAP_MAX_INPUTS];
    for (uint32_t i = 0; i < map->input_count; i++) {
        given[i] = edit_emit(editor, SpvOpFunctionParameter, map->type, 0, NULL, 0);
    }
    spirv_emit(&editor->out, SpvOpLabel, WORDS(start));
    for (uint32_t i = 0; i < map->input_count; i++) {
        variables[i] =
            EDIT_VALUE(editor, SpvOpVariable, local_pointer(editor, map->type), SpvStorageClassFunction);
    }
    for (uint32_t i = 0; i < map->input_count; i++) {
        spirv_emit(&editor->out, SpvOpStore, WORDS(variables[i], given[i]));
    }
    return function;
}

/* The result overwrites the copy of the first input. */
static uint32_t emit_function(spirv_editor *editor, const matrix_map *map) {
    uint32_t word = edit_number_type(editor, TWQ_TYPE_U32);
    uint32_t start = edit_new_id(editor);
    uint32_t header = edit_new_id(editor);
    uint32_t body = edit_new_id(editor);
    uint32_t end = edit_new_id(editor);
    uint32_t next_index = edit_new_id(editor);
    uint32_t variables[MATRIX_MAP_MAX_INPUTS] = {0};
    uint32_t function = emit_head(editor, map, start, variables);
    uint32_t length = EDIT_VALUE(editor, SpvOpCooperativeMatrixLengthKHR, word, map->type);
    spirv_emit(&editor->out, SpvOpBranch, WORDS(header));

    spirv_emit(&editor->out, SpvOpLabel, WORDS(header));
    uint32_t index = EDIT_VALUE(editor, SpvOpPhi, word, edit_constant(editor, TWQ_TYPE_U32, 0, 0), start,
                                next_index, body);
    uint32_t goes_on = EDIT_VALUE(editor, SpvOpULessThan, edit_bool_type(editor), index, length);
    spirv_emit(&editor->out, SpvOpLoopMerge, WORDS(end, body, SpvLoopControlUnrollMask));
    spirv_emit(&editor->out, SpvOpBranchConditional, WORDS(goes_on, body, end));

    spirv_emit(&editor->out, SpvOpLabel, WORDS(body));
    uint32_t places[MATRIX_MAP_MAX_INPUTS] = {0};
    uint32_t elements[MATRIX_MAP_MAX_INPUTS] = {0};
    for (uint32_t i = 0; i < map->input_count; i++) {
        places[i] =
            EDIT_VALUE(editor, SpvOpAccessChain, local_pointer(editor, map->element), variables[i], index);
        elements[i] = EDIT_VALUE(editor, SpvOpLoad, map->element, places[i]);
    }
    spirv_emit(&editor->out, SpvOpStore, WORDS(places[0], map->emit(editor, elements, map->user)));
    edit_emit(editor, SpvOpIAdd, word, next_index, WORDS(index, edit_constant(editor, TWQ_TYPE_U32, 0, 1)));
    spirv_emit(&editor->out, SpvOpBranch, WORDS(header));

    spirv_emit(&editor->out, SpvOpLabel, WORDS(end));
    spirv_emit(&editor->out, SpvOpReturnValue, WORDS(EDIT_VALUE(editor, SpvOpLoad, map->type, variables[0])));
    spirv_emit(&editor->out, SpvOpFunctionEnd, NULL, 0);
    return function;
}

uint32_t edit_map_matrix(spirv_editor *editor, const matrix_map *map) {
    /* While the new function is emitted, the editor's output is redirected to the end of the module. */
    text caller = editor->out;
    editor->out = editor->added[EDIT_FUNCTIONS];
    const uint32_t call[1 + MATRIX_MAP_MAX_INPUTS] = {emit_function(editor, map), map->inputs[0],
                                                      map->inputs[1]};
    editor->added[EDIT_FUNCTIONS] = editor->out;
    editor->out = caller;
    return edit_emit(editor, SpvOpFunctionCall, map->type, 0, call, 1 + map->input_count);
}
