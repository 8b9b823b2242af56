/* Finishing the queues' work when the process exits. Afterwards the drivers shut down, and destroying a queue
 * can no longer wait for it. See base/process.h. */
#ifndef TWINQ_RUNTIME_DEVICE_EXIT_H
#define TWINQ_RUNTIME_DEVICE_EXIT_H

#include <stdatomic.h>
#include <twinq.h>

#include "base/os/thread.h"

/* A queue's entry in the list of all that the program has not destroyed. */
typedef struct exit_entry {
    struct exit_entry *next;
    struct exit_entry **link; /* what points to this entry */
    twq_queue *queue;
    _Atomic thread_id user; /* the thread that last used the queue */
} exit_entry;

void exit_list(exit_entry *entry, twq_queue *queue);
void exit_unlist(exit_entry *entry);

/* Notes that the calling thread uses the queue. */
void exit_note_user(exit_entry *entry);

/* Gives the listed queues a limited time to finish their work. */
void exit_finish_queues(void);

#endif
