/* Finishing the work of all queues when the process exits.
 *
 * Destroying a queue normally waits for its work. At exit, though, the drivers may shut down before
 * the program destroys its queues, and by then it is too late to wait. So the library keeps a list
 * of the live queues, and finishes their work just before that happens. base/os/process.h describes
 * the stages of the exit. */
#ifndef TWINQ_RUNTIME_DEVICE_EXIT_H
#define TWINQ_RUNTIME_DEVICE_EXIT_H

#include <stdatomic.h>
#include <twinq.h>

#include "base/os/thread.h"

/* A queue's entry in that list. It is a part of the queue. */
typedef struct exit_entry {
    struct exit_entry *next;
    struct exit_entry **link; /* the pointer that points to this entry */
    twq_queue *queue;
    _Atomic thread_id user; /* the thread that last used the queue, or 0 if none has */
} exit_entry;

/* These add a queue to the list and remove it. */
void exit_register(exit_entry *entry, twq_queue *queue);
void exit_unregister(exit_entry *entry);

/* Records that the calling thread is using the queue. */
void exit_note_user(exit_entry *entry);

/* Flushes each listed queue that no other thread may be using, and waits a limited
 * time for all flushed work. */
void exit_finish_queues(void);

#endif
