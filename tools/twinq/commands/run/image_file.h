/* Reads an image from a PNG or .npy file, and saves one as PNG. */
#ifndef TWINQ_COMMAND_RUN_IMAGE_FILE_H
#define TWINQ_COMMAND_RUN_IMAGE_FILE_H

#include "commands/run/npy.h"
#include "commands/run/texels.h"

/* The images that one slot takes on one device. */
typedef struct image_slot {
    const char *label; /* such as "image 1 (result)" */
    uint32_t rank;     /* the number of dimensions, of which the layers are the last */
    bool is_layered;
    const char *device;
    twq_size3 largest; /* 1 in each dimension past the rank */
    bool keeps_8_bits; /* its format scales every sample to 8 bits */
} image_slot;

/* Refuses a size that the slot cannot take. `source` names where the size comes from. */
int image_check_size(const image_slot *slot, const char *source, const uint64_t size[3]);

/* Reads a file, whose kind is told by its first bytes. If it is a .npy file, *array describes it. Free
 * file->elements even after a failure. */
int image_file_read(const char *path, const image_slot *slot, file_texels *file, npy_array *array);

bool png_is_named(const char *path);

/* Refuses a name under which an image of this size cannot be saved. */
int image_file_check_name(const char *path, const char *label, twq_size3 size);

/* Writes texels to a claimed path, and warns of any that the file cannot hold. A format of 8-bit or 16-bit
 * integers keeps its depth. Any other gets 8 bits, unless `prefers_16_bits` or its integers need more. */
int image_file_write_png(const char *path, const texel_format *format, twq_size3 size, const char *texels,
                         bool prefers_16_bits);

#endif
