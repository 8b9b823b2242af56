/* Running jobs alone, in turn and together, and setting the gain beside its prediction. */
#ifndef TWINQ_COMMAND_BENCH_OVERLAP_H
#define TWINQ_COMMAND_BENCH_OVERLAP_H

#include "commands/bench/results.h"
#include "measure/predict.h"
#include "measure/statistics.h"

typedef struct overlap_desc overlap_desc;

struct overlap_desc {
    const job *jobs;
    size_t count;              /* 2 to PREDICT_MAX_JOBS */
    bool alike;                /* the first job's time alone stands for all */
    const predict_job *models; /* one per job; their times are filled in from the runs alone */
    const job *fused;          /* does all the jobs in one launch, in place of a queue for each */
    /* In place of predict_overlap on the models. */
    prediction (*predict)(bench *b, const overlap_desc *self, const double *alone_seconds);
    const void *state; /* for predict */
    bool has_timeline;
    sweep_point sweep;
};

typedef struct overlap {
    bool measured; /* if not, the rest is zero */
    gain gained;
    prediction predicted;
    double alone_seconds; /* of the first job */
} overlap;

/* Measures and reports the case. The prediction sees only the runs alone. */
overlap bench_overlap(bench *b, const overlap_desc *desc);

/* For a case with variants of its own: reports what `together` gained, if all three were measured. `alone`
 * has `count` variants, or with `alike` one that stands for that many. */
overlap overlap_report(bench *b, const variant *alone, size_t count, bool alike, const variant *in_turn,
                       const variant *together, prediction predicted);

/* Runs the variant once more between timed events, and reports when each job's queue was busy with it. */
void overlap_timeline(bench *b, const variant *v);

/* A launch's grid and occupancy. */
predict_job overlap_model(bench *b, const job *work);

/* How many of the bench's first `count` queues run at the same time. */
size_t overlap_parallel_queues(const bench *b, size_t count);

/* Adds to the document how many of the predictions for launches held on the bench's device. */
void overlap_score_predictions(bench *b);

#endif
