/* Reference counting.
 *
 * The program may destroy a buffer, a kernel or any other object while the GPU still has work that uses it.
 * So each such struct begins with an `object`, pending work holds a reference to it, and the public destroy
 * call only releases the program's reference. These functions may be called from any thread. */
#ifndef TWINQ_RUNTIME_OBJECT_H
#define TWINQ_RUNTIME_OBJECT_H

#include <stdatomic.h>
#include <stddef.h>

#include "base/os/process.h"

typedef struct object {
    atomic_size_t references;
    union {
        void (*destroy)(struct object *self); /* frees the struct that this object begins */
        struct object *next_abandoned;        /* a link in object_destroy's list of what it could not free */
    };
} object;

/* The object starts with one reference, which belongs to the caller. */
static inline void object_init(object *self, void (*destroy)(object *)) {
    atomic_init(&self->references, 1);
    self->destroy = destroy;
}

/* Destroys an object that has no references left. Only `release` calls this. */
void object_destroy(object *self);

/* Adds a reference to any struct that begins with an object, and returns its argument. */
static inline void *retain(void *counted) {
    atomic_fetch_add_explicit(&((object *)counted)->references, 1, memory_order_relaxed);
    return counted;
}

/* Adds a reference unless the count has already reached 0, and returns whether it did. Use it for an object
 * that was found in a list that holds no reference, since another thread may be destroying that object. */
static inline bool retain_if_alive(void *counted) {
    atomic_size_t *references = &((object *)counted)->references;
    size_t seen = atomic_load(references);
    while (seen > 0) {
        if (atomic_compare_exchange_weak(references, &seen, seen + 1)) {
            return true;
        }
    }
    return false;
}

/* Drops a reference, and destroys the object if that was the last. It does nothing for NULL. It also does
 * nothing in a forked child, where the objects belong to the parent and their locks may be held forever. */
static inline void release(void *counted) {
    object *self = counted;
    if (!self || process_is_forked_child()) {
        return;
    }
    if (atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) == 1) {
        object_destroy(self);
    }
}

#endif
