#include "shader/sdk.h"

#include <glslang/Include/glslang_c_interface.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/spirv.h"

/* A part of the shader profile, and the first version of glslang that has it. */
typedef struct newer_part {
    const char *extension;
    int major;
    int minor;
} newer_part;

static const newer_part bfloat16 = {"GL_EXT_bfloat16", 15, 3};
static const newer_part integer_dot = {"GL_EXT_integer_dot_product", 15, 2};
static const newer_part fused = {"SPV_KHR_fma", 16, 1};

static twq_status refuse(const char *name, const newer_part *part) {
    glslang_version_t built;
    glslang_get_version(&built);
    return FAIL(TWQ_ERROR_UNSUPPORTED,
                "the shader needs %s, which this build of twinq lacks: it was built with the Vulkan SDK of "
                "glslang %d.%d, and that takes %d.%d or later",
                name, built.major, built.minor, part->major, part->minor);
}

/* The line reads "ERROR: FILE:LINE: '#extension' : extension not supported: NAME". It is only a warning if
 * the shader enables the extension and does not require it. */
static twq_status check_log_for(const char *log, const newer_part *part) {
    char ending[128];
    snprintf(ending, sizeof ending, ": '#extension' : extension not supported: %s\n", part->extension);
    const char *end = strstr(log, ending);
    if (!end) {
        return TWQ_OK;
    }
    const char *position = end;
    while (position > log && position[-1] != '\n') {
        position--;
    }
    position += strcspn(position, " ") + 1;
    return error_prefix(refuse(part->extension, part), "%.*s", (int)(end - position), position);
}

twq_status sdk_check_glsl_log(const char *log) {
    TRY(check_log_for(log, &bfloat16));
    return check_log_for(log, &integer_dot);
}

twq_status sdk_check_capability(uint32_t capability) {
    if (capability == SpvCapabilityFMAKHR && !sdk_has_fma()) {
        return refuse(fused.extension, &fused);
    }
    bool is_bfloat16 =
        capability >= SpvCapabilityBFloat16TypeKHR && capability <= SpvCapabilityBFloat16CooperativeMatrixKHR;
    return is_bfloat16 && !TWINQ_WITH_BFLOAT16 ? refuse("bfloat16", &bfloat16) : TWQ_OK;
}

bool sdk_has_float_dot(void) {
    return spirv_assembles("OpCapability DotProductFloat16AccFloat32VALVE");
}

bool sdk_has_fma(void) {
    return spirv_assembles("OpCapability FMAKHR");
}
