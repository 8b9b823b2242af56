/* The ways in which a program can learn that a queue's work has finished without waiting on that queue. */
#ifndef TWINQ_TESTS_WAITS_H
#define TWINQ_TESTS_WAITS_H

#include "support/fixture.h"

typedef struct indirect_wait {
    const char *name;
    /* Returns once the work enqueued on `worker` has finished. `other` is another queue of the device. */
    void (*wait)(fixture *f, twq_queue *worker, twq_queue *other);
} indirect_wait;

/* The list ends in a zeroed entry. */
extern const indirect_wait indirect_waits[];

/* Makes later work on `follower` wait for all that is enqueued on `leader`. */
void follow_queue(twq_queue *follower, twq_queue *leader);

#endif
