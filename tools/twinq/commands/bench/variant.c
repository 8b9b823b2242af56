#include "commands/bench/variant.h"

#include "measure/clock.h"
#include "measure/sampling.h"
#include "measure/statistics.h"

#include <math.h>

enum { ROUGH_RUNS = 3, BURSTS = 7, CALIBRATION_GROWTH = 4 };

/* A long sample amortizes the cost of starting and waiting. A variant that waits after every run pays that
 * cost anyway, so its samples are shorter. */
static const double WAITING_SAMPLE_SECONDS = 0.002;
static const double CALIBRATION_SECONDS = 0.0005;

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

void variant_finish(bench *b, const variant *v) {
    flush(b, v);
    for (size_t i = 0; i < variant_queue_count(v); i++) {
        bench_try(b, finish_promptly(&b->info, variant_queue(b, v, i)));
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

typedef struct measurement {
    bench *b;
    variant *variants;
} measurement;

/* Takes a sample, unless the variant has a problem. A new problem moves from the case to the variant. */
static double sample_variant(void *state, size_t index, size_t repeats) {
    const measurement *self = state;
    variant *v = &self->variants[index];
    if (v->problem.text) {
        return INFINITY;
    }
    double seconds = take_sample(self->b, v, repeats);
    v->problem = bench_take_problem(self->b);
    return v->problem.text ? INFINITY : seconds;
}

static double sample_length(const variant *v, const pace *wanted) {
    if (v->time_run) {
        return 0;
    }
    return v->waits ? WAITING_SAMPLE_SECONDS : wanted->sample;
}

double variant_verify(bench *b, variant *v) {
    twq_queue *queue = variant_queue(b, v, 0);
    for (size_t i = 0; i < variant_job_count(v); i++) {
        job_poison(b, &v->jobs[i], queue);
    }
    bench_try(b, twq_queue_finish(queue));
    double seconds = take_sample(b, v, 1);
    for (size_t i = 0; i < variant_job_count(v) && bench_is_ok(b); i++) {
        v->jobs[i].check(b, &v->jobs[i], queue);
    }
    v->problem = bench_take_problem(b);
    return seconds;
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
    for (size_t i = 0; i < count; i++) {
        samplers[i].sample_seconds = sample_length(&variants[i], wanted);
    }
    bool may_be_cold = !b->cuda_queue && may_have_cooled(&b->info, b->last_busy);
    size_t rounds =
        sample_in_turn(samplers, count, wanted, may_be_cold, sample_variant, &(measurement){b, variants});
    for (size_t i = 0; i < count; i++) {
        variant *v = &variants[i];
        if (!v->problem.text) {
            summary times = summarize(samplers[i].samples, rounds);
            v->seconds = times.median;
            v->spread = times.spread;
            v->samples = rounds;
            variant_verify(b, v);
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
