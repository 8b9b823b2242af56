/* Writes and checks PNG files through libpng's full API, which converts nothing and which the command does
 * not use. Each file is PNG_TEST_WIDTH by PNG_TEST_HEIGHT. */
#ifndef TWINQ_TESTS_COMMAND_PNG_FILES_H
#define TWINQ_TESTS_COMMAND_PNG_FILES_H

#include <png.h>
#include <stdbool.h>
#include <stdint.h>

enum { PNG_TEST_WIDTH = 19, PNG_TEST_HEIGHT = 11, PNG_TEST_PIXELS = PNG_TEST_WIDTH * PNG_TEST_HEIGHT };

typedef struct png_kind {
    int colour_type; /* PNG_COLOR_TYPE_* */
    int depth;
    uint32_t channels; /* that the file stores */
    bool is_interlaced;
    double gamma; /* 0 for no such chunk */
    bool has_key; /* the first pixel's colour is transparent, in a file that has no alpha channel */
} png_kind;

/* A palette's entry i has the channels i, i + 50, i + 100 and i + 150, of which the last is alpha. */
enum { PALETTE_STEP = 50 };

void write_png(const char *path, png_kind kind, const uint16_t *samples);

/* Expects a file of this depth with these samples, and no gamma. */
void expect_png(const char *path, int depth, uint32_t channels, const uint16_t *samples);

#endif
