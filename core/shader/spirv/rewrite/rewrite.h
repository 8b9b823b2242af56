/* The rewrites of a whole module. shader.c applies most of them, before and after the optimiser folds the
 * constants. Each reads a parsed module and gives new words, which the caller frees. */
#ifndef TWINQ_SHADER_SPIRV_REWRITE_REWRITE_H
#define TWINQ_SHADER_SPIRV_REWRITE_REWRITE_H

#include "shader/source.h"
#include "shader/spirv/spirv.h"

/* Keeps only the entry point that the desc names, and turns each specialization constant into a plain one,
 * with a note of it. The module need not be valid. */
twq_status rewrite_specialize(const spirv_module *module, const twq_kernel_desc *desc, bytes *words,
                              bool *had_other_entry_points);

/* Drops debug information and HLSL's reflection. Calls of printf stay, and so do source lines, which all
 * become OpLine. The module need not be valid. */
twq_status rewrite_strip_non_semantic(const spirv_module *module, bytes *words);

/* Gives each array of buffers, images or samplers the length that the source's desc has for it. One that has
 * neither that nor a size gets the least that its constant indices need. */
twq_status rewrite_size_buffer_arrays(const spirv_module *module, const shader_source *source, bytes *words);

/* If one shared block is zero-initialised, gives that initialiser to all of them. They lie in the same
 * memory, and the optimiser would drop the initialiser of an unused block along with the block. */
twq_status rewrite_zero_shared_blocks(const spirv_module *module, bytes *words);

/* These two replace instructions that Vulkan leaves undefined for some operands with code that gives one
 * value on every device. The first handles expressions of constants, before they are folded. The second
 * handles the rest, and marks a module that it has changed. Both leave a marked module as it is. The code is
 * in defined_values/. */
twq_status rewrite_define_constants(const spirv_module *module, bytes *words);
twq_status rewrite_define_values(const spirv_module *module, bytes *words);

/* Inlines the functions that take images or samplers. It gives no words if there are none. */
twq_status rewrite_inline_images(const spirv_module *module, bytes *words);

/* Leaves only the forms of image instructions that every backend has, and defines what Vulkan leaves open.
 * The module's images must be within the profile. It marks the module, and gives no words for a marked one.
 */
twq_status rewrite_lower_images(const spirv_module *module, bytes *words);

/* Makes the LocalSize mode the only statement of the workgroup size, and lowers SPIR-V 1.6 to the 1.5 that
 * Vulkan 1.2 accepts. */
twq_status rewrite_normalize(const spirv_module *module, bytes *words);

/* These two take away what a valid module declares and does not use, for a shader that would be refused
 * otherwise. The first drops variables, constants and types, and the float modes of a width that is gone. So
 * it may change the module's interface. The second drops capabilities and extensions. */
twq_status rewrite_drop_unused_ids(const spirv_module *module, bytes *words);
twq_status rewrite_drop_unused_capabilities(const spirv_module *module, bytes *words);

/* Like rewrite_drop_unused_ids, but keeps the interface: the buffers and the push constants. */
twq_status rewrite_drop_unused_ids_but_interface(const spirv_module *module, bytes *words);

/* Leaves no OpArrayLength on a buffer that is picked from an array with a variable. It is for drivers that
 * get such a length wrong if the variable differs among invocations. */
twq_status rewrite_buffer_lengths(const spirv_module *module, bytes *words);

#endif
