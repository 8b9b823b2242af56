/* The replacements of single instructions. Each emits code that defines the instruction's result. */
#ifndef TWINQ_SHADER_SPIRV_EMULATE_INSTRUCTIONS_H
#define TWINQ_SHADER_SPIRV_EMULATE_INSTRUCTIONS_H

#include "shader/spirv/emulate/emulate.h"
#include "shader/spirv/rewrite/edit.h"

/* subgroups.c */
void emulate_partitioned(spirv_editor *editor, const spirv_instruction *instruction);
void emulate_quad_vote(spirv_editor *editor, const spirv_instruction *vote);
void emulate_old_subgroup_operation(spirv_editor *editor, const spirv_instruction *operation);

/* fma.c */
void emulate_fma(spirv_editor *editor, const spirv_instruction *fma, fma_method method);

/* accumulators.c. The second returns false for an instruction that has nothing to do with one. */
bool is_bf16_accumulator(const spirv_module *module, uint32_t type);
bool emulate_bf16_accumulator(spirv_editor *editor, const spirv_instruction *instruction);

#endif
