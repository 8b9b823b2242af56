/* The outputs of twq_compile that describe a shader's source. They need only the compiler's front end. */
#ifndef TWINQ_RUNTIME_KERNEL_COMPILE_QUERY_H
#define TWINQ_RUNTIME_KERNEL_COMPILE_QUERY_H

#include "base/text.h"
#include "shader/source.h"

/* These append TWQ_OUTPUT_INCLUDES and TWQ_OUTPUT_CONSTANTS. */
twq_status query_includes(const shader_source *source, text *out);
twq_status query_constants(const shader_source *source, text *out);

#endif
