/* A kernel's shader, through the first level of the cache: from source and constants to finished SPIR-V. */
#ifndef TWINQ_RUNTIME_KERNEL_SHADER_H
#define TWINQ_RUNTIME_KERNEL_SHADER_H

#include "runtime/device/context.h"
#include "shader/package.h"

typedef struct loaded_shader {
    shader module;
    package_variant variant; /* zero unless the source is a package */
    bool compiled;
} loaded_shader;

/* Whatever the outcome, free the module. */
twq_status shader_load(twq_context *context, const shader_source *source, loaded_shader *loaded);

#endif
