/* Follows each pointer back through its access chains to its root: a variable, a parameter, or an address
 * that came from anywhere else. */
#ifndef TWINQ_SHADER_SPIRV_MONITOR_PATHS_H
#define TWINQ_SHADER_SPIRV_MONITOR_PATHS_H

#include "shader/reflect/reflect.h"

/* One index of an access chain. */
typedef struct path_step {
    uint32_t index;    /* its id */
    uint32_t whole;    /* the type that it selects a part of */
    bool is_variable;  /* it is not known to be in range */
    bool picks_buffer; /* the whole is an array of buffers */
    uint32_t constant; /* its value, unless it is variable */
    uint32_t length;   /* of the whole; 0 for a run-time array */
    uint32_t stride;
} path_step;

typedef struct path {
    uint32_t root; /* 0 if the id is no pointer */
    SpvStorageClass storage;
    const path_step *steps;
    uint32_t step_count;
    uint32_t type;              /* of what it points to */
    const spirv_member *member; /* the innermost member entered, which gives a matrix its layout */
    uint64_t offset;            /* what its constant indices add to the root */
    /* The memory has no layout of its own, so offsets and strides count as if it were packed. */
    bool is_packed;
} path;

typedef struct path_finder {
    const spirv_module *module;
    reflection types;
    path *paths; /* by id */
    arena *memory;
} path_finder;

twq_status paths_find(const spirv_module *module, arena *memory, path_finder *finder);

/* Whether the instruction only derives one pointer from another in a way that paths follow. */
bool path_is_extended_by(const spirv_instruction *instruction);

bool path_has_variable_index(const path *at);

/* The bytes from the start of what the path points to, to the end of its last scalar. */
uint32_t path_extent(const path_finder *finder, const path *at);

#endif
