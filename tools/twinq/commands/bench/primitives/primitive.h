/* The work of the primitives scenario: each primitive's arrays, its call of twinq, and its check. */
#ifndef TWINQ_COMMAND_BENCH_PRIMITIVES_PRIMITIVE_H
#define TWINQ_COMMAND_BENCH_PRIMITIVES_PRIMITIVE_H

#include "commands/bench/job.h"
#include "commands/bench/yardsticks/cub_calls.h"
#include "measure/data.h"

/* Every array has elements of this size, except the flags of a selection. */
enum { PRIMITIVE_ELEMENT_BYTES = 4 };

/* One problem's arrays on one device. All the variants on that device share them. */
typedef struct primitive_arrays {
    uint64_t count;
    bool is_skewed; /* the keys of a sort have few bits set, so that some digits are far more common */
    twq_device *device;
    twq_queue *queue;

    /* The rest is set by primitive.prepare. */
    twq_range in;
    twq_range second_in; /* a selection's flags, or a sort's values */
    twq_range out;
    twq_range second_out; /* a selection's count, or a sort's values; it follows `out` in the same buffer */
    data elements, flags; /* what `in` and `second_in` repeat, except in a sort */
    double bytes;         /* the inputs' and the outputs' sizes together */
} primitive_arrays;

/* The state of a job. */
typedef struct primitive_run {
    const struct primitive *primitive;
    const primitive_arrays *arrays;
    const char *kernel; /* these two go into twinq's desc */
    twq_kernel_set kernel_set;
    twq_range workspace; /* CUB's temporary storage */
} primitive_run;

typedef struct primitive {
    const char *name; /* a case's name without the count, such as "scan u32" */
    const char *verb; /* its first word */
    cub_call yardstick;
    /* Creates and fills the arrays. */
    void (*prepare)(bench *b, primitive_arrays *arrays);
    /* Enqueues the work if `choice` is NULL. Otherwise it describes the choice with that index. */
    twq_status (*call)(const primitive_run *run, twq_queue *queue, size_t index, twq_choice *choice);
    job_function *check;
} primitive;

extern const primitive REDUCE_F32, SCAN_U32, SELECT_U32, SORT_U32, SORT_U32_PAIRS;

/* Returns a new buffer on the arrays' device, as a range. */
twq_range primitive_array(bench *b, const primitive_arrays *arrays, uint64_t size);

/* Creates `out` and `second_out`, in one buffer. The second size may be 0. */
void primitive_create_outputs(bench *b, primitive_arrays *arrays, uint64_t size, uint64_t second_size);

/* Returns a job that calls twinq, and keeps a copy of `run` as its state. */
job primitive_job(bench *b, primitive_run run);

static inline const primitive_arrays *arrays_of(const job *work) {
    return ((const primitive_run *)work->state)->arrays;
}

#endif
