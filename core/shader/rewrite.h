/* The two rewrites that stand around the optimiser's folding of constants. */
#ifndef TWINQ_SHADER_REWRITE_H
#define TWINQ_SHADER_REWRITE_H

#include "shader/source.h"
#include "shader/spirv.h"

/* Keeps only the entry point that the desc names, and turns each specialization constant into a plain one.
 * The module need not be valid. `was_shared` tells whether other entry points were dropped. */
twq_status rewrite_specialize(const spirv_module *module, const twq_kernel_desc *desc, bytes *words,
                              bool *was_shared);

/* States the workgroup size as LocalSize alone, and lowers SPIR-V 1.6 to what Vulkan 1.2 takes. */
twq_status rewrite_normalize(const spirv_module *module, bytes *words);

#endif
