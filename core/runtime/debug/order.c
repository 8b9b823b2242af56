#include "runtime/debug/order.h"

#include <string.h>

#include "base/error.h"
#include "base/numbers.h"

static void identity_free(object *self) {
    free(self);
}

twq_status order_open(queue_order *order, const char *label) {
    size_t label_size = strlen(label) + 1;
    queue_identity *made = memory_allocate(1, sizeof *made + label_size);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&made->counted, identity_free);
    memcpy(made->label, label, label_size);
    order->now = (moment){made, 1};
    return TWQ_OK;
}

static void pass(moment when) {
    uint64_t awaited = atomic_load(&when.queue->awaited);
    while (awaited < when.stretch &&
           !atomic_compare_exchange_weak(&when.queue->awaited, &awaited, when.stretch)) {
    }
}

void order_close(queue_order *order) {
    order_wait_on_host(&order->past);
    moments_free(&order->past);
    if (order->now.queue) {
        pass(order->now);
        release(order->now.queue);
    }
    order->now = (moment){0};
}

bool moment_has_passed(moment when) {
    return when.stretch <= atomic_load(&when.queue->awaited) || atomic_load(&when.queue->is_exposed);
}

static moment *find(const moment_list *list, const queue_identity *queue) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].queue == queue) {
            return &list->items[i];
        }
    }
    return NULL;
}

/* Adds the moments that have not passed, and drops those that have. So a list stays as short as the number of
 * queues with unfinished work. */
static twq_status merge(moment_list *list, const moment *moments, size_t count) {
    TRY(ARRAY_RESERVE(list, count));
    for (size_t i = 0; i < count; i++) {
        moment *known = find(list, moments[i].queue);
        if (known) {
            known->stretch = max_u64(known->stretch, moments[i].stretch);
        } else {
            list->items[list->count++] = (moment){retain(moments[i].queue), moments[i].stretch};
        }
    }
    for (size_t i = list->count; i-- > 0;) {
        if (moment_has_passed(list->items[i])) {
            release(list->items[i].queue);
            list->items[i] = list->items[--list->count];
        }
    }
    return TWQ_OK;
}

twq_status order_end_stretch(queue_order *order, moment_list *before) {
    TRY(merge(before, order->past.items, order->past.count));
    TRY(merge(before, &order->now, order->now.queue != NULL));
    order->now.stretch++;
    return TWQ_OK;
}

twq_status order_wait(queue_order *order, const moment_list *before) {
    return merge(&order->past, before->items, before->count);
}

void order_wait_on_host(const moment_list *before) {
    for (size_t i = 0; i < before->count; i++) {
        pass(before->items[i]);
    }
}

void order_expose(queue_order *order) {
    if (order->now.queue) {
        atomic_store(&order->now.queue->is_exposed, true);
    }
}

bool moment_precedes(moment when, const queue_order *order) {
    const moment *known = find(&order->past, when.queue);
    return when.queue == order->now.queue || moment_has_passed(when) ||
           atomic_load(&order->now.queue->is_exposed) || (known && when.stretch <= known->stretch);
}

void moments_free(moment_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        release(list->items[i].queue);
    }
    free(list->items);
    *list = (moment_list){0};
}
