/* Keeping track of which memory has been written (history.h). The caller holds the history's lock, and each
 * call takes empty ranges too. */
#ifndef TWINQ_RUNTIME_DEBUG_WRITTEN_H
#define TWINQ_RUNTIME_DEBUG_WRITTEN_H

#include "runtime/debug/history.h"
#include "runtime/queue/queue.h"

/* Sets a range to NOTHING_WRITTEN or ALL_WRITTEN. */
twq_status written_set(twq_range range, written_part written);

/* Tells whether a range has bytes, and is known to have none that were written. */
twq_status written_is_nothing(twq_range range, bool *is_nothing);

/* Readies a range for a monitored shader, and adds the steps that bring its shadow up to date. Fills in the
 * shadow and the skew of a zeroed entry of the monitor's table. */
twq_status written_prepare(operation *work, command_mark *mark, range_use use, uint32_t *entry);

#endif
