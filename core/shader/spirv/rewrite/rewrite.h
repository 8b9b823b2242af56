/* The rewrites that stand around the optimiser's folding of constants. */
#ifndef TWINQ_SHADER_SPIRV_REWRITE_REWRITE_H
#define TWINQ_SHADER_SPIRV_REWRITE_REWRITE_H

#include "shader/source.h"
#include "shader/spirv/spirv.h"

/* Keeps only the entry point that the desc names, and turns each specialization constant into a plain one.
 * The module need not be valid. `was_shared` tells whether other entry points were dropped. */
twq_status rewrite_specialize(const spirv_module *module, const twq_kernel_desc *desc, bytes *words,
                              bool *was_shared);

/* Shared blocks all lie in the same memory, so if one is zeroed, this zeroes each. The initialiser of a block
 * that the code never names would be dropped with the block. */
twq_status rewrite_zero_shared_blocks(const spirv_module *module, bytes *words);

/* These two replace instructions that Vulkan leaves undefined for some operands with code that has one value
 * on every device. The first does so for expressions of constants, before they are folded. The second does
 * the rest, and marks a module that it has changed, so that both leave that one as it is. */
twq_status rewrite_define_constants(const spirv_module *module, bytes *words);
twq_status rewrite_define_values(const spirv_module *module, bytes *words);

/* States the workgroup size as LocalSize alone, and lowers SPIR-V 1.6 to what Vulkan 1.2 takes. */
twq_status rewrite_normalize(const spirv_module *module, bytes *words);

#endif
