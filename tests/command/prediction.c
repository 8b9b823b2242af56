/* The overlap prediction on a described GPU, in cases whose outcome follows from simple arithmetic. */
#include "measure/predict.h"
#include "support/fixture.h"

#include <math.h>

enum { SMS = 100, SM_THREADS = 2048, SM_GROUPS = 32, SM_REGISTERS = 65536, SM_SHARED_BYTES = 200 * 1024 };

static const twq_device_info GPU = {.sm_count = {SMS, TWQ_ORIGIN_DRIVER, 0},
                                    .sm_threads = {SM_THREADS, TWQ_ORIGIN_DRIVER, 0},
                                    .sm_groups = {SM_GROUPS, TWQ_ORIGIN_DRIVER, 0},
                                    .sm_registers = {SM_REGISTERS, TWQ_ORIGIN_DRIVER, 0},
                                    .sm_shared_bytes = {SM_SHARED_BYTES, TWQ_ORIGIN_DRIVER, 0}};

static predict_job job_of(uint64_t groups, uint32_t threads, uint32_t registers, uint32_t shared_kib,
                          double load) {
    const uint32_t fits[] = {[TWQ_LIMITER_THREADS] = SM_THREADS / threads,
                             [TWQ_LIMITER_REGISTERS] = SM_REGISTERS / (threads * registers),
                             [TWQ_LIMITER_SHARED_MEMORY] = SM_SHARED_BYTES / (shared_kib * 1024),
                             [TWQ_LIMITER_GROUP_SLOTS] = SM_GROUPS};
    twq_limiter limiter = TWQ_LIMITER_THREADS;
    for (twq_limiter other = limiter; other < COUNT(fits); other++) {
        limiter = fits[other] < fits[limiter] ? other : limiter;
    }
    return (predict_job){.groups = groups,
                         .occupancy = {.resident_groups = {fits[limiter], TWQ_ORIGIN_COMPUTED, 0},
                                       .limiter = limiter,
                                       .group_threads = threads,
                                       .group_registers = threads * registers,
                                       .group_shared_bytes = shared_kib * 1024},
                         .group_load = load};
}

static prediction predict_copies(predict_job one, size_t count, size_t parallel_queues) {
    predict_job jobs[PREDICT_MAX_JOBS];
    for (size_t i = 0; i < count; i++) {
        jobs[i] = one;
    }
    return predict_overlap(&GPU, parallel_queues, jobs, count);
}

static void expect_prediction(prediction found, double speedup, const char *cause) {
    cr_expect(found.known);
    cr_expect_float_eq(found.speedup, speedup, 1e-6, "%s: %g, not %g", cause, found.speedup, speedup);
    cr_expect_str_eq(found.cause, cause);
    cr_expect_gt(strlen(found.reason), 0);
}

Test(prediction, small_grids_gain_as_far_as_the_queues_and_the_host_allow) {
    predict_job one = job_of(1, 128, 32, 1, 0.25);
    expect_prediction(predict_copies(one, 8, 8), 8, "idle-sms");
    expect_prediction(predict_copies(one, 8, 2), 2, "one-queue");
    expect_prediction(predict_copies(one, 8, 1), 1, "one-queue");
    one.seconds = 20e-6;
    one.launch_seconds = 5e-6;
    expect_prediction(predict_copies(one, 8, 8), 4, "host");
    for (int microseconds = 100; microseconds < 200; microseconds++) { /* whichever way the sums round */
        one.seconds = microseconds * 1e-6;
        expect_prediction(predict_copies(one, 8, 8), 8, "idle-sms");
    }
}

Test(prediction, the_longer_job_bounds_the_gain) {
    predict_job jobs[] = {job_of(10, 1024, 32, 1, 1), job_of(10, 1024, 32, 1, 1)};
    jobs[0].seconds = 3;
    jobs[1].seconds = 1;
    expect_prediction(predict_overlap(&GPU, 2, jobs, 2), 4.0 / 3, "idle-sms");
}

Test(prediction, room_on_an_sm_gains_nothing_once_it_is_busy) {
    expect_prediction(predict_copies(job_of(2 * SMS, 128, 32, 1, 0.25), 2, 2), 2, "spare-throughput");
    prediction busy = predict_copies(job_of(4 * SMS, 128, 32, 1, 0.25), 2, 2);
    expect_prediction(busy, 1, "throughput");
    cr_expect(busy.can_share);
}

Test(prediction, a_resource_keeps_the_second_kernel_out) {
    expect_prediction(predict_copies(job_of(4 * SMS, 64, 32, 25, 0.1), 2, 2), 2, "spare-throughput");
    prediction shared = predict_copies(job_of(4 * SMS, 64, 32, 50, 0.1), 2, 2);
    expect_prediction(shared, 1, "shared-memory");
    cr_expect_not(shared.can_share);
    expect_prediction(predict_copies(job_of(4 * SMS, 64, 255, 1, 0.1), 2, 2), 1, "registers");
    expect_prediction(predict_copies(job_of(2 * SMS, 1024, 16, 1, 0.1), 2, 2), 1, "threads");
    expect_prediction(predict_copies(job_of(32 * SMS, 32, 16, 1, 0.01), 2, 2), 1, "group-slots");
}

Test(prediction, many_waves_share_only_a_tail) {
    /* Alone each takes 11 rounds of one workgroup an SM, the last half empty; together they take 21. */
    expect_prediction(predict_copies(job_of(10 * SMS + SMS / 2, 1024, 64, 1, 1), 2, 2), 22.0 / 21,
                      "full-device");
    expect_prediction(predict_copies(job_of(UINT64_C(1) << 60, 256, 32, 1, 0), 2, 2), 1, "full-device");
}

Test(prediction, an_unknown_occupancy_is_said_to_be_unknown) {
    prediction found = predict_copies((predict_job){.groups = 1}, 2, 2);
    cr_expect_not(found.known);
    cr_expect_str_eq(found.cause, "unknown");
}

Test(prediction, any_gain_lies_between_none_and_full_overlap) {
    uint64_t random = 1;
    for (int round = 0; round < 100; round++) {
        predict_job jobs[3];
        double sum = 0;
        double longest = 0;
        for (size_t i = 0; i < COUNT(jobs); i++) {
            jobs[i] = job_of(1 + random_below(&random, UINT64_C(1) << random_below(&random, 14)),
                             32U << random_below(&random, 6), 16 + (uint32_t)random_below(&random, 48),
                             1 + (uint32_t)random_below(&random, 99), (double)random_below(&random, 9) / 8);
            jobs[i].seconds = 1 + (double)random_below(&random, 9);
            sum += jobs[i].seconds;
            longest = fmax(longest, jobs[i].seconds);
        }
        double speedup = predict_overlap(&GPU, COUNT(jobs), jobs, COUNT(jobs)).speedup;
        cr_assert(speedup >= 1 && speedup <= sum / longest + 1e-6, "round %d gives %g", round, speedup);
    }
}
