/* The validator and the optimiser of SPIRV-Tools. */
#include <spirv-tools/libspirv.h>
#include <string.h>

#include "shader/bounds.h"
#include "shader/spirv.h"

#define ENVIRONMENT SPV_ENV_VULKAN_1_3

static twq_status fail_validation(spv_diagnostic diagnostic) {
    const char *message = diagnostic ? diagnostic->error : "no reason given";
    size_t length = strlen(message);
    while (length > 0 && message[length - 1] == '\n') {
        length--;
    }
    if (strcasestr(message, "nesting depth")) {
        return FAIL(TWQ_ERROR_LIMIT, "control flow or types nest deeper than the limit of %d",
                    SHADER_MAX_NESTING);
    }
    return FAIL(TWQ_ERROR_COMPILE, "invalid SPIR-V: %.*s", (int)length, message);
}

twq_status spirv_validate(bytes words, bool scalar_layout) {
    spv_context tools = spvContextCreate(ENVIRONMENT);
    spv_validator_options options = spvValidatorOptionsCreate();
    spvValidatorOptionsSetUniversalLimit(options, spv_validator_limit_max_control_flow_nesting_depth,
                                         SHADER_MAX_NESTING);
    spvValidatorOptionsSetUniversalLimit(options, spv_validator_limit_max_struct_depth, SHADER_MAX_NESTING);
    spvValidatorOptionsSetUniformBufferStandardLayout(options, true);
    spvValidatorOptionsSetScalarBlockLayout(options, scalar_layout);
    spvValidatorOptionsSetWorkgroupScalarBlockLayout(options, scalar_layout);
    spvValidatorOptionsSetAllowLocalSizeId(options, true);
    spvValidatorOptionsSetFriendlyNames(options, false); /* they take quadratic time where names repeat */
    spv_const_binary_t binary = {words.data, words.size / sizeof(uint32_t)};
    spv_diagnostic diagnostic = NULL;
    spv_result_t result = spvValidateWithOptions(tools, options, &binary, &diagnostic);
    twq_status status = result == SPV_SUCCESS ? TWQ_OK : fail_validation(diagnostic);
    spvDiagnosticDestroy(diagnostic);
    spvValidatorOptionsDestroy(options);
    spvContextDestroy(tools);
    return status;
}

static void keep_message(spv_message_level_t level, const char *source, const spv_position_t *position,
                         const char *message) {
    (void)source;
    (void)position;
    if (level <= SPV_MSG_ERROR) {
        error_set("%s", message);
    }
}

twq_status spirv_optimize(bytes words, const char **passes, size_t pass_count, bytes *optimized) {
    spv_optimizer_t *optimizer = spvOptimizerCreate(ENVIRONMENT);
    spv_optimizer_options options = spvOptimizerOptionsCreate();
    spvOptimizerOptionsSetRunValidator(options, false);
    spvOptimizerSetMessageConsumer(optimizer, keep_message);
    error_set("no reason given");
    spv_binary result = NULL;
    twq_status status = TWQ_OK;
    if (spvOptimizerRegisterPassesFromFlags(optimizer, passes, pass_count) &&
        spvOptimizerRun(optimizer, words.data, words.size / sizeof(uint32_t), &result, options) ==
            SPV_SUCCESS) {
        status = spirv_copy(result->code, result->wordCount * sizeof(uint32_t), optimized);
    } else {
        status = error_prefix(TWQ_ERROR_COMPILE, "SPIRV-Tools cannot simplify the shader");
    }
    spvBinaryDestroy(result);
    spvOptimizerOptionsDestroy(options);
    spvOptimizerDestroy(optimizer);
    return status;
}
