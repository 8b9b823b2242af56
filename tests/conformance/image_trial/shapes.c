/* Tries each shape of image: its levels, its sizes, atomics, and each way of sampling it. */
#include <math.h>

#include "conformance/image_trial.h"

typedef struct image_shape {
    const char *name; /* as in GLSL's types */
    twq_image_desc size;
    const char *coordinates; /* the swizzle of all coordinates, and that of those without the layer */
    const char *sides;
    const char *offset; /* the constant that stands for `small_offset` */
} image_shape;

static const image_shape shapes[] = {
    {"1D", {.width = 45}, "x", "x", "-8"},
    {"1DArray", {.width = 21, .layers = 3}, "xy", "x", "-8"},
    {"2D", {.width = 13, .height = 10}, "xy", "xy", "ivec2(-8, 7)"},
    {"2DArray", {.width = 9, .height = 5, .layers = 3}, "xyz", "xy", "ivec2(-8, 7)"},
    {"3D", {.width = 7, .height = 4, .depth = 6}, "xyz", "xyz", "ivec3(-8, 7, 2)"},
};

static const int32_t no_offset[3];
static const int32_t small_offset[3] = {-8, 7, 2};

enum { LEVELS = 3, STORAGE_SLOT = 1, COUNTER_SLOT, SAMPLED_SLOT };

enum {
    LOAD,
    STORE,
    STORAGE_SIZE,
    ATOMICS,
    FETCH,
    FETCH_WITH_OFFSET,
    SAMPLED_SIZE,
    SAMPLE,
    SAMPLE_WITH_OFFSET,
    SAMPLE_WITH_GRADIENTS,
    GATHER,
    GATHER_WITH_OFFSET,
    GATHER_WITH_VARIABLE_OFFSET,
    GATHER_WITH_FOUR_OFFSETS
};

static const char common_statements[] =
    "value = bits(imageLoad(stored, at.ALL))\n"
    "imageStore(stored, at.ALL, uintBitsToFloat(value))\n"
    "value = bits(imageSize(stored))\n"
    "value = atomics(at, ivec4(value))\n"
    "value = bits(texelFetch(sampled, at.ALL, at.w))\n"
    "value = bits(texelFetchOffset(sampled, at.ALL, at.w, OFFSET))\n"
    "value = uvec4(bits(textureSize(sampled, at.w)).xyz, textureQueryLevels(sampled))\n"
    "value = bits(textureLod(sampled, place.ALL, place.w))\n"
    "value = bits(textureLodOffset(sampled, place.ALL, place.w, OFFSET))\n"
    "value = bits(textureGrad(sampled, place.ALL, uintBitsToFloat(value).SIDES, vec4(0).SIDES))\n";

static const char gather_statements[] = "value = bits(textureGather(sampled, place.ALL, 1))\n"
                                        "value = bits(textureGatherOffset(sampled, place.ALL, OFFSET, 3))\n"
                                        "value = bits(textureGatherOffset(sampled, place.ALL, at.xy, 2))\n"
                                        "value = bits(textureGatherOffsets(sampled, place.ALL, "
                                        "ivec2[](ivec2(0), ivec2(-3, 1), ivec2(20, -17), ivec2(7))))\n";

static twq_kernel *compile_shape(image_trial *t, const image_shape *shape, bool gathers) {
    char declarations[1024];
    char statements[sizeof common_statements + sizeof gather_statements];
    snprintf(
        declarations, sizeof declarations,
        "#define ALL %s\n#define SIDES %s\n#define OFFSET %s\n"
        "layout(binding = 1, rgba16f) uniform image%s stored;\n"
        "layout(binding = 2, r32i) uniform iimage%s counters;\n"
        "layout(binding = 3) uniform sampler%s sampled;\n"
        "uvec4 atomics(ivec4 at, ivec4 v) {\n"
        "    int first = imageAtomicAdd(counters, at.ALL, v.x);\n"
        "    int second = imageAtomicMax(counters, at.ALL, v.y);\n"
        "    int third = imageAtomicXor(counters, at.ALL, v.z);\n"
        "    return uvec4(first, second, third, imageAtomicCompSwap(counters, at.ALL, third ^ v.z, v.w));\n"
        "}",
        shape->coordinates, shape->sides, shape->offset, shape->name, shape->name, shape->name);
    snprintf(statements, sizeof statements, "%s%s", common_statements, gathers ? gather_statements : "");
    return trial_compile(t, declarations, statements, NULL);
}

typedef struct shape_trial {
    image_trial *t;
    const char *name;
    twq_kernel *kernel;
    trial_image stored;
    trial_image counters;
    trial_image sampled;
} shape_trial;

static void try_storage_level(shape_trial *s, uint32_t level) {
    image_trial *t = s->t;
    model_image view = model_levels(&s->stored.model, level, 1);
    trial_bind(t, (twq_image_binding){.slot = STORAGE_SLOT, .image = s->stored.image, .level = level});
    trial_aim(t, &view, 0);
    trial_run(t, s->kernel, LOAD, "%s load from level %u", s->name, level);
    trial_expect_fetches(t, &view);
    trial_plan_stores(t, &view);
    trial_run(t, s->kernel, STORE, "%s store to level %u", s->name, level);
    trial_expect_image(t, &s->stored);
    trial_run(t, s->kernel, STORAGE_SIZE, "%s imageSize of level %u", s->name, level);
    trial_expect_integers(t, 0, view.sizes[0][0], view.sizes[0][1], view.sizes[0][2], 1);
}

static void try_atomics(shape_trial *s) {
    image_trial *t = s->t;
    int32_t expected[TRIAL_PROBES][4] = {0};
    trial_aim(t, &s->counters.model, 0);
    for (size_t i = 0; i < TRIAL_PROBES; i++) {
        uint32_t *value = t->probes[i].value;
        uint8_t *texel = model_find(&s->counters.model, t->probes[i].at);
        random_bytes(&t->random, value, sizeof t->probes[i].value);
        if (texel) {
            int32_t *seen = expected[i];
            memcpy(seen, texel, sizeof *seen);
            seen[1] = (int32_t)((uint32_t)seen[0] + value[0]);
            seen[2] = seen[1] > (int32_t)value[1] ? seen[1] : (int32_t)value[1];
            seen[3] = seen[2] ^ (int32_t)value[2];
            memcpy(texel, &value[3], sizeof *value);
        }
    }
    trial_run(t, s->kernel, ATOMICS, "%s atomics", s->name);
    for (size_t i = 0; i < TRIAL_PROBES; i++) {
        trial_expect_integers(t, i, expected[i][0], expected[i][1], expected[i][2], expected[i][3]);
    }
    trial_expect_image(t, &s->counters);
}

static void move_probes(image_trial *t, const model_image *model, uint32_t factor) {
    for (size_t i = 0; i < TRIAL_PROBES; i++) {
        for (uint32_t side = 0; side < model->dimensions; side++) {
            t->probes[i].at[side] =
                (int32_t)((uint32_t)t->probes[i].at[side] + factor * (uint32_t)small_offset[side]);
        }
    }
}

/* The shader sees `count` levels from `first` on, and must not see the others. */
static void try_fetches(shape_trial *s, uint32_t first, uint32_t count) {
    static const int32_t stray_levels[] = {-1, 1, 2, 3, 16, 32, 256, INT32_MIN};
    image_trial *t = s->t;
    model_image view = model_levels(&s->sampled.model, first, count);
    trial_bind(t, (twq_image_binding){
                      .slot = SAMPLED_SLOT, .image = s->sampled.image, .level = first, .level_count = count});
    for (int32_t level = 0; level < (int32_t)count; level++) {
        trial_aim(t, &view, level);
        for (size_t i = 0; i < COUNT(stray_levels); i++) {
            t->probes[TRIAL_PROBES - 1 - i] = (image_probe){.at = {[3] = stray_levels[i]}};
        }
        trial_run(t, s->kernel, FETCH, "%s fetch from level %d after %u", s->name, level, first);
        trial_expect_fetches(t, &view);
        move_probes(t, &view, UINT32_MAX);
        trial_run(t, s->kernel, FETCH_WITH_OFFSET, "%s fetch with an offset from level %d after %u", s->name,
                  level, first);
        move_probes(t, &view, 1);
        trial_expect_fetches(t, &view);
    }
    trial_run(t, s->kernel, SAMPLED_SIZE, "%s textureSize after level %u", s->name, first);
    for (size_t i = 0; i < TRIAL_PROBES; i++) {
        int32_t size[3] = {1, 1, 1};
        uint32_t level = (uint32_t)t->probes[i].at[3];
        for (uint32_t side = 0; side < view.dimensions + view.layered; side++) {
            size[side] = level < count ? view.sizes[level][side] : 0;
        }
        trial_expect_integers(t, i, size[0], size[1], size[2], (int32_t)count);
    }
}

static float pick(image_trial *t, const float *choices, size_t count) {
    return choices[random_below(&t->random, count)];
}

/* Aims at places up to twice the image's size away. They keep clear of the edges and the centres of the
 * texels of the nearest level, where a device may round either way. */
static void scatter(image_trial *t, const model_image *model, bool has_levels) {
    static const float levels[] = {0, 0, 0.25F, 0.75F, 1, 1.25F, 1.75F, 2, 9, -3};
    static const float fractions[] = {0.125F, 0.25F, 0.375F, 0.625F, 0.75F, 0.875F};
    static const float layers[] = {0, 1, 2, 0.25F, 0.75F, 1.25F, -1, -70000, 3, 70000};
    for (image_probe *probe = t->probes; probe < t->probes + TRIAL_PROBES; probe++) {
        *probe = (image_probe){.place = {[3] = has_levels ? pick(t, levels, COUNT(levels)) : 0}};
        const int32_t *size = model->sizes[(int)fmin(fmax(rint(probe->place[3]), 0), model->levels - 1)];
        for (uint32_t i = 0; i < model->dimensions; i++) {
            int64_t reach = random_below(&t->random, 3) ? 1 : 2 * size[i];
            int64_t texel = (int64_t)random_below(&t->random, size[i] + 2 * reach) - reach;
            probe->place[i] = ((float)texel + pick(t, fractions, COUNT(fractions))) / (float)size[i];
            probe->at[i] = (int32_t)random_below(&t->random, 81) - 40;
        }
        if (model->layered) {
            probe->place[model->dimensions] = pick(t, layers, COUNT(layers));
        }
    }
}

static void expect_samples(const shape_trial *s, twq_sampler sampler, const int32_t *offset) {
    /* Each of the four weights may be rounded to 8 bits, and so may the result. */
    const double linear_tolerance = 5.0 / 256;
    image_trial *t = s->t;
    bool is_exact = sampler.filter == TWQ_FILTER_NEAREST && sampler.level_filter == TWQ_FILTER_NEAREST;
    for (size_t i = 0; i < TRIAL_PROBES; i++) {
        model_texel expected = model_sample(&s->sampled.model, sampler, t->probes[i].place, offset);
        trial_expect(t, i, s->sampled.model.format, expected, is_exact ? 0 : linear_tolerance);
    }
    if (is_exact) {
        trial_note(t, t->probes, sizeof t->probes);
    }
}

static void try_gathers(const shape_trial *s, twq_sampler sampler, const char *how) {
    static const int32_t four_offsets[4][3] = {{0, 0}, {-3, 1}, {20, -17}, {7, 7}};
    image_trial *t = s->t;
    const model_image *model = &s->sampled.model;
    for (uint32_t statement = GATHER; statement <= GATHER_WITH_FOUR_OFFSETS; statement++) {
        scatter(t, model, false);
        trial_run(t, s->kernel, statement, "%s gather of form %u, %s", s->name, statement - GATHER, how);
        for (size_t i = 0; i < TRIAL_PROBES; i++) {
            const image_probe *probe = &t->probes[i];
            const int32_t *offsets[] = {no_offset, small_offset, probe->at, no_offset};
            const uint32_t channels[] = {1, 3, 2, 0};
            model_texel expected = model_gather(model, sampler, probe->place, offsets[statement - GATHER],
                                                channels[statement - GATHER]);
            for (size_t part = 0; statement == GATHER_WITH_FOUR_OFFSETS && part < COUNT(four_offsets);
                 part++) {
                expected.channels[part] =
                    model_gather(model, sampler, probe->place, four_offsets[part], 0).channels[3];
            }
            trial_expect(t, i, model->format, expected, 0);
        }
        trial_note(t, t->probes, sizeof t->probes);
    }
}

static void try_sampler(const shape_trial *s, twq_sampler sampler) {
    image_trial *t = s->t;
    const model_image *model = &s->sampled.model;
    char how[80];
    snprintf(how, sizeof how, "%s, filters %u %u, address %u %u %u, border %u",
             twq_format_name(model->format.format), sampler.filter, sampler.level_filter, sampler.address[0],
             sampler.address[1], sampler.address[2], sampler.border);
    trial_bind(t, (twq_image_binding){.slot = SAMPLED_SLOT, .image = s->sampled.image, .sampler = sampler});
    scatter(t, model, true);
    trial_run(t, s->kernel, SAMPLE, "%s sample, %s", s->name, how);
    expect_samples(s, sampler, no_offset);
    if (sampler.level_filter == TWQ_FILTER_NEAREST || !trial_is_on_swiftshader(t)) {
        trial_run(t, s->kernel, SAMPLE_WITH_OFFSET, "%s sample with an offset, %s", s->name, how);
        expect_samples(s, sampler, small_offset);
    }
    if (model->dimensions == 2) {
        try_gathers(s, sampler, how);
    }
}

/* A gradient of 2^n texels along x picks level n. */
static void try_gradients(const shape_trial *s) {
    image_trial *t = s->t;
    trial_bind(t, (twq_image_binding){.slot = SAMPLED_SLOT, .image = s->sampled.image});
    scatter(t, &s->sampled.model, true);
    for (image_probe *probe = t->probes; probe < t->probes + TRIAL_PROBES; probe++) {
        float gradient = exp2f(rintf(probe->place[3])) / (float)s->sampled.model.sizes[0][0];
        memcpy(probe->value, &gradient, sizeof gradient);
    }
    trial_run(t, s->kernel, SAMPLE_WITH_GRADIENTS, "%s sample with gradients", s->name);
    expect_samples(s, (twq_sampler){0}, no_offset);
}

static trial_image make_image(image_trial *t, const image_shape *shape, twq_format format, uint32_t levels) {
    twq_image_desc desc = shape->size;
    desc.format = format;
    desc.levels = levels;
    return trial_image_create(t, desc, true);
}

/* Between them the samplers have each address mode in each dimension, and each border, with each filter. */
static const twq_sampler samplers[] = {
    {0, 0, {TWQ_ADDRESS_CLAMP, TWQ_ADDRESS_REPEAT, TWQ_ADDRESS_MIRROR}, 0},
    {1, 0, {TWQ_ADDRESS_REPEAT, TWQ_ADDRESS_MIRROR, TWQ_ADDRESS_BORDER}, TWQ_BORDER_TRANSPARENT},
    {0, 0, {TWQ_ADDRESS_MIRROR, TWQ_ADDRESS_BORDER, TWQ_ADDRESS_CLAMP}, TWQ_BORDER_BLACK},
    {1, 1, {TWQ_ADDRESS_BORDER, TWQ_ADDRESS_CLAMP, TWQ_ADDRESS_REPEAT}, TWQ_BORDER_WHITE},
};

static void try_shape(image_trial *t, const image_shape *shape) {
    size_t number = (size_t)(shape - shapes);
    shape_trial s = {t, shape->name,
                     .kernel = compile_shape(t, shape, shape->size.height && !shape->size.depth)};
    if (!s.kernel) {
        return;
    }
    s.stored = make_image(t, shape, TWQ_FORMAT_RGBA16F, LEVELS);
    s.counters = make_image(t, shape, TWQ_FORMAT_R32I, 1);
    s.sampled = make_image(t, shape, TWQ_FORMAT_RGBA16F, LEVELS);
    trial_unbind(t);
    trial_bind(t, (twq_image_binding){.slot = COUNTER_SLOT, .image = s.counters.image});
    trial_bind(t, (twq_image_binding){.slot = SAMPLED_SLOT, .image = s.sampled.image});
    try_storage_level(&s, 0);
    try_storage_level(&s, 1);
    try_atomics(&s);
    try_fetches(&s, 0, LEVELS);
    try_fetches(&s, 1, 1);
    try_gradients(&s);
    for (size_t i = 0; i < COUNT(samplers); i++) {
        if (trial_takes(t, i + number, 2)) {
            try_sampler(&s, samplers[i]);
        }
    }
    /* A format of two channels, with each filter in place of the other. */
    trial_image_destroy(&s.sampled);
    s.sampled = make_image(t, shape, TWQ_FORMAT_RG8, LEVELS);
    try_fetches(&s, trial_is_on_swiftshader(t) ? 0 : 1, 2);
    for (size_t i = 0; i < COUNT(samplers); i++) {
        twq_sampler sampler = samplers[i];
        sampler.filter = !sampler.filter;
        sampler.level_filter = 0;
        if (trial_takes(t, i + number + 1, 4)) {
            try_sampler(&s, sampler);
        }
    }
    trial_image_destroy(&s.stored);
    trial_image_destroy(&s.counters);
    trial_image_destroy(&s.sampled);
    twq_kernel_destroy(s.kernel);
}

void try_image_shapes(image_trial *t) {
    for (size_t i = 0; i < COUNT(shapes); i++) {
        try_shape(t, &shapes[i]);
    }
}

void try_layered_planes(image_trial *t) {
    for (size_t i = 0; i < COUNT(shapes); i++) {
        if (shapes[i].size.height && shapes[i].size.layers) {
            try_shape(t, &shapes[i]);
        }
    }
}
