/* Makes up for two things that some drivers get wrong in storage images, as texel_check_request says. */
#include <spirv/unified1/GLSL.std.450.h>

#include "base/formats.h"
#include "shader/spirv/bounds_checks/texel_editor.h"

/* The word of an OpImageWrite that names the texel's value. */
enum { WRITTEN_WORD = 3 };

static bool has_wrapping_layer(const texel_editor *c, const spirv_image_type *image) {
    return c->request.clamps_layers && image->kind == TWQ_SLOT_STORAGE_IMAGE && image->layered;
}

static const format_facts *declared_format(const texel_editor *c, const spirv_module *module,
                                           const spirv_instruction *in) {
    const spirv_id *variable = spirv_lookup(module, spirv_find_origins(module, in->uses[0]).image.variable);
    return format_find(
        c->interface->slots[interface_find_slot(c->interface, variable->set, variable->binding)].info.format);
}

static bool may_store_nan(const texel_editor *c, const spirv_module *module, const spirv_instruction *in) {
    if (!c->request.zeroes_nans || in->opcode != SpvOpImageWrite ||
        spirv_image_of(module, in->uses[0]).type != TWQ_TYPE_F32) {
        return false;
    }
    const format_facts *declared = declared_format(c, module, in);
    return !declared || declared->kind != CHANNEL_FLOAT;
}

bool texel_needs_repair(const texel_editor *c, const spirv_module *module, const spirv_instruction *in) {
    if (!spirv_addresses_texel(in->opcode)) {
        return false;
    }
    spirv_image_type image = spirv_image_of(module, in->uses[0]);
    return has_wrapping_layer(c, &image) || may_store_nan(c, module, in);
}

/* No image has this many layers, so a layer that was outside stays outside. */
static uint32_t emit_clamped_layer(spirv_editor *editor, uint32_t coordinates, uint32_t component) {
    uint32_t type = spirv_definition(editor->module, coordinates)->type;
    twq_type number = spirv_scalar_type(editor->module, type);
    uint32_t layer = image_emit_component(editor, coordinates, component, number);
    layer = EDIT_VALUE(editor, SpvOpExtInst, edit_number_type(editor, number), edit_extended_set(editor),
                       GLSLstd450UMin, layer, edit_constant(editor, number, 0, UINT16_MAX));
    return EDIT_VALUE(editor, SpvOpCompositeInsert, type, layer, coordinates, component);
}

/* It looks at the bits, because a driver may assume that a float is never NaN. */
static uint32_t emit_without_nans(const texel_editor *c, const spirv_instruction *write) {
    enum { INFINITY_BITS = 0x7f800000 };
    spirv_editor *editor = c->editor;
    uint32_t texel = write->words[WRITTEN_WORD];
    uint32_t type = spirv_definition(editor->module, texel)->type;
    uint32_t words = edit_shaped_type(editor, edit_number_type(editor, TWQ_TYPE_U32), type);
    uint32_t magnitude =
        EDIT_VALUE(editor, SpvOpBitwiseAnd, words, EDIT_VALUE(editor, SpvOpBitcast, words, texel),
                   edit_constant(editor, TWQ_TYPE_U32, type, INT32_MAX));
    uint32_t is_kept =
        EDIT_VALUE(editor, SpvOpULessThanEqual, edit_shaped_type(editor, edit_bool_type(editor), type),
                   magnitude, edit_constant(editor, TWQ_TYPE_U32, type, INFINITY_BITS));
    uint32_t substitute = edit_constant(editor, TWQ_TYPE_F32, type, 0);
    if (!declared_format(c, editor->module, write)) {
        spirv_origin image = spirv_find_origins(editor->module, write->uses[0]).image;
        substitute = image_emit_zero_unless(editor, texel_emit_lacks_bit(c, image, SLOT_IS_NORMALIZED), type,
                                            texel, 0);
    }
    return EDIT_VALUE(editor, SpvOpSelect, type, is_kept, texel, substitute);
}

void texel_emit_repaired(const texel_editor *c, const spirv_instruction *in) {
    spirv_editor *editor = c->editor;
    spirv_image_type image = spirv_image_of(editor->module, in->uses[0]);
    uint32_t coordinates = has_wrapping_layer(c, &image)
                               ? emit_clamped_layer(editor, in->uses[1], image.dimensions)
                               : in->uses[1];
    uint32_t texel = may_store_nan(c, editor->module, in) ? emit_without_nans(c, in) : 0;
    size_t start = editor->out.size;
    spirv_emit_copy(&editor->out, in);
    edit_patch_word(editor, start, in->use_positions[1], coordinates);
    if (texel) {
        edit_patch_word(editor, start, WRITTEN_WORD, texel);
    }
}
