/* Copies the monitor's library of functions into a shader that is being edited. */
#ifndef TWINQ_SHADER_SPIRV_MONITOR_LINK_H
#define TWINQ_SHADER_SPIRV_MONITOR_LINK_H

#include "shader/spirv/rewrite/edit.h"

typedef struct linked_library {
    spirv_module module;
    uint32_t *ids; /* by the library's id: its id in the shader; zeroed at first */
} linked_library;

/* Adds all but the library's entry point, and appends the ids of its global variables to `variables`. Call it
 * before the editor has reached the declarations. */
void library_link(linked_library *library, spirv_editor *editor, text *variables);

/* Emits a call of the library's function with this name, and returns its result. */
uint32_t library_call(const linked_library *library, spirv_editor *editor, const char *name,
                      const uint32_t *arguments, uint32_t argument_count);

#endif
