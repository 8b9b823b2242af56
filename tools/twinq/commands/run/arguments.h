/* A request matched against its kernel's interface: the buffers and params that every device gets. */
#ifndef TWINQ_COMMAND_RUN_ARGUMENTS_H
#define TWINQ_COMMAND_RUN_ARGUMENTS_H

#include "commands/run/npy.h"
#include "commands/run/request.h"
#include "common/kernel/spec.h"

/* Where a kernel takes a buffer: in a slot, or as an address in a param, as a native kernel's pointers are.
 */
typedef struct buffer_place {
    bool by_address;
    size_t index; /* of the slot or the param */
} buffer_place;

typedef struct buffer_argument {
    buffer_place place;
    uint32_t address_offset; /* in params */
    char *label;             /* "buffer 1 (y)" */
    const char *name;
    buffer_source source;
    twq_type type;       /* TWQ_TYPE_NONE if nothing tells */
    bool is_type_stated; /* by --type */
    bool is_written;
    size_t size;
    char *initial;    /* made at first need, unless it comes from a file */
    const char *path; /* of that file */
    npy_array array;  /* what that file holds; of TWQ_TYPE_NONE unless it is in NumPy's format */
    const char *save_path;
} buffer_argument;

typedef struct arguments {
    const kernel_spec *spec;
    twq_kernel *kernel; /* on any device; for its interface */
    const twq_kernel_info *info;
    buffer_argument *buffers;
    size_t buffer_count;
    twq_binding_info *binding_infos;
    twq_param_info *param_infos;
    char *params; /* info->params_size bytes */
} arguments;

/* Set the first three fields before. */
int arguments_resolve(arguments *a, const request *r);

/* The buffer's contents before the launch; NULL for zeros. */
const void *buffer_initial_data(buffer_argument *buffer);

/* The buffer at this place, or NULL. */
buffer_argument *arguments_buffer_at(const arguments *a, buffer_place place);

/* Finds a param by its name or its index. */
bool arguments_find_param(const arguments *a, const char *name, size_t *index);

void arguments_release(arguments *a);

#endif
