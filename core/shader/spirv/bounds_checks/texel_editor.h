/* The state of the two passes of shader_add_texel_checks. texel_editor.c runs them, and gives them the SLOT_*
 * bits. The first is texel_repairs.c, and the second texels.c. */
#ifndef TWINQ_SHADER_SPIRV_BOUNDS_CHECKS_TEXEL_EDITOR_H
#define TWINQ_SHADER_SPIRV_BOUNDS_CHECKS_TEXEL_EDITOR_H

#include "shader/spirv/bounds_checks/bounds_checks.h"
#include "shader/spirv/rewrite/image_code.h"

typedef struct texel_editor {
    const shader_interface *interface;
    texel_check_request request;
    const struct texel_pass *pass;
    spirv_editor *editor;
    uint32_t bits; /* the variable of the buffer of SLOT_* bits, or 0 */
} texel_editor;

bool texel_is_checked(twq_slot_kind kind, const texel_check_request *request);

/* The format that the shader declares for the image, or TWQ_FORMAT_NONE. */
twq_format texel_declared_format(const texel_editor *c, const spirv_module *module, uint32_t image);

/* Emits the SLOT_* bits of the image's slot. */
uint32_t texel_emit_bits(const texel_editor *c, spirv_origin image);

/* Emits the test of whether the image's slot lacks one of the SLOT_* bits. */
uint32_t texel_emit_lacks_bit(const texel_editor *c, spirv_origin image, uint32_t bit);

/* Each pass has a function that picks instructions, and one that emits their replacement. */

bool texel_needs_repair(const texel_editor *c, const spirv_module *module, const spirv_instruction *in);
void texel_emit_repaired(const texel_editor *c, const spirv_instruction *in);

bool texel_needs_check(const texel_editor *c, const spirv_module *module, const spirv_instruction *in);
void texel_emit_checked(const texel_editor *c, const spirv_instruction *in);

#endif
