#include "command/png_files.h"

#include "command/program.h"

static void set_palette(png_struct *png, png_info *info, int count) {
    png_color colours[PNG_MAX_PALETTE_LENGTH];
    png_byte alphas[PNG_MAX_PALETTE_LENGTH];
    for (int i = 0; i < count; i++) {
        colours[i] = (png_color){(png_byte)i, (png_byte)(i + PALETTE_STEP), (png_byte)(i + 2 * PALETTE_STEP)};
        alphas[i] = (png_byte)(i + 3 * PALETTE_STEP);
    }
    png_set_PLTE(png, info, colours, count);
    png_set_tRNS(png, info, alphas, count, NULL);
}

void write_png(const char *path, png_kind kind, const uint16_t *samples) {
    FILE *file = fopen(path, "wb");
    png_struct *png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_info *info = png_create_info_struct(png);
    png_init_io(png, file);
    png_set_IHDR(png, info, PNG_TEST_WIDTH, PNG_TEST_HEIGHT, kind.depth, kind.colour_type, kind.is_interlaced,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (kind.colour_type == PNG_COLOR_TYPE_PALETTE) {
        set_palette(png, info, 1 << kind.depth);
    }
    if (kind.has_key) {
        png_set_tRNS(png, info, NULL, 0, &(png_color_16){0, samples[0], samples[1], samples[2], samples[0]});
    }
    if (kind.gamma) {
        png_set_gAMA(png, info, kind.gamma);
    }
    png_byte bytes[PNG_TEST_PIXELS * 4];
    for (size_t i = 0; i < (size_t)PNG_TEST_PIXELS * kind.channels; i++) {
        bytes[i] = (png_byte)samples[i];
    }
    png_byte *rows[PNG_TEST_HEIGHT];
    for (size_t y = 0; y < PNG_TEST_HEIGHT; y++) {
        size_t first = y * PNG_TEST_WIDTH * kind.channels;
        rows[y] = kind.depth == 16 ? (png_byte *)&samples[first] : &bytes[first];
    }
    png_set_rows(png, info, rows);
    png_write_png(png, info, PNG_TRANSFORM_PACKING | PNG_TRANSFORM_SWAP_ENDIAN, NULL);
    png_destroy_write_struct(&png, &info);
    cr_assert_eq(fclose(file), 0);
}

void expect_png(const char *path, int depth, uint32_t channels, const uint16_t *samples) {
    FILE *file = fopen(path, "rb");
    cr_assert_not_null(file, "%s", path);
    png_struct *png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
    png_info *info = png_create_info_struct(png);
    png_init_io(png, file);
    png_read_png(png, info, PNG_TRANSFORM_IDENTITY, NULL);
    cr_assert_eq(png_get_image_width(png, info), PNG_TEST_WIDTH, "%s", path);
    cr_assert_eq(png_get_image_height(png, info), PNG_TEST_HEIGHT, "%s", path);
    cr_assert_eq(png_get_bit_depth(png, info), depth, "%s", path);
    cr_assert_eq(png_get_channels(png, info), channels, "%s", path);
    cr_expect_not(png_get_valid(png, info, PNG_INFO_gAMA | PNG_INFO_sRGB), "%s", path);
    for (size_t y = 0; y < PNG_TEST_HEIGHT; y++) {
        const png_byte *row = png_get_rows(png, info)[y];
        for (size_t i = 0; i < (size_t)PNG_TEST_WIDTH * channels; i++) {
            int sample = depth == 16 ? row[2 * i] << 8 | row[2 * i + 1] : row[i];
            cr_assert_eq(sample, samples[y * PNG_TEST_WIDTH * channels + i], "%s, row %zu, sample %zu", path,
                         y, i);
        }
    }
    png_destroy_read_struct(&png, &info, NULL);
    fclose(file);
}
