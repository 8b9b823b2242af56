#include "commands/bench/variant.h"

#include "measure/clock.h"
#include "measure/statistics.h"

#include <math.h>

enum {
    MIN_ROUNDS = 3,
    MAX_ROUNDS = 9,
    MAX_REPEATS = 100000,
    LEAD_IN_REPEATS = 4, /* a sample of at least this many runs can afford an untimed run before it */
    ROUGH_RUNS = 3,
    BURSTS = 7,
    CALIBRATION_GROWTH = 4,
    POISON = 0xff,
};

/* How long a case is measured for. Times are in seconds. */
typedef struct pace {
    double warm_up;
    double sample;
    double variant_budget; /* per variant; once it is spent, sampling stops after MIN_ROUNDS */
    size_t rounds;         /* the most samples of each variant */
} pace;

static const pace FULL_PACE = {
    .warm_up = 0.03, .sample = 0.006, .variant_budget = 0.15, .rounds = MAX_ROUNDS};
static const pace QUICK_PACE = {.warm_up = 0.015, .sample = 0.004, .variant_budget = 0.06, .rounds = 5};
/* A GPU that has been idle for IDLE_SECONDS may have lowered its clock, and needs a longer warm-up. */
static const double IDLE_SECONDS = 1;
static const double COLD_WARM_UP_SECONDS = 0.5;
/* A long sample amortizes the cost of starting and waiting. A variant that waits after every run pays that
 * cost anyway, so its samples are shorter. */
static const double WAITING_SAMPLE_SECONDS = 0.002;
static const double CALIBRATION_SECONDS = 0.0005;

typedef struct sampler {
    size_t repeats; /* the runs in one sample */
    double samples[MAX_ROUNDS];
} sampler;

void variant_enqueue(bench *b, const variant *v) {
    if (v->graph) {
        bench_try(b, twq_replay(variant_queue(b, v, 0), v->graph));
        return;
    }
    for (size_t i = 0; i < variant_job_count(v); i++) {
        job_enqueue(b, &v->jobs[i], variant_queue(b, v, i));
        if (v->flushes) {
            bench_try(b, twq_queue_flush(variant_queue(b, v, i)));
        }
    }
}

static void flush(bench *b, const variant *v) {
    for (size_t i = 0; i < variant_queue_count(v); i++) {
        bench_try(b, twq_queue_flush(variant_queue(b, v, i)));
    }
}

/* Polls instead of waiting. A Vulkan driver goes to sleep after waiting for a millisecond, and waking up can
 * take another half. */
static void poll_until_idle(bench *b, twq_queue *queue) {
    twq_event *end = NULL;
    twq_status status = twq_event_record(queue, NULL, &end);
    if (!status) {
        do {
            status = twq_event_wait(end, 0);
        } while (status == TWQ_NOT_READY);
    }
    bench_try(b, status);
    twq_event_destroy(end);
}

void variant_finish(bench *b, const variant *v) {
    flush(b, v);
    for (size_t i = 0; i < variant_queue_count(v); i++) {
        if (b->info.backend == TWQ_BACKEND_VULKAN && !bench_on_cpu(b)) {
            poll_until_idle(b, variant_queue(b, v, i));
        }
        bench_try(b, twq_queue_finish(variant_queue(b, v, i)));
    }
}

/* Returns the mean time of one run, by the host's clock from the first call to the end of the wait. */
static double take_sample(bench *b, const variant *v, size_t repeats) {
    if (v->time_run) {
        return v->time_run(b, v);
    }
    double start = host_seconds();
    for (size_t i = 0; i < repeats && bench_is_ok(b); i++) {
        variant_enqueue(b, v);
        if (v->waits || i + 1 == repeats) {
            variant_finish(b, v);
        } else if (i == 0) {
            flush(b, v); /* so that the device works while the rest is enqueued */
        }
    }
    b->last_busy = host_seconds();
    return (b->last_busy - start) / (double)repeats;
}

/* Takes a sample, unless the variant has a problem. A new problem moves from the case to the variant. */
static double sample_variant(bench *b, variant *v, size_t repeats) {
    if (v->problem.text) {
        return INFINITY;
    }
    double seconds = take_sample(b, v, repeats);
    v->problem = bench_take_problem(b);
    return seconds;
}

/* Warms the variants up, and finds how many runs make a sample of the wanted length. */
static void warm_up(bench *b, variant *variants, sampler *samplers, size_t count, const pace *wanted) {
    bool may_be_cold = !bench_on_cpu(b) && !b->cuda_queue && host_seconds() - b->last_busy > IDLE_SECONDS;
    for (size_t i = 0; i < count; i++) {
        samplers[i].repeats = 1;
        sample_variant(b, &variants[i], 1); /* the first run compiles and loads the kernels */
    }
    double end = host_seconds() + (may_be_cold ? COLD_WARM_UP_SECONDS : wanted->warm_up);
    bool any_runs;
    do {
        any_runs = false;
        for (size_t i = 0; i < count; i++) {
            double seconds = sample_variant(b, &variants[i], samplers[i].repeats);
            double length = variants[i].waits ? WAITING_SAMPLE_SECONDS : wanted->sample;
            double repeats = variants[i].time_run ? 1 : round(length / seconds);
            samplers[i].repeats = (size_t)fmax(1, fmin(MAX_REPEATS, repeats));
            any_runs = any_runs || !variants[i].problem.text;
        }
    } while (any_runs && host_seconds() < end);
}

static size_t take_rounds(bench *b, variant *variants, sampler *samplers, size_t count, const pace *wanted) {
    double end = host_seconds() + wanted->variant_budget * (double)count;
    size_t round = 0;
    for (; round < MIN_ROUNDS || (round < wanted->rounds && host_seconds() < end); round++) {
        for (size_t i = 0; i < count; i++) {
            if (samplers[i].repeats >= LEAD_IN_REPEATS) {
                /* This untimed run absorbs the GPU's switch from another API's context. */
                sample_variant(b, &variants[i], 1);
            }
            samplers[i].samples[round] = sample_variant(b, &variants[i], samplers[i].repeats);
        }
    }
    return round;
}

static void verify(bench *b, variant *v) {
    const uint8_t poison = POISON;
    twq_queue *queue = variant_queue(b, v, 0);
    for (size_t i = 0; i < variant_job_count(v); i++) {
        bench_try(b, twq_fill(queue, v->jobs[i].output, &poison, sizeof poison));
    }
    bench_try(b, twq_queue_finish(queue));
    take_sample(b, v, 1);
    for (size_t i = 0; i < variant_job_count(v) && bench_is_ok(b); i++) {
        v->jobs[i].check(b, &v->jobs[i], queue);
    }
    v->problem = bench_take_problem(b);
}

void bench_measure(bench *b, variant *variants, size_t count) {
    /* Queue 0 may still be writing the inputs, and a variant may run on other queues. */
    bench_try(b, twq_queue_finish(b->queues[0]));
    problem of_case = bench_take_problem(b);
    for (size_t i = 0; i < count && of_case.text; i++) {
        variants[i].problem = of_case;
    }
    const pace *wanted = b->options->quick ? &QUICK_PACE : &FULL_PACE;
    sampler *samplers = bench_allocate(b, count, sizeof *samplers);
    warm_up(b, variants, samplers, count, wanted);
    size_t rounds = take_rounds(b, variants, samplers, count, wanted);
    for (size_t i = 0; i < count; i++) {
        variant *v = &variants[i];
        if (!v->problem.text) {
            summary times = summarize(samplers[i].samples, rounds);
            v->seconds = times.median;
            v->spread = times.spread;
            v->samples = rounds;
            verify(b, v);
        }
    }
}

double bench_rough_seconds(bench *b, const job *work) {
    const variant alone = {.jobs = work};
    double best = INFINITY;
    for (size_t i = 0; i < ROUGH_RUNS; i++) {
        best = fmin(best, take_sample(b, &alone, 1));
    }
    return best;
}

void bench_calibrate(bench *b, job *work, size_t index, uint32_t most, double seconds) {
    uint32_t *steps = &work->params[index].integer;
    *steps = 1;
    double fixed = bench_rough_seconds(b, work);
    double growing = 0;
    while (bench_is_ok(b) && growing < fmax(CALIBRATION_SECONDS, fixed) &&
           *steps <= most / CALIBRATION_GROWTH) {
        *steps *= CALIBRATION_GROWTH;
        growing = bench_rough_seconds(b, work) - fixed;
    }
    double wanted = growing > 0 ? seconds / growing * (*steps - 1) : most;
    *steps = (uint32_t)fmax(1, fmin(most, round(wanted)));
}

double bench_enqueue_seconds(bench *b, const variant *v) {
    double samples[BURSTS];
    for (size_t i = 0; i < BURSTS; i++) {
        double start = host_seconds();
        variant_enqueue(b, v);
        flush(b, v);
        samples[i] = host_seconds() - start;
        variant_finish(b, v);
    }
    return summarize(samples, BURSTS).median;
}
