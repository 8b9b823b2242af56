#include "runtime/memory/owners.h"

#include <search.h>

#include "runtime/object.h"

static mutex lock = MUTEX_INITIALIZER;
static void *entries; /* a search tree; no two names in it overlap */

static int compare_entries(const void *a, const void *b) {
    return extents_compare(&((const owner_entry *)a)->name, &((const owner_entry *)b)->name);
}

twq_status owners_add(owner_entry *entry, memory_extent name, twq_buffer *owner) {
    entry->name = name;
    mutex_lock(&lock);
    owner_entry **stored = tsearch(entry, &entries, compare_entries);
    /* Vulkan allows two buffers to have one handle. Then the first keeps the name. */
    entry->owner = stored && *stored == entry ? owner : NULL;
    mutex_unlock(&lock);
    return stored ? TWQ_OK : FAIL_HOST_MEMORY();
}

void owners_remove(owner_entry *entry) {
    if (entry->owner) {
        mutex_lock(&lock);
        tdelete(entry, &entries, compare_entries);
        mutex_unlock(&lock);
    }
}

owner_entry owners_find(memory_extent name) {
    mutex_lock(&lock);
    owner_entry **stored = tfind(&(owner_entry){.name = name}, &entries, compare_entries);
    owner_entry found = stored && retain_if_alive((*stored)->owner) ? **stored : (owner_entry){0};
    mutex_unlock(&lock);
    return found;
}
