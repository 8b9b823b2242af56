/* Images, samplers and texel buffers, and the instructions that use them, but for atomics.
 *
 * Each such value, and each pointer to one, becomes an `image_value` (device/texel.cuh). The helpers take and
 * give the bits of their vectors, padded to a fixed length. */
#include "shader/spirv/images.h"
#include "backends/cuda/translate/translator.h"

const char *image_shape(translator *t, uint32_t image_id) {
    spirv_image_type image = spirv_image_of(&t->module, image_id);
    need_helper(t, HELPER_IMAGE);
    if (image.dimensions == 3) {
        return "volume";
    }
    return phrase(t, "%s%s", image.dimensions == 2 ? "plane" : "line", image.layered ? "s" : "");
}

void image_declare(translator *t, const spirv_instruction *in, const char *name, const pointer_facts *slots) {
    uint32_t slot = slots->first_slot;
    if (slot + slots->binding_slots > t->images.slot_count || t->options->is_epilogue) {
        refuse_feature(t, "images and samplers that are not bound by a launch");
    }
    const planned_slot *planned = &t->images.slots[slot];
    const char *access = "unchanging";
    for (uint32_t i = 0; i < slots->binding_slots; i++) {
        access = planned[i].access & TWQ_ACCESS_WRITE ? "plain" : access;
    }
    emit_line_to(t, &t->prologue, "const image_value %s = bind(arguments.images[%u], %u, %u, %s);", name,
                 slot, planned->row, planned->column,
                 decorations_of(t, in->result)->is_coherent ? "coherent" : access);
}

static const char *padded(translator *t, uint32_t id, uint32_t count) {
    return id ? phrase(t, "padded_bits<%u>(%s)", count, use_argument(t, id)) : "{}";
}

/* A coordinate may have more components than its image needs, and those must not count. */
static const char *position_of(translator *t, const spirv_instruction *in) {
    spirv_image_type image = spirv_image_of(&t->module, operand_word(t, in, 0));
    uint32_t id = operand_word(t, in, 1);
    uint32_t count = spirv_coordinate_count(&image);
    return type_of_value(t, id)->scalar_count > count ? phrase(t, "padded_bits<3>(%s)", padded(t, id, count))
                                                      : padded(t, id, 3);
}

/* Defines the result as the first components of the bits that the call gives. */
static void define_leading(translator *t, const spirv_instruction *in, const char *call) {
    define_variable(t, in, phrase(t, "leading<%s>(%s)", type_name(t, type_of_id(t, in->type)), call));
}

/* Writes a load or a store. The compiler keeps only the conversion for the format that the shader declares.
 * Without one, the code chooses by the slot's format. */
static void emit_storage_access(translator *t, const spirv_instruction *in) {
    const uint32_t coherent = SpvImageOperandsMakeTexelAvailableMask | SpvImageOperandsMakeTexelVisibleMask |
                              SpvImageOperandsVolatileTexelMask;
    bool stores = in->opcode == SpvOpImageWrite;
    spirv_image_type described = spirv_image_of(&t->module, operand_word(t, in, 0));
    const char *image = use_value(t, in->operands[0]);
    const char *format = phrase(t, "%s.slot->format", image);
    if (described.format != TWQ_FORMAT_NONE) {
        static const char *const encodings[] = {"unorm", "snorm", "floating", "unsigned_integer",
                                                "signed_integer"};
        translated_format declared = translate_format(described.format);
        format = phrase(t, "{%u, %u, texel_format::%s}", declared.channels, declared.channel_bytes,
                        encodings[declared.encoding]);
    }
    if (spirv_read_image_operands(in).mask & coherent) {
        image = phrase(t, "as_coherent(%s)", image);
    }
    const char *scalar = described.type == TWQ_TYPE_F32 ? "float" : "u32";
    const char *function = described.kind == TWQ_SLOT_STORAGE_TEXELS
                               ? phrase(t, "buffer_texel<%s>", scalar)
                               : phrase(t, "texel<%s, %s>", image_shape(t, in->operands[0]), scalar);
    if (stores) {
        emit_line(t, "store_%s(%s, %s, %s, %s);", function, image, position_of(t, in),
                  padded(t, operand_word(t, in, 2), 4), format);
    } else {
        define_leading(t, in, phrase(t, "load_%s(%s, %s, %s)", function, image, position_of(t, in), format));
    }
}

static const char *fetch_call(translator *t, const spirv_instruction *in) {
    const char *shape = image_shape(t, operand_word(t, in, 0));
    const char *arguments = phrase(t, "%s, %s", use_operand(t, in, 0), position_of(t, in));
    if (spirv_image_of(&t->module, in->operands[0]).dimensions == 0) {
        return phrase(t, "fetch_buffer_texel(%s)", arguments);
    }
    uint32_t level_id = spirv_read_image_operands(in).level;
    uint64_t level = 0;
    if (!level_id || (constant_scalar(t, level_id, &level) && level == 0)) {
        return phrase(t, "fetch<%s>(%s)", shape, arguments);
    }
    return phrase(t, "fetch<%s>(%s, %s)", shape, arguments, use_argument(t, level_id));
}

static const char *sampling_call(translator *t, const spirv_instruction *in) {
    spirv_image_operands operands = spirv_read_image_operands(in);
    const char *shape = image_shape(t, operand_word(t, in, 0));
    const char *arguments = phrase(t, "%s, %s", use_operand(t, in, 0), position_of(t, in));
    if (operands.offset && !(operands.mask & SpvImageOperandsConstOffsetMask)) {
        refuse_feature(t, "texel offsets that are not one constant");
    }
    const char *offset = padded(t, operands.offset, 3);
    if (in->opcode == SpvOpImageGather) {
        return phrase(t, "gather<%s, %u>(%s, %s)", shape,
                      constant_required(t, operand_word(t, in, 2), "a gather's component"), arguments,
                      offset);
    }
    const char *level = operands.level ? use_argument(t, operands.level)
                                       : phrase(t, "%s, %s", padded(t, operands.gradients[0], 3),
                                                padded(t, operands.gradients[1], 3));
    return phrase(t, "sample<%s>(%s, %s, %s)", shape, arguments, level, offset);
}

static const char *size_call(translator *t, const spirv_instruction *in) {
    return phrase(t, "size_of<%s>(%s, %s)", image_shape(t, operand_word(t, in, 0)), use_operand(t, in, 0),
                  in->opcode == SpvOpImageQuerySizeLod ? use_operand(t, in, 1) : "0");
}

/* Writes the instructions that only pass an image or a sampler on. */
static bool emit_passing(translator *t, const spirv_instruction *in) {
    if (t->images.slot_count == 0 || !spirv_is_opaque(&t->module, in->result)) {
        return false;
    }
    const char *passed = use_value(t, operand_word(t, in, 0));
    bool indexes = in->opcode != SpvOpLoad && in->operand_count > 1;
    define_pure(t, in, indexes ? phrase(t, "%s.element(%s)", passed, use_operand(t, in, 1)) : passed);
    return true;
}

bool emit_image(translator *t, const spirv_instruction *in) {
    switch (in->opcode) {
    case SpvOpLoad:
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpCopyObject:
    case SpvOpImage:
        return emit_passing(t, in);
    case SpvOpSampledImage:
        if (t->images.column_count == 0) {
            /* Nothing is sampled with a separate sampler, so only the image is used again. */
            define_pure(t, in, use_operand(t, in, 0));
            return true;
        }
        define_pure(
            t, in,
            phrase(t, "with_sampler(%s, %s, arguments.pairs)", use_operand(t, in, 0), use_operand(t, in, 1)));
        return true;
    case SpvOpImageTexelPointer:
        define_variable(t, in, phrase(t, "texel_place{%s, %s}", use_operand(t, in, 0), position_of(t, in)));
        return true;
    case SpvOpImageRead:
    case SpvOpImageWrite:
        emit_storage_access(t, in);
        return true;
    case SpvOpImageFetch:
        define_leading(t, in, fetch_call(t, in));
        return true;
    case SpvOpImageSampleExplicitLod:
    case SpvOpImageGather:
        define_leading(t, in, sampling_call(t, in));
        return true;
    case SpvOpImageQuerySize:
    case SpvOpImageQuerySizeLod:
        define_leading(t, in, size_call(t, in));
        return true;
    case SpvOpImageQueryLevels:
        define_variable(t, in, phrase(t, "%s.slot->levels", use_value(t, operand_word(t, in, 0))));
        return true;
    default:
        return false;
    }
}
