/* Translates a shader's SPIR-V to self-contained CUDA C. The translator needs no CUDA header or library.
 * docs/translator.md describes how it works.
 *
 * The result defines one kernel, which is extern "C" and named TRANSLATED_ENTRY. It must be launched with the
 * shader's workgroup size. Its one argument is a struct that holds, in this order:
 * - a translated_binding for each slot of the interface, including unused slots;
 * - the push-constant block, padded to a multiple of 16 bytes;
 * - what its images, samplers and texel buffers need, if it has any (image_plan.h).
 * A shader with none of these has no argument. Every bound address must be a multiple of
 * TRANSLATED_BINDING_ALIGNMENT.
 *
 * Shared memory is static up to TRANSLATED_STATIC_SHARED_BYTES. A kernel that needs more uses dynamic shared
 * memory, and gives the size in a variable: `extern "C" __device__ unsigned` TRANSLATED_SHARED_SYMBOL. So the
 * compiled code alone says how to launch it.
 *
 * An epilogue (shader/epilogue.h) becomes a device function of that name instead. It takes the same struct,
 * which then always exists, the epilogue's exchange variable and its runs (device/runs.cuh), all by
 * reference. */
#ifndef TWINQ_CUDA_TRANSLATE_TRANSLATE_H
#define TWINQ_CUDA_TRANSLATE_TRANSLATE_H

#include "shader/shader.h"

#define TRANSLATED_ENTRY "shader_main"
#define TRANSLATED_SHARED_SYMBOL "shader_dynamic_shared_bytes"

enum { TRANSLATED_BINDING_ALIGNMENT = 16, TRANSLATED_STATIC_SHARED_BYTES = 49152 };

typedef struct translated_binding {
    uint64_t address;
    uint64_t size;
} translated_binding;

typedef struct translate_options {
    uint32_t architecture; /* the compute capability, 75 or more */
    bounds_checks checks;
    bool is_epilogue;
    /* From sm_90 on, the kernel may be started while the launch before it is running, and waits for that. */
    bool overlaps_launch;
    /* The compiler must leave registers for this many workgroups on an SM. 0 leaves it free. */
    uint32_t resident_groups;
} translate_options;

/* The caller frees the source. Anything outside the shader profile fails with TWQ_ERROR_UNSUPPORTED, and the
 * message names the feature and its source line. */
twq_status translate_shader(const shader *module, const translate_options *options, bytes *source);

/* The optional parts of the profile that translate_shader supports on an architecture. */
twq_features translate_features(uint32_t architecture);

/* Lists the cooperative-matrix shapes that it supports on an architecture. Writes at most `capacity` of them,
 * and returns how many it wrote. */
size_t translate_matrix_shapes(uint32_t architecture, twq_matrix_shape *shapes, size_t capacity);

#endif
