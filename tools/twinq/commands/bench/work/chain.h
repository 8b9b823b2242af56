/* Jobs of any duration and any grid size, made from the chain of dependent FMAs in shaders/chain.comp. */
#ifndef TWINQ_COMMAND_BENCH_WORK_CHAIN_H
#define TWINQ_COMMAND_BENCH_WORK_CHAIN_H

#include "commands/bench/overlap.h"
#include "commands/bench/work/data.h"

typedef struct chain_desc {
    uint32_t invocations;
    uint32_t shared_bytes;
    uint32_t held_values; /* how many values each invocation keeps in registers */
} chain_desc;

typedef struct chain {
    chain_desc desc;
    twq_kernel *kernel;
    twq_buffer *ones;
    data starts;          /* the value that each invocation counts up from */
    uint32_t wave_groups; /* how many workgroups fill the device once */
    double step_seconds;  /* the measured time of one step, for a workgroup that has an SM to itself */
    double group_load;    /* measured; see predict_job */
} chain;

/* Where and when one workgroup ran. The clock counts nanoseconds, and wraps. */
typedef struct chain_probe {
    uint32_t sm, start, end, unused;
} chain_probe;

/* Creates the kernel, and measures it alone so that jobs can be given a duration. */
chain *chain_create(bench *b, chain_desc desc);

/* Returns a grid that takes about `seconds` alone. */
job chain_job(bench *b, chain *kernel, const char *label, uint32_t groups, double seconds);

/* Returns the same job, but with each workgroup also writing a chain_probe.
 * It needs TWQ_FEATURE_CLOCK and TWQ_FEATURE_SM_IDS. */
job chain_probed_job(bench *b, const job *work, twq_buffer *probes);

/* Describes a job for the prediction, with the kernel's measured load. */
predict_job chain_model(bench *b, const job *work);

/* Measures and reports two equal grids as a case of overlap, and leaves them in `jobs`. */
overlap chain_pair(bench *b, chain *kernel, uint32_t groups, overlap_desc desc, job jobs[2]);

#endif
