/* What twinq refuses of images, their commands and their bindings. A refusal must have no effect. */
#include "model.h"

#define CREATE_FAILS(status, words, ...) \
    FAILS(twq_image_create(f->device, TWQ_DESC(twq_image_desc, __VA_ARGS__), &image), status, words)

#define INVALID(call, words) FAILS(call, TWQ_ERROR_INVALID, words)

static void refuse_images(fixture *f, const twq_image_limits *limits) {
    twq_image *image = NULL;
    const twq_format r8 = TWQ_FORMAT_R8;
    CREATE_FAILS(TWQ_ERROR_INVALID, "image \"sky\": format is 0", .width = 1, .label = "sky");
    CREATE_FAILS(TWQ_ERROR_INVALID, "format is 1000", .format = 1000, .width = 1);
    CREATE_FAILS(TWQ_ERROR_INVALID, "width is 0", .format = r8);
    CREATE_FAILS(TWQ_ERROR_INVALID, "height is 0", .format = r8, .width = 1, .depth = 2);
    CREATE_FAILS(TWQ_ERROR_INVALID, "array", .format = r8, .width = 1, .height = 1, .depth = 1, .layers = 1);
    CREATE_FAILS(TWQ_ERROR_INVALID, "at most 3", .format = r8, .width = 2, .height = 7, .layers = 64,
                 .levels = 4);
    CREATE_FAILS(TWQ_ERROR_LIMIT, "max_size_1d", .format = r8, .width = UINT32_MAX, .levels = 32);
    CREATE_FAILS(TWQ_ERROR_LIMIT, "max_size_2d", .format = r8, .width = 1, .height = limits->max_size_2d + 1);
    CREATE_FAILS(TWQ_ERROR_LIMIT, "max_size_3d", .format = r8, .width = 1, .height = 1,
                 .depth = limits->max_size_3d + 1);
    CREATE_FAILS(TWQ_ERROR_LIMIT, "max_layers", .format = r8, .width = 1, .layers = limits->max_layers + 1);
    twq_status status =
        twq_image_create(f->device,
                         TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_RGBA32F, .width = limits->max_size_2d,
                                  .height = limits->max_size_2d, .layers = limits->max_layers),
                         &image);
    cr_assert(status == TWQ_ERROR_LIMIT || status == TWQ_ERROR_OUT_OF_DEVICE_MEMORY, "%s", twq_last_error());
    cr_assert_null(image);
}

/* The model is 8 x 4 texels of 4 bytes, with two levels. */
static void refuse_commands(fixture *f, twq_queue *queue, const model *m, twq_image *narrow) {
    uint8_t data[128] = {0};
    twq_range range = twq_whole(make_buffer(f, data, sizeof data));
    twq_region whole = twq_level(m->image, 0);
    twq_region corner = {.image = m->image, .size = {2, 2, 1}};
    INVALID(twq_image_write(queue, twq_level(NULL, 0), data, 0), "has no image");
    INVALID(twq_image_write(queue, twq_level(m->image, 2), data, 8), "the last level of image \"sky\" is 1");
    INVALID(twq_image_write(queue, whole, data, 127), "have 128 bytes");
    INVALID(twq_image_write(queue, whole, NULL, 128), "data is NULL");
    INVALID(twq_image_clear(queue, (twq_region){m->image, 0, {UINT32_MAX, 0, 0}, {2, 1, 1}, 0}, NULL, 0),
            "8 x 4 x 1");
    INVALID(twq_image_clear(queue, (twq_region){m->image, 1, {0, 0, 1}, {1, 1, 1}, 0}, NULL, 0), "4 x 2 x 1");
    INVALID(twq_image_clear(queue, (twq_region){m->image, 0, {0}, {2, 2, 0}, 0}, NULL, 0), "must be 1");
    INVALID(twq_image_clear(queue, (twq_region){m->image, 0, {0}, {1, 1, 1}, 1}, NULL, 0), "reserved");
    INVALID(twq_image_clear(queue, whole, data, 16), "has 4 bytes");
    INVALID(twq_image_clear(queue, whole, NULL, 4), "texel is NULL");
    INVALID(twq_copy_to_image(queue, whole, range, 31), "row_bytes is 31");
    INVALID(twq_copy_to_image(queue, whole, range, 33), "too few for 4 rows");
    INVALID(twq_copy_to_image(queue, corner, range, UINT64_MAX - 3), "too few");
    INVALID(twq_copy_from_image(queue, twq_part(range.buffer, 1, 128), whole, 0), "has 128 bytes");
    INVALID(twq_image_copy(queue, whole, corner), "the source has 2 x 2 x 1");
    INVALID(twq_image_copy(queue, (twq_region){m->image, 0, {1, 1, 0}, corner.size, 0}, corner), "overlap");
    INVALID(twq_image_copy(queue, corner, twq_level(narrow, 0)), "does not convert");

    twq_region empty = {.image = m->image, .offset.x = 8, .size = {0, 4, 1}};
    OK(twq_image_write(queue, empty, NULL, 0));
    OK(twq_image_clear(queue, empty, NULL, 0));
    OK(twq_copy_to_image(queue, empty, twq_part(range.buffer, 0, 0), 0));
    OK(twq_image_copy(queue, empty, empty));
}

static void refuse_in_a_graph(fixture *f, const model *m, twq_image *narrow) {
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    uint8_t data[128];
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    refuse_commands(f, recorder, m, narrow);
    INVALID(twq_image_read(recorder, data, twq_level(m->image, 0), sizeof data), "twq_copy_from_image");
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    twq_graph_destroy(graph);
}

enum { STORED, COMBINED, SAMPLED, SAMPLER, TEXELS, PLAIN, UNUSED, FLOATS, SLOTS };

static const char every_kind[] =
    "#version 450\n"
    "layout(binding = 0, r32ui) uniform uimage2D stored;"
    "layout(binding = 1) uniform usampler2D combined;"
    "layout(binding = 2) uniform utexture2D sampled;"
    "layout(binding = 3) uniform sampler alone;"
    "layout(binding = 4) uniform usamplerBuffer texels;"
    "layout(binding = 5) buffer B { uint plain; };"
    "layout(binding = 6) uniform sampler3D unused;"
    "layout(binding = 7) uniform texture2D floats;"
    "void main() { imageStore(stored, ivec2(0), textureLod(combined, vec2(0), 0) + texelFetch(texels, 0) +"
    "textureLod(usampler2D(sampled, alone), vec2(0), 0) + plain +"
    "uint(textureLod(sampler2D(floats, alone), vec2(0), 0).a)); }";

typedef struct arguments {
    twq_image_binding images[SLOTS];
    size_t image_count;
    twq_range ranges[SLOTS];
} arguments;

static twq_status launch(fixture *f, twq_kernel *kernel, const arguments *given) {
    return twq_launch(f->queue, kernel, twq_groups(1, 1, 1),
                      TWQ_DESC(twq_launch_desc, .bindings = given->ranges, .binding_count = SLOTS,
                               .images = given->images, .image_count = given->image_count));
}

#define LAUNCH_FAILS(change, status, words)            \
    do {                                               \
        arguments bad = good;                          \
        change;                                        \
        FAILS(launch(f, kernel, &bad), status, words); \
    } while (0)

#define MISBOUND(change, words) LAUNCH_FAILS(change, TWQ_ERROR_INVALID, words)

static void refuse_bindings(fixture *f, model *m, twq_image *narrow, uint64_t *random) {
    twq_kernel *kernel = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = every_kind));
    model input =
        model_open(f, (twq_image_desc){.format = TWQ_FORMAT_R32UI, .width = 1, .height = 1}, random);
    model row = model_open(f, (twq_image_desc){.format = TWQ_FORMAT_R32UI, .width = 1, .layers = 1}, random);
    twq_range words = twq_whole(make_buffer(f, (uint32_t[]){3, 0}, 8));
    const arguments good = {.images = {{STORED, .image = m->image},
                                       {COMBINED, .image = input.image},
                                       {SAMPLED, .image = input.image},
                                       {.slot = SAMPLER},
                                       {TEXELS, .format = TWQ_FORMAT_R32UI},
                                       {UNUSED, .image = row.image},
                                       {FLOATS, .image = narrow}},
                            .image_count = 7,
                            .ranges = {[TEXELS] = words, [PLAIN] = words}};
    MISBOUND(bad.image_count = 0, "slot 0 (\"stored\"): it takes a storage image, but `images` has no entry");
    MISBOUND(bad.image_count = 3, "it takes a sampler");
    MISBOUND(bad.image_count = 4, "declares no format");
    MISBOUND(bad.images[5].slot = SLOTS, "the kernel has 8 slots");
    MISBOUND(bad.images[5].slot = COMBINED, "images[1] and images[5] are both for slot 1");
    MISBOUND(bad.images[5].slot = PLAIN, "it takes a buffer");
    MISBOUND(bad.images[STORED].image = NULL, "has no image");
    MISBOUND(bad.images[STORED].image = row.image,
             "it is 1-D with layers, but the shader declares 2-D without");
    MISBOUND(bad.images[STORED].image = narrow, "its format is r8, but the shader declares r32ui");
    MISBOUND(bad.images[STORED].level = 2, "its last level is 1");
    MISBOUND(bad.images[STORED].level_count = 2, "must not set level_count");
    MISBOUND(bad.images[STORED].format = TWQ_FORMAT_R32UI, "must not set format");
    MISBOUND(bad.images[COMBINED].image = narrow, "is read as f32, but the shader's texels are u32");
    MISBOUND(bad.images[COMBINED].level_count = UINT32_MAX, "its last level is 0");
    MISBOUND(bad.images[COMBINED].sampler.address[2] = 4, "sampler.address is 4");
    MISBOUND(bad.images[SAMPLED].sampler.border = TWQ_BORDER_WHITE, "must not set sampler");
    MISBOUND(bad.images[SAMPLER].image = input.image, "must not set image");
    MISBOUND(bad.images[TEXELS].format = TWQ_FORMAT_R32F, "is read as f32");
    MISBOUND(bad.images[TEXELS].format = TWQ_FORMAT_RGBA32UI, "a texel of format rgba32ui has 16");
    LAUNCH_FAILS(bad.images[COMBINED].sampler.filter = TWQ_FILTER_LINEAR, TWQ_ERROR_UNSUPPORTED,
                 "linear filtering in format r32ui");
    LAUNCH_FAILS(bad.images[SAMPLER].sampler.level_filter = TWQ_FILTER_LINEAR, TWQ_ERROR_UNSUPPORTED,
                 "linear filtering in format r32ui");
    twq_sampler white = {.address = {TWQ_ADDRESS_BORDER}, .border = TWQ_BORDER_WHITE};
    LAUNCH_FAILS(bad.images[SAMPLER].sampler = white, TWQ_ERROR_UNSUPPORTED, "use two samplers");
    model_check(f, m, "refused launches");

    OK(launch(f, kernel, &good));
    uint32_t sum;
    memcpy(&sum, input.texels[0], sizeof sum);
    sum = 2 * sum + 7;
    memcpy(m->texels[0], &sum, sizeof sum);
    model_check(f, m, "the launch that they were changed from");
    model_close(&input);
    model_close(&row);
}

DEVICE_TEST(image_commands, bad_arguments_are_refused) {
    uint64_t random = 4;
    twq_image_limits limits = {.struct_size = sizeof limits};
    OK(twq_device_get_image_limits(f->device, &limits));
    refuse_images(f, &limits);
    model m = model_open(
        f, (twq_image_desc){.format = TWQ_FORMAT_R32UI, .width = 8, .height = 4, .levels = 2, .label = "sky"},
        &random);
    model narrow = model_open(f, (twq_image_desc){.format = TWQ_FORMAT_R8, .width = 2, .height = 2}, &random);
    refuse_commands(f, f->queue, &m, narrow.image);
    refuse_in_a_graph(f, &m, narrow.image);
    model_check(f, &m, "refused commands");
    if (f->info.features & TWQ_FEATURE_SHADERS) {
        refuse_bindings(f, &m, narrow.image, &random);
    }
    model_close(&m);
    model_close(&narrow);
}
