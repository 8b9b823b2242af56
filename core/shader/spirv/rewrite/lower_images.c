/* The rewrites that leave a backend few forms of image instructions, each with one result on every device.
 * Afterwards:
 *
 * - No function takes an image or a sampler. Each instruction has its own loads of those directly before it.
 * - An index into an array of them is in range. Where the shader's was not, the instruction gives zero and
 *   writes nothing.
 * - The only offsets are constants from -8 to 7, on samples and gathers. The others, and the division of a
 *   projective sample, have become arithmetic on the coordinates.
 * - Nothing has relaxed precision, with which NVIDIA's Vulkan driver gives other texels than CUDA.
 * - Only the size of level 0 is asked for. That of another is computed, and is zero if the image lacks it. */
#include "base/numbers.h"
#include "shader/spirv/notes.h"
#include "shader/spirv/rewrite/image_code.h"
#include "shader/spirv/rewrite/rewrite.h"

#define OFFSET_BITS \
    (SpvImageOperandsConstOffsetMask | SpvImageOperandsOffsetMask | SpvImageOperandsConstOffsetsMask)

/* Within the profile an instruction has an image, coordinates, one more value, the mask, two gradients, an
 * offset and two scopes. */
enum { MAX_OPERANDS = 12 };

static bool passes_images(const spirv_module *module, bool *passes_arrays) {
    bool found = false;
    FOR_EACH_INSTRUCTION(in, module) {
        if (in->opcode == SpvOpFunctionParameter && spirv_is_opaque(module, in->result)) {
            const spirv_instruction *type = spirv_definition(module, in->type);
            type = type->opcode == SpvOpTypePointer ? spirv_definition(module, type->operands[1]) : type;
            *passes_arrays |= type->opcode == SpvOpTypeArray;
            found = true;
        }
    }
    return found;
}

twq_status rewrite_inline_images(const spirv_module *module, bytes *words) {
    bool passes_arrays = false;
    if (!passes_images(module, &passes_arrays)) {
        return TWQ_OK;
    }
    /* The optimiser inlines only functions that return at their end, and its pass for the functions that take
     * images overlooks arrays of them. */
    const char *passes[] = {"--remove-dont-inline", "--eliminate-dead-branches", "--merge-return",
                            passes_arrays ? "--inline-entry-points-exhaustive"
                                          : "--inline-entry-points-opaque",
                            "--eliminate-dead-functions"};
    const spirv_instruction *last = &module->instructions.items[module->instructions.count - 1];
    size_t size = (size_t)(last->words + last->word_count - module->words) * sizeof(uint32_t);
    return spirv_optimize((bytes){(void *)module->words, size}, passes, COUNT_OF(passes), words);
}

/* One image instruction that is being lowered. */
typedef struct lowering {
    spirv_editor *editor;
    const spirv_instruction *in;
    spirv_origins origins;
    spirv_image_type image;
    spirv_image_operands optional;
    uint32_t is_valid; /* the id of a bool that is false where the result is to be zero; 0 if it never is */
} lowering;

static void require(lowering *at, uint32_t condition) {
    at->is_valid = at->is_valid ? EDIT_VALUE(at->editor, SpvOpLogicalAnd, edit_bool_type(at->editor),
                                             at->is_valid, condition)
                                : condition;
}

static void guard_index(lowering *at, spirv_origin *origin) {
    spirv_editor *editor = at->editor;
    const spirv_module *module = editor->module;
    if (!origin->index) {
        return;
    }
    uint32_t array = spirv_variable_type(module, spirv_definition(module, origin->variable));
    uint64_t length = 0;
    uint64_t index = 0;
    spirv_constant(module, spirv_definition(module, array)->operands[1], &length);
    if (spirv_constant(module, origin->index, &index) && index < length) {
        return;
    }
    uint32_t type = spirv_definition(module, origin->index)->type;
    twq_type number = spirv_scalar_type(module, type);
    uint64_t last = min_u64(length - 1, UINT64_MAX >> (64 - spirv_type_width(number)));
    uint32_t is_inside = EDIT_VALUE(editor, SpvOpULessThanEqual, edit_bool_type(editor), origin->index,
                                    edit_constant(editor, number, 0, last));
    origin->index =
        EDIT_VALUE(editor, SpvOpSelect, type, is_inside, origin->index, edit_constant(editor, number, 0, 0));
    image_mark_non_uniform(editor, origin->index, *origin);
    require(at, is_inside);
}

static uint32_t emit_vector(const lowering *at, twq_type type, const uint32_t *components) {
    uint32_t count = spirv_coordinate_count(&at->image);
    return count == 1 ? components[0]
                      : edit_emit(at->editor, SpvOpCompositeConstruct,
                                  image_vector_type(at->editor, type, count), 0, components, count);
}

/* Adds the offset. An access that is not valid goes to a texel outside the image. */
static uint32_t emit_texel_coordinates(const lowering *at) {
    spirv_editor *editor = at->editor;
    if (!at->optional.offset && !at->is_valid) {
        return at->in->uses[1];
    }
    uint32_t type = edit_number_type(editor, TWQ_TYPE_I32);
    uint32_t moved[MAX_COORDINATES] = {0};
    for (uint32_t i = 0; i < spirv_coordinate_count(&at->image); i++) {
        moved[i] = image_emit_component(editor, at->in->uses[1], i, TWQ_TYPE_I32);
        if (at->optional.offset && i < max_u64(at->image.dimensions, 1)) {
            uint32_t offset = image_emit_component(editor, at->optional.offset, i, TWQ_TYPE_I32);
            moved[i] = EDIT_VALUE(editor, SpvOpIAdd, type, moved[i], offset);
        }
    }
    if (at->is_valid) {
        moved[0] = EDIT_VALUE(editor, SpvOpSelect, type, at->is_valid, moved[0],
                              edit_constant(editor, TWQ_TYPE_I32, 0, UINT32_MAX));
    }
    return emit_vector(at, TWQ_TYPE_I32, moved);
}

static uint32_t emit_projected(const lowering *at) {
    spirv_editor *editor = at->editor;
    uint32_t divisor = image_emit_component(editor, at->in->uses[1], at->image.dimensions, TWQ_TYPE_F32);
    uint32_t divided[MAX_COORDINATES] = {0};
    for (uint32_t i = 0; i < at->image.dimensions; i++) {
        uint32_t component = image_emit_component(editor, at->in->uses[1], i, TWQ_TYPE_F32);
        divided[i] =
            EDIT_VALUE(editor, SpvOpFDiv, edit_number_type(editor, TWQ_TYPE_F32), component, divisor);
    }
    return emit_vector(at, TWQ_TYPE_F32, divided);
}

/* Moves the coordinates of a gather by a number of texels. */
static uint32_t emit_shifted(const lowering *at, uint32_t offset) {
    spirv_editor *editor = at->editor;
    uint32_t real = edit_number_type(editor, TWQ_TYPE_F32);
    image_size size = image_emit_size(editor, at->origins.image, 0);
    uint32_t moved[MAX_COORDINATES] = {0};
    for (uint32_t i = 0; i < size.count; i++) {
        moved[i] = image_emit_component(editor, at->in->uses[1], i, TWQ_TYPE_F32);
        if (i < at->image.dimensions) {
            uint32_t texels = EDIT_VALUE(editor, SpvOpConvertSToF, real,
                                         image_emit_component(editor, offset, i, TWQ_TYPE_I32));
            uint32_t side = EDIT_VALUE(editor, SpvOpConvertUToF, real, size.sides[i]);
            moved[i] = EDIT_VALUE(editor, SpvOpFAdd, real, moved[i],
                                  EDIT_VALUE(editor, SpvOpFDiv, real, texels, side));
        }
    }
    return emit_vector(at, TWQ_TYPE_F32, moved);
}

static uint32_t emit_operand(const lowering *at) {
    return image_emit_operand(at->editor, at->origins,
                              spirv_definition(at->editor->module, at->in->uses[0])->type);
}

/* Emits the instruction again, with another second id, and with a constant offset or none. */
static uint32_t emit_again(const lowering *at, uint32_t second, uint32_t offset, uint32_t result) {
    const spirv_instruction *in = at->in;
    const spirv_image_operands *optional = &at->optional;
    uint32_t operands[MAX_OPERANDS] = {emit_operand(at), second};
    uint32_t count = second ? 2 : 1;
    const uint32_t *fixed_end = in->words + (optional->mask_word ? optional->mask_word : in->word_count);
    for (; in->operands + count < fixed_end; count++) {
        operands[count] = in->operands[count];
    }
    /* Nontemporal is only a hint, and needs SPIR-V 1.6. */
    uint32_t mask = (optional->mask & ~(OFFSET_BITS | SpvImageOperandsNontemporalMask)) |
                    (offset ? SpvImageOperandsConstOffsetMask : 0);
    const uint32_t added[] = {mask, optional->level, optional->gradients[0], optional->gradients[1], offset};
    for (size_t i = 0; i < COUNT_OF(added); i++) {
        if (added[i]) {
            operands[count++] = added[i];
        }
    }
    for (uint32_t word = optional->rest_word; word < in->word_count && count < MAX_OPERANDS; word++) {
        operands[count++] = in->words[word];
    }
    if (!in->type) {
        spirv_emit(&at->editor->out, in->opcode, operands, count);
        return 0;
    }
    SpvOp opcode = in->opcode == SpvOpImageSampleProjExplicitLod ? SpvOpImageSampleExplicitLod : in->opcode;
    return edit_emit(at->editor, opcode, in->type, result, operands, count);
}

static uint32_t emit_gather(const lowering *at, uint32_t offset, uint32_t result) {
    return !offset || spirv_offset_is_small(at->editor->module, offset)
               ? emit_again(at, at->in->uses[1], offset, result)
               : emit_again(at, emit_shifted(at, offset), 0, result);
}

/* With four offsets, each component is the texel with the least coordinates of a gather of its own. */
static uint32_t emit_four_gathers(const lowering *at, uint32_t result) {
    enum { LEAST_TEXEL = 3 };
    const spirv_module *module = at->editor->module;
    const spirv_instruction *offsets = spirv_definition(module, at->optional.offset);
    uint32_t scalar = spirv_definition(module, at->in->type)->operands[0];
    uint32_t texels[EDIT_MAX_COMPONENTS];
    for (uint32_t i = 0; i < COUNT_OF(texels); i++) {
        uint32_t offset = offsets->use_count > 0 ? offsets->uses[i % offsets->use_count] : 0;
        texels[i] =
            EDIT_VALUE(at->editor, SpvOpCompositeExtract, scalar, emit_gather(at, offset, 0), LEAST_TEXEL);
    }
    return edit_emit(at->editor, SpvOpCompositeConstruct, at->in->type, result, texels, COUNT_OF(texels));
}

static uint32_t emit_level_size(lowering *at) {
    image_size size = image_emit_size(at->editor, at->origins.image, at->in->uses[1]);
    require(at, size.has_level);
    return EDIT_VALUE(at->editor, SpvOpBitcast, at->in->type, emit_vector(at, TWQ_TYPE_U32, size.sides));
}

static void lower_instruction(spirv_editor *editor, const spirv_instruction *in) {
    lowering at = {editor,
                   in,
                   spirv_find_origins(editor->module, in->uses[0]),
                   spirv_image_of(editor->module, in->uses[0]),
                   spirv_read_image_operands(in),
                   0};
    guard_index(&at, &at.origins.image);
    guard_index(&at, &at.origins.sampler);
    uint32_t second = in->use_count > 1 ? in->uses[1] : 0;
    uint32_t offset = at.optional.offset;
    if (spirv_addresses_texel(in->opcode)) {
        second = emit_texel_coordinates(&at);
        offset = 0;
    } else if (in->opcode == SpvOpImageSampleProjExplicitLod) {
        second = emit_projected(&at);
    } else if (in->opcode == SpvOpImageQuerySizeLod && !image_level_is_first(editor->module, second)) {
        uint32_t size = emit_level_size(&at);
        image_emit_zero_unless(editor, at.is_valid, in->type, size, in->result);
        return;
    }
    bool may_be_zeroed = at.is_valid && in->type && in->opcode != SpvOpImageTexelPointer;
    uint32_t value = may_be_zeroed ? 0 : in->result;
    if (at.optional.mask & SpvImageOperandsConstOffsetsMask) {
        value = emit_four_gathers(&at, value);
    } else if (in->opcode == SpvOpImageGather) {
        value = emit_gather(&at, offset, value);
    } else {
        value = emit_again(&at, second, offset, value);
    }
    if (may_be_zeroed) {
        image_emit_zero_unless(editor, at.is_valid, in->type, value, in->result);
    }
}

/* Whether the instruction only makes an image or a sampler ready for use, or describes one that does. */
static bool is_obsolete(const spirv_module *module, const spirv_instruction *in) {
    bool annotates = in->opcode == SpvOpName || in->opcode == SpvOpDecorate ||
                     in->opcode == SpvOpDecorateId || in->opcode == SpvOpDecorateString;
    const spirv_instruction *subject = annotates ? spirv_definition(module, in->uses[0]) : in;
    return subject->in_function && subject->opcode != SpvOpFunction &&
           subject->opcode != SpvOpFunctionParameter && spirv_is_opaque(module, subject->result);
}

static bool relaxes_precision(const spirv_instruction *in) {
    return (in->opcode == SpvOpDecorate && in->operands[1] == SpvDecorationRelaxedPrecision) ||
           (in->opcode == SpvOpMemberDecorate && in->operands[2] == SpvDecorationRelaxedPrecision);
}

static bool lower(spirv_editor *editor, const spirv_instruction *in, void *user) {
    (void)user;
    if (in->opcode == SpvOpMemoryModel) {
        note_lowered_images(&editor->added[EDIT_SOURCES]);
        edit_require_capability(editor, SpvCapabilityImageQuery);
    } else if (in->opcode == SpvOpCapability && in->operands[0] == SpvCapabilityImageGatherExtended) {
        spirv_emit(&editor->out, SpvOpCapability, WORDS(SpvCapabilityShader)); /* which it implies */
        return true;
    } else if (spirv_uses_image(in->opcode)) {
        lower_instruction(editor, in);
        return true;
    }
    return is_obsolete(editor->module, in) || relaxes_precision(in);
}

twq_status rewrite_lower_images(const spirv_module *module, bytes *words) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (note_is_lowered_images(instruction)) {
            return TWQ_OK;
        }
    }
    return spirv_edit(module, lower, NULL, words);
}
