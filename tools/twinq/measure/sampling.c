#include "measure/sampling.h"

#include "measure/clock.h"

#include <math.h>

enum {
    MIN_ROUNDS = 3,
    MAX_REPEATS = 100000,
    LEAD_IN_REPEATS = 4, /* a sample of at least this many runs can afford an untimed run before it */
};

const pace FULL_PACE = {.warm_up = 0.03, .sample = 0.006, .budget = 0.15, .rounds = MAX_ROUNDS};
const pace QUICK_PACE = {.warm_up = 0.015, .sample = 0.004, .budget = 0.06, .rounds = 5};

/* A GPU that has been idle for IDLE_SECONDS may have lowered its clock, and needs a longer warm-up. */
static const double IDLE_SECONDS = 1;
static const double COLD_WARM_UP_SECONDS = 0.5;

/* Warms the device up, and finds how many runs make a sample of the wanted length. */
static void warm_up(sampler *samplers, size_t count, double duration, sample_function *sample, void *state) {
    for (size_t i = 0; i < count; i++) {
        samplers[i].repeats = 1;
        sample(state, i, 1); /* the first run compiles and loads the kernels */
    }
    double end = host_seconds() + duration;
    bool any_runs;
    do {
        any_runs = false;
        for (size_t i = 0; i < count; i++) {
            double seconds = sample(state, i, samplers[i].repeats);
            double length = samplers[i].sample_seconds;
            double repeats = length > 0 ? round(length / seconds) : 1;
            samplers[i].repeats = (size_t)fmax(1, fmin(MAX_REPEATS, repeats));
            any_runs = any_runs || !isinf(seconds);
        }
    } while (any_runs && host_seconds() < end);
}

size_t sample_in_turn(sampler *samplers, size_t count, const pace *wanted, bool may_be_cold,
                      sample_function *sample, void *state) {
    warm_up(samplers, count, may_be_cold ? COLD_WARM_UP_SECONDS : wanted->warm_up, sample, state);
    double end = host_seconds() + wanted->budget * (double)count;
    size_t round = 0;
    for (; round < MIN_ROUNDS || (round < wanted->rounds && host_seconds() < end); round++) {
        for (size_t i = 0; i < count; i++) {
            if (samplers[i].repeats >= LEAD_IN_REPEATS) {
                /* This untimed run absorbs the GPU's switch from another API's context. */
                sample(state, i, 1);
            }
            samplers[i].samples[round] = sample(state, i, samplers[i].repeats);
        }
    }
    return round;
}

bool may_have_cooled(const twq_device_info *device, double last_busy) {
    return device->type != TWQ_DEVICE_CPU && host_seconds() - last_busy > IDLE_SECONDS;
}

/* Polls instead of waiting. A Vulkan driver goes to sleep after waiting for a millisecond, and waking up can
 * take another half. */
static twq_status poll_until_idle(twq_queue *queue) {
    twq_event *end = NULL;
    twq_status status = twq_event_record(queue, NULL, &end);
    if (!status) {
        do {
            status = twq_event_wait(end, 0);
        } while (status == TWQ_NOT_READY);
    }
    twq_event_destroy(end);
    return status;
}

twq_status finish_promptly(const twq_device_info *device, twq_queue *queue) {
    bool polls = device->backend == TWQ_BACKEND_VULKAN && device->type != TWQ_DEVICE_CPU;
    twq_status status = polls ? poll_until_idle(queue) : TWQ_OK;
    return status == TWQ_OK ? twq_queue_finish(queue) : status;
}
