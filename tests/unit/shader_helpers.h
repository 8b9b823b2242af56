/* What the tests of the shader compiler share. */
#ifndef TWINQ_TESTS_UNIT_SHADER_HELPERS_H
#define TWINQ_TESTS_UNIT_SHADER_HELPERS_H

#include <spirv-tools/libspirv.h>

#include "shader/build.h"
#include "support/fixture.h"
#include "support/sdk.h"

/* Parts of a SPIR-V module with one empty compute shader, in the order in which they must appear. */
#define ASSEMBLY_HEAD \
    "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\" "
#define ASSEMBLY_SIZE "OpExecutionMode %main LocalSize 1 1 1 "
#define ASSEMBLY_TYPES \
    "%void = OpTypeVoid %signature = OpTypeFunction %void %uint = OpTypeInt 32 0 %one = OpConstant %uint 1 "
#define ASSEMBLY_MAIN "%main = OpFunction %void None %signature %start = OpLabel "
#define ASSEMBLY_END " OpReturn OpFunctionEnd"

/* Assembles a module without validating it. An id such as %40 keeps its number.
 * The caller frees the words. */
static inline bytes assemble(spv_target_env version, const char *assembly) {
    spv_context tools = spvContextCreate(version);
    spv_binary binary = NULL;
    cr_assert_eq(spvTextToBinaryWithOptions(tools, assembly, strlen(assembly),
                                            SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS, &binary, NULL),
                 SPV_SUCCESS, "%s", assembly);
    size_t size = binary->wordCount * sizeof(uint32_t);
    bytes words = {memory_copy(binary->code, size), size};
    spvBinaryDestroy(binary);
    spvContextDestroy(tools);
    return words;
}

/* Builds the shader that a desc names. The caller frees it whatever the outcome. */
static inline twq_status build_shader(const twq_kernel_desc *desc, bool trusted, shader *module) {
    shader_source source;
    include_list included = {0};
    *module = (shader){0};
    twq_status status = source_open(desc, &source);
    source.trusted = trusted;
    if (status == TWQ_OK) {
        status = shader_build(&source, &included, module);
    }
    include_list_free(&included);
    source_free(&source);
    return status;
}

#endif
