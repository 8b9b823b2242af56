/* Decodes and encodes PNG files through libpng's simplified API. The samples pass as the file stores them:
 * no gamma or colour profile is applied, and none is written. */
#ifndef TWINQ_COMMAND_RUN_PNG_FILE_H
#define TWINQ_COMMAND_RUN_PNG_FILE_H

#include <stdbool.h>
#include <twinq.h>

/* A file's pixels, row by row from the top. */
typedef struct png_pixels {
    uint32_t width, height;
    twq_type type;     /* TWQ_TYPE_U8 or TWQ_TYPE_U16 */
    uint32_t channels; /* 1 for grey, 2 for grey and alpha, 3 for RGB, 4 for RGBA */
    char *samples;
} png_pixels;

/* Returns whether the bytes begin like a PNG file, and if so sets the size that its header states. */
bool png_file_measure(const char *file, size_t size, uint32_t *width, uint32_t *height);

/* Decodes a file that png_file_measure has accepted, and changes its bytes on the way. A palette is expanded,
 * and samples of fewer than 8 bits are scaled to 8.
 *
 * 16-bit RGBA that is not all opaque cannot be read exactly. It is scaled to 8 bits if `may_narrow` and it is
 * not interlaced, and is otherwise refused. Free pixels->samples even after a failure. */
int png_file_decode(const char *path, char *file, size_t size, bool may_narrow, png_pixels *pixels);

/* Writes to a claimed path. */
int png_file_write(const char *path, const png_pixels *pixels);

#endif
