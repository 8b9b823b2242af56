/* Tries the ways in which a shader comes by its images: separate samplers, arrays, function arguments and
 * texel buffers. Each launch goes through a graph. */
#include "conformance/image_trial.h"

enum { WIDTH = 8, HEIGHT = 4 };

static const int32_t no_offset[3];

static trial_image make_image(image_trial *t, twq_format format) {
    return trial_image_create(t, (twq_image_desc){.format = format, .width = WIDTH, .height = HEIGHT}, true);
}

/* Aims at texels in and around the image. `at.z` and `at.w` are indices, some of them past any array. */
static void aim(image_trial *t) {
    static const int32_t indices[] = {0, 1, 0, 1, 2, -1, 1 << 30};
    for (int32_t i = 0; i < TRIAL_PROBES; i++) {
        int32_t x = i % (2 * WIDTH) - WIDTH / 2;
        int32_t y = i / (2 * WIDTH) - HEIGHT;
        t->probes[i] = (image_probe){{x, y, indices[random_below(&t->random, COUNT(indices))],
                                      indices[random_below(&t->random, COUNT(indices))]},
                                     {((float)x + 0.25F) / WIDTH, ((float)y + 0.75F) / HEIGHT},
                                     {1, 2, 3, 4}};
    }
}

static void expect_samples(image_trial *t, const trial_image *image, twq_sampler sampler) {
    for (size_t i = 0; i < TRIAL_PROBES; i++) {
        trial_expect(t, i, image->model.format,
                     model_sample(&image->model, sampler, t->probes[i].place, no_offset),
                     sampler.filter == TWQ_FILTER_LINEAR ? 0.01 : 0);
    }
}

static const twq_sampler repeating = {.address = {TWQ_ADDRESS_REPEAT, TWQ_ADDRESS_MIRROR}};
static const twq_sampler smooth = {.filter = TWQ_FILTER_LINEAR};
static const twq_sampler bordered = {.address = {TWQ_ADDRESS_BORDER, TWQ_ADDRESS_BORDER},
                                     .border = TWQ_BORDER_WHITE};

static void try_separate_samplers(image_trial *t) {
    twq_kernel *kernel = trial_compile(
        t,
        "layout(binding = 1) uniform texture2D picture;\n"
        "layout(binding = 2) uniform sampler first;\n"
        "layout(binding = 3) uniform sampler second;\n"
        "layout(binding = 4) uniform itexture2D numbers;\n"
        "layout(binding = 5) uniform sampler for_numbers;\n"
        "layout(set = 1, binding = 0) uniform texture2D paired;\n"
        "layout(set = 1, binding = 0) uniform sampler its_sampler;\n"
        "vec4 inner(texture2D t, sampler s, vec2 p) { if (p.x > 99) { return vec4(0); } return "
        "texture(sampler2D(t, s), p); }\n"
        "vec4 outer(sampler s, texture2D t, vec2 p) { return inner(t, s, p); }",
        "value = bits(textureLod(sampler2D(picture, first), probes[i].place.xy, probes[i].place.w))\n"
        "value = bits(outer(second, picture, place.xy))\n"
        "value = bits(texture(isampler2D(numbers, for_numbers), place.xy))\n"
        "value = bits(inner(paired, its_sampler, place.xy))\n"
        "value = bits(inner(paired, first, place.xy))\n"
        "value = bits(textureProj(sampler2D(picture, first), vec3(place.xy, 1) * 4))\n"
        "value = bits(texelFetch(picture, at.xy, 0))\n"
        "value = bits(textureGather(isampler2D(numbers, for_numbers), place.xy, 2))",
        NULL);
    if (!kernel) {
        return;
    }
    trial_image picture = make_image(t, TWQ_FORMAT_RGBA8);
    trial_image numbers = make_image(t, TWQ_FORMAT_RGBA16I);
    trial_image paired = make_image(t, TWQ_FORMAT_R32F);
    trial_unbind(t);
    trial_bind(t, (twq_image_binding){.slot = 1, .image = picture.image});
    trial_bind(t, (twq_image_binding){.slot = 2, .sampler = repeating});
    trial_bind(t, (twq_image_binding){.slot = 3, .sampler = smooth});
    trial_bind(t, (twq_image_binding){.slot = 4, .image = numbers.image});
    trial_bind(t, (twq_image_binding){.slot = 5, .sampler = bordered});
    trial_bind(t, (twq_image_binding){.slot = 6, .image = paired.image, .sampler = bordered});
    const struct {
        const char *name;
        const trial_image *image;
        twq_sampler sampler;
    } cases[] = {
        {"a separate sampler", &picture, repeating},
        {"a second sampler, through functions", &picture, smooth},
        {"a border of integers", &numbers, bordered},
        {"an image and a sampler on one binding", &paired, bordered},
        {"such an image with another sampler", &paired, repeating},
        {"a projective sample", &picture, repeating},
    };
    aim(t);
    for (uint32_t i = 0; i < COUNT(cases); i++) {
        trial_run(t, kernel, i, "%s", cases[i].name);
        expect_samples(t, cases[i].image, cases[i].sampler);
    }
    for (size_t i = 0; i < TRIAL_PROBES; i++) {
        t->probes[i].at[3] = 0;
    }
    trial_run(t, kernel, COUNT(cases), "a fetch with no sampler");
    trial_expect_fetches(t, &picture.model);
    trial_run(t, kernel, COUNT(cases) + 1, "a gather of integers");
    for (size_t i = 0; i < TRIAL_PROBES; i++) {
        trial_expect(t, i, numbers.model.format,
                     model_gather(&numbers.model, bordered, t->probes[i].place, no_offset, 2), 0);
    }
    trial_image_destroy(&picture);
    trial_image_destroy(&numbers);
    trial_image_destroy(&paired);
    twq_kernel_destroy(kernel);
}

/* The slots of the shader with arrays, each of which has two elements. */
enum { PICTURES = 1, SAMPLERS = 3, TARGETS = 5, LENGTH = 2 };

static void try_stores_to_array(image_trial *t, twq_kernel *kernel, trial_image *targets) {
    for (const image_probe *probe = t->probes; probe < t->probes + TRIAL_PROBES; probe++) {
        uint32_t index = (uint32_t)probe->at[2];
        uint8_t *texel = index < LENGTH
                             ? model_find(&targets[index].model, (int32_t[4]){probe->at[0], probe->at[1]})
                             : NULL;
        if (texel) {
            memcpy(texel, &probe->at[3], sizeof(uint32_t));
        }
    }
    trial_run(t, kernel, 2, "a store to an array of images");
    for (size_t i = 0; i < LENGTH; i++) {
        trial_expect_image(t, &targets[i]);
    }
}

static void try_arrays(image_trial *t) {
    twq_kernel *kernel = trial_compile(
        t,
        "layout(binding = 1) uniform texture2D pictures[2];\n"
        "layout(binding = 2) uniform sampler samplers[2];\n"
        "layout(binding = 3, r32ui) uniform uimage2D targets[];\n"
        "vec4 fetch(texture2D all[2], ivec4 at) { return texelFetch(all[nonuniformEXT(at.z)], at.xy, 0); }",
        "value = bits(texture(nonuniformEXT(sampler2D(pictures[nonuniformEXT(at.z)], "
        "samplers[nonuniformEXT(at.w)])), place.xy))\n"
        "value = bits(fetch(pictures, at))\n"
        "imageStore(targets[nonuniformEXT(at.z)], at.xy, uvec4(at.w))\n"
        "value = bits(imageSize(targets[1]))",
        "Indexing");
    if (!kernel) {
        return;
    }
    const twq_sampler samplers[LENGTH] = {repeating, bordered};
    trial_image pictures[LENGTH] = {make_image(t, TWQ_FORMAT_RGBA8), make_image(t, TWQ_FORMAT_R32F)};
    trial_image targets[LENGTH] = {make_image(t, TWQ_FORMAT_R32UI), make_image(t, TWQ_FORMAT_R32UI)};
    trial_unbind(t);
    for (uint32_t i = 0; i < LENGTH; i++) {
        trial_bind(t, (twq_image_binding){.slot = PICTURES + i, .image = pictures[i].image});
        trial_bind(t, (twq_image_binding){.slot = SAMPLERS + i, .sampler = samplers[i]});
        trial_bind(t, (twq_image_binding){.slot = TARGETS + i, .image = targets[i].image});
    }
    aim(t);
    for (uint32_t fetches = 0; fetches < 2; fetches++) {
        trial_run(t, kernel, fetches, "a %s from an array of images", fetches ? "fetch" : "sample");
        for (size_t i = 0; i < TRIAL_PROBES; i++) {
            const image_probe *probe = &t->probes[i];
            uint32_t picture = (uint32_t)probe->at[2];
            uint32_t sampler = (uint32_t)probe->at[3];
            model_texel expected = {0};
            if (picture < LENGTH && fetches) {
                expected = model_fetch(&pictures[picture].model, (int32_t[4]){probe->at[0], probe->at[1]});
            } else if (picture < LENGTH && sampler < LENGTH) {
                expected = model_sample(&pictures[picture].model, samplers[sampler], probe->place, no_offset);
            }
            trial_expect(t, i, pictures[0].model.format, expected, 0);
        }
    }
    try_stores_to_array(t, kernel, targets);
    for (size_t i = 0; i < LENGTH; i++) {
        trial_image_destroy(&pictures[i]);
        trial_image_destroy(&targets[i]);
    }
    twq_kernel_destroy(kernel);
}

/* Many invocations count in a few texels, of a buffer that has `count` of them. */
static void try_counting(image_trial *t, twq_kernel *kernel, int32_t count) {
    enum { BINS = 8, FIRST = 1000 };
    uint32_t bins[BINS] = {FIRST, FIRST, FIRST, FIRST, FIRST, FIRST, FIRST, FIRST};
    twq_buffer *buffer = make_buffer(t->f, bins, sizeof bins);
    t->ranges[1] = t->ranges[2] = twq_part(buffer, 0, count * sizeof *bins);
    for (int32_t i = 0; i < TRIAL_PROBES; i++) {
        t->probes[i] = (image_probe){.at = {i % BINS}};
    }
    trial_run(t, kernel, 0, "atomics on %d texels of a buffer", count);
    uint64_t tickets[BINS] = {0};
    for (int32_t i = 0; i < TRIAL_PROBES; i++) {
        tickets[i % BINS] += t->probes[i].value[0];
    }
    OK(twq_read(t->f->queue, bins, buffer, 0, sizeof bins));
    const uint32_t each = TRIAL_PROBES / BINS;
    for (int32_t bin = 0; bin < BINS; bin++) {
        cr_expect(bins[bin] == FIRST + (bin < count ? each : 0) &&
                      tickets[bin] == (bin < count ? each * FIRST + each * (each - 1) / 2 : 0),
                  "%s, %s: texel %d is %u, and its results add up to %lu", t->f->info.id, t->what, bin,
                  bins[bin], (unsigned long)tickets[bin]);
    }
    trial_run(t, kernel, 1, "the size and the contents of %d texels of a buffer", count);
    for (int32_t i = 0; i < BINS; i++) {
        int32_t content = i < count ? (int32_t)bins[i] : 0;
        trial_expect_integers(t, i, count, count, content, content);
    }
}

static void try_texel_buffers(image_trial *t) {
    twq_kernel *kernel = trial_compile(t,
                                       "layout(binding = 1, r32ui) uniform uimageBuffer bins;\n"
                                       "layout(binding = 2) uniform utextureBuffer same;",
                                       "value.x = imageAtomicAdd(bins, at.x, 1u)\n"
                                       "value = uvec4(imageSize(bins), textureSize(same), imageLoad(bins, "
                                       "at.x).x, texelFetch(same, at.x).x)",
                                       NULL);
    if (kernel) {
        trial_unbind(t);
        trial_bind(t, (twq_image_binding){.slot = 2, .format = TWQ_FORMAT_R32UI});
        try_counting(t, kernel, 5);
        try_counting(t, kernel, 0);
    }
    twq_kernel_destroy(kernel);
}

void try_image_bindings(image_trial *t) {
    t->in_graphs = true;
    try_separate_samplers(t);
    try_arrays(t);
    try_texel_buffers(t);
}
