/* Sends every format through loads, stores, fetches and nearest sampling, in images and in texel buffers. */
#include "conformance/image_trial.h"

enum { WIDTH = 19, HEIGHT = 11, BUFFER_TEXELS = 201, GUARD_BYTES = 512, KINDS = 3 };

/* The spellings for floats, unsigned and signed integers. */
static const char *const prefixes[KINDS] = {"", "u", "i"};
static const char *const conversions[KINDS] = {"uintBitsToFloat", "uvec4", "ivec4"};

static size_t kind_of(model_format format) {
    return format.meaning == AS_UNSIGNED ? 1 : 2 * (size_t)(format.meaning == AS_SIGNED);
}

/* The images of a shader for storage are in the slots from 1 on, and each has these two statements. */
enum { LOAD, STORE, STORAGE_STATEMENTS };

/* Declares one image for each format, which is TWQ_FORMAT_NONE for one without a format. */
static twq_kernel *compile_storage(image_trial *t, size_t kind, const twq_format *formats, size_t count,
                                   bool is_buffer) {
    char declarations[512] = "";
    char statements[512] = "";
    const char *at = is_buffer ? "at.x" : "at.xy";
    for (size_t i = 0; i < count; i++) {
        size_t used = strlen(declarations);
        snprintf(declarations + used, sizeof declarations - used,
                 "layout(binding = %zu%s%s) uniform %simage%s image%zu;\n", i + 1, formats[i] ? ", " : "",
                 formats[i] ? twq_format_name(formats[i]) : "", prefixes[kind], is_buffer ? "Buffer" : "2D",
                 i);
        used = strlen(statements);
        snprintf(statements + used, sizeof statements - used,
                 "value = bits(imageLoad(image%zu, %s))\nimageStore(image%zu, %s, %s(value))\n", i, at, i, at,
                 conversions[kind]);
    }
    return trial_compile(t, declarations, statements, "WithoutFormat");
}

static void try_storage(image_trial *t, twq_kernel *kernel, uint32_t number, trial_image *image,
                        const char *how) {
    const char *name = twq_format_name(image->model.format.format);
    t->random = image->model.format.format;
    trial_aim(t, &image->model, 0);
    trial_run(t, kernel, number * STORAGE_STATEMENTS + LOAD, "%s load of %s", how, name);
    trial_expect_fetches(t, &image->model);
    trial_plan_stores(t, &image->model);
    trial_run(t, kernel, number * STORAGE_STATEMENTS + STORE, "%s store of %s", how, name);
    trial_expect_image(t, image);
}

/* A format's random numbers do not depend on which other formats the device has. */
static trial_image make_image(image_trial *t, twq_format format) {
    t->random = format;
    return trial_image_create(t, (twq_image_desc){.format = format, .width = WIDTH, .height = HEIGHT}, false);
}

/* Three formats in a row differ only in their number of channels, and share a shader. */
static void try_declared_formats(image_trial *t, twq_format first) {
    twq_format formats[3];
    trial_image images[3];
    uint32_t count = 0;
    trial_unbind(t);
    for (twq_format format = first; format < first + COUNT(formats); format++) {
        if ((trial_format_uses(t, format) & TWQ_FORMAT_CAN_STORE) &&
            model_format_of(format).meaning != AS_SRGB) {
            formats[count] = format;
            images[count] = make_image(t, format);
            trial_bind(t, (twq_image_binding){.slot = count + 1, .image = images[count].image});
            count++;
        }
    }
    twq_kernel *kernel =
        count ? compile_storage(t, kind_of(model_format_of(first)), formats, count, false) : NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (kernel) {
            try_storage(t, kernel, i, &images[i], "declared");
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        trial_image_destroy(&images[i]);
    }
    twq_kernel_destroy(kernel);
}

/* The shaders for one kind of number, which take any format of that kind. */
typedef struct format_kernels {
    twq_kernel *sampled;
    twq_kernel *storage;
    twq_kernel *fetched_texels;
    twq_kernel *storage_texels;
} format_kernels;

static void try_sampled(image_trial *t, twq_kernel *kernel, const trial_image *image) {
    const char *name = twq_format_name(image->model.format.format);
    trial_aim(t, &image->model, 0);
    trial_run(t, kernel, 0, "fetch of %s", name);
    trial_expect_fetches(t, &image->model);
    for (int32_t i = 0; i < TRIAL_PROBES; i++) {
        int32_t x = i % WIDTH;
        int32_t y = i / WIDTH % HEIGHT;
        t->probes[i] =
            (image_probe){{x, y}, .place = {((float)x + 0.5F) / WIDTH, ((float)y + 0.5F) / HEIGHT}};
    }
    trial_run(t, kernel, 1, "nearest sample of %s", name);
    trial_expect_fetches(t, &image->model);
}

/* The texels lie in the middle of a buffer, whose other bytes must stay as they are. */
static void try_texel_buffer(image_trial *t, twq_kernel *kernel, twq_format format, bool stores,
                             bool is_declared) {
    t->random = format;
    model_image model =
        model_create(&(twq_image_desc){.format = format, .width = BUFFER_TEXELS}, false, &t->random);
    size_t size = model_level_bytes(&model, 0);
    uint8_t guard[GUARD_BYTES];
    uint8_t whole[2 * GUARD_BYTES + BUFFER_TEXELS * 16];
    memset(guard, 0x3c, sizeof guard);
    memset(whole, 0x3c, sizeof whole);
    memcpy(whole + GUARD_BYTES, model.texels[0], size);
    twq_buffer *buffer = make_buffer(t->f, whole, sizeof whole);
    trial_unbind(t);
    t->ranges[1] = twq_part(buffer, GUARD_BYTES, size);
    if (!is_declared) {
        trial_bind(t, (twq_image_binding){.slot = 1, .format = format});
    }
    const char *how = is_declared ? "declared " : "";
    trial_aim(t, &model, 0);
    trial_run(t, kernel, LOAD, "%s from a buffer of %s%s", stores ? "load" : "fetch", how,
              twq_format_name(format));
    trial_expect_fetches(t, &model);
    if (stores) {
        trial_plan_stores(t, &model);
        trial_run(t, kernel, STORE, "store to a buffer of %s%s", how, twq_format_name(format));
        OK(twq_read(t->f->queue, whole, buffer, 0, sizeof whole));
        trial_expect_texels(t, &model, 0, whole + GUARD_BYTES);
        cr_expect(!memcmp(whole, guard, sizeof guard) &&
                      !memcmp(whole + GUARD_BYTES + size, guard, sizeof guard),
                  "%s, %s: it wrote outside its range", t->f->info.id, t->what);
    }
    model_free(&model);
}

static void try_format(image_trial *t, const format_kernels *kernels, twq_format format) {
    uint32_t uses = trial_format_uses(t, format);
    if (!trial_takes(t, format, 4)) {
        uses &= TWQ_FORMAT_CAN_SAMPLE;
    }
    if (uses & (TWQ_FORMAT_CAN_SAMPLE | TWQ_FORMAT_CAN_STORE)) {
        trial_image image = make_image(t, format);
        trial_unbind(t);
        trial_bind(t, (twq_image_binding){.slot = 1, .image = image.image});
        if (kernels->sampled && (uses & TWQ_FORMAT_CAN_SAMPLE)) {
            try_sampled(t, kernels->sampled, &image);
        }
        if (kernels->storage && (uses & TWQ_FORMAT_CAN_STORE) && image.model.format.meaning != AS_SRGB) {
            try_storage(t, kernels->storage, 0, &image, "formatless");
        }
        trial_image_destroy(&image);
    }
    if (kernels->fetched_texels && (uses & TWQ_FORMAT_CAN_FETCH_BUFFER)) {
        try_texel_buffer(t, kernels->fetched_texels, format, false, false);
    }
    if (kernels->storage_texels && (uses & TWQ_FORMAT_CAN_STORE_BUFFER) &&
        model_format_of(format).meaning != AS_SRGB) {
        try_texel_buffer(t, kernels->storage_texels, format, true, false);
    }
}

static void try_kind(image_trial *t, size_t kind) {
    const twq_format none = TWQ_FORMAT_NONE;
    char image[64];
    char buffer[64];
    /* `mediump` must make no difference. */
    snprintf(image, sizeof image, "layout(binding = 1) uniform mediump %ssampler2D image;", prefixes[kind]);
    snprintf(buffer, sizeof buffer, "layout(binding = 1) uniform %ssamplerBuffer texels;", prefixes[kind]);
    const format_kernels kernels = {
        trial_compile(t, image,
                      "value = bits(texelFetch(image, at.xy, 0))\nvalue = bits(texture(image, place.xy))",
                      NULL),
        compile_storage(t, kind, &none, 1, false),
        trial_compile(t, buffer, "value = bits(texelFetch(texels, at.x))", NULL),
        compile_storage(t, kind, &none, 1, true),
    };
    for (twq_format format = 1; twq_format_name(format); format++) {
        if (kind_of(model_format_of(format)) == kind) {
            try_format(t, &kernels, format);
        }
    }
    twq_kernel_destroy(kernels.sampled);
    twq_kernel_destroy(kernels.storage);
    twq_kernel_destroy(kernels.fetched_texels);
    twq_kernel_destroy(kernels.storage_texels);
}

void try_image_formats(image_trial *t) {
    for (size_t kind = 0; kind < KINDS; kind++) {
        try_kind(t, kind);
    }
    for (twq_format first = 1; twq_format_name(first); first += 3) {
        try_declared_formats(t, first);
    }
    const twq_format declared[] = {TWQ_FORMAT_RGBA8, TWQ_FORMAT_RG32I};
    for (const twq_format *format = declared; format < declared + COUNT(declared); format++) {
        twq_kernel *kernel = compile_storage(t, kind_of(model_format_of(*format)), format, 1, true);
        if (kernel) {
            try_texel_buffer(t, kernel, *format, true, true);
        }
        twq_kernel_destroy(kernel);
    }
}
