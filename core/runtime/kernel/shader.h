/* Turning a kernel's source and constants into a finished SPIR-V module, with the help of the disk cache. The
 * result is the same for every device. */
#ifndef TWINQ_RUNTIME_KERNEL_SHADER_H
#define TWINQ_RUNTIME_KERNEL_SHADER_H

#include "runtime/device/context.h"
#include "shader/package.h"

typedef struct loaded_shader {
    shader module;
    package_variant variant; /* the package's variant for these constants; zero if the source is no package */
    bool compiled;           /* the module came neither from the cache nor from a package */
} loaded_shader;

/* The caller frees loaded->module with shader_free, whatever the outcome. */
twq_status shader_load(twq_context *context, const shader_source *source, loaded_shader *loaded);

#endif
