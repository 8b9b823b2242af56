/* The variants of a case, and their timing. They are warmed up, sampled in alternation, and then checked.
 * docs/benchmark.md gives the method. */
#ifndef TWINQ_COMMAND_BENCH_VARIANT_H
#define TWINQ_COMMAND_BENCH_VARIANT_H

#include "commands/bench/job.h"

/* Places a result on a curve of the HTML report. */
typedef struct sweep_point {
    const char *name; /* the curve's name, or NULL if the result is on no curve */
    const char *axis; /* the label of the x axis */
    double x;
} sweep_point;

/* One way to do a case's work. A run of the variant puts job i on queue i modulo queue_count. */
typedef struct variant {
    const char *name;
    const job *jobs;
    size_t job_count;         /* default: 1 */
    twq_queue *const *queues; /* default: the bench's */
    size_t queue_count;       /* default: 1 */
    twq_graph *graph;         /* if set, a run replays it, and the jobs serve only for their checks */
    bool flushes;             /* each job is started as soon as it is enqueued */
    bool waits;               /* each run finishes before the next one begins */
    /* If set, this does one whole run in its own way, and returns the seconds that count. */
    double (*time_run)(bench *b, const struct variant *self);
    problem problem; /* a variant that has one is not run */

    /* How the result is reported. */
    double amount;        /* one run's operations or bytes for a rate, or the items to divide its time by */
    const char *ratio_to; /* the name of the variant to compare with */
    const char *detail;
    double predicted_seconds; /* for one run; 0 if there is no prediction */
    /* True for a yardstick, and for work that is calibrated to a length. A change in their time says nothing
     * about twinq, so --baseline ignores it. */
    bool is_reference;
    sweep_point sweep;

    /* Set by bench_measure. */
    double seconds; /* the median time of one run */
    double spread;
    size_t samples;
} variant;

static inline bool was_measured(const variant *v) {
    return v->samples > 0 && !v->problem.text;
}

static inline size_t variant_job_count(const variant *v) {
    return v->job_count ? v->job_count : 1;
}

static inline size_t variant_queue_count(const variant *v) {
    return v->queue_count ? v->queue_count : 1;
}

static inline twq_queue *variant_queue(const bench *b, const variant *v, size_t job_index) {
    return (v->queues ? v->queues : b->queues)[job_index % variant_queue_count(v)];
}

/* Times and checks the variants. Afterwards each has either a time and verified outputs, or a problem. If the
 * case already has a problem, every variant gets it. */
void bench_measure(bench *b, variant *variants, size_t count);

/* Runs the variant once into poisoned outputs, and checks them. Returns the time of that run. Any problem
 * moves from the case to the variant. */
double variant_verify(bench *b, variant *v);

/* Enqueues one run of the variant. */
void variant_enqueue(bench *b, const variant *v);

/* Waits until all the variant's queues are idle. */
void variant_finish(bench *b, const variant *v);

/* Returns the best time of a few runs of one job. It is good enough for sizing work, not for reporting. */
double bench_rough_seconds(bench *b, const job *work);

/* Sets params[index], up to `most`, so that a run takes about `seconds`. The job's time must grow linearly
 * with that param. */
void bench_calibrate(bench *b, job *work, size_t index, uint32_t most, double seconds);

/* Returns the host's time to enqueue one run. The run must be short enough not to fill any queue. */
double bench_enqueue_seconds(bench *b, const variant *v);

#endif
