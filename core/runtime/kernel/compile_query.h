/* The two outputs of twq_compile that describe a shader's source and hold no code. Each is a list of
 * zero-terminated strings. */
#ifndef TWINQ_RUNTIME_KERNEL_COMPILE_QUERY_H
#define TWINQ_RUNTIME_KERNEL_COMPILE_QUERY_H

#include "base/text.h"
#include "shader/source.h"

/* Appends TWQ_OUTPUT_INCLUDES: the path of each file that the shader includes. */
twq_status query_includes(const shader_source *source, text *out);

/* Appends TWQ_OUTPUT_CONSTANTS: the id, the type and the name of each specialization constant. */
twq_status query_constants(const shader_source *source, text *out);

#endif
