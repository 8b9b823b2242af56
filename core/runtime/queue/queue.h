/* Queues and events, and how they keep objects alive until the GPU has finished with them.
 *
 * A queue collects references to everything that its commands use in a batch, which
 * goes through three states:
 *
 * 1. Open. Commands are being added to it. A queue has exactly one open batch.
 * 2. Closed. An event was recorded after its last command, and the queue was flushed. It
 *    waits in the queue's list.
 * 3. Retired. Some call has seen that its event completed, and has released its references.
 *
 * No thread watches the GPU. Batches are retired in passing by whichever call waits, closes a
 * batch or runs short of memory. That may be on any thread, although only one thread at a time
 * gives commands to a queue. */
#ifndef TWINQ_RUNTIME_QUEUE_QUEUE_H
#define TWINQ_RUNTIME_QUEUE_QUEUE_H

#include "runtime/debug/order.h"
#include "runtime/device/exit.h"
#include "runtime/queue/operation.h"

/* Closing a batch can fail for a lack of memory that soon passes. A caller that cannot
 * give up tries this often. */
enum { CLOSE_ATTEMPTS = 4 };

struct twq_event {
    object counted;
    twq_queue *queue; /* a reference */
    backend_event *backend_object;
    bool timed;
    moment_list before;    /* the work of checked devices that comes before it */
    atomic_bool completed; /* a wait has seen it complete, so the backend need not be asked again */
    atomic_bool retired;   /* the batch that it closed has retired, and so has every batch that ran before */
};

typedef struct batch {
    struct batch *next; /* the next newer closed batch of the queue */
    twq_event *end;     /* a reference to the event that closed it */
    size_t command_count;
    ARRAY(void *) kept; /* references to the objects that its commands use */
    /* References to the events that it waited for, on other queues of this GPU. Their batches
     * retire before this one. */
    ARRAY(twq_event *) awaited;
} batch;

#define STAGING_BLOCK_BYTES (2 * MIB)

/* Blocks of mapped memory, from which commands take ranges in turn. */
typedef struct block_pool {
    ARRAY(twq_buffer *) blocks; /* a block is free again when this list holds the only reference to it */
    twq_buffer *filling;        /* the block that the next range comes from */
    uint64_t filled_bytes;      /* how much of that block is taken */
} block_pool;

/* The mapped memory that a queue's data passes through. */
typedef struct staging {
    block_pool uploads;
    block_pool monitors;      /* for what monitored shaders print and report */
    twq_buffer *readbacks[2]; /* a read alternates between these */
} staging;

struct twq_queue {
    object counted;
    twq_device *device;
    operation work; /* the command that is being lowered; it is reused so that commands need not allocate */
    /* The graph that this queue records into, or NULL for a real queue. A recorder uses
     * none of the fields below. */
    twq_graph *graph;

    /* These fields do not change once the queue is open. */
    backend_queue *backend_object;
    queue_report report;
    char *label;
    unsigned number; /* identifies the queue in traces, counting from 0 within its device */
    twq_priority priority;

    /* These fields belong to the thread that is using the queue. */
    batch open;
    uint64_t seen_destroyed_bytes; /* the device's destroyed_bytes when the open batch began */
    twq_buffer *scratch;           /* shared by the queue's operations, since they run one after another */
    twq_buffer *monitor_state;     /* shared by its monitored launches in the same way */
    queue_order order;
    staging stage;
    ARRAY(struct bridge *) bridges;     /* one for each device of another backend that it has waited for */
    ARRAY(backend_range) shared_ranges; /* the shareable memory that the current command uses */
    ARRAY(twq_image *) acquired;        /* the images that it acquires (runtime/image/access.h) */
    bool exposed;                       /* see queue_expose */

    exit_entry at_exit;

    /* The device's lock guards changes to these. */
    clock_mark clock;  /* the start of its last traced command */
    size_t list_index; /* its position in the device's `queues` */
    atomic_bool busy;  /* that position is known to be among the busy queues */

    /* A thread holds this while it retires the queue's batches. Others wait for it, so that a finish does not
     * return while references are still being released. */
    mutex retiring;
    mutex lock; /* guards the list of closed batches */
    batch *oldest;
    batch *newest;
    atomic_size_t closed_commands; /* the commands in batches that are closed and not yet fully retired */
};

/* ---- queue.c ---- */

/* Creates a queue from a request that the caller has checked. */
twq_status queue_open(twq_device *device, const queue_request *request, twq_queue **queue);

/* Begins a call that only a real queue can serve. It fails if the device is unusable, or if the queue is a
 * graph's recorder. `action` completes the message "a graph's recorder cannot ...". */
twq_status queue_check(twq_queue *queue, const char *action);

/* Notes that the program has the queue's raw stream. The program may then wait on that stream and free its
 * host memory, without twinq seeing the wait. So from now on, each command that uses such memory closes its
 * batch. That lets twq_buffer_destroy find the command finished, and unpin the memory in time. */
twq_status queue_expose(twq_queue *queue);

/* Makes the queue's later work wait for an event of the same device. */
twq_status queue_wait_for(twq_queue *queue, twq_event *event);

/* The same for a wait that the program cannot rely on, so that a checked device does not count it. */
twq_status queue_wait_unseen(twq_queue *queue, twq_event *event);

/* Enqueues an operation's steps, and moves its references to the open batch. */
twq_status queue_run(twq_queue *queue, operation *work);

/* ---- batch.c ---- */

/* Call this before adding a command. If the open batch has grown large, it closes it, and
 * so may wait for the GPU. */
twq_status queue_throttle(twq_queue *queue);

/* Makes room in the open batch for `count` calls of queue_keep. */
twq_status queue_reserve(twq_queue *queue, size_t count);

/* Gives a reference, which may be NULL, to the open batch. It cannot fail, because room has been reserved. */
void queue_keep(twq_queue *queue, void *counted);

/* Records an event, flushes the queue and closes the open batch. It waits if the GPU is very far behind.
 * Unless `event` is NULL, it receives a reference to the event. After a failure the batch is still open. */
twq_status queue_close_batch(twq_queue *queue, bool timed, twq_event **event);

/* The same with an untimed event and up to CLOSE_ATTEMPTS tries, for a caller that
 * cannot take its work back. */
twq_status queue_close_batch_with_retries(twq_queue *queue, twq_event **event);

/* ---- retire.c ---- */

/* Waits for the oldest closed batch and retires it. Returns TWQ_NOT_READY after the timeout, or if
 * there is no closed batch. */
twq_status queue_retire_oldest(twq_queue *queue, uint64_t timeout_ns);

/* Retires the batches that have finished, without waiting. */
void queue_retire_finished(twq_queue *queue);

/* Retires the batch that a completed event closed, and every batch that must have run before it: the earlier
 * batches of its queue, and those that any of them waited for. */
void event_retire(twq_event *event);

/* Releases the references of all batches, the open one too, without waiting. The GPU must
 * be done with the queue. */
void queue_drop_batches(twq_queue *queue);

/* ---- list.c ---- */

/* These add a queue to its device's list and to the list for the process's exit, and remove it from both. */
twq_status queue_register(twq_queue *queue);
void queue_unregister(twq_queue *queue);

/* Tells the device that the queue has closed a batch, so that device_retire_finished visits it. */
void queue_mark_busy(twq_queue *queue);

/* ---- event.c ---- */

/* Enqueues an event, without flushing or closing the batch. */
twq_status event_record(twq_queue *queue, bool timed, twq_event **event);

/* Waits for an event on the host, without retiring anything. Returns TWQ_NOT_READY after the timeout. */
twq_status event_wait(twq_event *event, uint64_t timeout_ns);

/* ---- copy.c ---- */

/* Checks that two ranges are on their devices, are equal in size and do not overlap,
 * and that `to` is writable. */
twq_status copy_check(const twq_device *to_device, twq_range to, const twq_device *from_device,
                      twq_range from);

/* Enqueues a copy between checked ranges. `label` may be NULL. */
twq_status copy_enqueue(twq_queue *queue, const char *label, twq_range to, twq_range from);

/* ---- staging.c ---- */

/* Takes mapped memory that the GPU writes and the host reads, aligned to 256 bytes. The caller gets a
 * reference to the range's buffer, and the range is its own for as long as it holds that. It may close the
 * open batch. */
twq_status staging_take_readback(twq_queue *queue, uint64_t size, twq_range *range);

/* A function that enqueues a copy of the next part of a source to a block. `offset` counts the bytes before
 * that part. It sets the block's size to that of the part, which is not empty. */
typedef twq_status block_fetcher(twq_queue *queue, const void *source, uint64_t offset, twq_range *block);

/* Reads the `size` bytes of a source to the host, block by block, and waits for all the queue's work. */
twq_status staging_read(twq_queue *queue, void *data, uint64_t size, block_fetcher *fetch,
                        const void *source);

void staging_free(staging *stage);

#endif
