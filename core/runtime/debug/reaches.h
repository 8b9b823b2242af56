/* The memory that a launch on a checked device may reach through addresses. */
#ifndef TWINQ_RUNTIME_DEBUG_REACHES_H
#define TWINQ_RUNTIME_DEBUG_REACHES_H

#include "runtime/queue/queue.h"

/* Each use holds a reference to its buffer. */
typedef ARRAY(range_use) reach_list;

/* A checked device lists all its buffers. These add one and remove it, and do nothing on other devices. */
twq_status reaches_register(twq_buffer *buffer);
void reaches_unregister(twq_buffer *buffer);

/* Fills an empty list with the ranges that the command declares, or with every addressable buffer if it lists
 * no reaches. They are sorted by address. */
twq_status reaches_gather(const operation *work, reach_list *reaches);

void reaches_free(reach_list *reaches);

/* Appends the offset of an address from a buffer, in brackets, if one holds it or lies near it. */
void reaches_append_nearest(text *out, twq_device *device, uint64_t address);

#endif
