/* Queues and events.
 *
 * A queue gathers references to all that its commands use in an open batch. Recording an event closes the
 * batch, and once the event has completed, any thread may retire the batch and so release them. A batch also
 * lists the events that it waited for, so that the batches of other queues retire with it. */
#ifndef TWINQ_RUNTIME_QUEUE_QUEUE_H
#define TWINQ_RUNTIME_QUEUE_QUEUE_H

#include "runtime/device/exit.h"
#include "runtime/queue/operation.h"

enum { FINISH_ATTEMPTS = 4 };

struct twq_event {
    object counted;
    twq_queue *queue;
    backend_event *backend_object;
    bool timed;
    atomic_bool completed;
    atomic_bool
        retired; /* the batch that it closed has let go, and so has every batch that ran before that */
};

typedef struct batch {
    struct batch *next;
    twq_event *end;
    size_t command_count;
    ARRAY(void *) kept;
    ARRAY(twq_event *) awaited; /* references to events of other queues, of either API */
} batch;

/* Mapped memory that twq_write and twq_read pass through. */
typedef struct staging {
    ARRAY(twq_buffer *) uploads; /* one is free when nothing else holds it */
    twq_buffer *filling;
    uint64_t filled_bytes;
    twq_buffer *readbacks[2];
} staging;

struct twq_queue {
    object counted;
    twq_device *device;
    twq_graph *graph; /* of a recorder, which has only this, the device and `work` */
    operation work;

    backend_queue *backend_object;
    queue_report report;
    char *label;
    unsigned number; /* within the device */
    twq_priority priority;
    batch open;
    uint64_t seen_destroyed_bytes;
    twq_buffer *scratch;
    staging stage;
    exit_entry at_exit;
    ARRAY(struct bridge *) bridges;
    ARRAY(backend_range) shared_ranges; /* of the command being enqueued */
    bool exposed;                       /* the program has the stream, and may wait on that itself */
    clock_mark clock;                   /* guarded by the device's lock */
    size_t place;                       /* in the device's list of queues, and guarded by its lock */
    atomic_bool busy;                   /* it is in the part of that list that device_collect visits */

    mutex retiring; /* held while a batch lets go, so that a finish returns only after that */
    mutex lock;     /* guards the closed batches */
    batch *oldest;
    batch *newest;
    atomic_size_t closed_commands;
};

twq_status queue_open(twq_device *device, const queue_request *request, twq_queue **queue);

/* Fails for a lost device, and for a graph's recorder, which refuses `action`. */
twq_status queue_check(twq_queue *queue, const char *action);

/* Notes that the program has the queue's stream. Commands on the program's host memory then end their
 * batches, so that twinq can find them finished after a wait that it did not see. */
twq_status queue_expose(twq_queue *queue);

/* Before each command: closes a batch that has grown large, and waits if the GPU is far behind. */
twq_status queue_pace(twq_queue *queue);

/* Makes room for `count` calls of queue_keep, which takes over a reference until the open batch retires. */
twq_status queue_reserve(twq_queue *queue, size_t count);
void queue_keep(twq_queue *queue, void *counted);

/* Records an event, flushes and closes the batch. `event` receives a reference, unless it is NULL. */
twq_status queue_close_batch(twq_queue *queue, bool timed, twq_event **event);

/* The same for callers that cannot take their work back: a lack of memory may pass, so it tries again. */
twq_status queue_insist_on_closing(twq_queue *queue, twq_event **event);

/* Waits for the oldest closed batch and retires it. TWQ_NOT_READY after the timeout, or if there is none. */
twq_status queue_retire_oldest(twq_queue *queue, uint64_t timeout_ns);

/* Retires the batches that have completed. */
void queue_collect(twq_queue *queue);

/* Retires the batch that a completed event closed, and every batch that is known to have run before it: the
 * earlier ones of its queue, and those that any of them waited for. */
void event_retire(twq_event *event);

/* Lets go of every batch without waiting. */
void queue_drop_batches(twq_queue *queue);

/* Enter a queue in its device's list and take it out, and tell the list that it has closed a batch. */
twq_status queue_list(twq_queue *queue);
void queue_unlist(twq_queue *queue);
void queue_list_as_busy(twq_queue *queue);

/* Makes later work wait for an event of the same device. */
twq_status queue_wait_for(twq_queue *queue, twq_event *event);

/* Enqueues an operation's steps, and takes over its references. */
twq_status queue_run(twq_queue *queue, operation *work);

/* Does not flush. */
twq_status event_record(twq_queue *queue, bool timed, twq_event **event);
twq_status event_wait(twq_event *event, uint64_t timeout_ns);

/* The rules of a copy, and the copy itself with no checks. */
twq_status copy_check(const twq_device *to_device, twq_range to, const twq_device *from_device,
                      twq_range from);
twq_status copy_enqueue(twq_queue *queue, const char *label, twq_range to, twq_range from);

void staging_free(staging *stage);

#endif
