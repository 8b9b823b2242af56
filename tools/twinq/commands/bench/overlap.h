/* Measures overlap. A set of jobs is run alone, in turn on one queue, and together on separate queues. The
 * gain is then reported beside its prediction. */
#ifndef TWINQ_COMMAND_BENCH_OVERLAP_H
#define TWINQ_COMMAND_BENCH_OVERLAP_H

#include "commands/bench/results.h"
#include "measure/predict.h"
#include "measure/statistics.h"

typedef struct overlap_desc overlap_desc;

struct overlap_desc {
    const job *jobs;
    size_t count;              /* 2 to PREDICT_MAX_JOBS */
    bool alike;                /* the jobs take equally long, so only the first is timed alone */
    const predict_job *models; /* one per job; their times are filled in from the runs alone */
    const job *fused; /* if set, "together" is this one launch, which does the work of all the jobs */
    /* If set, this makes the prediction instead of predict_overlap, and `models` is not needed. */
    prediction (*predict)(bench *b, const overlap_desc *self, const double *alone_seconds);
    const void *state; /* whatever `predict` needs */
    bool has_timeline;
    sweep_point sweep;
};

typedef struct overlap {
    bool measured; /* if false, the other fields are zero */
    gain gained;
    prediction predicted;

} overlap;

/* Measures and reports the case. The prediction sees only the runs alone. */
overlap bench_overlap(bench *b, const overlap_desc *desc);

/* For a case that has measured its own variants, reports what `together` gained over `in_turn`. `alone` holds
 * `count` variants or, with `alike`, one that stands for them all. Nothing is reported unless all of these
 * variants were measured. */
overlap overlap_report(bench *b, const variant *alone, size_t count, bool alike, const variant *in_turn,
                       const variant *together, prediction predicted);

/* Runs the variant once more between timed events, and reports when each job began and ended. It does nothing
 * on queues that have no timestamps. */
void overlap_timeline(bench *b, const variant *v);

/* Describes a job's grid and occupancy for the prediction. */
predict_job overlap_model(bench *b, const job *work);

/* Returns how many of the bench's first `count` queues run at the same time. */
size_t overlap_parallel_queues(const bench *b, size_t count);

/* Adds to the document how many of the scheduler model's predictions were near the
 * measurement on this device. */
void overlap_score_predictions(bench *b);

#endif
