#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/rewrite.h"

static bool is_local_size(const spirv_instruction *instruction) {
    return (instruction->opcode == SpvOpExecutionMode || instruction->opcode == SpvOpExecutionModeId) &&
           (instruction->words[2] == SpvExecutionModeLocalSize ||
            instruction->words[2] == SpvExecutionModeLocalSizeId);
}

static bool marks_workgroup_size(const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpDecorate && instruction->words[2] == SpvDecorationBuiltIn &&
           instruction->words[3] == SpvBuiltInWorkgroupSize;
}

static twq_status read_sizes(const spirv_module *module, const uint32_t *ids, uint32_t *sizes) {
    for (size_t axis = 0; axis < 3; axis++) {
        uint64_t size = 0;
        if (!ids || !spirv_constant(module, ids[axis], &size)) {
            return FAIL(TWQ_ERROR_UNSUPPORTED, "the workgroup size does not fold to a constant");
        }
        sizes[axis] = (uint32_t)min_u64(size, UINT32_MAX);
    }
    return TWQ_OK;
}

/* The WorkgroupSize built-in overrides both execution modes. */
static twq_status find_workgroup_size(const spirv_module *module, uint32_t *sizes) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (marks_workgroup_size(instruction)) {
            const spirv_instruction *vector = spirv_definition(module, instruction->words[1]);
            return read_sizes(module, vector->use_count == 3 ? vector->uses : NULL, sizes);
        }
    }
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (is_local_size(instruction) && instruction->words[2] == SpvExecutionModeLocalSizeId) {
            return read_sizes(module, instruction->words + 3, sizes);
        }
        if (is_local_size(instruction)) {
            memcpy(sizes, instruction->words + 3, 3 * sizeof *sizes);
        }
    }
    return TWQ_OK;
}

/* Of what became core in SPIR-V 1.6, a compute shader can use only the integer dot product, which 1.5 has as
 * an extension. NVIDIA's second cooperative matrix needs 1.6, and its devices all take that. */
static bool can_lower(const spirv_module *module) {
    return module->words[SPIRV_VERSION_WORD] == SPIRV_VERSION_1_6 &&
           !spirv_has_capability(module, SpvCapabilityCooperativeMatrixReductionsNV,
                                 SpvCapabilityCooperativeMatrixBlockLoadsNV) &&
           !spirv_has_capability(module, SpvCapabilityTensorAddressingNV, SpvCapabilityTensorAddressingNV);
}

static void emit_dot_product_extension(text *out) {
    static const char name[] = "SPV_KHR_integer_dot_product";
    uint32_t words[sizeof name / sizeof(uint32_t) + (sizeof name % sizeof(uint32_t) != 0)] = {0};
    memcpy(words, name, sizeof name);
    spirv_emit(out, SpvOpExtension, words, COUNT_OF(words));
}

/* These served only what has been stripped, or what the Shader capability gives anyway. */
static bool is_needless(const spirv_instruction *instruction) {
    if (instruction->opcode == SpvOpExtension) {
        return strcmp(spirv_string(instruction, 1), "SPV_KHR_relaxed_extended_instruction") == 0;
    }
    return instruction->opcode == SpvOpCapability && instruction->words[1] == SpvCapabilityUniformDecoration;
}

twq_status rewrite_normalize(const spirv_module *module, bytes *words) {
    uint32_t mode[] = {0, SpvExecutionModeLocalSize, 0, 0, 0};
    uint32_t *sizes = mode + 2;
    TRY(find_workgroup_size(module, sizes));
    if (sizes[0] == 0 || sizes[1] == 0 || sizes[2] == 0) {
        return FAIL(TWQ_ERROR_INVALID, "the workgroup size is %u x %u x %u, but no side may be 0", sizes[0],
                    sizes[1], sizes[2]);
    }
    uint32_t header[SPIRV_HEADER_WORDS];
    memcpy(header, module->words, sizeof header);
    bool lowers = can_lower(module);
    header[SPIRV_VERSION_WORD] = lowers ? SPIRV_VERSION_1_5 : header[SPIRV_VERSION_WORD];
    bool lacks_extension =
        lowers && spirv_has_capability(module, SpvCapabilityDotProductInputAll, SpvCapabilityDotProduct);

    text out = {0};
    text_append(&out, header, sizeof header);
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (lacks_extension && instruction->opcode != SpvOpCapability) {
            emit_dot_product_extension(&out);
            lacks_extension = false;
        }
        if (!is_local_size(instruction) && !marks_workgroup_size(instruction) && !is_needless(instruction)) {
            spirv_emit_copy(&out, instruction);
        }
        if (instruction->opcode == SpvOpEntryPoint) {
            mode[0] = instruction->words[2];
            spirv_emit(&out, SpvOpExecutionMode, mode, COUNT_OF(mode));
        }
    }
    return text_finish(&out, words);
}
