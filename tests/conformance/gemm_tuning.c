/* A tuning file on a real device. tests/choice covers the format. */
#include <stdlib.h>

#include "conformance/gemm_trial.h"
#include "support/folder.h"

TestSuite(gemm_tuning, .init = folder_enter, .fini = folder_leave);

static void run_and_keep(fixture *f, trial *test, unsigned char *result) {
    trial_enqueue(test, f->queue);
    trial_check(test);
    memcpy(result, test->result, test->out.size);
}

/* The product is deep, so the choices that split k round differently from those that do not. */
DEVICE_TEST(gemm_tuning, a_saved_choice_runs_with_the_bits_that_forcing_it_gives) {
    trial test;
    trial_open(f,
               &(trial_desc){.shape = {9, 14, 1101},
                             .type = TWQ_TYPE_F32,
                             .rows = ROWS_ODD,
                             .alpha = 1,
                             .bias = true,
                             .batches = {2}},
               &test);
    twq_gemm_choice usual = choice_of(f, &test.problem, 0);
    twq_gemm_choice second = choice_of(f, &test.problem, 1);
    cr_assert_eq(usual.tuning, TWQ_TUNING_NONE);
    unsigned char *forced = malloc(test.out.size);
    unsigned char *tuned = malloc(test.out.size);
    cr_assert(forced && tuned);

    test.desc.kernel = second.name;
    run_and_keep(f, &test, forced);
    OK(twq_gemm_save_tuning(f->device, &test.problem, "tuning", NULL));
    test.desc.kernel = NULL;
    twq_tuning_info info = {.struct_size = sizeof info};
    OK(twq_device_load_tuning(f->device, "tuning", &info));
    cr_assert(info.entry_count == 1 && info.skipped_count == 0, "%s", info.skip_reason);

    twq_gemm_choice first = choice_of(f, &test.problem, 0);
    twq_gemm_choice next = choice_of(f, &test.problem, 1);
    cr_expect(first.tuning == TWQ_TUNING_APPLIED && first.choice_count == usual.choice_count);
    cr_expect_str_eq(first.name, second.name);
    cr_expect_str_eq(next.name, usual.name);
    run_and_keep(f, &test, tuned);
    cr_expect_eq(memcmp(forced, tuned, test.out.size), 0);

    OK(twq_device_load_tuning(f->device, NULL, NULL));
    first = choice_of(f, &test.problem, 0);
    cr_expect_str_eq(first.name, usual.name);
    free(forced);
    free(tuned);
    trial_close(&test);
}
