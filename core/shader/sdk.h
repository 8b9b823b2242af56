/* What a build lacks if its Vulkan SDK is older than the shader profile.
 *
 * Before glslang 15.3 and the SPIRV-Tools of its time, a module with bfloat16 can be neither compiled nor
 * read. Such a build has TWINQ_WITH_BFLOAT16 set to 0, and none of its devices has TWQ_FEATURE_BFLOAT16.
 * Before 15.2, GLSL cannot name the integer dot products either, though SPIR-V can. */
#ifndef TWINQ_SHADER_SDK_H
#define TWINQ_SHADER_SDK_H

#include <stdbool.h>

#include "base/error.h"

/* Fails with TWQ_ERROR_UNSUPPORTED if a line of glslang's log is about an extension that only a newer glslang
 * knows. The message has that line's position in the source. */
twq_status sdk_check_glsl_log(const char *log);

/* Fails with TWQ_ERROR_UNSUPPORTED if only a newer SPIRV-Tools knows the capability. */
twq_status sdk_check_capability(uint32_t capability);

/* Whether SPIRV-Tools can read SPV_VALVE_mixed_float_dot_product, which only GEMM uses. */
bool sdk_has_float_dot(void);

/* Whether SPIRV-Tools can read SPV_KHR_fma. If not, no device has TWQ_FEATURE_FMA. */
bool sdk_has_fma(void);

#endif
