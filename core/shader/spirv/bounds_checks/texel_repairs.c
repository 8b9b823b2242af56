/* Makes up for what drivers do differently in storage images: layers that are far outside, and the
 * conversion of a value that a format cannot hold. */
#include <spirv/unified1/GLSL.std.450.h>

#include "shader/spirv/bounds_checks/texel_editor.h"

/* The word of an OpImageWrite that names the texel's value. */
enum { WRITTEN_WORD = 3 };

enum { INFINITY_BITS = 0x7f800000 };

static bool has_wrapping_layer(const texel_editor *c, const spirv_image_type *image) {
    return c->request.clamps_layers && image->kind == TWQ_SLOT_STORAGE_IMAGE && image->layered;
}

static bool needs_conversion(const texel_editor *c, const spirv_module *module, const spirv_instruction *in) {
    if (!c->request.converts_stores || in->opcode != SpvOpImageWrite) {
        return false;
    }
    twq_format format = texel_declared_format(c, module, in->uses[0]);
    return !format || slot_bits_of(format) >> SLOT_SPARE_SHIFT;
}

bool texel_needs_repair(const texel_editor *c, const spirv_module *module, const spirv_instruction *in) {
    if (!spirv_addresses_texel(in->opcode)) {
        return false;
    }
    spirv_image_type image = spirv_image_of(module, in->uses[0]);
    return has_wrapping_layer(c, &image) || needs_conversion(c, module, in);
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

/* A value that is being stored. All the work is on its bits, because a driver may assume that a float is
 * never NaN. */
typedef struct stored_value {
    spirv_editor *editor;
    uint32_t shape; /* its own type */
    uint32_t words; /* the type of its bits */
    uint32_t truths;
    uint32_t bits;
} stored_value;

#define COMPUTE(v, operation, ...) EDIT_VALUE((v)->editor, SpvOp##operation, (v)->words, __VA_ARGS__)
#define EXTENDED(v, function, ...) \
    COMPUTE(v, ExtInst, edit_extended_set((v)->editor), GLSLstd450##function, __VA_ARGS__)

static uint32_t constant(const stored_value *v, uint32_t bits) {
    return edit_constant(v->editor, TWQ_TYPE_U32, v->shape, bits);
}

/* Emits `a < b ? if_less : otherwise`. */
static uint32_t emit_choice(const stored_value *v, uint32_t a, uint32_t b, uint32_t if_less,
                            uint32_t otherwise) {
    return COMPUTE(v, Select, EDIT_VALUE(v->editor, SpvOpULessThan, v->truths, a, constant(v, b)), if_less,
                   otherwise);
}

static uint32_t emit_saturated(const stored_value *v, uint32_t spare_bits, bool is_signed) {
    uint32_t most =
        COMPUTE(v, ShiftRightLogical, constant(v, is_signed ? INT32_MAX : UINT32_MAX), spare_bits);
    if (!is_signed) {
        return EXTENDED(v, UMin, v->bits, most);
    }
    /* SwiftShader folds a clamp of constants by the sign of their type, so that must be signed. */
    stored_value with_sign = *v;
    with_sign.words = edit_shaped_type(v->editor, edit_number_type(v->editor, TWQ_TYPE_I32), v->shape);
    most = COMPUTE(&with_sign, Bitcast, most);
    uint32_t least = COMPUTE(&with_sign, Not, most);
    uint32_t value = COMPUTE(&with_sign, Bitcast, v->bits);
    return EXTENDED(&with_sign, SClamp, value, least, most);
}

static uint32_t emit_without_nans(const stored_value *v) {
    uint32_t magnitude = COMPUTE(v, BitwiseAnd, v->bits, constant(v, INT32_MAX));
    return emit_choice(v, magnitude, INFINITY_BITS + 1, v->bits, constant(v, 0));
}

/* Rounds toward zero to an f32 that f16 holds exactly. A normal f16 drops 13 bits, and a denormal one more
 * for each step by which its exponent is lower. */
static uint32_t emit_truncated(const stored_value *v) {
    enum { FRACTION_BITS = 23, DROPPED_BITS = 13, EXPONENT_OF_NONE_DROPPED = 126, LARGEST_HALF = 0x477fe000 };
    uint32_t magnitude = COMPUTE(v, BitwiseAnd, v->bits, constant(v, INT32_MAX));
    uint32_t exponent = COMPUTE(v, ShiftRightLogical, magnitude, constant(v, FRACTION_BITS));
    exponent = EXTENDED(v, UMin, exponent, constant(v, EXPONENT_OF_NONE_DROPPED - DROPPED_BITS));
    uint32_t dropped = COMPUTE(v, ISub, constant(v, EXPONENT_OF_NONE_DROPPED), exponent);
    dropped = emit_choice(v, dropped, FRACTION_BITS + 1, dropped, constant(v, 31));
    uint32_t kept = COMPUTE(v, BitwiseAnd, EXTENDED(v, UMin, magnitude, constant(v, LARGEST_HALF)),
                            COMPUTE(v, ShiftLeftLogical, constant(v, UINT32_MAX), dropped));
    kept = COMPUTE(v, BitwiseOr, kept, COMPUTE(v, BitwiseXor, v->bits, magnitude));
    return emit_choice(v, magnitude, INFINITY_BITS, kept, v->bits);
}

static uint32_t emit_converted(const texel_editor *c, const spirv_instruction *write) {
    spirv_editor *editor = c->editor;
    const spirv_module *module = editor->module;
    uint32_t word = edit_number_type(editor, TWQ_TYPE_U32);
    stored_value v = {editor, .shape = spirv_definition(module, write->words[WRITTEN_WORD])->type};
    v.words = edit_shaped_type(editor, word, v.shape);
    v.truths = edit_shaped_type(editor, edit_bool_type(editor), v.shape);
    v.bits = COMPUTE(&v, Bitcast, write->words[WRITTEN_WORD]);
    /* Where the format is declared, the driver folds all that depends on it. */
    twq_format format = texel_declared_format(c, module, write->uses[0]);
    uint32_t slot =
        format
            ? constant(&v, slot_bits_of(format))
            : image_emit_copies(editor, texel_emit_bits(c, spirv_find_origins(module, write->uses[0]).image),
                                word, v.shape);
    twq_type number = spirv_image_of(module, write->uses[0]).type;
    if (number == TWQ_TYPE_F32) {
        uint32_t cleaned = emit_without_nans(&v);
        v.bits = emit_choice(&v, COMPUTE(&v, BitwiseAnd, slot, constant(&v, SLOT_IS_NORMALIZED)), 1, v.bits,
                             cleaned);
        uint32_t truncated = emit_truncated(&v);
        v.bits = emit_choice(&v, COMPUTE(&v, BitwiseAnd, slot, constant(&v, SLOT_HOLDS_HALVES)), 1, v.bits,
                             truncated);
    } else {
        uint32_t spare_bits = COMPUTE(&v, ShiftRightLogical, slot, constant(&v, SLOT_SPARE_SHIFT));
        v.bits = emit_saturated(&v, spare_bits, number == TWQ_TYPE_I32);
    }
    return EDIT_VALUE(editor, SpvOpBitcast, v.shape, v.bits);
}

void texel_emit_repaired(const texel_editor *c, const spirv_instruction *in) {
    spirv_editor *editor = c->editor;
    spirv_image_type image = spirv_image_of(editor->module, in->uses[0]);
    uint32_t coordinates = has_wrapping_layer(c, &image)
                               ? emit_clamped_layer(editor, in->uses[1], image.dimensions)
                               : in->uses[1];
    uint32_t texel = needs_conversion(c, editor->module, in) ? emit_converted(c, in) : 0;
    size_t start = editor->out.size;
    spirv_emit_copy(&editor->out, in);
    edit_patch_word(editor, start, in->use_positions[1], coordinates);
    if (texel) {
        edit_patch_word(editor, start, WRITTEN_WORD, texel);
    }
}
