/* The buffers whose memory twinq allocated or imported, found by the pointer or the VkBuffer that a program
 * can get from them. There is one index for the process, since a pointer may go from one device to another.
 */
#ifndef TWINQ_RUNTIME_MEMORY_OWNERS_H
#define TWINQ_RUNTIME_MEMORY_OWNERS_H

#include "runtime/memory/extent.h"

/* One way to name a buffer's memory. It lives in the buffer. */
typedef struct owner_entry {
    memory_extent name;
    twq_buffer *owner; /* NULL while it is not in the index */
} owner_entry;

twq_status owners_add(owner_entry *entry, memory_extent name, twq_buffer *owner);
void owners_remove(owner_entry *entry);

/* The entry that overlaps `name`, with a reference to its owner. The owner is NULL if there is none. */
owner_entry owners_find(memory_extent name);

#endif
