#include "runtime/device/exit.h"

#include "base/numbers.h"
#include "runtime/queue/queue.h"

/* The exit waits no longer than this for all queues together. The program may be exiting precisely
 * because a kernel never ends. */
#define LONGEST_WAIT_NS (10 * NANOSECONDS_PER_SECOND)

static mutex list_lock = MUTEX_INITIALIZER; /* guards the two variables below */
static exit_entry *first_entry;
static uint64_t waited_ns; /* the total over both stages of the exit */

void exit_register(exit_entry *entry, twq_queue *queue) {
    mutex_lock(&list_lock);
    entry->queue = queue;
    entry->link = &first_entry;
    entry->next = first_entry;
    if (first_entry) {
        first_entry->link = &entry->next;
    }
    first_entry = entry;
    mutex_unlock(&list_lock);
}

void exit_unregister(exit_entry *entry) {
    mutex_lock(&list_lock);
    *entry->link = entry->next;
    if (entry->next) {
        entry->next->link = entry->link;
    }
    mutex_unlock(&list_lock);
}

void exit_note_user(exit_entry *entry) {
    process_watch_thread();
    atomic_store_explicit(&entry->user, thread_current(), memory_order_relaxed);
}

/* Only one thread at a time may use a queue, and other threads keep running while the process exits. So a
 * queue is flushed only if its last user is this thread, or has ended. */
static bool may_flush(const exit_entry *entry) {
    thread_id user = atomic_load_explicit(&entry->user, memory_order_relaxed);
    return user != 0 && (user == thread_current() || !thread_exists(user));
}

void exit_finish_queues(void) {
    mutex_lock(&list_lock);
    for (exit_entry *entry = first_entry; entry; entry = entry->next) {
        if (may_flush(entry)) {
            twq_queue_flush(entry->queue);
        }
    }
    for (exit_entry *entry = first_entry; entry; entry = entry->next) {
        uint64_t start = clock_nanoseconds();
        device_retire_finished(entry->queue->device, LONGEST_WAIT_NS - min_u64(waited_ns, LONGEST_WAIT_NS));
        waited_ns += clock_nanoseconds() - start;
    }
    mutex_unlock(&list_lock);
}
