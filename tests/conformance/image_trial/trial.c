/* Launches a trial's shaders, and compares their answers. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "conformance/image_trial.h"

enum { WORKGROUP_SIZE = 64, SHOWN_PER_LAUNCH = 2 };

static const char shader_head[] = "#version 450\n"
                                  "#extension GL_EXT_shader_image_load_formatted : require\n"
                                  "#extension GL_EXT_samplerless_texture_functions : require\n"
                                  "#extension GL_EXT_nonuniform_qualifier : require\n"
                                  "layout(local_size_x = 64) in;\n"
                                  "struct Probe { ivec4 at; vec4 place; uvec4 value; };\n"
                                  "layout(binding = 0) buffer Probes { Probe probes[]; };\n"
                                  "layout(push_constant) uniform Params { uint statement; };\n"
                                  "uvec4 bits(vec4 v) { return floatBitsToUint(v); }\n"
                                  "uvec4 bits(uvec4 v) { return v; }\n"
                                  "uvec4 bits(ivec4 v) { return uvec4(v); }\n"
                                  "uvec4 bits(ivec3 v) { return uvec4(v, 1); }\n"
                                  "uvec4 bits(ivec2 v) { return uvec4(v, 1, 1); }\n"
                                  "uvec4 bits(int v) { return uvec4(v, 1, 1, 1); }\n";

image_trial image_trial_open(fixture *f) {
    allow_reports();
    return (image_trial){f, .random = 1,
                         .probe_buffer = make_buffer(f, NULL, TRIAL_PROBES * sizeof(image_probe))};
}

void image_trial_close(image_trial *t) {
    free(t->digests);
}

uint32_t trial_format_uses(const image_trial *t, twq_format format) {
    twq_format_info info = {.struct_size = sizeof info};
    OK(twq_device_get_format(t->f->device, format, &info));
    return info.uses;
}

trial_image trial_image_create(image_trial *t, twq_image_desc desc, bool is_mild) {
    trial_image made = {.model = model_create(&desc, is_mild, &t->random)};
    desc.struct_size = sizeof desc;
    OK(twq_image_create(t->f->device, &desc, &made.image));
    for (uint32_t level = 0; level < made.model.levels; level++) {
        OK(twq_image_write(t->f->queue, twq_level(made.image, level), made.model.texels[level],
                           model_level_bytes(&made.model, level)));
    }
    return made;
}

void trial_image_destroy(trial_image *image) {
    twq_image_destroy(image->image);
    model_free(&image->model);
}

twq_kernel *trial_compile(image_trial *t, const char *declarations, const char *statements,
                          const char *optional) {
    char *glsl = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&glsl, &size);
    fprintf(out,
            "%s%s\nvoid main() {\nuint i = gl_GlobalInvocationID.x;\n"
            "ivec4 at = probes[i].at; vec4 place = probes[i].place; uvec4 value = probes[i].value;\n"
            "switch (statement) {\n",
            shader_head, declarations);
    for (int number = 0; *statements; number++) {
        int length = (int)strcspn(statements, "\n");
        fprintf(out, "case %d: %.*s; break;\n", number, length, statements);
        statements += length + (statements[length] != 0);
    }
    fprintf(out, "}\nprobes[i].value = value;\n}\n");
    fclose(out);
    twq_kernel *kernel = NULL;
    twq_status status = twq_kernel_create(t->f->device, TWQ_DESC(twq_kernel_desc, .glsl = glsl), &kernel);
    bool may_lack = status == TWQ_ERROR_UNSUPPORTED && optional && strstr(twq_last_error(), optional) &&
                    t->f->info.backend == TWQ_BACKEND_VULKAN;
    cr_expect(status == TWQ_OK || may_lack, "%s: %s\n%s", t->f->info.id, twq_last_error(), declarations);
    free(glsl);
    return kernel;
}

void trial_bind(image_trial *t, twq_image_binding entry) {
    size_t i = 0;
    while (i < t->image_count && t->images[i].slot != entry.slot) {
        i++;
    }
    t->images[i] = entry;
    t->image_count += i == t->image_count;
}

void trial_unbind(image_trial *t) {
    t->image_count = 0;
    memset(t->ranges, 0, sizeof t->ranges);
}

void trial_run(image_trial *t, twq_kernel *kernel, uint32_t statement, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(t->what, sizeof t->what, format, arguments);
    va_end(arguments);
    t->wrong_count = 0;
    twq_kernel_info info = {.struct_size = sizeof info};
    OK(twq_kernel_get_info(kernel, &info));
    t->ranges[0] = twq_whole(t->probe_buffer);
    const twq_launch_desc *desc = TWQ_DESC(
        twq_launch_desc, .bindings = t->ranges, .binding_count = info.binding_count, .params = &statement,
        .params_size = sizeof statement, .images = t->images, .image_count = t->image_count);
    twq_queue *queue = t->f->queue;
    twq_queue *recorder = queue;
    twq_graph *graph = NULL;
    OK(twq_write(queue, t->probe_buffer, 0, t->probes, sizeof t->probes));
    if (t->in_graphs) {
        OK(twq_graph_create(t->f->device, NULL, &graph, &recorder));
    }
    twq_status status = twq_launch(recorder, kernel, twq_groups(TRIAL_PROBES / WORKGROUP_SIZE, 1, 1), desc);
    cr_expect_eq(status, TWQ_OK, "%s, %s: %s", t->f->info.id, t->what, twq_last_error());
    if (graph) {
        OK(twq_graph_seal(graph));
        OK(twq_replay(queue, graph));
        twq_graph_destroy(graph);
    }
    OK(twq_read(queue, t->probes, t->probe_buffer, 0, sizeof t->probes));
}

static double number_of(model_format format, uint32_t bits) {
    float real;
    memcpy(&real, &bits, sizeof real);
    if (format.meaning == AS_UNSIGNED) {
        return bits;
    }
    return format.meaning == AS_SIGNED ? (int32_t)bits : (double)real;
}

/* A device may multiply by a rounded reciprocal where the model divides, and may approximate sRGB's curve to
 * within half a step. */
static double tolerance_of_reading(model_format format, double expected) {
    if (format.meaning == AS_SRGB) {
        return 0.5 / 255 * fmax(2.4 / 1.055 * pow(expected, 1.4 / 2.4), 1 / 12.92);
    }
    return format.meaning == AS_UNORM || format.meaning == AS_SNORM ? ldexp(fabs(expected), -22) : 0;
}

void trial_expect(image_trial *t, size_t probe, model_format format, model_texel expected, double tolerance) {
    const image_probe *p = &t->probes[probe];
    const double *wanted = expected.channels;
    double got[4];
    bool is_right = true;
    for (size_t i = 0; i < COUNT(got); i++) {
        got[i] = number_of(format, p->value[i]);
        is_right &= fabs(got[i] - wanted[i]) <= fmax(tolerance, tolerance_of_reading(format, wanted[i]));
    }
    if (!is_right && t->wrong_count++ < SHOWN_PER_LAUNCH) {
        cr_expect_fail("%s, %s: at (%d %d %d %d), place (%g %g %g %g): got (%.9g %.9g %.9g %.9g), not (%.9g "
                       "%.9g %.9g %.9g)",
                       t->f->info.id, t->what, p->at[0], p->at[1], p->at[2], p->at[3], p->place[0],
                       p->place[1], p->place[2], p->place[3], got[0], got[1], got[2], got[3], wanted[0],
                       wanted[1], wanted[2], wanted[3]);
    }
}

void trial_expect_integers(image_trial *t, size_t probe, int32_t x, int32_t y, int32_t z, int32_t w) {
    trial_expect(t, probe, (model_format){.meaning = AS_SIGNED}, (model_texel){{x, y, z, w}}, 0);
}

void trial_note(image_trial *t, const void *data, size_t size) {
    t->digests = realloc(t->digests, (t->digest_count + 1) *
                                         sizeof *t->digests); // NOLINT(bugprone-suspicious-realloc-usage)
    trial_digest *digest = &t->digests[t->digest_count++];
    memcpy(digest->what, t->what, sizeof digest->what);
    digest->hash = 0;
    for (size_t i = 0; i < size; i++) {
        digest->hash = digest->hash * 1000003 + ((const uint8_t *)data)[i];
    }
}

void trial_expect_fetches(image_trial *t, const model_image *model) {
    for (size_t i = 0; i < TRIAL_PROBES; i++) {
        trial_expect(t, i, model->format, model_fetch(model, t->probes[i].at), 0);
    }
    trial_note(t, t->probes, sizeof t->probes);
}

static bool is_nan(model_format format, uint32_t bits) {
    return format.meaning == AS_FLOAT &&
           (format.bits == 16 ? (bits & 0x7fff) > 0x7c00 : (bits & INT32_MAX) > 0x7f800000);
}

/* The value that a probe stored in a channel, for a message. */
static double stored_at(const image_trial *t, const model_image *model, const uint8_t *texel,
                        size_t channel) {
    for (size_t i = 0; i < TRIAL_PROBES; i++) {
        if (model_find(model, t->probes[i].at) == texel) {
            return number_of(model->format, t->probes[i].value[channel]);
        }
    }
    return 0;
}

void trial_expect_texels(image_trial *t, const model_image *model, uint32_t level, const uint8_t *got) {
    model_format format = model->format;
    size_t size = format.bits / 8;
    for (size_t i = 0; i < model_level_bytes(model, level) / size; i++) {
        uint32_t found = 0;
        uint32_t wanted = 0;
        memcpy(&found, got + i * size, size);
        memcpy(&wanted, model->texels[level] + i * size, size);
        if (found != wanted && !(is_nan(format, found) && is_nan(format, wanted)) &&
            t->wrong_count++ < SHOWN_PER_LAUNCH) {
            size_t channel = i % format.channels;
            cr_expect_fail(
                "%s, %s: level %u, texel %zu, channel %zu is 0x%x, not 0x%x, after a store of %.9g",
                t->f->info.id, t->what, level, i / format.channels, channel, found, wanted,
                stored_at(t, model, model->texels[level] + (i - channel) * size, channel));
        }
    }
    trial_note(t, got, model_level_bytes(model, level));
}

void trial_expect_image(image_trial *t, const trial_image *image) {
    for (uint32_t level = 0; level < image->model.levels; level++) {
        size_t size = model_level_bytes(&image->model, level);
        uint8_t *got = malloc(size);
        OK(twq_image_read(t->f->queue, got, twq_level(image->image, level), size));
        trial_expect_texels(t, &image->model, level, got);
        free(got);
    }
}

void trial_aim(image_trial *t, const model_image *model, int32_t level) {
    const int32_t *size = model->sizes[level];
    uint32_t count = model->dimensions + model->layered;
    for (int32_t i = 0; i < TRIAL_PROBES; i++) {
        int32_t number = i % (size[0] * size[1] * size[2]);
        image_probe *probe = &t->probes[i];
        *probe =
            (image_probe){{number % size[0], number / size[0] % size[1], number / size[0] / size[1], level},
                          .value = {77, 77, 77, 77}};
        /* The large ones would be inside if their product with a texel's size wrapped, or if they were cut to
         * 16 bits. */
        uint32_t side = (uint32_t)random_below(&t->random, count);
        const int32_t strays[] = {-1,      size[side], size[side] + 1, -size[side], 1 << 16,
                                  1 << 28, 1 << 30,    INT32_MIN,      INT32_MAX};
        if (i != number || i >= TRIAL_PROBES - 32) {
            probe->at[side] = strays[random_below(&t->random, COUNT(strays))];
        }
    }
}

static uint32_t value_to_store(image_trial *t, model_format format) {
    static const float specials[] = {0,     -0.0F,    1,         -1,    2,     -2,
                                     NAN,   INFINITY, -INFINITY, 65504, 65519, 65520,
                                     1e10F, 1e-10F,   3e-6F,     2049,  2051,  1.00048828125F};
    uint32_t bits = (uint32_t)random_next(&t->random);
    bool is_special = random_below(&t->random, 4) == 0;
    if (format.meaning == AS_UNSIGNED) {
        return is_special ? bits : bits >> (32 - format.bits);
    }
    if (format.meaning == AS_SIGNED) {
        return is_special ? bits : (uint32_t)((int32_t)bits >> (32 - format.bits));
    }
    /* Vulkan lets a device round either way close to a tie, so these are at most 3/8 of a step from a
     * normalised value. */
    double steps = ldexp(1, (int)format.bits - (format.meaning == AS_SNORM)) - 1;
    double near_step =
        (rint(ldexp((int32_t)bits, -31) * steps) + ((double)random_below(&t->random, 7) - 3) / 8) / steps;
    float value = is_special ? specials[random_below(&t->random, COUNT(specials))] : (float)near_step;
    if (!isfinite(value) && format.meaning == AS_FLOAT && format.bits == 16 && trial_is_on_swiftshader(t)) {
        value = 1;
    }
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

void trial_plan_stores(image_trial *t, model_image *model) {
    size_t size = model->format.bits / 8;
    for (image_probe *probe = t->probes; probe < t->probes + TRIAL_PROBES; probe++) {
        uint8_t *texel = model_find(model, probe->at);
        for (size_t i = 0; i < COUNT(probe->value); i++) {
            probe->value[i] = value_to_store(t, model->format);
            uint32_t bits = model_encode(model->format, number_of(model->format, probe->value[i]));
            if (texel && i < model->format.channels) {
                memcpy(texel + i * size, &bits, size);
            }
        }
    }
}
