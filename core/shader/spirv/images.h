/* Describes the image types of a valid module, and the instructions that use images. */
#ifndef TWINQ_SHADER_SPIRV_IMAGES_H
#define TWINQ_SHADER_SPIRV_IMAGES_H

#include "shader/spirv/spirv.h"

/* An image, a sampler or the two together, in the terms of twq_binding_info. */
typedef struct spirv_image_type {
    twq_slot_kind kind;  /* TWQ_SLOT_BUFFER for every other type */
    uint32_t dimensions; /* 0 for a sampler and for a texel buffer */
    bool layered;
    twq_format format; /* TWQ_FORMAT_NONE for a sampled image, and for a format that twinq lacks */
    twq_type type;
    const spirv_instruction *definition; /* the OpTypeImage, or NULL if there is none */
} spirv_image_type;

static inline bool slot_kind_is_texel_buffer(twq_slot_kind kind) {
    return kind == TWQ_SLOT_STORAGE_TEXELS || kind == TWQ_SLOT_UNIFORM_TEXELS;
}

/* The words of an OpTypeImage. */
enum {
    IMAGE_TYPE_SCALAR = 2,
    IMAGE_TYPE_DIM = 3,
    IMAGE_TYPE_ARRAYED = 5,
    IMAGE_TYPE_MULTISAMPLED = 6,
    IMAGE_TYPE_SAMPLED = 7,
    IMAGE_TYPE_FORMAT = 8,
};

/* Describes a type. It looks through pointers and arrays. */
spirv_image_type spirv_describe_image(const spirv_module *module, uint32_t type);

/* Describes the type of a value or a variable. */
spirv_image_type spirv_image_of(const spirv_module *module, uint32_t id);

/* Whether the id is an image or a sampler, an array of them, or a pointer to one of those. */
static inline bool spirv_is_opaque(const spirv_module *module, uint32_t id) {
    return spirv_image_of(module, id).kind != TWQ_SLOT_BUFFER;
}

bool spirv_has_images(const spirv_module *module);

/* The number of components that address a texel, with the layer. */
static inline uint32_t spirv_coordinate_count(const spirv_image_type *image) {
    return (image->dimensions ? image->dimensions : 1) + image->layered;
}

/* Where an image or a sampler comes from. */
typedef struct spirv_origin {
    uint32_t variable; /* 0 if there is none */
    uint32_t index;    /* the id of the index, if the variable is an array; otherwise 0 */
} spirv_origin;

typedef struct spirv_origins {
    spirv_origin image;
    spirv_origin sampler; /* only for a sampled image that the code makes of two variables */
} spirv_origins;

/* Follows an image, or a pointer to one, back to its variable. A built shader passes none to a function, so
 * there this always succeeds. */
spirv_origins spirv_find_origins(const spirv_module *module, uint32_t id);

/* Whether the instruction works on the image that is its first id. An atomic does so through an
 * OpImageTexelPointer. */
bool spirv_uses_image(SpvOp opcode);

/* Whether it names a texel by the integer coordinates that are its second id. */
static inline bool spirv_addresses_texel(SpvOp opcode) {
    return opcode == SpvOpImageRead || opcode == SpvOpImageWrite || opcode == SpvOpImageFetch ||
           opcode == SpvOpImageTexelPointer;
}

/* The OpImageTexelPointer that an atomic goes through, or NULL for any other instruction. */
const spirv_instruction *spirv_texel_of_atomic(const spirv_module *module, const spirv_instruction *atomic);

/* Whether an offset is a constant that the texture units of every device can add: from -8 to 7. */
bool spirv_offset_is_small(const spirv_module *module, uint32_t offset);

/* The optional operands of an instruction that samples, gathers, fetches, reads or writes. */
typedef struct spirv_image_operands {
    uint32_t mask_word; /* where the mask stands among the words, or would; 0 for any other instruction */
    uint32_t mask;      /* the SpvImageOperandsMask bits */
    uint32_t level;     /* the ids, or 0 for those that it lacks */
    uint32_t gradients[2];
    uint32_t offset;    /* ConstOffset, Offset or ConstOffsets */
    uint32_t rest_word; /* where the operands after these start, such as the memory model's scopes */
} spirv_image_operands;

spirv_image_operands spirv_read_image_operands(const spirv_instruction *instruction);

#endif
