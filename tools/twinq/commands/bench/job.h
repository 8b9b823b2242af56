/* A job is a piece of work that can go on any queue, together with the check of what it writes. */
#ifndef TWINQ_COMMAND_BENCH_JOB_H
#define TWINQ_COMMAND_BENCH_JOB_H

#include "commands/bench/harness.h"

enum { JOB_BINDINGS = 6, JOB_IMAGES = 2, JOB_PARAMS = 8 };

typedef union param {
    uint32_t integer;
    float real;
} param;

typedef struct job job;
typedef void job_function(bench *b, const job *work, twq_queue *queue);

struct job {
    const char *label;
    job_function *enqueue; /* puts the work on the queue; NULL means job_launch */
    job_function *check;   /* reads the output through the queue, and calls bench_fail if it is wrong */
    twq_range output; /* before the checked run it is filled with 0xff, which is a NaN in any real type */
    twq_region output_region; /* takes the place of `output` in a job that writes an image */
    void *state;              /* whatever `enqueue` and `check` need */

    /* The launch that job_launch makes. */
    twq_kernel *kernel;
    twq_size3 groups;
    twq_range bindings[JOB_BINDINGS];
    size_t binding_count;
    twq_image_binding images[JOB_IMAGES];
    size_t image_count;
    param params[JOB_PARAMS];
    size_t param_count;
};

void job_launch(bench *b, const job *work, twq_queue *queue);

/* Puts the job on the queue, unless the case has a problem. */
void job_enqueue(bench *b, const job *work, twq_queue *queue);

/* Fills the job's output with 0xff. */
void job_poison(bench *b, const job *work, twq_queue *queue);

/* Reads `size` bytes at `offset` in the job's output into memory that the case owns. If the case has a
 * problem, the memory holds zeros. */
void *job_read(bench *b, const job *work, twq_queue *queue, uint64_t offset, uint64_t size);

/* Fails the case unless `value` is within `tolerance` of `expected`, which a NaN
 * never is. Returns bench_is_ok. */
bool job_expect(bench *b, const job *work, uint64_t element, double value, double expected, double tolerance);

/* Records the jobs in order, and returns the sealed graph. */
twq_graph *job_record(bench *b, const job *jobs, size_t count);

#endif
