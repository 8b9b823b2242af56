/* Opening and running trials, and asking the device about their kernels. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "conformance/gemm_trial/parts.h"

enum { BUILD_THREADS = 12 };

bool is_gpu(const fixture *f) {
    return f->info.type != TWQ_DEVICE_CPU;
}

bool has_matrix_units(const fixture *f, twq_type type) {
    for (size_t index = 0; index < f->info.matrix_shape_count; index++) {
        const twq_matrix_shape *shape = &f->info.matrix_shapes[index];
        if (shape->input_type == type && shape->sum_type == sum_type_of(type) && type != TWQ_TYPE_F32) {
            return true;
        }
    }
    return false;
}

void trial_open(fixture *f, const trial_desc *setup, trial *test) {
    *test = (trial){.f = f, .setup = *setup};
    make_matrices(test);
    for (int level = 0; level < 2; level++) {
        test->batches[level] = (twq_batch){
            .count = batch_count(setup, level),
            .a_stride = test->a.strides[level],
            .b_stride = test->b.strides[level],
            .c_stride = test->c.strides[level],
            .out_stride = test->out.strides[level],
            .bias_stride = test->bias.strides[level],
        };
    }
    test->desc = (twq_gemm_desc){
        .struct_size = sizeof test->desc,
        .a = test->a.device,
        .b = test->b.device,
        .c = test->c.device,
        .out = test->out.device,
        .batches = test->batches,
        .batch_levels = setup->batches[1] ? 2 : setup->batches[0] != 0,
        .bias = test->bias.device.range,
        .bias_type = setup->wide_bias ? test->bias.device.type : TWQ_TYPE_NONE,
        .activation = setup->activation,
        .units = setup->units,
        .flags = setup->flags,
    };
    test->expected = calloc(output_count(setup) + 1, sizeof *test->expected);
    test->result = calloc(test->out.size + 1, 1);
    cr_assert(test->expected && test->result);
    trial_reshape(test, setup->shape, setup->alpha, setup->beta);
}

void trial_reshape(trial *test, twq_shape shape, double alpha, double beta) {
    test->setup.shape = shape;
    test->setup.alpha = alpha;
    test->setup.beta = beta;
    test->problem = (twq_gemm_problem){shape, alpha, beta, &test->desc};
    compute_reference(test);
}

void trial_close(trial *test) {
    trial_matrix *matrices[] = {&test->a, &test->b, &test->c, &test->out, &test->bias};
    for (size_t index = 0; index < COUNT(matrices); index++) {
        twq_buffer_destroy(matrices[index]->device.range.buffer);
        free(matrices[index]->bytes);
        free(matrices[index]->lines);
    }
    free(test->expected);
    free(test->result);
}

void trial_enqueue(const trial *test, twq_queue *queue) {
    OK(twq_gemm(queue, test->problem.shape, test->problem.alpha, test->problem.beta, &test->desc));
}

twq_gemm_choice choice_of(fixture *f, const twq_gemm_problem *problem, size_t index) {
    twq_gemm_choice choice = {.struct_size = sizeof choice};
    OK(twq_gemm_get_choice(f->device, problem, index, &choice, NULL));
    return choice;
}

/* The kernels that threads build. Job i is choice i of `problem` or, if that is NULL, the best choice
 * of trial i. */
typedef struct build_jobs {
    twq_device *device;
    const twq_gemm_problem *problem;
    const trial *tests;
    size_t count;
    atomic_size_t next;
} build_jobs;

/* Ignores failures, which show again when the test itself asks for the kernel. */
static void *build_some(void *shared) {
    build_jobs *jobs = shared;
    for (size_t job = jobs->next++; job < jobs->count; job = jobs->next++) {
        twq_gemm_choice choice = {.struct_size = sizeof choice};
        if (jobs->problem) {
            twq_gemm_get_choice(jobs->device, jobs->problem, job, &choice, NULL);
        } else {
            twq_gemm_get_choice(jobs->device, &jobs->tests[job].problem, 0, &choice, NULL);
        }
    }
    return NULL;
}

static void build_on_threads(build_jobs *jobs) {
    pthread_t threads[BUILD_THREADS];
    for (size_t index = 0; index < BUILD_THREADS; index++) {
        cr_assert_eq(pthread_create(&threads[index], NULL, build_some, jobs), 0);
    }
    for (size_t index = 0; index < BUILD_THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
}

void build_choices(fixture *f, const twq_gemm_problem *problem, size_t count) {
    build_on_threads(&(build_jobs){.device = f->device, .problem = problem, .count = count});
}

void trials_run(fixture *f, const trial_desc *setups, size_t count) {
    cr_assert_gt(count, 0);
    trial *tests = calloc(count, sizeof *tests);
    cr_assert_not_null(tests);
    for (size_t index = 0; index < count; index++) {
        trial_open(f, &setups[index], &tests[index]);
    }
    build_on_threads(&(build_jobs){.device = f->device, .tests = tests, .count = count});
    for (size_t index = 0; index < count; index++) {
        trial_enqueue(&tests[index], f->queue);
        trial_check(&tests[index]);
        trial_close(&tests[index]);
    }
    free(tests);
}
