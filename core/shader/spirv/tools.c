/* Runs the validator and the optimiser of SPIRV-Tools. They are written in C++, so each
 * call goes through catch_exceptions. */
#include <spirv-tools/libspirv.h>
#include <string.h>

#include "base/exceptions.h"
#include "shader/limits.h"
#include "shader/spirv/spirv.h"

#define ENVIRONMENT SPV_ENV_VULKAN_1_3

twq_status spirv_check_before_validating(const spirv_module *module) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        /* The validator follows a null pointer for an operand that has no type, such as an OpString. */
        if (instruction->opcode == SpvOpArrayLength &&
            !spirv_definition(module, instruction->uses[0])->type) {
            return FAIL(TWQ_ERROR_COMPILE,
                        "invalid SPIR-V: the operand of an OpArrayLength is not a pointer");
        }
    }
    return TWQ_OK;
}

static twq_status fail_validation(spv_diagnostic diagnostic) {
    const char *message = diagnostic ? diagnostic->error : "no reason given";
    size_t length = strlen(message);
    while (length > 0 && message[length - 1] == '\n') {
        length--;
    }
    if (strstr(message, "Control Flow nesting depth") || strstr(message, "Structure Nesting Depth")) {
        return FAIL(TWQ_ERROR_LIMIT, "control flow or types nest deeper than the limit of %d",
                    SHADER_MAX_NESTING);
    }
    return FAIL(TWQ_ERROR_COMPILE, "invalid SPIR-V: %.*s", (int)length, message);
}

typedef struct validation {
    bytes words;
    spirv_layouts allowed;
    spv_context tools;
    spv_validator_options options;
    spv_diagnostic diagnostic;
} validation;

static twq_status run_validator(void *argument) {
    validation *job = argument;
    job->tools = spvContextCreate(ENVIRONMENT);
    job->options = spvValidatorOptionsCreate();
    spv_validator_options options = job->options;
    spvValidatorOptionsSetUniversalLimit(options, spv_validator_limit_max_control_flow_nesting_depth,
                                         SHADER_MAX_NESTING);
    spvValidatorOptionsSetUniversalLimit(options, spv_validator_limit_max_struct_depth, SHADER_MAX_NESTING);
    spvValidatorOptionsSetUniformBufferStandardLayout(options, job->allowed.uniform_standard);
    spvValidatorOptionsSetScalarBlockLayout(options, job->allowed.scalar);
    spvValidatorOptionsSetWorkgroupScalarBlockLayout(options, job->allowed.shared_scalar);
    spvValidatorOptionsSetSkipBlockLayout(options, job->allowed.any);
    spvValidatorOptionsSetAllowLocalSizeId(options, true);
    /* Friendly names take quadratic time in a module whose names repeat. */
    spvValidatorOptionsSetFriendlyNames(options, false);
    spv_const_binary_t binary = {job->words.data, job->words.size / sizeof(uint32_t)};
    spv_result_t result = spvValidateWithOptions(job->tools, options, &binary, &job->diagnostic);
    return result == SPV_SUCCESS ? TWQ_OK : fail_validation(job->diagnostic);
}

twq_status spirv_validate_layouts(bytes words, spirv_layouts allowed) {
    validation job = {.words = words, .allowed = allowed};
    twq_status status = catch_exceptions(run_validator, &job);
    spvDiagnosticDestroy(job.diagnostic);
    spvValidatorOptionsDestroy(job.options);
    spvContextDestroy(job.tools);
    return status;
}

twq_status spirv_validate(bytes words, bool scalar_layout) {
    return spirv_validate_layouts(words, (spirv_layouts){true, scalar_layout, scalar_layout, false});
}

typedef struct assembly {
    const char *text;
    spv_context tools;
    spv_binary binary;
} assembly;

static twq_status run_assembler(void *argument) {
    assembly *job = argument;
    job->tools = spvContextCreate(ENVIRONMENT);
    spv_result_t result = spvTextToBinary(job->tools, job->text, strlen(job->text), &job->binary, NULL);
    return result == SPV_SUCCESS ? TWQ_OK : TWQ_ERROR_COMPILE;
}

bool spirv_assembles(const char *source) {
    assembly job = {.text = source};
    twq_status status = catch_exceptions(run_assembler, &job);
    spvBinaryDestroy(job.binary);
    spvContextDestroy(job.tools);
    return status == TWQ_OK;
}

static void keep_message(spv_message_level_t level, const char *source, const spv_position_t *position,
                         const char *message) {
    (void)source;
    (void)position;
    if (level <= SPV_MSG_ERROR) {
        error_set("%s", message);
    }
}

typedef struct optimization {
    bytes words;
    const char **passes;
    size_t pass_count;
    spv_optimizer_t *optimizer;
    spv_optimizer_options options;
    spv_binary result;
} optimization;

static twq_status run_optimizer(void *argument) {
    optimization *job = argument;
    job->optimizer = spvOptimizerCreate(ENVIRONMENT);
    job->options = spvOptimizerOptionsCreate();
    spvOptimizerOptionsSetRunValidator(job->options, false);
    spvOptimizerSetMessageConsumer(job->optimizer, keep_message);
    error_set("no reason given");
    bool done = spvOptimizerRegisterPassesFromFlags(job->optimizer, job->passes, job->pass_count) &&
                spvOptimizerRun(job->optimizer, job->words.data, job->words.size / sizeof(uint32_t),
                                &job->result, job->options) == SPV_SUCCESS;
    return done ? TWQ_OK : error_prefix(TWQ_ERROR_COMPILE, "SPIRV-Tools cannot simplify the shader");
}

twq_status spirv_optimize(bytes words, const char **passes, size_t pass_count, bytes *optimized) {
    optimization job = {.words = words, .passes = passes, .pass_count = pass_count};
    twq_status status = catch_exceptions(run_optimizer, &job);
    if (status == TWQ_OK) {
        status = spirv_copy(job.result->code, job.result->wordCount * sizeof(uint32_t), optimized);
    }
    spvBinaryDestroy(job.result);
    spvOptimizerOptionsDestroy(job.options);
    spvOptimizerDestroy(job.optimizer);
    return status;
}
