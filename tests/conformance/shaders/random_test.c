/* Tests that random shaders give the interpreter's bytes on every device, and so the same bytes on both
 * backends of a GPU. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "conformance/shaders/probe.h"
#include "conformance/shaders/random_shader.h"

enum { SHADERS_ON_A_GPU = 500, SHADERS_ELSEWHERE = 12, GROUPS = 4, MAX_THREADS = 16 };

#define NEEDS                                                                                          \
    (TWQ_FEATURE_MAXIMAL_RECONVERGENCE | TWQ_FEATURE_SUBGROUP_ARITHMETIC | TWQ_FEATURE_SUBGROUP_VOTE | \
     TWQ_FEATURE_SUBGROUP_BALLOT | TWQ_FEATURE_SUBGROUP_SHUFFLE)

/* Compiling takes nearly all the time, so threads do that ahead of the launches. */
typedef struct batch {
    const fixture *f;
    size_t count;
    atomic_size_t next;
    twq_kernel *kernels[SHADERS_ON_A_GPU];
} batch;

static twq_status create_kernel(const fixture *f, const char *glsl, bool optimized, twq_kernel **kernel) {
    void *words = NULL;
    size_t size = 0;
    twq_status status = twq_compile(f->context, TWQ_DESC(twq_kernel_desc, .glsl = glsl), TWQ_OUTPUT_SPIRV,
                                    NULL, &words, &size);
    if (status == TWQ_OK) {
        spv_binary binary = optimized ? probe_optimize(words, size) : NULL;
        status =
            twq_kernel_create(f->device,
                              TWQ_DESC(twq_kernel_desc, .spirv = binary ? binary->code : words,
                                       .spirv_size = binary ? binary->wordCount * sizeof(uint32_t) : size),
                              kernel);
        spvBinaryDestroy(binary);
    }
    twq_free(words);
    return status;
}

static void *compile_some(void *shared) {
    batch *work = shared;
    random_shader *shader = malloc(sizeof *shader);
    for (size_t seed = work->next++; seed < work->count; seed = work->next++) {
        random_shader_generate(seed, shader);
        char *glsl = random_shader_print(shader);
        if (create_kernel(work->f, glsl, seed % 2, &work->kernels[seed]) != TWQ_OK) {
            fprintf(stderr, "seed %zu: %s\n", seed, twq_last_error());
        }
        free(glsl);
    }
    free(shader);
    return NULL;
}

static void compile_all(batch *work) {
    pthread_t threads[MAX_THREADS];
    size_t cores = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    size_t count = cores < MAX_THREADS ? cores : MAX_THREADS;
    for (size_t i = 0; i < count; i++) {
        cr_assert_eq(pthread_create(&threads[i], NULL, compile_some, work), 0);
    }
    for (size_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
}

static bool gives_expected_bytes(fixture *f, twq_kernel *kernel, const random_shader *shader, uint64_t seed) {
    uint32_t got[GROUPS][RANDOM_WORKGROUP][RANDOM_VARIABLES];
    uint32_t expected[GROUPS][RANDOM_WORKGROUP][RANDOM_VARIABLES];
    random_bytes(&seed, expected, sizeof expected);
    twq_range all = twq_whole(make_buffer(f, expected, sizeof expected));
    OK(twq_launch(f->queue, kernel, twq_groups(GROUPS, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &all, .binding_count = 1)));
    OK(twq_read(f->queue, got, all.buffer, 0, sizeof got));
    for (uint32_t group = 0; group < GROUPS; group++) {
        random_shader_interpret(shader, f->info.subgroup_size, group, expected[group]);
    }
    return memcmp(got, expected, sizeof got) == 0;
}

DEVICE_TEST(shaders, random_subgroup_programs) {
    NEED(f, TWQ_FEATURE_SHADERS | NEEDS);
    SKIP_UNLESS(f, f->info.subgroup_size <= RANDOM_MAX_LANES,
                "the subgroups are too wide for the interpreter");
    static random_shader shader;
    batch work = {.f = f, .count = f->info.type == TWQ_DEVICE_CPU ? SHADERS_ELSEWHERE : SHADERS_ON_A_GPU};
    compile_all(&work);
    size_t wrong = 0;
    for (size_t seed = 0; seed < work.count; seed++) {
        random_shader_generate(seed, &shader);
        if (!work.kernels[seed] || !gives_expected_bytes(f, work.kernels[seed], &shader, seed)) {
            char *glsl = random_shader_print(&shader);
            fprintf(stderr, "seed %zu is wrong on %s\n%s", seed, f->info.id, wrong == 0 ? glsl : "");
            wrong++;
            free(glsl);
        }
        twq_kernel_destroy(work.kernels[seed]);
    }
    cr_assert_eq(wrong, 0, "%zu of %zu shaders are wrong", wrong, work.count);
}

static void translate_some(probe *t) {
    static random_shader shader;
    for (size_t seed = t->optimized; seed < SHADERS_ELSEWHERE; seed += 2) {
        random_shader_generate(seed, &shader);
        char *glsl = random_shader_print(&shader);
        probe_compile(t, &(probe_shader){"random", glsl, .needs = NEEDS});
        free(glsl);
    }
}

Test(shaders, random_programs_compile_nvrtc) {
    probe_without_device(translate_some);
}
