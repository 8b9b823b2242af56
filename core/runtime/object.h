/* Reference counting: the first member of everything that pending work can keep alive. */
#ifndef TWINQ_RUNTIME_OBJECT_H
#define TWINQ_RUNTIME_OBJECT_H

#include <stdatomic.h>
#include <stddef.h>

#include "base/os/process.h"

typedef struct object {
    atomic_size_t references;
    union {
        void (*destroy)(struct object *self);
        struct object *next_abandoned; /* see object_destroy */
    };
} object;

/* Starts with one reference. */
static inline void object_init(object *self, void (*destroy)(object *)) {
    atomic_init(&self->references, 1);
    self->destroy = destroy;
}

/* Takes any struct that begins with an object, and returns it. */
static inline void *retain(void *counted) {
    atomic_fetch_add_explicit(&((object *)counted)->references, 1, memory_order_relaxed);
    return counted;
}

/* Once the drivers have shut down at exit, this frees nothing. */
void object_destroy(object *self);

/* For an object found in a list that holds no reference to it. Fails if its destruction has begun. */
static inline bool retain_if_alive(void *counted) {
    atomic_size_t *references = &((object *)counted)->references;
    size_t seen = atomic_load(references);
    while (seen > 0 && !atomic_compare_exchange_weak(references, &seen, seen + 1)) {
    }
    return seen > 0;
}

/* Takes NULL too. A forked child frees nothing: the objects are its parent's, and their locks may be held. */
static inline void release(void *counted) {
    object *self = counted;
    if (self && !process_is_forked_child() &&
        atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) == 1) {
        object_destroy(self);
    }
}

#endif
