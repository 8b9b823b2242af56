#include "runtime/memory/owners.h"

#include "base/error.h"
#include "base/os/search_tree.h"
#include "base/os/thread.h"
#include "runtime/object.h"

static int compare_entries(const void *a, const void *b) {
    return extents_compare(&((const owner_entry *)a)->extent, &((const owner_entry *)b)->extent);
}

/* No two entries in the tree overlap. */
static search_tree entries = {.compare = compare_entries};
static mutex lock = MUTEX_INITIALIZER;

twq_status owners_add(owner_entry *entry, memory_extent extent, twq_buffer *owner) {
    entry->extent = extent;
    mutex_lock(&lock);
    const owner_entry *stored = search_tree_add(&entries, entry);
    /* An API may give two buffers the same handle. The index then keeps the first of them. */
    entry->owner = stored == entry ? owner : NULL;
    mutex_unlock(&lock);
    return stored ? TWQ_OK : FAIL_HOST_MEMORY();
}

void owners_remove(owner_entry *entry) {
    if (entry->owner) {
        mutex_lock(&lock);
        search_tree_remove(&entries, entry);
        entry->owner = NULL;
        mutex_unlock(&lock);
    }
}

owner_entry owners_find(memory_extent extent) {
    owner_entry first_byte = {.extent = extent};
    first_byte.extent.end = extent.start + min_u64(1, extent.end - extent.start);
    mutex_lock(&lock);
    const owner_entry *stored = search_tree_find(&entries, &first_byte);
    stored = stored ? stored : search_tree_find(&entries, &(owner_entry){.extent = extent});
    owner_entry found = stored && retain_if_alive(stored->owner) ? *stored : (owner_entry){0};
    mutex_unlock(&lock);
    return found;
}
