/* The parts of twinq run that read, convert, compare and save images. They need no device. */
#include "command/png_files.h"
#include "command/program.h"
#include "commands/run/compare.h"
#include "commands/run/image_file.h"
#include "commands/run/png_file.h"
#include "commands/run/samplers.h"
#include "common/elements.h"
#include "common/memory.h"
#include "common/output.h"

#include <math.h>

COMMAND_SUITE(image_files);

static const image_slot PLANE = {"image 0", 2, false, "gpu", {100, 100, 1}, false};

static const png_kind KINDS[] = {
    {.colour_type = PNG_COLOR_TYPE_GRAY, .depth = 1, .channels = 1},
    {.colour_type = PNG_COLOR_TYPE_GRAY, .depth = 4, .channels = 1},
    {.colour_type = PNG_COLOR_TYPE_GRAY, .depth = 8, .channels = 1},
    {.colour_type = PNG_COLOR_TYPE_GRAY, .depth = 16, .channels = 1},
    {.colour_type = PNG_COLOR_TYPE_GRAY_ALPHA, .depth = 8, .channels = 2},
    {.colour_type = PNG_COLOR_TYPE_GRAY_ALPHA, .depth = 16, .channels = 2},
    {.colour_type = PNG_COLOR_TYPE_RGB, .depth = 8, .channels = 3},
    {.colour_type = PNG_COLOR_TYPE_RGB, .depth = 16, .channels = 3},
    {.colour_type = PNG_COLOR_TYPE_RGBA, .depth = 8, .channels = 4},
    {.colour_type = PNG_COLOR_TYPE_RGBA, .depth = 16, .channels = 4},
    {.colour_type = PNG_COLOR_TYPE_PALETTE, .depth = 2, .channels = 1},
    {.colour_type = PNG_COLOR_TYPE_PALETTE, .depth = 8, .channels = 1},
};

static void expect_samples_arrive(png_kind kind) {
    uint16_t samples[PNG_TEST_PIXELS * 4];
    uint32_t largest = (1U << kind.depth) - 1;
    bool is_opaque = kind.depth == 16 && kind.channels == 4;
    elements_randomize(TWQ_TYPE_U16, samples, COUNT(samples), 1);
    for (size_t i = 0; i < COUNT(samples); i++) {
        samples[i] = (uint16_t)(is_opaque && i % 4 == 3 ? largest : samples[i] & largest);
    }
    write_png("in", kind, samples);
    file_texels file;
    npy_array array;
    cr_assert_eq(image_file_read("in", &PLANE, &file, &array), 0);
    bool has_palette = kind.colour_type == PNG_COLOR_TYPE_PALETTE;
    cr_assert(file.size.x == PNG_TEST_WIDTH && file.size.y == PNG_TEST_HEIGHT);
    cr_assert_eq(file.channels, has_palette ? 4 : kind.channels);
    cr_assert_eq(file.type, kind.depth == 16 ? TWQ_TYPE_U16 : TWQ_TYPE_U8);
    for (size_t i = 0; i < (size_t)PNG_TEST_PIXELS * file.channels; i++) {
        double expected = kind.depth < 8 ? samples[i] * 255.0 / largest : samples[i];
        expected = has_palette ? (uint8_t)(samples[i / 4] + i % 4 * PALETTE_STEP) : expected;
        cr_assert_eq(element_get(file.type, file.elements, i), expected,
                     "colour type %d, depth %d, gamma %g, sample %zu", kind.colour_type, kind.depth,
                     kind.gamma, i);
    }
    free(file.elements);
}

Test(image_files, every_kind_of_png_arrives_as_it_is_stored) {
    static const double GAMMAS[] = {0, 1, 0.45455, 0.25};
    for (size_t i = 0; i < COUNT(KINDS) * COUNT(GAMMAS) * 2; i++) {
        png_kind kind = KINDS[i % COUNT(KINDS)];
        kind.gamma = GAMMAS[i / COUNT(KINDS) / 2];
        kind.is_interlaced = i / COUNT(KINDS) % 2;
        expect_samples_arrive(kind);
    }
}

Test(image_files, translucent_16_bit_rgba_is_scaled_to_8_bits_or_refused) {
    uint16_t samples[PNG_TEST_PIXELS * 4];
    elements_randomize(TWQ_TYPE_U16, samples, COUNT(samples), 1);
    samples[3] = 0;
    image_slot narrow = PLANE;
    narrow.keeps_8_bits = true;
    cr_assert_not_null(freopen("messages", "w", stderr));
    png_kind kind = {.colour_type = PNG_COLOR_TYPE_RGBA, .depth = 16, .channels = 4, .gamma = 1};
    write_png("in", kind, samples);
    file_texels file;
    npy_array array;
    cr_assert_eq(image_file_read("in", &narrow, &file, &array), 0);
    for (size_t i = 0; i < COUNT(samples); i++) {
        cr_assert_eq(element_get(file.type, file.elements, i), round(samples[i] / 257.0), "sample %zu", i);
    }
    free(file.elements);
    cr_expect_eq(image_file_read("in", &PLANE, &file, &array), 1);
    free(file.elements);
    kind.is_interlaced = true;
    write_png("in", kind, samples);
    cr_expect_eq(image_file_read("in", &narrow, &file, &array), 1);
    free(file.elements);
    fflush(stderr);
    EXPECT_IN(get_file("messages", NULL), "save it as .npy");
}

Test(image_files, a_transparent_colour_stays_in_16_bits) {
    const uint16_t samples[PNG_TEST_PIXELS * 3] = {1000, 2000, 60000, 1000, 2000, 3};
    write_png("in",
              (png_kind){.colour_type = PNG_COLOR_TYPE_RGB, .depth = 16, .channels = 3, .has_key = true},
              samples);
    file_texels file;
    npy_array array;
    cr_assert_eq(image_file_read("in", &PLANE, &file, &array), 0);
    const uint16_t expected[] = {1000, 2000, 60000, 0, 1000, 2000, 3, 65535};
    cr_expect_arr_eq(file.elements, expected, sizeof expected);
    free(file.elements);
}

Test(image_files, a_png_is_saved_exactly_whatever_its_alpha) {
    uint16_t wide[PNG_TEST_PIXELS * 4];
    uint16_t narrow[COUNT(wide)];
    uint8_t bytes[COUNT(wide)];
    for (size_t i = 0; i < COUNT(wide); i++) {
        wide[i] = (uint16_t)(i * i); /* smooth enough that a filter would be chosen */
        bytes[i] = (uint8_t)wide[i];
        narrow[i] = bytes[i];
    }
    cr_assert_eq(output_claim("--save", "out.png"), 0);
    for (uint32_t channels = 1; channels <= 4; channels *= 2) {
        png_pixels pixels = {PNG_TEST_WIDTH, PNG_TEST_HEIGHT, TWQ_TYPE_U16, channels, (char *)wide};
        cr_assert_eq(png_file_write("out.png", &pixels), 0);
        expect_png("out.png", 16, channels, wide);
        pixels.type = TWQ_TYPE_U8;
        pixels.samples = (char *)bytes;
        cr_assert_eq(png_file_write("out.png", &pixels), 0);
        expect_png("out.png", 8, channels, narrow);
    }
}

Test(image_files, a_png_that_is_cut_short_is_refused) {
    uint16_t samples[PNG_TEST_PIXELS * 4];
    elements_randomize(TWQ_TYPE_U16, samples, COUNT(samples), 1);
    write_png("whole.png",
              (png_kind){.colour_type = PNG_COLOR_TYPE_GRAY_ALPHA,
                         .depth = 16,
                         .channels = 2,
                         .is_interlaced = true,
                         .gamma = 1},
              samples);
    size_t size = 0;
    const char *whole = get_file("whole.png", &size);
    cr_assert_not_null(freopen("messages", "w", stderr));
    for (size_t kept = 0; kept + 32 < size; kept += kept < 80 ? 1 : 50) {
        folder_write_bytes("cut.png", whole, kept);
        file_texels file;
        npy_array array;
        cr_expect_eq(image_file_read("cut.png", &PLANE, &file, &array), 1, "%zu bytes", kept);
        free(file.elements);
    }
}

static const texel_format R8 = {TWQ_FORMAT_R8, 1, TWQ_TYPE_U8, TWQ_TYPE_F32, 255};
static const texel_format RG8 = {TWQ_FORMAT_RG8, 2, TWQ_TYPE_U8, TWQ_TYPE_F32, 255};
static const texel_format RGBA8 = {TWQ_FORMAT_RGBA8, 4, TWQ_TYPE_U8, TWQ_TYPE_F32, 255};
static const texel_format RGBA16 = {TWQ_FORMAT_RGBA16, 4, TWQ_TYPE_U16, TWQ_TYPE_F32, 65535};
static const texel_format R8_SNORM = {TWQ_FORMAT_R8_SNORM, 1, TWQ_TYPE_I8, TWQ_TYPE_F32, 127};
static const texel_format R16F = {TWQ_FORMAT_R16F, 1, TWQ_TYPE_F16, TWQ_TYPE_F32, 0};
static const texel_format RGBA32F = {TWQ_FORMAT_RGBA32F, 4, TWQ_TYPE_F32, TWQ_TYPE_F32, 0};
static const texel_format RGBA8UI = {TWQ_FORMAT_RGBA8UI, 4, TWQ_TYPE_U8, TWQ_TYPE_U32, 0};
static const texel_format R32I = {TWQ_FORMAT_R32I, 1, TWQ_TYPE_I32, TWQ_TYPE_I32, 0};

typedef enum origin { PNG, NPY, BOOLEANS } origin;

/* One texel of a file, and either what it becomes or the words of its refusal. */
typedef struct conversion {
    origin from;
    twq_type type;
    uint32_t channels;
    double elements[4];
    const texel_format *format;
    double stored[4];
    const char *refusal;
} conversion;

static const conversion CONVERSIONS[] = {
    {PNG, TWQ_TYPE_U8, 1, {7}, &RGBA8, {7, 7, 7, 255}, NULL},
    {PNG, TWQ_TYPE_U8, 1, {7}, &RG8, {7, 255}, NULL},
    {PNG, TWQ_TYPE_U8, 2, {7, 9}, &RGBA16, {1799, 1799, 1799, 2313}, NULL},
    {PNG, TWQ_TYPE_U16, 3, {128, 129, 65535}, &RGBA8, {0, 1, 255, 255}, NULL},
    {PNG, TWQ_TYPE_U8, 3, {0, 51, 255}, &RGBA32F, {0, 0.2F, 1, 1}, NULL},
    {PNG, TWQ_TYPE_U8, 3, {1, 2, 3}, &RGBA8UI, {1, 2, 3, 255}, NULL},
    {PNG, TWQ_TYPE_U8, 4, {7, 7, 7, 255}, &R8, {7}, NULL},
    {PNG, TWQ_TYPE_U16, 1, {40000}, &R32I, {40000}, NULL},
    {NPY, TWQ_TYPE_U8, 2, {7, 9}, &RGBA8, {7, 9, 0, 255}, NULL},
    {NPY, TWQ_TYPE_I64, 3, {0, 1, 255}, &RGBA8, {0, 1, 255, 255}, NULL},
    {NPY, TWQ_TYPE_I64, 1, {-300}, &R16F, {-300}, NULL},
    {NPY, TWQ_TYPE_F64, 1, {0.2}, &R8, {51}, NULL},
    {NPY, TWQ_TYPE_F32, 1, {-1}, &R8_SNORM, {-127}, NULL},
    {NPY, TWQ_TYPE_F64, 3, {0.1, -INFINITY, 1e30}, &RGBA32F, {0.1F, -INFINITY, 1e30F, 1}, NULL},
    {NPY, TWQ_TYPE_F64, 1, {-2147483648.0}, &R32I, {-2147483648.0}, NULL},
    {BOOLEANS, TWQ_TYPE_U8, 1, {1}, &R8, {255}, NULL},
    {BOOLEANS, TWQ_TYPE_U8, 1, {1}, &R16F, {1}, NULL},
    {PNG, TWQ_TYPE_U8, 3, {7, 7, 8}, &R8, {0}, "has 3 channels, but image 0 is r8"},
    {PNG, TWQ_TYPE_U8, 2, {7, 254}, &R8, {0}, "has 2 channels"},
    {PNG, TWQ_TYPE_U8, 1, {7}, &R8_SNORM, {0}, "black could be 0 or -1"},
    {NPY, TWQ_TYPE_U8, 1, {7}, &R16F, {0}, "white could be 1"},
    {NPY,
     TWQ_TYPE_F32,
     1,
     {200},
     &R8,
     {0},
     "200 at texel (0, 0), but image 0 is r8, which takes values from 0 to 1"},
    {NPY, TWQ_TYPE_F32, 1, {NAN}, &R8, {0}, "has nan"},
    {NPY, TWQ_TYPE_I32, 1, {-1}, &R8, {0}, "from 0 to 255"},
    {NPY, TWQ_TYPE_F32, 1, {70000}, &R16F, {0}, "to 65504"},
    {NPY, TWQ_TYPE_F32, 1, {0.5}, &R32I, {0}, "whole numbers"},
    {NPY, TWQ_TYPE_U32, 1, {2147483648.0}, &R32I, {0}, "to 2147483647"},
};

Test(image_files, a_file_is_converted_only_where_that_has_one_meaning) {
    for (const conversion *c = CONVERSIONS; c < CONVERSIONS + COUNT(CONVERSIONS); c++) {
        file_texels file = {"in",
                            c->from == PNG,
                            c->from == BOOLEANS,
                            c->type,
                            c->channels,
                            {1, 1, 1},
                            allocate(c->channels, twq_type_size(c->type))};
        for (size_t i = 0; i < c->channels; i++) {
            element_set(c->type, file.elements, i, c->elements[i]);
        }
        cr_assert_not_null(freopen("messages", "w", stderr));
        cr_assert_eq(texels_convert(&file, c->format, "image 0"), c->refusal != NULL, "case %td",
                     c - CONVERSIONS);
        fflush(stderr);
        EXPECT_IN(get_file("messages", NULL), c->refusal ? c->refusal : "");
        for (size_t i = 0; !c->refusal && i < c->format->channels; i++) {
            cr_expect_eq(element_get(c->format->stored_type, file.elements, i), c->stored[i],
                         "case %td, channel %zu", c - CONVERSIONS, i);
        }
        free(file.elements);
    }
}

Test(image_files, a_tolerance_counts_normalised_channels_from_0_to_1) {
    comparison c = compare_buffers(TWQ_TYPE_U8, "\x10\x20\x30", "\x10\x21\x32", 3,
                                   (tolerance){.absolute = 0.004, .steps = 255});
    cr_expect(c.differing == 1 && c.first == 2);
    cr_expect_float_eq(c.largest_absolute, 2.0 / 255, 1e-12);
}

Test(image_files, a_sampler_is_spelled_in_any_order) {
    static const char *const spellings[][2] = {
        {"Repeat,linear", "linear,repeat"},
        {"white", "nearest,border,white"},
        {"mirror,border", "nearest,mirror,border,transparent"},
        {"clamp,clamp,repeat", "nearest,clamp,clamp,repeat"},
    };
    for (size_t i = 0; i < COUNT(spellings); i++) {
        twq_sampler sampler;
        cr_assert_eq(sampler_parse(spellings[i][0], &sampler), 0);
        short_text text = sampler_text(sampler);
        cr_expect_str_eq(text.text, spellings[i][1]);
    }
}
