/* The part of the reader that fills in names and decorations. Only reader.c calls it. */
#ifndef TWINQ_SHADER_SPIRV_DECORATIONS_H
#define TWINQ_SHADER_SPIRV_DECORATIONS_H

#include "shader/spirv/spirv.h"

/* The id table must already hold the definitions, and room for the members of each struct. */
twq_status spirv_read_decorations(spirv_module *module);

#endif
