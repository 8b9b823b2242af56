/* Timing: the variants of a case are warmed up, sampled in turns, and then checked. */
#ifndef TWINQ_COMMAND_BENCH_VARIANT_H
#define TWINQ_COMMAND_BENCH_VARIANT_H

#include "commands/bench/job.h"

typedef struct sweep_point {
    const char *name; /* of the curve; NULL: on none */
    const char *axis;
    double x;
} sweep_point;

/* One way to do a case's work. One run of it puts job i on queue i modulo queue_count. */
typedef struct variant {
    const char *name;
    const job *jobs;
    size_t job_count;         /* default: 1 */
    twq_queue *const *queues; /* default: the bench's */
    size_t queue_count;       /* default: 1 */
    twq_graph *graph;         /* replayed in place of enqueueing the jobs, which still give the check */
    bool flushes;             /* each job is started as soon as it is enqueued */
    bool waits;               /* each run ends before the next begins, as a user's single pair would */
    /* Does one run to its end and gives the seconds that count, in place of all the above. */
    double (*time_run)(bench *b, const struct variant *self);
    problem problem; /* set beforehand, keeps it from running */

    /* For the report. */
    double amount;        /* of one run: operations or bytes for a rate, or items to divide a time by */
    const char *ratio_to; /* the name of the variant to compare with */
    const char *detail;
    double predicted_seconds; /* of one run; 0: no prediction */
    bool is_reference;        /* not twinq's doing, or calibrated to a length: a change is no gain or loss */
    sweep_point sweep;

    /* Measured. */
    double seconds; /* the median of one run */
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

/* Afterwards each variant has its time and right outputs, or a problem. The case's problem passes to all. */
void bench_measure(bench *b, variant *variants, size_t count);

/* Enqueues one run, and waits for a variant's queues. */
void variant_enqueue(bench *b, const variant *v);
void variant_finish(bench *b, const variant *v);

/* The best of a few runs of one job, for sizing work. */
double bench_rough_seconds(bench *b, const job *work);

/* Sets params[index], which the job's time grows with, so that a run takes about `seconds`. */
void bench_calibrate(bench *b, job *work, size_t index, uint32_t most, double seconds);

/* The host's time to enqueue one run, from a burst too short to fill any queue. */
double bench_enqueue_seconds(bench *b, const variant *v);

#endif
