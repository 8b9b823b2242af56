/* Tests twq_gemm_prepare. Every compiled kernel leaves a file in the cache, so the tests count those. */
#include <glob.h>

#include "conformance/gemm_trial.h"
#include "support/folder.h"

TestSuite(gemm_prepare, .init = folder_enter, .fini = folder_leave);

static size_t compiled_count(void) {
    glob_t found = {0};
    glob("cache/*", 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* Prepares a range on a device with an empty cache. Then it asks for the kernels of random shapes within the
 * range, which builds any that are missing, and runs the largest. */
static void check_range(fixture *model, trial_desc setup, twq_shape least) {
    twq_context *context;
    OK(twq_context_create(TWQ_DESC(twq_context_desc, .cache_directory = "cache"), &context));
    fixture f = fixture_open(context, model->info.id);
    trial test;
    setup.flags = TWQ_GEMM_PORTABLE;
    trial_open(&f, &setup, &test);
    size_t before = compiled_count();
    OK(twq_gemm_prepare(f.device, &test.problem, least));
    size_t prepared = compiled_count();
    cr_assert(prepared > before || f.info.backend == TWQ_BACKEND_CUDA);

    uint64_t random = 13;
    twq_shape most = setup.shape;
    for (int round = 0; round < 2000; round++) {
        uint64_t reach = UINT64_C(1) << random_below(&random, 14); /* so that small shapes come up too */
        twq_gemm_problem problem = {{least.m + random_below(&random, most.m - least.m + 1) % reach,
                                     least.n + random_below(&random, most.n - least.n + 1),
                                     least.k + random_below(&random, most.k - least.k + 1)},
                                    (double)random_below(&random, 3),
                                    (double)random_below(&random, 2),
                                    &test.desc};
        choice_of(&f, &problem, 0);
    }
    trial_enqueue(&test, f.queue);
    trial_check(&test);
    cr_assert_eq(compiled_count(), prepared);
    trial_close(&test);
    fixture_close(&f);
    twq_context_destroy(context);
}

DEVICE_TEST(gemm_prepare, every_length_of_a_sequence) {
    trial_desc setup = {{300, 96, 1024}, TWQ_TYPE_F16, .layout = TRANSPOSE_B, .alpha = 1, .bias = true};
    check_range(f, setup, twq_mnk(1, 96, 1024));
}

DEVICE_TEST(gemm_prepare, a_range_too_large_to_plan_shape_by_shape) {
    trial_desc setup = {{100, 200, 300}, TWQ_TYPE_F32, .rows = ROWS_ALIGNED, .alpha = 1};
    check_range(f, setup, twq_mnk(1, 1, 0));
}

DEVICE_TEST(gemm_prepare, bad_input) {
    trial test;
    trial_open(f, &(trial_desc){{8, 8, 8}, TWQ_TYPE_F32, .alpha = 1}, &test);
    FAILS(twq_gemm_prepare(f->device, &test.problem, twq_mnk(1, 9, 1)), TWQ_ERROR_INVALID,
          "least shape is 1x9x1");
    FAILS(twq_gemm_prepare(f->device, NULL, twq_mnk(1, 1, 1)), TWQ_ERROR_INVALID, "problem is NULL");
    test.problem.shape.m = 1000;
    FAILS(twq_gemm_prepare(f->device, &test.problem, twq_mnk(1, 1, 1)), TWQ_ERROR_INVALID, "A needs");
    trial_close(&test);
}
