/* The formats of texels, and the conversion of a file's elements to one of them. docs/command.md has the
 * rules. */
#ifndef TWINQ_COMMAND_RUN_TEXELS_H
#define TWINQ_COMMAND_RUN_TEXELS_H

#include "common/text.h"

typedef struct texel_format {
    twq_format id;
    uint32_t channels;
    twq_type stored_type;
    twq_type shader_type;
    double steps; /* for a normalised format, the stored integer that stands for 1; otherwise 0 */
} texel_format;

/* The texels of a file, as it holds them. */
typedef struct file_texels {
    const char *path;
    bool is_png; /* so two channels are grey and alpha, and not red and green */
    bool is_bool;
    twq_type type;
    uint32_t channels; /* 1 to 4 */
    twq_size3 size;
    char *elements;
} file_texels;

/* Describes a format. The facts are the same on every device. */
texel_format texel_format_of(twq_device *device, twq_format id);

/* Returns the smallest format that holds such elements, and that a shader reads as `shader_type`. */
texel_format texel_format_for(twq_device *device, twq_type type, uint32_t channels, twq_type shader_type);

/* Replaces file->elements with the same texels in the format. `label` names the image in messages. */
int texels_convert(file_texels *file, const texel_format *format, const char *label);

static inline uint64_t texel_count(twq_size3 size) {
    return (uint64_t)size.x * size.y * size.z;
}

/* These return the coordinates of the texel with this index. The text reads "(3, 4)". */
twq_size3 texel_position(twq_size3 size, uint64_t index);
short_text texel_text(twq_size3 size, uint64_t index);

#endif
