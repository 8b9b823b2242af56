/* The check that two queues do not use the same memory, with one of them writing, unless an event or the host
 * orders them. */
#ifndef TWINQ_RUNTIME_DEBUG_CONFLICTS_H
#define TWINQ_RUNTIME_DEBUG_CONFLICTS_H

#include "runtime/debug/history.h"
#include "runtime/queue/queue.h"

/* Enters a command's use of a range in the history. Describes its first conflict in `report`, unless that
 * holds one already. The caller holds the history's lock. */
twq_status conflicts_note_use(const operation *work, command_mark *mark, range_use use, text *report);

#endif
