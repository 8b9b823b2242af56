/* An index of the buffers whose memory twinq allocated or imported. The program can take the pointer or the
 * raw handle of such a buffer, and wrap it in a new buffer. The index finds the owner of that memory, so that
 * the new buffer can keep it alive. There is one index for the whole process, because a pointer from one
 * device may be wrapped on another. */
#ifndef TWINQ_RUNTIME_MEMORY_OWNERS_H
#define TWINQ_RUNTIME_MEMORY_OWNERS_H

#include "runtime/memory/extent.h"

/* One of the ways in which the program can refer to a buffer's memory: by address or by handle. The entry
 * is a part of the buffer. */
typedef struct owner_entry {
    memory_extent extent;
    twq_buffer *owner; /* not a reference; NULL while the entry is not in the index */
} owner_entry;

/* Fills in an entry and adds it to the index. */
twq_status owners_add(owner_entry *entry, memory_extent extent, twq_buffer *owner);

/* Does nothing for an entry that is not in the index. */
void owners_remove(owner_entry *entry);

/* Returns a copy of an entry that overlaps the extent, with a reference to its owner for the caller to
 * release. Of several, it prefers the one in which the extent begins. The owner is NULL if there is none. */
owner_entry owners_find(memory_extent extent);

#endif
