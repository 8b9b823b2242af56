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
    /* Its time alone. With 0 in any job, all workgroups are taken to be equally long. */
    double seconds;
    /* The share of an SM's throughput that one workgroup takes, up to 1. With 0, half of an SM's threads are
     * taken to saturate it. */
    double group_load;
    /* The host's time to enqueue and start it; 0 if it does not matter. */
    double launch_seconds;
} predict_job;

typedef struct prediction {
    bool known;     /* if not, only the reason is set */
    bool can_share; /* the jobs have workgroups on the device at once for much of the shorter one's time */
    double speedup; /* the time in turn over the time together */
    /* One word for programs: "unknown", "one-queue", "host", "full-device", "threads", "registers",
     * "shared-memory", "group-slots", "throughput", "idle-sms" or "spare-throughput". */
    const char *cause;
    char reason[200]; /* a clause for people, such as "the first kernel alone fills the device 3.2 times" */
} prediction;

/* How many of these queues of one device can run kernels at the same time. */
size_t predict_parallel_queues(const twq_device_info *device, twq_queue *const *queues, size_t count);

/* Predicts 1 to PREDICT_MAX_JOBS jobs, launched in this order, against the same jobs on one queue. */
prediction predict_overlap(const twq_device_info *device, size_t parallel_queues, const predict_job *jobs,
                           size_t count);

#endif
