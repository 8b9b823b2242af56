/* The rule that tells Make or Ninja which files a compiled shader depends on. */
#ifndef TWINQ_COMMAND_COMPILE_DEPFILE_H
#define TWINQ_COMMAND_COMPILE_DEPFILE_H

#include "common/kernel/spec.h"

/* Writes a rule that makes `product` depend on the shader and on the includes that sources_examine found. */
int depfile_write(const char *path, const char *product, const kernel_spec *shader);

#endif
