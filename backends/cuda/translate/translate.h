/* SPIR-V to self-contained CUDA C. Needs no CUDA header or library.
 *
 * The result defines one kernel, extern "C" and named TRANSLATED_ENTRY, to be launched with the shader's
 * workgroup size. Its one argument is a struct of, in order:
 * - a translated_binding for each slot of the interface, unused ones too;
 * - the push-constant block, padded to a multiple of 16 bytes.
 * With neither it has no argument. Every bound address is a multiple of TRANSLATED_BINDING_ALIGNMENT.
 *
 * Shared memory is static up to TRANSLATED_STATIC_SHARED_BYTES. A kernel that needs more takes it as dynamic
 * shared memory, and states the bytes in `extern "C" __device__ unsigned` TRANSLATED_SHARED_SYMBOL, so that
 * the compiled code alone says how to launch it. */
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
    uint32_t architecture; /* compute capability, 75 or more */
    bounds_checks checks;
} translate_options;

/* Fails with TWQ_ERROR_UNSUPPORTED, naming the feature and its source line, for what is outside the profile.
 */
twq_status translate_shader(const shader *module, const translate_options *options, bytes *source);

/* The optional parts of the profile that translate_shader supports on an architecture. */
twq_features translate_features(uint32_t architecture);

/* The cooperative-matrix shapes that it supports there. Writes at most `capacity` and returns how many. */
size_t translate_matrix_shapes(uint32_t architecture, twq_matrix_shape *shapes, size_t capacity);

#endif
