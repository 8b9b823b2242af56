/* The simplified API is made for display. It converts between gamma curves, and multiplies 16-bit colours by
 * their alpha. Two small edits of the file's bytes keep the samples from that: the chunks about colour are
 * dropped, and the header is made to call 16-bit pixels with alpha something else.
 *
 * A file is a signature and a list of chunks, of which the first is the header. A chunk is a length, a name
 * of four letters, the data and a checksum. Numbers are big-endian. */
#include "commands/run/png_file.h"

#include "common/errors.h"
#include "common/memory.h"
#include "common/output.h"

#include <limits.h>
#include <png.h>
#include <string.h>

#define SIGNATURE "\x89PNG\r\n\x1a\n"
#define CRC_POLYNOMIAL UINT32_C(0xedb88320)

enum { SIGNATURE_BYTES = 8, NAME_BYTES = 4, NAME_OFFSET = 4, CHUNK_OVERHEAD = 12 };

/* Where the header's fields lie in the file. */
enum {
    HEADER_NAME = 12,
    HEADER_WIDTH = 16,
    HEADER_HEIGHT = 20,
    HEADER_DEPTH = 24,
    HEADER_COLOUR_TYPE = 25,
    HEADER_INTERLACE = 28,
    HEADER_CHECKSUM = 29,
    HEADER_END = 33,
};

static uint32_t get_word(const char *bytes) {
    uint32_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap32(word);
}

static void set_word(char *bytes, uint32_t value) {
    uint32_t word = __builtin_bswap32(value);
    memcpy(bytes, &word, sizeof word);
}

static uint32_t header_checksum(const char *file) {
    uint32_t crc = UINT32_MAX;
    for (size_t i = HEADER_NAME; i < HEADER_CHECKSUM; i++) {
        crc ^= (unsigned char)file[i];
        for (int bit = 0; bit < CHAR_BIT; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
        }
    }
    return ~crc;
}

/* Makes the header describe the same rows of bytes as other pixels. */
static void relabel(char *file, uint32_t width, char depth, char colour_type) {
    set_word(file + HEADER_WIDTH, width);
    file[HEADER_DEPTH] = depth;
    file[HEADER_COLOUR_TYPE] = colour_type;
    set_word(file + HEADER_CHECKSUM, header_checksum(file));
}

static bool is_about_colour(const char *name) {
    static const char *const NAMES[] = {"gAMA", "sRGB", "iCCP", "cHRM", "cICP"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (memcmp(name, NAMES[i], NAME_BYTES) == 0) {
            return true;
        }
    }
    return false;
}

/* Returns the size of the chunk at an offset, or 0 if the file ends before it does. */
static size_t chunk_size(const char *file, size_t size, size_t offset) {
    size_t rest = size - offset;
    bool is_whole = rest >= CHUNK_OVERHEAD && get_word(file + offset) <= rest - CHUNK_OVERHEAD;
    return is_whole ? (size_t)get_word(file + offset) + CHUNK_OVERHEAD : 0;
}

/* Returns the file's new size. A chunk that is cut short stays, for libpng to report. */
static size_t drop_colour_chunks(char *file, size_t size) {
    size_t kept = SIGNATURE_BYTES;
    for (size_t next = SIGNATURE_BYTES; next < size;) {
        size_t whole = chunk_size(file, size, next);
        size_t length = whole ? whole : size - next;
        if (!whole || !is_about_colour(file + next + NAME_OFFSET)) {
            memmove(file + kept, file + next, length);
            kept += length;
        }
        next += length;
    }
    return kept;
}

/* A file with no alpha channel may name one colour as transparent. Returns its samples, or NULL. */
static const char *find_colour_key(const char *file, size_t size, size_t key_bytes) {
    for (size_t next = SIGNATURE_BYTES; chunk_size(file, size, next); next += chunk_size(file, size, next)) {
        if (memcmp(file + next + NAME_OFFSET, "tRNS", NAME_BYTES) == 0 &&
            get_word(file + next) == key_bytes) {
            return file + next + NAME_OFFSET + NAME_BYTES;
        }
    }
    return NULL;
}

bool png_file_measure(const char *file, size_t size, uint32_t *width, uint32_t *height) {
    if (size < HEADER_END || memcmp(file, SIGNATURE, SIGNATURE_BYTES) != 0 ||
        memcmp(file + HEADER_NAME, "IHDR", NAME_BYTES) != 0) {
        return false;
    }
    *width = get_word(file + HEADER_WIDTH);
    *height = get_word(file + HEADER_HEIGHT);
    return true;
}

static size_t sample_count(const png_pixels *pixels) {
    return (size_t)pixels->width * pixels->height * pixels->channels;
}

static bool has_wide_alpha(const png_pixels *pixels) {
    return pixels->type == TWQ_TYPE_U16 && pixels->channels % 2 == 0;
}

/* `narrows` asks for 8 bits from a 16-bit file, which libpng does not multiply by alpha. */
static int read_pixels(const char *path, const char *file, size_t size, bool narrows, png_pixels *pixels) {
    png_image image = {.version = PNG_IMAGE_VERSION};
    if (png_image_begin_read_from_memory(&image, file, size)) {
        image.format &= ~(PNG_FORMAT_FLAG_COLORMAP | (narrows ? PNG_FORMAT_FLAG_LINEAR : 0));
        image.flags |= narrows ? PNG_IMAGE_FLAG_16BIT_sRGB : 0; /* so both sides have the same gamma */
        *pixels = (png_pixels){.width = image.width,
                               .height = image.height,
                               .type = image.format & PNG_FORMAT_FLAG_LINEAR ? TWQ_TYPE_U16 : TWQ_TYPE_U8,
                               .channels = PNG_IMAGE_PIXEL_CHANNELS(image.format)};
        pixels->samples = allocate(sample_count(pixels), twq_type_size(pixels->type));
        if (png_image_finish_read(&image, NULL, pixels->samples, 0, NULL)) {
            return 0;
        }
    }
    return fail("%s is damaged or cut short: libpng says \"%s\"", path, image.message);
}

/* Gives the transparent pixels of a 16-bit file their colour back, which libpng has multiplied by 0. */
static void restore_colour_key(const char *key, const png_pixels *pixels) {
    uint16_t *samples = (uint16_t *)pixels->samples;
    for (uint16_t *pixel = samples; pixel < samples + sample_count(pixels); pixel += pixels->channels) {
        for (size_t i = 0; pixel[pixels->channels - 1] == 0 && i + 1 < pixels->channels; i++) {
            pixel[i] = (uint16_t)((uint8_t)key[2 * i] << CHAR_BIT | (uint8_t)key[2 * i + 1]);
        }
    }
}

static bool is_opaque(const png_pixels *pixels) {
    const uint16_t *samples = (const uint16_t *)pixels->samples;
    for (size_t i = pixels->channels - 1; i < sample_count(pixels); i += pixels->channels) {
        if (samples[i] != UINT16_MAX) {
            return false;
        }
    }
    return true;
}

/* Replaces 16-bit pixels whose colours libpng has multiplied by alpha with the file's own, in 8 bits. Some
 * versions of libpng scramble an interlaced file when they narrow it. */
static int read_again_narrowed(const char *path, const char *file, size_t size, bool may_narrow,
                               png_pixels *pixels) {
    if (!may_narrow || file[HEADER_INTERLACE]) {
        return fail("%s is 16-bit RGBA with pixels that are not opaque, which libpng reads exactly only into "
                    "rgba8, and only if it is not interlaced: save it as .npy",
                    path);
    }
    free(pixels->samples);
    pixels->samples = NULL;
    return read_pixels(path, file, size, true, pixels);
}

int png_file_decode(const char *path, char *file, size_t size, bool may_narrow, png_pixels *pixels) {
    *pixels = (png_pixels){0};
    /* Rows are filtered by the number of bytes in a pixel, so 16-bit grey with alpha can pass as 8-bit RGBA.
     * No other kind of pixel has the eight bytes of 16-bit RGBA. */
    bool is_relabelled = file[HEADER_DEPTH] == 16 && file[HEADER_COLOUR_TYPE] == PNG_COLOR_TYPE_GRAY_ALPHA &&
                         get_word(file + HEADER_CHECKSUM) == header_checksum(file);
    if (is_relabelled) {
        relabel(file, get_word(file + HEADER_WIDTH), 8, PNG_COLOR_TYPE_RGBA);
    }
    size = drop_colour_chunks(file, size);
    RETURN_IF_FAILED(read_pixels(path, file, size, false, pixels));
    if (is_relabelled) {
        pixels->type = TWQ_TYPE_U16;
        pixels->channels = 2;
        uint16_t *samples = (uint16_t *)pixels->samples;
        for (size_t i = 0; i < sample_count(pixels); i++) {
            samples[i] = __builtin_bswap16(samples[i]);
        }
        return 0;
    }
    if (!has_wide_alpha(pixels) || is_opaque(pixels)) {
        return 0;
    }
    bool has_key = !(file[HEADER_COLOUR_TYPE] & PNG_COLOR_MASK_ALPHA);
    const char *key = has_key ? find_colour_key(file, size, (pixels->channels - 1) * sizeof(uint16_t)) : NULL;
    if (key) {
        restore_colour_key(key, pixels);
        return 0;
    }
    return read_again_narrowed(path, file, size, may_narrow, pixels);
}

int png_file_write(const char *path, const png_pixels *pixels) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = pixels->width,
                       .height = pixels->height,
                       .format = (pixels->channels > 2 ? PNG_FORMAT_FLAG_COLOR : 0) |
                                 (pixels->channels % 2 ? 0 : PNG_FORMAT_FLAG_ALPHA) |
                                 (pixels->type == TWQ_TYPE_U16 ? PNG_FORMAT_FLAG_LINEAR : 0)};
    if (has_wide_alpha(pixels)) {
        /* Each sample passes as a grey pixel. The flag turns the filters off, which would go by its size. */
        image.width *= pixels->channels;
        image.format = PNG_FORMAT_LINEAR_Y;
        image.flags = PNG_IMAGE_FLAG_FAST;
    }
    /* This is ample for data that does not compress. libpng's own estimate overflows at 4 GiB. */
    png_alloc_size_t size = 2 * (sample_count(pixels) * twq_type_size(pixels->type) + pixels->height) + KIB;
    char *file = allocate(size, 1);
    int status = 0;
    if (png_image_write_to_memory(&image, file, &size, false, pixels->samples, 0, NULL)) {
        if (has_wide_alpha(pixels)) {
            relabel(file, pixels->width, 16,
                    pixels->channels > 2 ? PNG_COLOR_TYPE_RGBA : PNG_COLOR_TYPE_GRAY_ALPHA);
        }
        status = output_write(path, file, drop_colour_chunks(file, size));
    } else {
        status = fail("cannot write %s: libpng says \"%s\"", path, image.message);
    }
    free(file);
    return status;
}
