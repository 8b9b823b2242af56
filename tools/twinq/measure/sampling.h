/* Timing several ways to do the same work. They are warmed up and then sampled in alternation, so that a
 * change of the clock rate affects them all alike. docs/benchmark.md gives the method. */
#ifndef TWINQ_COMMAND_MEASURE_SAMPLING_H
#define TWINQ_COMMAND_MEASURE_SAMPLING_H

#include <stdbool.h>
#include <twinq.h>

enum { MAX_ROUNDS = 9 };

/* How long the timing goes on for. Times are in seconds. */
typedef struct pace {
    double warm_up;
    double sample; /* the usual length of one */
    double budget; /* per sampler; once it is spent, sampling stops after the fewest rounds that will do */
    size_t rounds; /* the most samples of each */
} pace;

extern const pace FULL_PACE;
extern const pace QUICK_PACE;

/* The samples of one way to do the work. */
typedef struct sampler {
    double sample_seconds; /* the caller sets this: the length of a sample, or 0 for one run each */
    size_t repeats;        /* the runs in one sample */
    double samples[MAX_ROUNDS];
} sampler;

/* Does way `index` of the work `repeats` times, and returns the mean seconds of one run. Returns infinity if
 * that way has failed. */
typedef double sample_function(void *state, size_t index, size_t repeats);

/* Fills in the samplers, and returns how many samples each has. `may_be_cold` asks for a longer warm-up. */
size_t sample_in_turn(sampler *samplers, size_t count, const pace *wanted, bool may_be_cold,
                      sample_function *sample, void *state);

/* Returns whether a device that last worked at this time of the host's clock may have lowered its own. */
bool may_have_cooled(const twq_device_info *device, double last_busy);

/* Waits for a queue of the device as twq_queue_finish does, but returns as soon as its work has ended. */
twq_status finish_promptly(const twq_device_info *device, twq_queue *queue);

#endif
