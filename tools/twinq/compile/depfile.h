/* The rule that tells make or ninja which files a compiled shader depends on. */
#ifndef TWINQ_COMMAND_COMPILE_DEPFILE_H
#define TWINQ_COMMAND_COMPILE_DEPFILE_H

#include "kernel/spec.h"

/* Lists the shader and every file that an #include line could mean, under any #if: too many rather than too
 * few. */
int depfile_write(const char *path, const char *product, const kernel_spec *shader);

#endif
