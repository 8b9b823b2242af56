/* The rewrite that adds bounds checks to SPIR-V, for a Vulkan device that does not make them itself. Out of
 * range, a read gives zero and a write is dropped. */
#ifndef TWINQ_SHADER_SPIRV_BOUNDS_CHECKS_H
#define TWINQ_SHADER_SPIRV_BOUNDS_CHECKS_H

#include "shader/shader.h"

/* Which accesses to check. Indices into arrays of buffers are always checked, because no device does that. */
typedef struct bounds_check_request {
    bool ranges;   /* loads, stores and atomics */
    bool vectors;  /* loads and stores of vectors, even without `ranges` */
    bool matrices; /* loads and stores of cooperative matrices */
    /* The shared memory that the checks may use. A matrix that straddles the end of its range passes through
     * it. If there is not enough, the whole of such a matrix counts as out of range. */
    uint32_t spare_shared_bytes;
    uint32_t least_subgroup_size; /* the smallest subgroup that the shader may run with */
    bool has_float16;             /* the device has shaderFloat16 */
} bounds_check_request;

/* Adds the checks. The caller frees the words, which are empty if the shader needs no check. `is_complete` is
 * set to false if some access stays unchecked, as one through a variable pointer does. */
twq_status shader_add_bounds_checks(const shader *module, bounds_check_request request, bytes *words,
                                    bool *is_complete);

/* What a shader cannot find out about a slot by itself. It reads a word of these bits for each slot from a
 * uniform buffer of whole vectors, which the backend adds. */
enum { SLOTS_PER_VECTOR = 4 };
enum {
    SLOT_LACKS_ALPHA = 1 << 0,   /* its format has no alpha, which therefore reads as 1 even out of range */
    SLOT_IS_NORMALIZED = 1 << 1, /* its format stores floats as integers */
    SLOT_HOLDS_HALVES = 1 << 2,  /* its format stores them as f16 */
    SLOT_IS_EMPTY = 1 << 3, /* it is a texel buffer with no texels, and something else stands in for it */
    SLOT_SPARE_SHIFT = 8,   /* from here on stands the number of bits by which a channel is short of 32 */
};

/* The word of a slot with this format, but for SLOT_IS_EMPTY. */
uint32_t slot_bits_of(twq_format format);

/* Which accesses to texels to check, and what else to make up for. */
typedef struct texel_check_request {
    bool images;
    bool texel_buffers;
    bool buffer_atomics;  /* atomics on texel buffers, even without `texel_buffers` */
    bool has_stand_ins;   /* SLOT_IS_EMPTY can occur */
    bool clamps_layers;   /* the device looks only at the low 16 bits of a storage image's layer */
    bool converts_stores; /* it may not convert a stored value as the shader profile says */
    /* Where the buffer of those bits is bound. */
    uint32_t set;
    uint32_t binding;
} texel_check_request;

/* Whether the checks of a slot need that buffer. */
bool texel_checks_need_bits(const shader_slot *slot, const texel_check_request *request);

/* Adds the checks of images and texel buffers. The caller frees the words, which are empty if the
 * shader needs no check. */
twq_status shader_add_texel_checks(const shader *module, texel_check_request request, bytes *words);

#endif
