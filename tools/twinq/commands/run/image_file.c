#include "commands/run/image_file.h"

#include "commands/run/png_file.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/input.h"
#include "common/memory.h"

#include <inttypes.h>
#include <math.h>

/* This much of a file holds its header, which tells whether the rest is worth reading. */
enum { HEAD_BYTES = 128 * 1024, MAX_CHANNELS = 4 };

/* The axes of a slot's array, in NumPy's order. */
static const char *axes_of(const image_slot *slot) {
    static const char *const AXES[][2] = {
        {"width", ""},
        {"height x width", "layers x width"},
        {"depth x height x width", "layers x height x width"},
    };
    return AXES[slot->rank - 1][slot->is_layered];
}

int image_check_size(const image_slot *slot, const char *source, const uint64_t size[3]) {
    const uint32_t largest[] = {slot->largest.x, slot->largest.y, slot->largest.z};
    for (uint32_t i = 0; i < COUNT_OF(largest); i++) {
        bool is_layers = slot->is_layered && i + 1 == slot->rank;
        const char *name = is_layers ? "layer count" : (const char *[]){"width", "height", "depth"}[i];
        if (size[i] == 0) {
            return fail("%s has a %s of 0, but an image cannot be empty", source, name);
        }
        if (size[i] > 1 && i >= slot->rank) {
            return fail("%s has a %s of %" PRIu64 ", but %s is %" PRIu32 "-D", source, name, size[i],
                        slot->label, slot->rank - slot->is_layered);
        }
        if (size[i] > largest[i]) {
            return fail("%s has a %s of %" PRIu64 ", but %s allows %" PRIu32 " for %s", source, name, size[i],
                        slot->device, largest[i], slot->label);
        }
    }
    return 0;
}

static int refuse_shape(const char *path, const image_slot *slot, const npy_array *array) {
    char *shape = format_text("%s", "");
    for (size_t i = 0; i < array->rank; i++) {
        append_text(&shape, "%s%" PRIu64, i ? ", " : "", array->shape[i]);
    }
    bool has_channels_first = array->rank == slot->rank + 1 && array->shape[0] <= MAX_CHANNELS;
    complain("%s has the shape (%s), but %s takes %s, and then optionally 1 to %d channels%s", path, shape,
             slot->label, axes_of(slot), MAX_CHANNELS,
             has_channels_first ? ": move them last with numpy.moveaxis(array, 0, -1)" : "");
    free(shape);
    return EXIT_FAILED;
}

static int measure_array(const image_slot *slot, const npy_array *array, file_texels *file,
                         uint64_t size[3]) {
    uint64_t channels = array->rank == slot->rank + 1 ? array->shape[slot->rank] : array->rank == slot->rank;
    if (channels < 1 || channels > MAX_CHANNELS) {
        return refuse_shape(file->path, slot, array);
    }
    for (uint32_t i = 0; i < slot->rank; i++) {
        size[i] = array->shape[slot->rank - 1 - i];
    }
    file->type = array->type;
    file->is_bool = array->is_bool;
    file->channels = (uint32_t)channels;
    return 0;
}

/* Tells the file's kind and size from its first bytes, and checks that the slot can take it. */
static int measure(const image_slot *slot, const char *bytes, size_t count, file_texels *file) {
    uint32_t width = 0;
    uint32_t height = 0;
    file->is_png = png_file_measure(bytes, count, &width, &height);
    uint64_t size[] = {file->is_png ? width : 1, file->is_png ? height : 1, 1};
    if (!file->is_png) {
        npy_array array;
        RETURN_IF_FAILED(npy_describe(file->path, bytes, count, &array));
        if (!array.type) {
            return fail("%s is neither a PNG nor a .npy file: convert it to one of those", file->path);
        }
        RETURN_IF_FAILED(measure_array(slot, &array, file, size));
    }
    RETURN_IF_FAILED(image_check_size(slot, file->path, size));
    file->size = twq_groups((uint32_t)size[0], (uint32_t)size[1], (uint32_t)size[2]);
    return 0;
}

static int measure_ahead(const image_slot *slot, file_texels *file) {
    char *head = allocate(HEAD_BYTES, 1);
    size_t count = input_peek(file->path, head, HEAD_BYTES);
    int status = count == HEAD_BYTES ? measure(slot, head, count, file) : 0;
    free(head);
    return status;
}

int image_file_read(const char *path, const image_slot *slot, file_texels *file, npy_array *array) {
    *file = (file_texels){.path = path};
    size_t count = 0;
    RETURN_IF_FAILED(measure_ahead(slot, file));
    RETURN_IF_FAILED(input_read(path, &file->elements, &count));
    RETURN_IF_FAILED(measure(slot, file->elements, count, file));
    if (!file->is_png) {
        return npy_decode(path, array, &file->elements, &count);
    }
    png_pixels pixels;
    int status = png_file_decode(path, file->elements, count, slot->keeps_8_bits, &pixels);
    free(file->elements);
    file->elements = pixels.samples;
    file->type = pixels.type;
    file->channels = pixels.channels;
    return status;
}

bool png_is_named(const char *path) {
    return has_extension(path, ".png");
}

int image_file_check_name(const char *path, const char *label, twq_size3 size) {
    static const char *const OTHERS[] = {".jpg", ".jpeg", ".bmp", ".gif", ".tga", ".tif", ".tiff", ".webp",
                                         ".ppm", ".pgm",  ".exr", ".hdr", ".dds", ".ktx", ".ktx2", ".npz"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++) {
        if (has_extension(path, OTHERS[i])) {
            return usage_error("--save: %s can be saved as .png, .npy or raw bytes, but not as %s", label,
                               OTHERS[i]);
        }
    }
    if (png_is_named(path) && size.z > 1) {
        return usage_error("--save: %s is %s, which a PNG file cannot hold: save it as .npy", label,
                           size3_text(size).text);
    }
    return 0;
}

static twq_type choose_sample_type(const texel_format *format, const char *texels, size_t count,
                                   bool prefers_16_bits) {
    twq_type stored = format->stored_type;
    if (!type_is_real(stored) && twq_type_size(stored) <= sizeof(uint16_t)) {
        return twq_type_size(stored) == 1 ? TWQ_TYPE_U8 : TWQ_TYPE_U16;
    }
    for (size_t i = 0; !type_is_real(stored) && !prefers_16_bits && i < count; i++) {
        prefers_16_bits = element_get(stored, texels, i) > UINT8_MAX;
    }
    return prefers_16_bits ? TWQ_TYPE_U16 : TWQ_TYPE_U8;
}

/* Turns the texels into the samples of `pixels`, and returns how many had to be clamped. */
static size_t quantize(const texel_format *format, const char *texels, size_t count,
                       const png_pixels *pixels) {
    double white = pixels->type == TWQ_TYPE_U8 ? UINT8_MAX : UINT16_MAX;
    double scale = format->shader_type == TWQ_TYPE_F32 ? white / fmax(format->steps, 1) : 1;
    size_t clamped = 0;
    for (size_t i = 0; i < count; i++) {
        double value = nearbyint(element_get(format->stored_type, texels, i) * scale);
        clamped += !(value >= 0 && value <= white);
        element_set(pixels->type, pixels->samples, i, fmin(fmax(value, 0), white));
    }
    return clamped;
}

int image_file_write_png(const char *path, const texel_format *format, twq_size3 size, const char *texels,
                         bool prefers_16_bits) {
    size_t count = texel_count(size) * format->channels;
    png_pixels pixels = {size.x, size.y, choose_sample_type(format, texels, count, prefers_16_bits),
                         format->channels, (char *)texels};
    if (pixels.type == format->stored_type) {
        return png_file_write(path, &pixels);
    }
    pixels.samples = allocate(count, twq_type_size(pixels.type));
    size_t clamped = quantize(format, texels, count, &pixels);
    if (clamped > 0) {
        complain("warning: %s: %zu of the %zu values are not within 0 to %d, and are clamped; a .npy file "
                 "would keep them",
                 path, clamped, count, format->shader_type == TWQ_TYPE_F32 ? 1 : UINT16_MAX);
    }
    int status = png_file_write(path, &pixels);
    free(pixels.samples);
    return status;
}
