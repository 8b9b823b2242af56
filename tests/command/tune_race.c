/* Which kernel twinq tune lets win, given scripted times and faults. */
#include "commands/tune/race.h"
#include "support/fixture.h"

#include <stdlib.h>

/* A kernel's name is its index. */
typedef struct script {
    double seconds;
    double jitter;        /* samples alternate between this share less, the same and this share more */
    double later_seconds; /* if not 0, the time once the last kernel has gone untimed for long */
    bool is_wrong;
    size_t fails_at; /* if not 0, the timing with this number fails */
    size_t timings;
} script;

enum { KERNELS = 3, LONG_ABSENCE = 2 * KERNELS };

static size_t timings_without_last;

static char *verify(void *state, const char *kernel) {
    const script *kernels = state;
    return kernels[kernel[0] - '0'].is_wrong ? format_text("wrong") : NULL;
}

static char *take_time(void *state, const char *kernel, size_t repeats, double *seconds) {
    (void)repeats;
    script *own = (script *)state + (kernel[0] - '0');
    cr_assert_not(own->is_wrong, "a wrong kernel is never timed");
    timings_without_last = kernel[0] - '0' == KERNELS - 1 ? 0 : timings_without_last + 1;
    bool is_later = own->later_seconds > 0 && timings_without_last > LONG_ABSENCE;
    *seconds = is_later ? own->later_seconds : own->seconds;
    *seconds *= 1 + own->jitter * ((double)(own->timings % 3) - 1);
    return ++own->timings == own->fails_at ? format_text("lost") : NULL;
}

/* Returns the winner's index, or -1. */
static int winner_of(twq_device_type type, script kernels[KERNELS]) {
    candidate candidates[KERNELS] = {{.kernel = {"0"}}, {.kernel = {"1"}}, {.kernel = {"2"}}};
    twq_device_info device = {.type = type};
    const candidate *winner = race_run(&(race){candidates, KERNELS, &device, verify, take_time, kernels});
    for (size_t i = 0; i < KERNELS; i++) {
        cr_expect_eq(candidates[i].fault != NULL, kernels[i].is_wrong || kernels[i].fails_at > 0);
        free(candidates[i].fault);
    }
    return winner ? (int)(winner - candidates) : -1;
}

#define TAKES(...) \
    { .seconds = __VA_ARGS__ }
#define WINNER(...) winner_of(TWQ_DEVICE_CPU, (script[]){__VA_ARGS__})

Test(tune_race, a_winner_must_beat_the_default_by_more_than_the_noise) {
    cr_expect_eq(WINNER(TAKES(1), TAKES(0.8), TAKES(0.5)), 2);
    cr_expect_eq(WINNER(TAKES(1), TAKES(2), TAKES(3)), 0);
    cr_expect_eq(WINNER(TAKES(1), TAKES(0.95), TAKES(1)), 0);
    cr_expect_eq(winner_of(TWQ_DEVICE_DISCRETE, (script[]){TAKES(1), TAKES(0.95), TAKES(1)}), 1);
    cr_expect_eq(winner_of(TWQ_DEVICE_DISCRETE, (script[]){TAKES(1), TAKES(0.99), TAKES(1)}), 0);
    cr_expect_eq(WINNER(TAKES(1), TAKES(0.8), TAKES(1)), 1);
    cr_expect_eq(WINNER(TAKES(1), TAKES(0.8, .jitter = 0.2), TAKES(1)), 0);
}

Test(tune_race, a_lead_that_does_not_repeat_is_no_win) {
    cr_expect_eq(WINNER(TAKES(1), TAKES(0.5, .later_seconds = 1), TAKES(1)), 0);
}

Test(tune_race, a_kernel_with_a_fault_never_wins) {
    cr_expect_eq(WINNER(TAKES(1), TAKES(0.1, .is_wrong = true), TAKES(0.5)), 2);
    cr_expect_eq(WINNER(TAKES(1), TAKES(0.5, .fails_at = 4), TAKES(1)), 0);
    cr_expect_eq(WINNER(TAKES(1, .is_wrong = true), TAKES(3), TAKES(2)), 2);
    cr_expect_eq(WINNER(TAKES(1, .is_wrong = true), TAKES(1, .fails_at = 1), TAKES(1, .is_wrong = true)), -1);
}

Test(tune_race, a_hopeless_kernel_is_timed_only_once) {
    script kernels[] = {TAKES(1), TAKES(5), TAKES(3)};
    cr_expect_eq(winner_of(TWQ_DEVICE_CPU, kernels), 0);
    cr_expect_eq(kernels[1].timings, 1);
    cr_expect_gt(kernels[2].timings, 3);
}
