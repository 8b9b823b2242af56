/* Finds a module's compute entry point, its execution modes and its workgroup size. */
#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/spirv.h"

static bool is_compute_entry_point(const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpEntryPoint && instruction->operands[0] == SpvExecutionModelGLCompute;
}

static spirv_entry_point read_entry_point(const spirv_instruction *declaration) {
    return (spirv_entry_point){declaration, declaration->operands[1], spirv_string(declaration, 3)};
}

static twq_status refuse_name(const spirv_module *module, const char *name) {
    error_set("the module has no compute entry point \"%s\"; it has", name);
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (is_compute_entry_point(instruction)) {
            error_append(" \"%s\"", read_entry_point(instruction).name);
        }
    }
    return TWQ_ERROR_INVALID;
}

twq_status spirv_find_entry_point(const spirv_module *module, const char *name, spirv_entry_point *entry) {
    const char *wanted = name ? name : "main";
    size_t count = 0;
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (is_compute_entry_point(instruction)) {
            count++;
            *entry = read_entry_point(instruction);
            if (strcmp(entry->name, wanted) == 0) {
                return TWQ_OK;
            }
        }
    }
    if (count == 0) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the module has no compute entry point");
    }
    return count == 1 && !name ? TWQ_OK : refuse_name(module, wanted);
}

bool spirv_is_mode(const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpExecutionMode || instruction->opcode == SpvOpExecutionModeId;
}

bool spirv_is_mode_of(const spirv_instruction *instruction, const spirv_entry_point *entry) {
    return spirv_is_mode(instruction) && instruction->operands[0] == entry->function;
}

static twq_status size_from_constants(const spirv_module *module, const uint32_t *ids, uint32_t count,
                                      twq_size3 *size) {
    uint32_t sides[3];
    for (size_t axis = 0; axis < COUNT_OF(sides); axis++) {
        uint64_t side = 0;
        if (count != COUNT_OF(sides) || !spirv_constant(module, ids[axis], &side)) {
            return FAIL(TWQ_ERROR_UNSUPPORTED, "the workgroup size does not fold to a constant");
        }
        sides[axis] = (uint32_t)min_u64(side, UINT32_MAX);
    }
    *size = (twq_size3){sides[0], sides[1], sides[2]};
    return TWQ_OK;
}

twq_status spirv_workgroup_size(const spirv_module *module, const spirv_entry_point *entry, twq_size3 *size) {
    *size = (twq_size3){0};
    FOR_EACH_INSTRUCTION(instruction, module) {
        const spirv_id *id = spirv_lookup(module, instruction->result);
        if (id->is_built_in && id->built_in == SpvBuiltInWorkgroupSize) {
            return size_from_constants(module, instruction->uses, instruction->use_count, size);
        }
    }
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (!spirv_is_mode_of(instruction, entry)) {
            continue;
        }
        SpvExecutionMode mode = instruction->operands[1];
        const uint32_t *sides = instruction->operands + 2;
        if (mode == SpvExecutionModeLocalSizeId) {
            return size_from_constants(module, sides, instruction->operand_count - 2, size);
        }
        if (mode == SpvExecutionModeLocalSize) {
            *size = (twq_size3){sides[0], sides[1], sides[2]};
        }
    }
    return TWQ_OK;
}
