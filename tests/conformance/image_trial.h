/* Runs shaders on images, and compares what they give with a model on the host.
 *
 * A trial's shader has one invocation for each probe, and a list of statements of which a launch picks one.
 * So many cases go through few shaders. A wrong answer fails the test, but lets it go on. */
#ifndef TWINQ_TESTS_IMAGE_TRIAL_H
#define TWINQ_TESTS_IMAGE_TRIAL_H

#include "support/fixture.h"

/* ---- model.c ---- */

typedef enum channel_meaning {
    AS_UNORM,
    AS_SNORM,
    AS_SRGB,
    AS_UNSIGNED,
    AS_SIGNED,
    AS_FLOAT
} channel_meaning;

typedef struct model_format {
    twq_format format;
    uint32_t channels;
    uint32_t bits; /* of a channel */
    channel_meaning meaning;
} model_format;

/* Works a format out from its name. */
model_format model_format_of(twq_format format);

enum { MODEL_MAX_LEVELS = 4 };

/* The texels of an image or a texel buffer. The layers are its last dimension. */
typedef struct model_image {
    model_format format;
    uint32_t dimensions;
    bool layered;
    uint32_t levels;
    int32_t sizes[MODEL_MAX_LEVELS][3];
    uint8_t *texels[MODEL_MAX_LEVELS];
} model_image;

typedef struct model_texel {
    double channels[4];
} model_texel;

/* The texels are random. Floats are finite, and with `is_mild` they lie between 0 and 1. */
model_image model_create(const twq_image_desc *desc, bool is_mild, uint64_t *random);
void model_free(model_image *image);
size_t model_level_bytes(const model_image *image, uint32_t level);

/* The image as a binding shows it that starts at `level`. It shares the texels. */
model_image model_levels(const model_image *image, uint32_t level, uint32_t count);

/* Returns NULL outside the image. `at` is the three coordinates, and then the level. */
uint8_t *model_find(const model_image *image, const int32_t at[4]);

model_texel model_fetch(const model_image *image, const int32_t at[4]);

/* The bits that storing a number leaves in a channel. */
uint32_t model_encode(model_format format, double value);

/* `place` is the three coordinates, and then the level. */
model_texel model_sample(const model_image *image, twq_sampler sampler, const float place[4],
                         const int32_t offset[3]);
model_texel model_gather(const model_image *image, twq_sampler sampler, const float place[4],
                         const int32_t offset[3], uint32_t channel);

/* ---- trial.c ---- */

/* A statement sees these three variables, and leaves its answer in `value`. */
typedef struct image_probe {
    int32_t at[4];
    float place[4];
    uint32_t value[4];
} image_probe;

enum { TRIAL_PROBES = 256, TRIAL_MAX_SLOTS = 16 };

/* A hash of the answers of one launch, for comparing two devices bit by bit. */
typedef struct trial_digest {
    char what[120];
    uint64_t hash;
} trial_digest;

typedef struct image_trial {
    fixture *f;
    uint64_t random;
    bool in_graphs; /* each launch is recorded and replayed */
    image_probe probes[TRIAL_PROBES];
    twq_buffer *probe_buffer;
    /* What the next launch binds. Slot 0 holds the probes. */
    twq_range ranges[TRIAL_MAX_SLOTS];
    twq_image_binding images[TRIAL_MAX_SLOTS];
    size_t image_count;
    char what[120];     /* names the last launch in messages */
    size_t wrong_count; /* of that launch's answers */
    trial_digest *digests;
    size_t digest_count;
} image_trial;

/* An image on the device, and its model. */
typedef struct trial_image {
    twq_image *image;
    model_image model;
} trial_image;

image_trial image_trial_open(fixture *f);
void image_trial_close(image_trial *t);

/* A driver for the CPU compiles code for each format and each sampler, which takes far longer than the rest.
 * So there a trial takes only one in `count` of some cases. `number` counts through them. */
static inline bool trial_takes(const image_trial *t, size_t number, size_t count) {
    return t->f->info.type != TWQ_DEVICE_CPU || number % count == 0;
}

/* The trials leave out the three cases that docs/vulkan.md lists as wrong in SwiftShader. */
static inline bool trial_is_on_swiftshader(const image_trial *t) {
    return strstr(t->f->info.driver, "SwiftShader") != NULL;
}

uint32_t trial_format_uses(const image_trial *t, twq_format format);
trial_image trial_image_create(image_trial *t, twq_image_desc desc, bool is_mild);
void trial_image_destroy(trial_image *image);

/* Compiles the declarations, and a shader whose statements are the lines of `statements`. `bits(x)` makes a
 * value of any vector or integer. Returns NULL if compiling has failed the test, or if a Vulkan device lacks
 * a feature whose name contains `optional`. */
twq_kernel *trial_compile(image_trial *t, const char *declarations, const char *statements,
                          const char *optional);

/* Sets the entry of a slot for the launches that follow. trial_unbind removes all of them. */
void trial_bind(image_trial *t, twq_image_binding entry);
void trial_unbind(image_trial *t);

/* Sends the probes through one statement. The format and its arguments name the case. */
void trial_run(image_trial *t, twq_kernel *kernel, uint32_t statement, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Compares a probe's answer, which is of a format's kind of number. A tolerance of 0 stands for what reading
 * that format may lose. */
void trial_expect(image_trial *t, size_t probe, model_format format, model_texel expected, double tolerance);
void trial_expect_integers(image_trial *t, size_t probe, int32_t x, int32_t y, int32_t z, int32_t w);

/* Expects each probe to have read the texel that its `at` names, and notes the answers' digest. */
void trial_expect_fetches(image_trial *t, const model_image *model);

/* Compares stored texels with those of a model's level, and notes their digest. */
void trial_expect_texels(image_trial *t, const model_image *model, uint32_t level, const uint8_t *got);
void trial_expect_image(image_trial *t, const trial_image *image);

/* Notes bytes that every backend of one GPU must give alike. */
void trial_note(image_trial *t, const void *data, size_t size);

/* Aims the probes at the texels of a level, each at most once, and those that are left at places outside. */
void trial_aim(image_trial *t, const model_image *model, int32_t level);

/* Gives the probes values to store, and stores them in the model. */
void trial_plan_stores(image_trial *t, model_image *model);

/* ---- The trials, a file for each ---- */

void try_image_formats(image_trial *t);
void try_image_shapes(image_trial *t);
void try_layered_planes(image_trial *t); /* only the shape with the most coordinates and operations */
void try_image_bindings(image_trial *t);

#endif
