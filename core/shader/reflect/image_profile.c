/* The part of the shader profile that is about images: which types, instructions and operands twinq accepts.
 * Most of what it refuses needs no capability, so the table of capabilities would not find it. */
#include "shader/reflect/reflect.h"
#include "shader/spirv/images.h"

static const char *unsupported_shape(const spirv_instruction *type) {
    if (type->words[IMAGE_TYPE_MULTISAMPLED]) {
        return "multisampled images";
    }
    switch (type->words[IMAGE_TYPE_DIM]) {
    case SpvDim1D:
    case SpvDim2D:
        return NULL;
    case SpvDim3D:
    case SpvDimBuffer:
        return type->words[IMAGE_TYPE_ARRAYED] ? "layers of 3-D images or of texel buffers" : NULL;
    case SpvDimCube:
        return "cube images";
    case SpvDimRect:
        return "rectangle images";
    default:
        return "attachments";
    }
}

/* The formats that GLSL has and twinq lacks, apart from those of 64 bits. */
static const char *format_spelling(uint32_t format) {
    if (format == SpvImageFormatR11fG11fB10f) {
        return "r11f_g11f_b10f";
    }
    return format == SpvImageFormatRgb10A2 ? "rgb10_a2" : "rgb10_a2ui";
}

static twq_status check_variable(const spirv_module *module, const spirv_instruction *variable) {
    spirv_image_type image = spirv_image_of(module, variable->result);
    if (image.kind == TWQ_SLOT_BUFFER) {
        return TWQ_OK;
    }
    const char *name = spirv_lookup(module, variable->result)->name;
    name = name ? name : "";
    if (!spirv_is_variable_in(variable, SpvStorageClassUniformConstant)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "\"%s\" is a local or private variable that holds an image or a sampler, which Vulkan "
                    "does not allow; `spirv-opt --legalize-hlsl` removes such variables",
                    name);
    }
    if (!image.definition) {
        return TWQ_OK;
    }
    const char *shape = unsupported_shape(image.definition);
    if (shape || twq_type_size(image.type) != sizeof(uint32_t)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "\"%s\": %s are outside twinq's shader profile", name,
                    shape ? shape : "images that are not read as 32-bit numbers");
    }
    uint32_t format = image.definition->words[IMAGE_TYPE_FORMAT];
    bool is_sampled = image.kind == TWQ_SLOT_COMBINED_IMAGE || image.kind == TWQ_SLOT_SAMPLED_IMAGE;
    if (!is_sampled && format != SpvImageFormatUnknown && !image.format) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "\"%s\": the image format %s is outside twinq's shader profile",
                    name, format_spelling(format));
    }
    return TWQ_OK;
}

static twq_status refuse(const char *what) {
    return FAIL(TWQ_ERROR_UNSUPPORTED, "%s is outside twinq's shader profile", what);
}

static bool is_32_bit(const spirv_module *module, uint32_t type) {
    twq_type scalar = spirv_scalar_type(module, type);
    return !scalar || twq_type_size(scalar) == sizeof(uint32_t);
}

static twq_status check_widths(const spirv_module *module, const spirv_instruction *instruction) {
    bool fits = is_32_bit(module, instruction->type);
    for (uint32_t i = 0; i < instruction->use_count; i++) {
        fits &= is_32_bit(module, spirv_definition(module, instruction->uses[i])->type);
    }
    return fits ? TWQ_OK : refuse("an image operation on numbers that are not of 32 bits");
}

static twq_status check_operands(const spirv_module *module, const spirv_instruction *instruction) {
    spirv_image_operands operands = spirv_read_image_operands(instruction);
    if (operands.mask & SpvImageOperandsMinLodMask) {
        return refuse("sampling with a least level (MinLod)");
    }
    if (operands.mask & (SpvImageOperandsBiasMask | SpvImageOperandsOffsetsMask)) {
        return refuse(operands.mask & SpvImageOperandsBiasMask ? "sampling with a bias"
                                                               : "a gather with four variable offsets");
    }
    bool samples = instruction->opcode == SpvOpImageSampleExplicitLod ||
                   instruction->opcode == SpvOpImageSampleProjExplicitLod;
    if (operands.level && !samples && instruction->opcode != SpvOpImageFetch) {
        return refuse("a level on a gather, a load or a store");
    }
    if (samples && operands.offset && !spirv_offset_is_small(module, operands.offset)) {
        return refuse("sampling with an offset that is not a constant from -8 to 7");
    }
    return check_widths(module, instruction);
}

/* Checks an instruction that has an image or a sampler among its operands. */
static twq_status check_use(const spirv_module *module, const spirv_instruction *instruction) {
    if (spirv_uses_image(instruction->opcode)) {
        spirv_origins origins = spirv_find_origins(module, instruction->uses[0]);
        const spirv_instruction *made = spirv_definition(module, instruction->uses[0]);
        if (!origins.image.variable || (made->opcode == SpvOpSampledImage && !origins.sampler.variable)) {
            return refuse("an image or a sampler that cannot be followed to its binding");
        }
    }
    switch (instruction->opcode) {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpLoad:
    case SpvOpCopyObject:
    case SpvOpSampledImage:
    case SpvOpImage:
        return TWQ_OK;
    case SpvOpImageSampleExplicitLod:
    case SpvOpImageSampleProjExplicitLod:
    case SpvOpImageGather:
    case SpvOpImageFetch:
    case SpvOpImageRead:
    case SpvOpImageWrite:
    case SpvOpImageQuerySize:
    case SpvOpImageQuerySizeLod:
    case SpvOpImageQueryLevels:
        return check_operands(module, instruction);
    case SpvOpImageTexelPointer:
        return spirv_image_of(module, instruction->uses[0]).type == TWQ_TYPE_F32
                   ? refuse("an atomic on an image of floats")
                   : check_widths(module, instruction);
    case SpvOpImageSampleDrefImplicitLod:
    case SpvOpImageSampleDrefExplicitLod:
    case SpvOpImageSampleProjDrefImplicitLod:
    case SpvOpImageSampleProjDrefExplicitLod:
    case SpvOpImageDrefGather:
        return refuse("depth comparison");
    case SpvOpImageSampleImplicitLod:
    case SpvOpImageSampleProjImplicitLod:
    case SpvOpImageQueryLod:
        return refuse("a mip level that comes from derivatives");
    default:
        return FAIL(TWQ_ERROR_UNSUPPORTED, "Op%s on an image or a sampler is outside twinq's shader profile",
                    spirv_opcode_name(instruction->opcode));
    }
}

static const spirv_instruction *first_use(const spirv_module *module, const spirv_instruction *variable) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        for (uint32_t i = 0; instruction->in_function && i < instruction->use_count; i++) {
            if (instruction->uses[i] == variable->result) {
                return instruction;
            }
        }
    }
    return variable;
}

static bool has_opaque_operand(const spirv_module *module, const spirv_instruction *instruction) {
    bool found = false;
    for (uint32_t i = 0; instruction->in_function && i < instruction->use_count; i++) {
        found |= spirv_is_opaque(module, instruction->uses[i]);
    }
    return found;
}

twq_status profile_check_images(const spirv_module *module) {
    if (!spirv_has_images(module)) {
        return TWQ_OK;
    }
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (instruction->opcode == SpvOpVariable && check_variable(module, instruction) != TWQ_OK) {
            return spirv_locate(TWQ_ERROR_UNSUPPORTED, module, first_use(module, instruction));
        }
        if (has_opaque_operand(module, instruction) && check_use(module, instruction) != TWQ_OK) {
            return spirv_locate(TWQ_ERROR_UNSUPPORTED, module, instruction);
        }
    }
    return TWQ_OK;
}
