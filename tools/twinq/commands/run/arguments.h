/* Matches a request against its kernel's interface, to get the buffers, samplers and params that every
 * device starts with. An image counts as a buffer that also has a format and an extent. */
#ifndef TWINQ_COMMAND_RUN_ARGUMENTS_H
#define TWINQ_COMMAND_RUN_ARGUMENTS_H

#include "commands/run/npy.h"
#include "commands/run/request.h"
#include "commands/run/texels.h"
#include "common/kernel/spec.h"

/* Where a kernel takes a buffer. That is either a binding slot, or a param that gets the buffer's address,
 * like a native kernel's pointer argument. */
typedef struct buffer_place {
    bool by_address;
    size_t index; /* the number of the slot or the param */
} buffer_place;

typedef struct buffer_argument {
    buffer_place place;
    uint32_t address_offset; /* where the address goes in the params, if the place is a param */
    char *label;             /* for messages, such as "buffer 1 (y)" */
    const char *name;
    buffer_source source;
    twq_type type;       /* TWQ_TYPE_NONE if neither the flags nor the shader give one */
    bool is_type_stated; /* the user gave --type */
    bool is_written;     /* the kernel may write it */
    size_t size;
    texel_format format; /* all zero except for an image or a texel buffer */
    bool is_image;
    twq_size3 extent; /* an image's size in texels, with its layers as the last dimension */
    bool is_from_16_bit_png;
    char *initial;    /* the contents before the launch; random data is made when first needed */
    const char *path; /* the file that the contents come from, if any */
    npy_array array;  /* the type and shape of an image or a .npy file; otherwise all zero */
    const char *save_path;
    struct buffer_argument
        *same_as; /* the original's buffer that it starts as and is compared with, or NULL */
} buffer_argument;

typedef struct arguments {
    const kernel_spec *spec;
    twq_kernel *kernel; /* the kernel on any one device, used only for its interface */
    twq_device *device; /* that device, for what it knows about images */
    const char *device_id;
    const twq_kernel_info *info;
    buffer_argument *buffers;
    size_t buffer_count;
    twq_binding_info *binding_infos;
    twq_sampler *samplers; /* one for each slot */
    twq_param_info *param_infos;
    twq_type *param_types; /* as the shader or --push states them */
    char *params;          /* info->params_size bytes */
    /* For the kernel after --against, the first kernel's, and a list of what it took from there. */
    const struct arguments *original;
    char *pairing;
} arguments;

/* Fills in the buffers and params. The caller sets the fields before `buffers`, and `original`, first. */
int arguments_resolve(arguments *a, const request *r);

/* Adds a buffer that starts as one of the original's. */
int arguments_share_buffer(arguments *a, buffer_place place, buffer_argument *original);

/* Returns the buffer's contents before the launch, or NULL if they are all zeros. */
const void *buffer_initial_data(buffer_argument *buffer);

/* Returns the buffer at this place, or NULL. */
buffer_argument *arguments_buffer_at(const arguments *a, buffer_place place);

/* Returns whether the kernel uses the slot as a buffer or an image, and has none there yet. */
bool arguments_needs_contents(const arguments *a, size_t slot);

/* Finds the slot or the param that `flag` names. */
int arguments_find_place(const arguments *a, const char *flag, const char *name, buffer_place *place);

/* Finds a param by its name or its index. */
bool arguments_find_param(const arguments *a, const char *name, size_t *index);

void arguments_release(arguments *a);

#endif
