/* Builds a shader from its source. The caller frees the shader whatever the outcome. */
#ifndef TWINQ_SHADER_BUILD_H
#define TWINQ_SHADER_BUILD_H

#include "shader/glsl/glsl.h"
#include "shader/shader.h"

/* Compiles, validates, specialises and reflects GLSL or SPIR-V. `included` is as for glsl_compile. */
twq_status shader_build(const shader_source *source, include_list *included, shader *module);

/* Makes a shader again from the words and the features that shader_build gave, as the cache stores them. The
 * words are not validated again. */
twq_status shader_restore(const void *words, size_t size, twq_features features, shader *module);

/* Makes a copy of a shader without the branches that its constants rule out, and without the types and
 * capabilities that nothing uses then. So the copy may need fewer features. It is launched like the original,
 * and borrows the original's slots and params. */
twq_status shader_trim(const shader *module, shader *trimmed);

/* Writes the versions of glslang and SPIRV-Tools, so that a cache key changes when they do. */
void shader_describe_compilers(char *description, size_t size);

#endif
