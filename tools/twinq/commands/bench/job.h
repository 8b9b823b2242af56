/* A job: a piece of work that can go on any queue, and the check of what it writes. */
#ifndef TWINQ_COMMAND_BENCH_JOB_H
#define TWINQ_COMMAND_BENCH_JOB_H

#include "commands/bench/harness.h"

enum { JOB_BINDINGS = 6, JOB_PARAMS = 8 };

typedef union param {
    uint32_t integer;
    float real;
} param;

typedef struct job job;
typedef void job_function(bench *b, const job *work, twq_queue *queue);

struct job {
    const char *label;
    job_function *enqueue; /* default: job_launch */
    job_function *check;   /* reads through the queue, and calls bench_fail on a wrong element */
    twq_range output;      /* filled with bytes of 0xff, a NaN in any real type, before the checked run */
    void *state;           /* for the two functions */

    /* For job_launch. */
    twq_kernel *kernel;
    twq_size3 groups;
    twq_range bindings[JOB_BINDINGS];
    size_t binding_count;
    param params[JOB_PARAMS];
    size_t param_count;
};

void job_launch(bench *b, const job *work, twq_queue *queue);

/* Puts the job on the queue, unless the case has a problem. */
void job_enqueue(bench *b, const job *work, twq_queue *queue);

/* Reads `size` bytes at `offset` in the job's output into memory that the case owns. Zeros after a problem.
 */
void *job_read(bench *b, const job *work, twq_queue *queue, uint64_t offset, uint64_t size);

/* Fails the case unless `value` is within `tolerance` of `expected`; a NaN never is. Gives bench_well. */
bool job_expect(bench *b, const job *work, uint64_t element, double value, double expected, double tolerance);

/* A sealed graph of these jobs, recorded in order. */
twq_graph *job_record(bench *b, const job *jobs, size_t count);

#endif
