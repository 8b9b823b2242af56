/* Hazards, first uses, lifetimes and traces of images. */
#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "model.h"
#include "support/kernels.h"
#include "support/overlays.h"

enum { SIDE = 64, LEVELS = 7, THREADS = 4 };

static const twq_image_desc pyramid = {.struct_size = sizeof pyramid,
                                       .format = TWQ_FORMAT_R32UI,
                                       .width = SIDE,
                                       .height = SIDE,
                                       .levels = LEVELS,
                                       .label = "pyramid"};

static twq_kernel *make_halve(fixture *f) {
    static const char glsl[] =
        "#version 450\n"
        "layout(binding = 0, r32ui) uniform writeonly uimage2D small;"
        "layout(binding = 1) uniform usampler2D large;"
        "void main() { ivec2 at = ivec2(gl_WorkGroupID); uvec4 sum = uvec4(0);"
        "for (int i = 0; i < 4; i++) sum += texelFetch(large, 2 * at + ivec2(i & 1, i >> 1), 0);"
        "imageStore(small, at, sum); }";
    return make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = glsl));
}

static void record_chain(twq_queue *queue, twq_kernel *halve, twq_image *image) {
    for (uint32_t level = 1; level < LEVELS; level++) {
        const twq_image_binding images[] = {{.slot = 1, .image = image, .level = level - 1, .level_count = 1},
                                            {.slot = 0, .image = image, .level = level}};
        OK(twq_launch(queue, halve, twq_groups(SIDE >> level, SIDE >> level, 1),
                      TWQ_DESC(twq_launch_desc, .images = images, .image_count = COUNT(images))));
    }
}

static uint32_t sum_of_top(const model *m) {
    uint32_t sum = 0;
    for (size_t i = 0; i < (size_t)SIDE * SIDE; i++) {
        uint32_t texel;
        memcpy(&texel, m->texels[0] + i * sizeof texel, sizeof texel);
        sum += texel;
    }
    return sum;
}

/* The images are destroyed before the graph is even sealed. */
static void reduce_in_a_graph(fixture *f, twq_kernel *halve, uint64_t *random) {
    twq_buffer *sums = make_buffer(f, (uint32_t[2]){0}, 8);
    uint32_t wanted[2];
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (size_t i = 0; i < COUNT(wanted); i++) {
        model m = model_open(f, pyramid, random);
        record_chain(recorder, halve, m.image);
        OK(twq_copy_from_image(recorder, twq_part(sums, 4 * i, 4), twq_level(m.image, LEVELS - 1), 0));
        wanted[i] = sum_of_top(&m);
        model_close(&m);
    }
    twq_graph_info info = seal_graph(graph);
    cr_assert(info.depth == LEVELS && info.dependency_count == 2 * (size_t)(LEVELS - 1));
    OK(twq_graph_update_launch(graph, 0, twq_groups(SIDE / 2, SIDE / 2, 1), NULL, 0));
    OK(twq_replay(f->queue, graph));
    twq_graph_destroy(graph);
    cr_assert(read_word(f->queue, sums, 0) == wanted[0] && read_word(f->queue, sums, 4) == wanted[1]);
}

static void count_dependencies(fixture *f) {
    twq_image *image = NULL;
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_image_create(
        f->device,
        TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R8, .width = 8, .height = 8, .layers = 2, .levels = 2),
        &image));
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_image_clear(recorder, twq_level(image, 0), NULL, 0));
    OK(twq_image_clear(recorder, twq_level(image, 1), NULL, 0));
    for (int i = 0; i < 2; i++) {
        OK(twq_copy_from_image(recorder, twq_whole(make_buffer(f, NULL, 128)), twq_level(image, 0), 0));
    }
    twq_graph_info info = seal_graph(graph);
    cr_assert(info.depth == 2 && info.dependency_count == 2, "both reads follow only their level's clear");
    twq_graph_destroy(graph);
    twq_image_destroy(image);
}

typedef struct first_user {
    twq_queue *queue;
    twq_graph *graph; /* if it is not NULL, it holds the clear */
    twq_region region;
    uint32_t value;
    pthread_barrier_t *start;
} first_user;

static void *use_first(void *argument) {
    first_user *user = argument;
    pthread_barrier_wait(user->start);
    OK(user->graph ? twq_replay(user->queue, user->graph)
                   : twq_image_clear(user->queue, user->region, &user->value, sizeof user->value));
    OK(twq_queue_finish(user->queue));
    return NULL;
}

/* Each thread clears one level of a new image, on a queue of its own and with no event between them. */
static void race_to_first_use(fixture *f, twq_queue *const *queues) {
    twq_image *image = NULL;
    OK(twq_image_create(f->device, &pyramid, &image));
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    first_user users[THREADS];
    pthread_t threads[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        users[i] = (first_user){queues[i], NULL, twq_level(image, i), 11 + i, &start};
        if (i % 2) {
            twq_queue *recorder = NULL;
            OK(twq_graph_create(f->device, NULL, &users[i].graph, &recorder));
            OK(twq_image_clear(recorder, users[i].region, &users[i].value, sizeof users[i].value));
            OK(twq_graph_seal(users[i].graph));
        }
        cr_assert_eq(pthread_create(&threads[i], NULL, use_first, &users[i]), 0);
    }
    for (uint32_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    for (uint32_t i = 0; i < THREADS; i++) {
        uint32_t texel = 0;
        OK(twq_image_read(f->queue, &texel, (twq_region){image, i, {3, 2, 0}, {1, 1, 1}, 0}, sizeof texel));
        cr_assert_eq(texel, users[i].value);
        twq_graph_destroy(users[i].graph);
    }
    pthread_barrier_destroy(&start);
    twq_image_destroy(image);
}

static void race_often(fixture *f) {
    twq_queue *queues[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        OK(twq_queue_create(f->device, NULL, &queues[i]));
    }
    for (int round = 0; round < 8; round++) {
        race_to_first_use(f, queues);
    }
    for (size_t i = 0; i < THREADS; i++) {
        twq_queue_destroy(queues[i]);
    }
}

static size_t count_slices(const json_t *file, const char *name, const char *texels) {
    const json_t *events = json_object_get(file, "traceEvents");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *got[4];
        count += json_unpack(json_array_get(events, i), "{s:s, s:{s:s, s:s, s:s}}", "name", &got[0], "args",
                             "image", &got[1], "format", &got[2], "texels", &got[3]) == 0 &&
                 strcmp(got[0], name) == 0 && strcmp(got[1], "pyramid") == 0 &&
                 strcmp(got[2], "r32ui") == 0 && strcmp(got[3], texels) == 0;
    }
    return count;
}

static void trace_commands(fixture *f) {
    char path[] = "/tmp/twinq-trace-XXXXXX";
    close(mkstemp(path));
    twq_image *image = NULL;
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    uint32_t texel = 0;
    OK(twq_image_create(f->device, &pyramid, &image));
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_image_clear(recorder, twq_level(image, 1), NULL, 0));
    OK(twq_graph_seal(graph));
    OK(twq_trace_begin(f->context));
    OK(twq_image_write(f->queue, twq_level(image, LEVELS - 1), &texel, sizeof texel));
    OK(twq_image_read(f->queue, &texel, twq_level(image, LEVELS - 1), sizeof texel));
    twq_image_destroy(image);
    OK(twq_replay(f->queue, graph));
    twq_graph_destroy(graph);
    OK(twq_queue_finish(f->queue));
    OK(twq_trace_end(f->context, path));
    json_t *file = json_load_file(path, 0, NULL);
    unlink(path);
    cr_assert_eq(count_slices(file, "image write", "1x1x1"), 1);
    cr_assert_eq(count_slices(file, "image read", "1x1x1"), 1);
    cr_assert_eq(count_slices(file, "image clear", "32x32x1"), 1);
    json_decref(file);
}

/* The image is the last to go, after its queue, its device and its context. */
static void outlive_the_device(const fixture *f) {
    twq_context *context = test_context_open();
    fixture own = fixture_open(context, f->info.id);
    twq_image *image = NULL;
    OK(twq_image_create(own.device, &pyramid, &image));
    OK(twq_image_clear(own.queue, twq_level(image, 0), NULL, 0));
    fixture_close(&own);
    test_context_close(context);
    twq_image_info info = {.struct_size = sizeof info};
    OK(twq_image_get_info(image, &info));
    cr_assert(info.levels == LEVELS && strcmp(info.label, "pyramid") == 0);
    twq_image_destroy(image);
}

DEVICE_TEST(image_order, hazards_first_uses_and_lifetimes) {
    uint64_t random = 2;
    count_dependencies(f);
    race_often(f);
    if (f->info.features & TWQ_FEATURE_TIMING) {
        trace_commands(f);
    }
    outlive_the_device(f);
    NEED(f, TWQ_FEATURE_SHADERS);
    reduce_in_a_graph(f, make_halve(f), &random);
}
