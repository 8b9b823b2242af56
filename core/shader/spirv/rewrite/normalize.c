/* The rewrite that leaves a module in one form for both backends: the workgroup size is stated once, and the
 * version is one that Vulkan 1.2 accepts. */
#include <string.h>

#include "shader/spirv/rewrite/edit.h"
#include "shader/spirv/rewrite/extensions.h"
#include "shader/spirv/rewrite/rewrite.h"

static bool is_local_size(const spirv_instruction *instruction) {
    return spirv_is_mode(instruction) && (instruction->operands[1] == SpvExecutionModeLocalSize ||
                                          instruction->operands[1] == SpvExecutionModeLocalSizeId);
}

static bool marks_workgroup_size(const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpDecorate && instruction->words[2] == SpvDecorationBuiltIn &&
           instruction->words[3] == SpvBuiltInWorkgroupSize;
}

/* Whether a SPIR-V 1.6 module can be lowered to 1.5. The only part of 1.6 that a compute shader can use is
 * the integer dot product, which 1.5 has as an extension. The exception is NVIDIA's second cooperative
 * matrix, which needs 1.6, but all its devices accept that. */
static bool can_lower(const spirv_module *module) {
    bool needs_1_6 = false;
    FOR_EACH_INSTRUCTION(instruction, module) {
        needs_1_6 |= spirv_is_extension(instruction, "SPV_NV_cooperative_matrix2") ||
                     spirv_is_extension(instruction, "SPV_NV_tensor_addressing");
    }
    return module->words[SPIRV_VERSION_WORD] == SPIRV_VERSION_1_6 && !needs_1_6;
}

/* The capability is new in 1.6, and the Shader capability already gives what it allows. */
static bool is_needless(const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpCapability && instruction->words[1] == SpvCapabilityUniformDecoration;
}

twq_status rewrite_normalize(const spirv_module *module, bytes *words) {
    spirv_entry_point entry;
    twq_size3 size;
    TRY(spirv_find_entry_point(module, NULL, &entry));
    TRY(spirv_workgroup_size(module, &entry, &size));
    if (size.x == 0 || size.y == 0 || size.z == 0) {
        return FAIL(TWQ_ERROR_INVALID, "the workgroup size is %u x %u x %u, but no side may be 0", size.x,
                    size.y, size.z);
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
            spirv_emit_extension(&out, "SPV_KHR_integer_dot_product");
            lacks_extension = false;
        }
        if (spirv_is_extension(instruction, "SPV_EXT_shader_subgroup_partitioned")) {
            /* It is the same extension under its older name, which every driver that has it knows. */
            spirv_emit_extension(&out, "SPV_NV_shader_subgroup_partitioned");
        } else if (!is_local_size(instruction) && !marks_workgroup_size(instruction) &&
                   !is_needless(instruction)) {
            spirv_emit_copy(&out, instruction);
        }
        if (instruction == entry.declaration) {
            spirv_emit(&out, SpvOpExecutionMode,
                       WORDS(entry.function, SpvExecutionModeLocalSize, size.x, size.y, size.z));
        }
    }
    return text_finish(&out, words);
}
