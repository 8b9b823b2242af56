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
        .bias_type = setup->bias_type != BIAS_DEFAULT ? test->bias.device.type : TWQ_TYPE_NONE,
        .activation = setup->activation,
        .units = setup->units,
        .flags = setup->flags,
        .scales = test->scales.device.range,
        .group_size = setup->group_size,
    };
    if (setup->epilogue) {
        add_own_epilogue(test);
    }
    test->expected = calloc(output_count(setup) + 1, sizeof *test->expected);
    test->result = calloc(test->out.size + 1, 1);
    cr_assert(test->expected && test->result);
    trial_reshape(test, setup->shape, setup->alpha, setup->beta);
}

void trial_reshape(trial *test, twq_shape shape, double alpha, double beta) {
    test->setup.shape = shape;
    test->setup.alpha = alpha;
    test->setup.beta = beta;
    test->own_params.m = (uint32_t)shape.m;
    test->own_params.n = (uint32_t)shape.n;
    test->problem = (twq_gemm_problem){shape, alpha, beta, &test->desc};
    compute_reference(test);
}

void trial_close(trial *test) {
    trial_matrix *matrices[] = {&test->a, &test->b, &test->c, &test->out, &test->bias, &test->scales};
    for (size_t index = 0; index < COUNT(matrices); index++) {
        twq_buffer_destroy(matrices[index]->device.range.buffer);
        free(matrices[index]->bytes);
        free(matrices[index]->lines);
    }
    free(test->rounded_weights);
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

typedef struct shared_jobs {
    twq_device *device;
    const build_job *jobs;
    size_t count;
    atomic_size_t next;
} shared_jobs;

/* Ignores failures, which show again when the test itself asks for the kernel. */
static void *build_some(void *argument) {
    shared_jobs *shared = argument;
    for (size_t index = shared->next++; index < shared->count; index = shared->next++) {
        twq_gemm_problem problem = *shared->jobs[index].problem;
        twq_gemm_desc desc = *problem.desc;
        desc.kernel = shared->jobs[index].kernel;
        problem.desc = &desc;
        twq_gemm_choice choice = {.struct_size = sizeof choice};
        twq_gemm_get_choice(shared->device, &problem, 0, &choice, NULL);
    }
    return NULL;
}

void build_on_threads(fixture *f, const build_job *jobs, size_t count) {
    shared_jobs shared = {.device = f->device, .jobs = jobs, .count = count};
    pthread_t threads[BUILD_THREADS];
    for (size_t index = 0; index < BUILD_THREADS; index++) {
        cr_assert_eq(pthread_create(&threads[index], NULL, build_some, &shared), 0);
    }
    for (size_t index = 0; index < BUILD_THREADS; index++) {
        pthread_join(threads[index], NULL);
    }
}

void trials_run(fixture *f, const trial_desc *setups, size_t count) {
    cr_assert_gt(count, 0);
    trial *tests = calloc(count, sizeof *tests);
    build_job *jobs = calloc(count, sizeof *jobs);
    cr_assert(tests && jobs);
    for (size_t index = 0; index < count; index++) {
        trial_open(f, &setups[index], &tests[index]);
        jobs[index].problem = &tests[index].problem;
    }
    build_on_threads(f, jobs, count);
    for (size_t index = 0; index < count; index++) {
        trial_enqueue(&tests[index], f->queue);
        trial_check(&tests[index]);
        trial_close(&tests[index]);
    }
    free(jobs);
    free(tests);
}
