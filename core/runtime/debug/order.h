/* Which commands of different queues the program has ordered, for a checked device.
 *
 * A queue's events cut its work into numbered stretches, and a moment is one stretch of one queue. Each queue
 * and each event lists the latest moments of other queues that come before it (a vector clock). When the
 * program waits for an event on the host, those moments come before everything that it enqueues later. What
 * twinq happens to see finish does not count, so a report does not depend on timing. */
#ifndef TWINQ_RUNTIME_DEBUG_ORDER_H
#define TWINQ_RUNTIME_DEBUG_ORDER_H

#include "base/array.h"
#include "runtime/object.h"

/* What outlives a queue of a checked device, for as long as something refers to its work. */
typedef struct queue_identity {
    object counted;
    atomic_uint_fast64_t awaited; /* the last stretch that the host has waited for */
    atomic_bool is_exposed;       /* the program has the raw queue, and may order it by means of its own */
    char label[];
} queue_identity;

typedef struct moment {
    queue_identity *queue; /* a reference */
    uint64_t stretch;
} moment;

typedef ARRAY(moment) moment_list;

/* It belongs to the thread that is using the queue. A queue of an ordinary device has no identity, but still
 * passes on what it has waited for. */
typedef struct queue_order {
    moment now;
    moment_list past;
} queue_order;

twq_status order_open(queue_order *order, const char *label);

/* Call this once the host has waited for all the queue's work. */
void order_close(queue_order *order);

/* Ends the current stretch, and fills an empty list with the moments that come before its end. */
twq_status order_end_stretch(queue_order *order, moment_list *before);

/* These note that a queue, or the host, has waited for an event with these moments before it. */
twq_status order_wait(queue_order *order, const moment_list *before);
void order_wait_on_host(const moment_list *before);

void order_expose(queue_order *order);

/* Whether a moment comes before all future work, and whether it comes before a queue's next command. */
bool moment_has_passed(moment when);
bool moment_precedes(moment when, const queue_order *order);

void moments_free(moment_list *list);

#endif
