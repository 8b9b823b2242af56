/* Emits the call that checks an access to a texel. The backend makes a stray one harmless. */
#include <spirv/unified1/GLSL.std.450.h>

#include "shader/spirv/monitor/instrument.h"
#include "shader/spirv/rewrite/image_code.h"

/* Emits `low | high << shift`. */
static uint32_t emit_pair(instrumenter *state, uint32_t low, uint32_t high, uint32_t shift) {
    spirv_editor *editor = state->editor;
    return EDIT_VALUE(editor, SpvOpBitFieldInsert, word_type(state), low, high, word(state, shift),
                      word(state, 32 - shift));
}

/* Clamps a level to 16 bits. SwiftShader clamps a constant as its type says, so that type must be signed. */
static uint32_t emit_short_level(instrumenter *state, uint32_t level) {
    spirv_editor *editor = state->editor;
    level =
        EDIT_VALUE(editor, SpvOpExtInst, edit_number_type(editor, TWQ_TYPE_I32), edit_extended_set(editor),
                   GLSLstd450SClamp, image_emit_component(editor, level, 0, TWQ_TYPE_I32),
                   edit_constant(editor, TWQ_TYPE_I32, 0, (uint32_t)INT16_MIN),
                   edit_constant(editor, TWQ_TYPE_I32, 0, INT16_MAX));
    return EDIT_VALUE(editor, SpvOpBitcast, word_type(state), level);
}

/* Emits the word that holds the level and the index into an array of images. */
static uint32_t emit_level_and_index(instrumenter *state, const spirv_instruction *access,
                                     spirv_origin image) {
    spirv_editor *editor = state->editor;
    uint32_t level = spirv_read_image_operands(access).level;
    level = level ? emit_short_level(state, level) : word(state, 0);
    uint32_t index =
        image.index ? image_emit_component(editor, image.index, 0, TWQ_TYPE_U32) : word(state, 0);
    return emit_pair(state, level, index, TEXEL_INDEX_SHIFT);
}

void emit_texel_check(instrumenter *state, const planned_site *site) {
    spirv_editor *editor = state->editor;
    const spirv_instruction *access = site->instruction;
    spirv_origin image = spirv_find_origins(editor->module, access->uses[0]).image;
    texel_test test = image_emit_test(editor, access);
    for (uint32_t i = test.size.count; i < MAX_COORDINATES; i++) {
        test.coordinates[i] = word(state, 0);
        test.size.sides[i] = word(state, 1);
    }
    /* An index past an array of images has a site of its own, and leaves the coordinates meaningless. */
    const spirv_instruction *guard = image_index_guard(editor->module, image.index);
    if (guard) {
        uint32_t truth = edit_bool_type(editor);
        uint32_t is_stray = EDIT_VALUE(editor, SpvOpLogicalNot, truth, guard->uses[0]);
        test.is_inside = EDIT_VALUE(editor, SpvOpLogicalOr, truth, test.is_inside, is_stray);
    }
    uint32_t last = emit_level_and_index(state, access, image);
    uint32_t texel = EDIT_VALUE(editor, SpvOpCompositeConstruct, words_type(state, RECORDED_INDICES),
                                test.coordinates[0], test.coordinates[1], test.coordinates[2], last);
    uint32_t others = emit_pair(state, test.size.sides[1], test.size.sides[2], TEXEL_DEPTH_SHIFT);
    uint32_t level_count = test.size.level_count ? test.size.level_count : word(state, 1);
    CALL(state, "monitor_texel", word(state, site->number), test.is_inside, texel, test.size.sides[0], others,
         test.size.has_level, level_count, word(state, site->site.mode), word(state, site->site.slot));
}
