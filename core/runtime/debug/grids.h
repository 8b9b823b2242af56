/* Checking the grids of launches. An indirect launch gains a step that fetches its grid, which is checked
 * when the queue's batch retires. */
#ifndef TWINQ_RUNTIME_DEBUG_GRIDS_H
#define TWINQ_RUNTIME_DEBUG_GRIDS_H

#include "runtime/debug/monitored.h"

typedef struct grid_record {
    object counted;
    twq_range fetched;     /* a reference */
    launch_record *launch; /* a reference, or NULL; it learns the grid before it delivers its findings */
    char label[];
} grid_record;

/* On a checked device, reports a grid that has groups in x and none in y or z, which is what `{n}` gives in
 * C. It also reports one that is past the device's limit. */
void debug_check_grid(twq_device *device, const char *label, twq_size3 groups);

/* Adds that step before the one step of an indirect launch. The caller releases the record, after a failure
 * too. */
twq_status grid_fetch(operation *work, grid_record **record);

#endif
