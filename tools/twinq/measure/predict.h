/* Predicts whether kernels on separate queues overlap, from what each of them does alone. */
#ifndef TWINQ_COMMAND_MEASURE_PREDICT_H
#define TWINQ_COMMAND_MEASURE_PREDICT_H

#include <stdbool.h>

#include <twinq.h>

enum { PREDICT_MAX_JOBS = 8 };

/* One launch, on a queue of its own. */
typedef struct predict_job {
    uint64_t groups;
    twq_occupancy occupancy;
    /* The job's time when it runs alone. If any job has 0, all workgroups are assumed
     * to take equally long. */
    double seconds;
    /* The share of an SM's throughput that one workgroup uses, up to 1. With 0, the model assumes that half
     * of an SM's threads saturate it. */
    double group_load;
    /* The host's time to enqueue and start the job, or 0 to ignore it. */
    double launch_seconds;
} predict_job;

typedef struct prediction {
    bool known;     /* if false, only `cause` and `reason` are set */
    bool can_share; /* the jobs have workgroups on the device at once for much of the shorter one's time */
    double speedup; /* the time in turn, divided by the time together */
    /* One word for programs to read, such as "full-device". docs/overlap.md lists them. */
    const char *cause;
    char reason[200]; /* a clause for people, such as "the first kernel alone fills the device 3.2 times" */
} prediction;

/* Returns how many of these queues of one device can run kernels at the same time. */
size_t predict_parallel_queues(const twq_device_info *device, twq_queue *const *queues, size_t count);

/* Predicts the gain from launching the jobs in this order on separate queues, rather than on one. `count` is
 * 1 to PREDICT_MAX_JOBS. */
prediction predict_overlap(const twq_device_info *device, size_t parallel_queues, const predict_job *jobs,
                           size_t count);

#endif
