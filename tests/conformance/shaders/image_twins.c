/* Runs image shaders on both APIs of one GPU, and compares every bit of the results. Vulkan allows some
 * leeway in conversions and filters, so only the GPU itself is a reference for those bits. Without a GPU,
 * this checks that NVRTC compiles the shaders. */

#include "probe.h"

EMBEDDED_TEXT(twins_sampled_text);
EMBEDDED_TEXT(twins_stored_text);

enum { POSITIONS = 512, RESULTS = 12, LEVELS = 3, MOST_BYTES = 1 << 18, BUFFER_OFFSET = 48 };

typedef struct position {
    int32_t texel[4];
    float point[4];
    uint32_t value[4];
} position;

typedef struct shape {
    const char *name;
    const char *place; /* the swizzle of its coordinates, with the layer and without */
    const char *axes;
    twq_image_desc desc;
} shape;

static const shape shapes[] = {
    {"2D", "xy", "xy", {.width = 61, .height = 38}},
    {"1D", "x", "x", {.width = 1101}},
    {"1DArray", "xy", "x", {.width = 221, .layers = 5}},
    {"2DArray", "xyz", "xy", {.width = 37, .height = 22, .layers = 3}},
    {"3D", "xyz", "xyz", {.width = 27, .height = 19, .depth = 18}},
};

typedef struct variant {
    const shape *of;
    twq_type type;
    twq_format declared;
    bool samples;
} variant;

typedef struct variant_source {
    char texts[12][64];
    const char *defines[12];
    twq_kernel_desc desc;
} variant_source;

#define DEFINE(source, ...)                                                                              \
    ((void)snprintf((source)->texts[(source)->desc.define_count], sizeof *(source)->texts, __VA_ARGS__), \
     (source)->defines[(source)->desc.define_count] = (source)->texts[(source)->desc.define_count],      \
     (source)->desc.define_count++)

static void describe(variant v, variant_source *source) {
    const char *prefix = v.type == TWQ_TYPE_F32 ? "" : v.type == TWQ_TYPE_I32 ? "i" : "u";
    source->desc = *TWQ_DESC(twq_kernel_desc, .glsl = v.samples ? twins_sampled_text : twins_stored_text,
                             .defines = source->defines);
    DEFINE(source, "SAMPLER=%ssampler%s", prefix, v.of->name);
    DEFINE(source, "TEXTURE=%stexture%s", prefix, v.of->name);
    DEFINE(source, "IMAGE=%simage%s", prefix, v.of->name);
    DEFINE(source, "FETCHED_BUFFER=%ssamplerBuffer", prefix);
    DEFINE(source, "STORED_BUFFER=%simageBuffer", prefix);
    DEFINE(source, "VECTOR=%svec4", prefix);
    DEFINE(source, "BITS=%s", *prefix ? "uvec4" : "floatBitsToUint");
    DEFINE(source, "FROM_BITS=%s", *prefix ? "VECTOR" : "uintBitsToFloat");
    DEFINE(source, "PLACE=%s", v.of->place);
    DEFINE(source, "AXES=%s", v.of->axes);
    DEFINE(source, "GATHERS=%d", strcmp(v.of->axes, "xy") == 0);
    DEFINE(source, "FORMAT=%s%s", v.declared ? "," : " ", v.declared ? twq_format_name(v.declared) : "");
}

/* Each shape is sampled and stored. Only one shader has no declared format, since that takes longer. */
static void compile_variants(probe *t) {
    static const twq_format declared[COUNT(shapes)] = {TWQ_FORMAT_NONE, TWQ_FORMAT_R32F, TWQ_FORMAT_R8I,
                                                       TWQ_FORMAT_RG16UI, TWQ_FORMAT_RG32F};
    static const twq_type types[COUNT(shapes)] = {TWQ_TYPE_F32, TWQ_TYPE_F32, TWQ_TYPE_I32, TWQ_TYPE_U32,
                                                  TWQ_TYPE_F32};
    for (size_t i = 0; i < 2 * COUNT(shapes) && !t->optimized; i++) {
        variant v = {&shapes[i / 2], types[i / 2], declared[i / 2], .samples = i % 2};
        variant_source source;
        void *words = NULL;
        size_t size = 0;
        describe(v, &source);
        OK(twq_compile(t->f->context, &source.desc, TWQ_OUTPUT_SPIRV, NULL, &words, &size));
        probe_compile(t, &(probe_shader){v.of->name, .spirv = words, .spirv_size = size,
                                         .ptx_has = v.samples ? "tex.level" : "sust.p"});
        twq_free(words);
    }
}

Test(shaders, image_accesses_nvrtc) {
    probe_without_device(compile_variants);
}

static float random_between(uint64_t *state, float low, float high) {
    return low + (high - low) * (float)random_below(state, 1 << 24) / (1 << 24);
}

/* Any bits, a number near the range of a normalised channel, one that lies halfway, or a small integer. */
static uint32_t random_value(uint64_t *state) {
    static const uint32_t corners[] = {0x7fc00000, 0xffc12345, 0x7f800001, 0x7f800000, 0xff800000, 0x80000000,
                                       0x477ff000, 0x33000001, 0x3f000000, 0xbf000000, 1};
    switch (random_below(state, 6)) {
    case 0:
        return (uint32_t)random_next(state);
    case 1:
        return corners[random_below(state, COUNT(corners))];
    case 2:
        return float_bits(((float)random_below(state, 255) + random_between(state, 0.4F, 0.6F)) / 255);
    case 3:
        return (uint32_t)random_below(state, 600) - 300;
    default:
        return float_bits(random_between(state, -1.1F, 1.1F));
    }
}

/* No two positions name the same texel of level 1. An eighth of them lie outside the image, some by so much
 * that a coordinate would wrap if it lost its high bits. */
static void make_positions(uint64_t *state, twq_size3 size, bool samples, position *positions) {
    static const int32_t far[] = {1 << 16, 1 << 24, 1 << 28, 1 << 30, INT32_MIN, -2048, 2048};
    for (uint32_t i = 0; i < POSITIONS; i++) {
        position *p = &positions[i];
        *p = (position){.texel = {(int32_t)(i % size.x), (int32_t)(i / size.x % size.y),
                                  (int32_t)(i / size.x / size.y),
                                  (int32_t)(samples ? random_below(state, LEVELS) : i)}};
        for (int j = 0; j < 4; j++) {
            p->texel[j] += random_below(state, 32) == 0 ? far[random_below(state, COUNT(far))] : 0;
            p->point[j] =
                i % 2 ? random_between(state, -1.5F, 3) : (float)random_below(state, 48) / 16 - 0.5F;
            p->value[j] = random_value(state);
        }
    }
}

static twq_sampler random_sampler(uint64_t *state, bool filters) {
    twq_sampler sampler = {.filter = filters && random_below(state, 2),
                           .level_filter = filters && random_below(state, 2),
                           .border = (twq_border)random_below(state, 3)};
    for (int i = 0; i < 3; i++) {
        sampler.address[i] = (twq_address_mode)random_below(state, 4);
    }
    return sampler;
}

static twq_image *make_random_image(fixture *f, const shape *of, twq_format format, uint64_t *state) {
    static char data[MOST_BYTES];
    twq_image_desc desc = of->desc;
    twq_image *image = NULL;
    desc.struct_size = sizeof desc;
    desc.format = format;
    desc.levels = LEVELS;
    OK(twq_image_create(f->device, &desc, &image));
    for (uint32_t level = 0; level < LEVELS; level++) {
        twq_region region = twq_level(image, level);
        size_t size = twq_format_size(format) * region.size.x * region.size.y * region.size.z;
        random_bytes(state, data, size);
        OK(twq_image_write(f->queue, region, data, size));
    }
    return image;
}

typedef struct outcome {
    position positions[POSITIONS];
    uint32_t results[POSITIONS][RESULTS][4];
} outcome;

/* The same seed gives both devices the same images, samplers and positions. */
static void run(fixture *f, twq_kernel *kernel, variant v, twq_format format, uint64_t state, outcome *out) {
    twq_image *image = make_random_image(f, v.of, format, &state);
    twq_image *changed = make_random_image(f, v.of, format, &state);
    make_positions(&state, twq_level(image, 1).size, v.samples, out->positions);
    memset(out->results, 0, sizeof out->results);
    uint32_t texels[BUFFER_OFFSET + POSITIONS * 4];
    random_bytes(&state, texels, sizeof texels);
    uint64_t texel_bytes = (POSITIONS - 5) * twq_format_size(format);
    twq_range ranges[6] = {
        twq_whole(make_buffer(f, out->positions, sizeof out->positions)),
        twq_whole(make_buffer(f, out->results, sizeof out->results)),
    };
    for (size_t i = 4; i < COUNT(ranges) && !v.samples; i++) {
        ranges[i] = (twq_range){make_buffer(f, texels, sizeof texels), BUFFER_OFFSET, texel_bytes};
    }
    twq_sampler samplers[3];
    for (size_t i = 0; i < COUNT(samplers); i++) {
        samplers[i] = random_sampler(&state, v.type == TWQ_TYPE_F32);
    }
    const twq_image_binding sampled[] = {
        {2, .image = image, .level = (uint32_t)random_below(&state, 2), .sampler = samplers[0]},
        {3, .image = changed, .level = 1},
        {4, .sampler = samplers[1]},
        {5, .sampler = samplers[2]},
    };
    const twq_image_binding stored[] = {{2, .image = image, .level = 1},
                                        {3, .image = changed, .level = 1},
                                        {4, .format = format},
                                        {5, .format = format}};
    OK(twq_launch(f->queue, kernel, twq_groups(POSITIONS / 64, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = COUNT(ranges),
                           .images = v.samples ? sampled : stored, .image_count = COUNT(stored))));
    OK(twq_read(f->queue, out->results, ranges[1].buffer, 0, sizeof out->results));
    twq_image_destroy(image);
    twq_image_destroy(changed);
}

/* Reports the first difference in each of the shader's results. */
static void compare(variant v, twq_format format, const outcome *cuda, const outcome *vulkan) {
    for (int result = 0; result < RESULTS; result++) {
        int i = 0;
        while (i < POSITIONS - 1 && memcmp(cuda->results[i][result], vulkan->results[i][result], 16) == 0) {
            i++;
        }
        const uint32_t *a = cuda->results[i][result];
        const uint32_t *b = vulkan->results[i][result];
        const position *p = &cuda->positions[i];
        cr_expect(memcmp(a, b, 16) == 0,
                  "%s %s %s, result %d at %d %d %d %d or %g %g %g %g: CUDA %x %x %x %x, Vulkan %x %x %x %x",
                  v.samples ? "sampled" : "stored", v.of->name, twq_format_name(format), result, p->texel[0],
                  p->texel[1], p->texel[2], p->texel[3], p->point[0], p->point[1], p->point[2], p->point[3],
                  a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]);
    }
}

static bool suits(fixture *f, variant v, twq_format format) {
    uint32_t needed = v.samples
                          ? TWQ_FORMAT_CAN_SAMPLE
                          : TWQ_FORMAT_CAN_STORE | TWQ_FORMAT_CAN_FETCH_BUFFER | TWQ_FORMAT_CAN_STORE_BUFFER;
    twq_format_info info = {.struct_size = sizeof info};
    OK(twq_device_get_format(f->device, format, &info));
    return (info.uses & needed) == needed && info.shader_type == v.type &&
           (!v.declared || v.declared == format);
}

/* Tries the shader with each format that it takes. */
static void compare_variant(fixture *twins[2], variant v) {
    static outcome outcomes[2];
    variant_source source;
    describe(v, &source);
    twq_kernel *kernels[] = {make_kernel(twins[0], &source.desc), make_kernel(twins[1], &source.desc)};
    size_t count = 0;
    for (twq_format format = 1; twq_format_name(format); format++) {
        if (suits(twins[0], v, format) && suits(twins[1], v, format)) {
            for (int i = 0; i < 2; i++) {
                run(twins[i], kernels[i], v, format, format + 100 * (uint64_t)(v.of - shapes), &outcomes[i]);
            }
            compare(v, format, &outcomes[0], &outcomes[1]);
            count++;
        }
    }
    cr_expect_gt(count, 0);
}

static void compare_backends(fixture *cuda, bool samples) {
    static const twq_format declared[] = {TWQ_FORMAT_RGBA8, TWQ_FORMAT_RG16_SNORM, TWQ_FORMAT_RGBA16F,
                                          TWQ_FORMAT_R32F};
    char selector[64];
    (void)snprintf(selector, sizeof selector, "vulkan:%s", cuda->info.uuid);
    allow_reports();
    fixture vulkan = fixture_open(cuda->context, selector);
    fixture *twins[] = {cuda, &vulkan};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        compare_variant(twins, (variant){&shapes[i], TWQ_TYPE_F32, .samples = samples});
    }
    compare_variant(twins, (variant){shapes, TWQ_TYPE_I32, .samples = samples});
    compare_variant(twins, (variant){shapes, TWQ_TYPE_U32, .samples = samples});
    for (size_t i = 0; i < COUNT(declared) && !samples; i++) {
        compare_variant(twins, (variant){shapes, TWQ_TYPE_F32, .declared = declared[i]});
    }
    fixture_close(&vulkan);
}

/* A CUDA device has TWQ_FEATURE_SHARING if Vulkan has the same GPU. */
BACKEND_TEST(TWQ_BACKEND_CUDA, image_twins, loads_and_stores_give_the_same_bits) {
    NEED(f, TWQ_FEATURE_SHARING | TWQ_FEATURE_SHADERS);
    compare_backends(f, false);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, image_twins, samplers_give_the_same_bits) {
    NEED(f, TWQ_FEATURE_SHARING | TWQ_FEATURE_SHADERS);
    compare_backends(f, true);
}
