#include "shader/spirv/images.h"

#include "base/numbers.h"

#define FAMILY(spirv, twinq)                                                                          \
    [SpvImageFormatR##spirv] = TWQ_FORMAT_R##twinq, [SpvImageFormatRg##spirv] = TWQ_FORMAT_RG##twinq, \
    [SpvImageFormatRgba##spirv] = TWQ_FORMAT_RGBA##twinq

static const twq_format formats[] = {
    FAMILY(8, 8),     FAMILY(8Snorm, 8_SNORM),   FAMILY(8ui, 8UI),   FAMILY(8i, 8I),
    FAMILY(16, 16),   FAMILY(16Snorm, 16_SNORM), FAMILY(16ui, 16UI), FAMILY(16i, 16I),
    FAMILY(16f, 16F), FAMILY(32ui, 32UI),        FAMILY(32i, 32I),   FAMILY(32f, 32F),
};

static spirv_image_type describe(const spirv_module *module, const spirv_instruction *image,
                                 bool is_combined) {
    const uint32_t *words = image->words;
    bool is_storage = words[IMAGE_TYPE_SAMPLED] == 2;
    uint32_t format = words[IMAGE_TYPE_FORMAT];
    spirv_image_type described = {
        .layered = words[IMAGE_TYPE_ARRAYED],
        .format = format < COUNT_OF(formats) ? formats[format] : TWQ_FORMAT_NONE,
        .type = spirv_scalar_type(module, words[IMAGE_TYPE_SCALAR]),
        .definition = image,
    };
    if (words[IMAGE_TYPE_DIM] == SpvDimBuffer) {
        described.kind = is_storage ? TWQ_SLOT_STORAGE_TEXELS : TWQ_SLOT_UNIFORM_TEXELS;
        return described;
    }
    described.dimensions = words[IMAGE_TYPE_DIM] <= SpvDim3D ? words[IMAGE_TYPE_DIM] - SpvDim1D + 1 : 2;
    if (is_storage) {
        described.kind = TWQ_SLOT_STORAGE_IMAGE;
    } else {
        described.kind = is_combined ? TWQ_SLOT_COMBINED_IMAGE : TWQ_SLOT_SAMPLED_IMAGE;
        described.format = TWQ_FORMAT_NONE;
    }
    return described;
}

spirv_image_type spirv_describe_image(const spirv_module *module, uint32_t type) {
    const spirv_instruction *found = spirv_definition(module, type);
    if (found->opcode == SpvOpTypePointer) {
        found = spirv_definition(module, found->operands[1]);
    }
    while (found->opcode == SpvOpTypeArray || found->opcode == SpvOpTypeRuntimeArray) {
        found = spirv_definition(module, found->operands[0]);
    }
    bool is_combined = found->opcode == SpvOpTypeSampledImage;
    if (is_combined) {
        found = spirv_definition(module, found->operands[0]);
    }
    if (found->opcode == SpvOpTypeImage) {
        return describe(module, found, is_combined);
    }
    return (spirv_image_type){.kind = found->opcode == SpvOpTypeSampler ? TWQ_SLOT_SAMPLER : TWQ_SLOT_BUFFER};
}

spirv_image_type spirv_image_of(const spirv_module *module, uint32_t id) {
    return spirv_describe_image(module, spirv_definition(module, id)->type);
}

bool spirv_has_images(const spirv_module *module) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (instruction->opcode == SpvOpTypeImage || instruction->opcode == SpvOpTypeSampler) {
            return true;
        }
        if (instruction->in_function) {
            break;
        }
    }
    return false;
}

static spirv_origin find_origin(const spirv_module *module, uint32_t id, uint32_t *sampler) {
    spirv_origin found = {0};
    const spirv_instruction *step = spirv_definition(module, id);
    for (;; step = spirv_definition(module, step->uses[0])) {
        switch (step->opcode) {
        case SpvOpAccessChain:
        case SpvOpInBoundsAccessChain:
            found.index = step->use_count > 1 ? step->uses[1] : found.index;
            break;
        case SpvOpSampledImage:
            *sampler = *sampler ? *sampler : step->uses[1];
            break;
        case SpvOpLoad:
        case SpvOpCopyObject:
        case SpvOpImage:
            break;
        default:
            found.variable = step->opcode == SpvOpVariable ? step->result : 0;
            return found;
        }
    }
}

spirv_origins spirv_find_origins(const spirv_module *module, uint32_t id) {
    uint32_t sampler = 0;
    spirv_origins found = {.image = find_origin(module, id, &sampler)};
    if (sampler &&
        spirv_definition(module, spirv_definition(module, id)->type)->opcode == SpvOpTypeSampledImage) {
        found.sampler = find_origin(module, sampler, &sampler);
    }
    return found;
}

bool spirv_uses_image(SpvOp opcode) {
    return spirv_addresses_texel(opcode) || opcode == SpvOpImageSampleExplicitLod ||
           opcode == SpvOpImageSampleProjExplicitLod || opcode == SpvOpImageGather ||
           opcode == SpvOpImageQuerySize || opcode == SpvOpImageQuerySizeLod ||
           opcode == SpvOpImageQueryLevels;
}

const spirv_instruction *spirv_texel_of_atomic(const spirv_module *module, const spirv_instruction *atomic) {
    const spirv_instruction *pointer =
        spirv_definition(module, spirv_is_atomic(atomic->opcode) ? atomic->uses[0] : 0);
    while (pointer->opcode == SpvOpCopyObject) {
        pointer = spirv_definition(module, pointer->uses[0]);
    }
    return pointer->opcode == SpvOpImageTexelPointer ? pointer : NULL;
}

bool spirv_offset_is_small(const spirv_module *module, uint32_t offset) {
    enum { LEAST = -8, MOST = 7 };
    const spirv_instruction *whole = spirv_definition(module, offset);
    bool is_vector = whole->opcode == SpvOpConstantComposite;
    bool is_small = true;
    for (uint32_t i = 0; i < (is_vector ? whole->use_count : 1); i++) {
        uint64_t bits = 0;
        is_small &= spirv_constant(module, is_vector ? whole->uses[i] : offset, &bits) &&
                    (int32_t)bits >= LEAST && (int32_t)bits <= MOST;
    }
    return is_small;
}

static uint32_t mask_word(SpvOp opcode) {
    switch (opcode) {
    case SpvOpImageWrite:
        return 4;
    case SpvOpImageSampleImplicitLod:
    case SpvOpImageSampleExplicitLod:
    case SpvOpImageSampleProjImplicitLod:
    case SpvOpImageSampleProjExplicitLod:
    case SpvOpImageFetch:
    case SpvOpImageRead:
        return 5;
    case SpvOpImageGather:
        return 6;
    default:
        return 0;
    }
}

spirv_image_operands spirv_read_image_operands(const spirv_instruction *instruction) {
    spirv_image_operands found = {.mask_word = mask_word(instruction->opcode)};
    found.rest_word = instruction->word_count;
    if (!found.mask_word || found.mask_word >= instruction->word_count) {
        return found;
    }
    /* The operands follow the mask in the order of its bits. */
    const uint32_t *next = &instruction->words[found.mask_word];
    found.mask = *next++;
    next += (found.mask & SpvImageOperandsBiasMask) != 0;
    if (found.mask & SpvImageOperandsLodMask) {
        found.level = *next++;
    }
    if (found.mask & SpvImageOperandsGradMask) {
        found.gradients[0] = *next++;
        found.gradients[1] = *next++;
    }
    if (found.mask &
        (SpvImageOperandsConstOffsetMask | SpvImageOperandsOffsetMask | SpvImageOperandsConstOffsetsMask)) {
        found.offset = *next++;
    }
    found.rest_word = (uint32_t)(next - instruction->words);
    return found;
}
