/* Applies a function to each element of a cooperative matrix. Only the driver knows how many elements an
 * invocation holds, so that takes a loop, which is emitted as a function of its own. */
#ifndef TWINQ_SHADER_SPIRV_REWRITE_MATRIX_MAP_H
#define TWINQ_SHADER_SPIRV_REWRITE_MATRIX_MAP_H

#include "shader/spirv/rewrite/edit.h"

enum { MATRIX_MAP_MAX_INPUTS = 2 };

typedef struct matrix_map {
    uint32_t type;    /* of the inputs and the result */
    uint32_t element; /* the type of their elements */
    uint32_t inputs[MATRIX_MAP_MAX_INPUTS];
    uint32_t input_count;
    /* Emits the code for one element of the result, from that element of each input, and returns its id. */
    uint32_t (*emit)(spirv_editor *editor, const uint32_t *elements, void *user);
    void *user;
} matrix_map;

/* Returns the id of the resulting matrix. */
uint32_t edit_map_matrix(spirv_editor *editor, const matrix_map *map);

#endif
