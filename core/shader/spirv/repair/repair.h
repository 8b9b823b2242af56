/* The rewrites that repair a module which drivers run, but which breaks a rule of today's validator. Each
 * keeps the module's meaning and leaves a valid module as it is. The module need not be valid: what a rewrite
 * cannot repair is left for the validator to report. */
#ifndef TWINQ_SHADER_SPIRV_REPAIR_REPAIR_H
#define TWINQ_SHADER_SPIRV_REPAIR_REPAIR_H

#include "shader/spirv/spirv.h"

/* Makes the memory semantics of barriers and atomics whole, and never weakens one that orders anything. */
twq_status repair_semantics(const spirv_module *module, bytes *words);

/* Gives a stride to the matrices of a block that lack one. */
twq_status repair_matrix_strides(const spirv_module *module, bytes *words);

/* Gives shared, private and local variables types without offsets and strides. */
twq_status repair_variable_types(const spirv_module *module, bytes *words);

/* A compiler lays a block out before it knows the specialization constants, and glslang then counts an array
 * whose length is an expression of them as one element. These calls lay such blocks out again. */

/* An array in a block whose length comes from specialization constants. */
typedef struct sized_array {
    uint32_t type;
    uint64_t assumed;   /* the length that the compiler made room for */
    uint64_t reserved;  /* the least length to make room for: the one that the constants' defaults give */
    bool is_expression; /* `reserved` is known only once the defaults are folded */
} sized_array;

typedef ARRAY(sized_array) sized_array_list;

/* Lists those arrays, in a module that still has its specialization constants. */
twq_status repair_find_sized_arrays(const spirv_module *module, sized_array_list *arrays);

/* Sets their `reserved`, from the same module with its defaults applied and folded. */
void repair_reserve_lengths(const spirv_module *folded, sized_array_list *arrays);

/* Moves the members that follow those arrays, in the same module with its constants applied and folded. That
 * must be valid, apart from the layout of its blocks. */
twq_status repair_blocks(const spirv_module *module, const sized_array_list *arrays, bytes *words);

#endif
