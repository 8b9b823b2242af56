#include "shader/spirv/rewrite/image_code.h"

#include <spirv/unified1/GLSL.std.450.h>

void image_mark_non_uniform(spirv_editor *editor, uint32_t id, spirv_origin origin) {
    uint64_t index = 0;
    if (origin.index && !spirv_constant(editor->module, origin.index, &index) &&
        spirv_has_capability(editor->module, SpvCapabilityShaderNonUniform, SpvCapabilityShaderNonUniform)) {
        spirv_emit(&editor->added[EDIT_DECORATIONS], SpvOpDecorate, WORDS(id, SpvDecorationNonUniform));
    }
}

/* The type of an origin's variable, or of its elements. */
static uint32_t element_type(const spirv_module *module, spirv_origin origin) {
    uint32_t type = spirv_variable_type(module, spirv_definition(module, origin.variable));
    return origin.index ? spirv_definition(module, type)->operands[0] : type;
}

static uint32_t emit_pointer(spirv_editor *editor, spirv_origin origin) {
    if (!origin.index) {
        return origin.variable;
    }
    uint32_t type = edit_declare(editor, SpvOpTypePointer, 0,
                                 WORDS(SpvStorageClassUniformConstant, element_type(editor->module, origin)));
    uint32_t pointer = EDIT_VALUE(editor, SpvOpAccessChain, type, origin.variable, origin.index);
    image_mark_non_uniform(editor, pointer, origin);
    return pointer;
}

static uint32_t emit_load(spirv_editor *editor, spirv_origin origin) {
    uint32_t pointer = emit_pointer(editor, origin);
    uint32_t loaded = EDIT_VALUE(editor, SpvOpLoad, element_type(editor->module, origin), pointer);
    image_mark_non_uniform(editor, loaded, origin);
    return loaded;
}

/* Emits an image without the sampler that it may be combined with. */
static uint32_t emit_image(spirv_editor *editor, spirv_origin origin) {
    const spirv_instruction *type = spirv_definition(editor->module, element_type(editor->module, origin));
    uint32_t image = emit_load(editor, origin);
    if (type->opcode == SpvOpTypeSampledImage) {
        image = EDIT_VALUE(editor, SpvOpImage, type->operands[0], image);
        image_mark_non_uniform(editor, image, origin);
    }
    return image;
}

uint32_t image_emit_operand(spirv_editor *editor, spirv_origins origins, uint32_t type) {
    SpvOp kind = spirv_definition(editor->module, type)->opcode;
    if (kind != SpvOpTypeSampledImage) {
        return kind == SpvOpTypePointer ? emit_pointer(editor, origins.image)
                                        : emit_image(editor, origins.image);
    }
    if (!origins.sampler.variable) {
        return emit_load(editor, origins.image);
    }
    uint32_t image = emit_image(editor, origins.image);
    uint32_t sampler = emit_load(editor, origins.sampler);
    uint32_t both = EDIT_VALUE(editor, SpvOpSampledImage, type, image, sampler);
    uint64_t index = 0;
    bool image_varies = origins.image.index && !spirv_constant(editor->module, origins.image.index, &index);
    image_mark_non_uniform(editor, both, image_varies ? origins.image : origins.sampler);
    return both;
}

uint32_t image_emit_component(spirv_editor *editor, uint32_t value, uint32_t component, twq_type type) {
    const spirv_module *module = editor->module;
    const spirv_instruction *whole = spirv_definition(module, spirv_definition(module, value)->type);
    if (whole->opcode == SpvOpTypeVector) {
        value = EDIT_VALUE(editor, SpvOpCompositeExtract, whole->operands[0], value, component);
    }
    twq_type own = spirv_scalar_type(module, whole->result);
    SpvOp conversion = twq_type_size(own) == sizeof(uint32_t) ? SpvOpBitcast : SpvOpSConvert;
    return own == type ? value : EDIT_VALUE(editor, conversion, edit_number_type(editor, type), value);
}

uint32_t image_vector_type(spirv_editor *editor, twq_type type, uint32_t count) {
    uint32_t scalar = edit_number_type(editor, type);
    return count == 1 ? scalar : edit_declare(editor, SpvOpTypeVector, 0, WORDS(scalar, count));
}

uint32_t image_emit_copies(spirv_editor *editor, uint32_t scalar, uint32_t scalar_type, uint32_t shape) {
    const spirv_instruction *vector = spirv_definition(editor->module, shape);
    const uint32_t copies[EDIT_MAX_COMPONENTS] = {scalar, scalar, scalar, scalar};
    return vector->opcode == SpvOpTypeVector
               ? edit_emit(editor, SpvOpCompositeConstruct, edit_shaped_type(editor, scalar_type, shape), 0,
                           copies, vector->operands[1])
               : scalar;
}

uint32_t image_emit_zero_unless(spirv_editor *editor, uint32_t condition, uint32_t type, uint32_t value,
                                uint32_t result) {
    /* Before SPIR-V 1.4, each component needs its own condition. */
    condition = image_emit_copies(editor, condition, edit_bool_type(editor), type);
    uint32_t zero = edit_declare(editor, SpvOpConstantNull, type, NULL, 0);
    return edit_emit(editor, SpvOpSelect, type, result, WORDS(condition, value, zero));
}

image_size image_emit_size(spirv_editor *editor, spirv_origin image, uint32_t level) {
    spirv_image_type described = spirv_image_of(editor->module, image.variable);
    uint32_t word = edit_number_type(editor, TWQ_TYPE_U32);
    uint32_t truth = edit_bool_type(editor);
    image_size size = {.count = spirv_coordinate_count(&described),
                       .has_level = edit_declare(editor, SpvOpConstantTrue, truth, NULL, 0)};
    uint32_t type = image_vector_type(editor, TWQ_TYPE_U32, size.count);
    uint32_t loaded = emit_image(editor, image);
    bool has_levels = described.kind == TWQ_SLOT_COMBINED_IMAGE || described.kind == TWQ_SLOT_SAMPLED_IMAGE;
    uint32_t sides = has_levels ? EDIT_VALUE(editor, SpvOpImageQuerySizeLod, type, loaded,
                                             edit_constant(editor, TWQ_TYPE_U32, 0, 0))
                                : EDIT_VALUE(editor, SpvOpImageQuerySize, type, loaded);
    for (uint32_t i = 0; i < size.count; i++) {
        size.sides[i] = size.count == 1 ? sides : EDIT_VALUE(editor, SpvOpCompositeExtract, word, sides, i);
    }
    if (image_level_is_first(editor->module, level)) {
        return size;
    }
    /* The sides are halved here, because older versions of lavapipe answer for one invocation's level only.
     */
    level = image_emit_component(editor, level, 0, TWQ_TYPE_U32);
    size.level_count = EDIT_VALUE(editor, SpvOpImageQueryLevels, word, loaded);
    size.has_level = EDIT_VALUE(editor, SpvOpULessThan, truth, level, size.level_count);
    level = image_emit_zero_unless(editor, size.has_level, word, level, 0);
    for (uint32_t i = 0; i < described.dimensions; i++) {
        uint32_t halved = EDIT_VALUE(editor, SpvOpShiftRightLogical, word, size.sides[i], level);
        size.sides[i] = EDIT_VALUE(editor, SpvOpExtInst, word, edit_extended_set(editor), GLSLstd450UMax,
                                   halved, edit_constant(editor, TWQ_TYPE_U32, 0, 1));
    }
    return size;
}

texel_test image_emit_test(spirv_editor *editor, const spirv_instruction *access) {
    spirv_origin image = spirv_find_origins(editor->module, access->uses[0]).image;
    uint32_t truth = edit_bool_type(editor);
    texel_test test = {.size = image_emit_size(editor, image, spirv_read_image_operands(access).level)};
    test.is_inside = test.size.has_level;
    for (uint32_t i = 0; i < test.size.count; i++) {
        test.coordinates[i] = image_emit_component(editor, access->uses[1], i, TWQ_TYPE_U32);
        uint32_t is_less = EDIT_VALUE(editor, SpvOpULessThan, truth, test.coordinates[i], test.size.sides[i]);
        test.is_inside = EDIT_VALUE(editor, SpvOpLogicalAnd, truth, test.is_inside, is_less);
    }
    return test;
}
