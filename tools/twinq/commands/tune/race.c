#include "commands/tune/race.h"

#include "common/memory.h"
#include "measure/sampling.h"

#include <math.h>

/* The least gain that counts, on top of the noise of the samples. A CPU shares its cores with other work. */
static const double GPU_NOISE_FLOOR = 0.02;
static const double CPU_NOISE_FLOOR = 0.1;

/* A kernel is timed only once if that run takes this many times the best, and long enough to matter. */
static const double HOPELESS_FACTOR = 4;
static const double HOPELESS_SECONDS = 0.05;

/* The candidates that are timed together. */
typedef struct heat {
    const race *event;
    candidate **members;
    size_t count;
} heat;

static double time_candidate(const race *event, candidate *runner, size_t repeats) {
    double seconds = INFINITY;
    if (!runner->fault) {
        runner->fault = event->time(event->state, runner->kernel.text, repeats, &seconds);
    }
    return runner->fault ? INFINITY : seconds;
}

static double sample_member(void *state, size_t index, size_t repeats) {
    const heat *self = state;
    return time_candidate(self->event, self->members[index], repeats);
}

static void run_heat(heat *self, bool may_be_cold) {
    sampler *samplers = allocate(self->count, sizeof *samplers);
    for (size_t i = 0; i < self->count; i++) {
        samplers[i].sample_seconds = FULL_PACE.sample;
    }
    size_t rounds = sample_in_turn(samplers, self->count, &FULL_PACE, may_be_cold, sample_member, self);
    for (size_t i = 0; i < self->count; i++) {
        if (!self->members[i]->fault) {
            self->members[i]->times = summarize(samplers[i].samples, rounds);
            self->members[i]->samples = rounds;
        }
    }
    free(samplers);
}

candidate *race_fastest(candidate *candidates, size_t count) {
    candidate *best = NULL;
    for (candidate *runner = candidates; runner < candidates + count; runner++) {
        if (!runner->fault && (!best || runner->times.median < best->times.median)) {
            best = runner;
        }
    }
    return best;
}

/* Times every candidate once, and then the default and those that have a chance in earnest. */
static void time_all(const race *event) {
    for (candidate *runner = event->candidates; runner < event->candidates + event->count; runner++) {
        runner->times.median = time_candidate(event, runner, 1);
        runner->samples = 1;
    }
    const candidate *best = race_fastest(event->candidates, event->count);
    if (!best) {
        return;
    }
    double hopeless = fmax(HOPELESS_SECONDS, HOPELESS_FACTOR * best->times.median);
    heat contenders = {event, allocate(event->count, sizeof(candidate *)), 0};
    for (size_t i = 0; i < event->count; i++) {
        if (i == 0 || event->candidates[i].times.median <= hopeless) {
            contenders.members[contenders.count++] = &event->candidates[i];
        }
    }
    /* Compiling and checking on the host have left a GPU mostly idle. */
    run_heat(&contenders, event->device->type != TWQ_DEVICE_CPU);
    free((void *)contenders.members);
}

static bool is_clearly_faster(const race *event, const candidate *challenger, const candidate *usual) {
    double floor = event->device->type == TWQ_DEVICE_CPU ? CPU_NOISE_FLOOR : GPU_NOISE_FLOOR;
    double noise = floor + spread_noise(challenger->times.spread, usual->times.spread);
    return !challenger->fault && usual->times.median > (1 + noise) * challenger->times.median;
}

const candidate *race_run(const race *event) {
    for (candidate *runner = event->candidates; runner < event->candidates + event->count; runner++) {
        if (!runner->fault) {
            runner->fault = event->verify(event->state, runner->kernel.text);
        }
    }
    time_all(event);
    candidate *usual = &event->candidates[0];
    candidate *challenger = race_fastest(event->candidates, event->count);
    if (!usual->fault && is_clearly_faster(event, challenger, usual)) {
        run_heat(&(heat){event, (candidate *[]){usual, challenger}, 2}, false);
    }
    if (usual->fault) {
        return race_fastest(event->candidates, event->count);
    }
    return is_clearly_faster(event, challenger, usual) ? challenger : usual;
}
