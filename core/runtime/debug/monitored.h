/* Launching a shader that has a monitor (shader/spirv/monitor). The launch gains a step before it, which
 * uploads the monitor's state, and one after it, which fetches the tallies. Its record goes into the queue's
 * batch, and delivers what the shader has printed and found when that retires. */
#ifndef TWINQ_RUNTIME_DEBUG_MONITORED_H
#define TWINQ_RUNTIME_DEBUG_MONITORED_H

#include "runtime/debug/history.h"
#include "runtime/debug/reaches.h"
#include "shader/spirv/monitor/monitor.h"

typedef struct launch_record {
    object counted;
    twq_kernel *kernel; /* a reference */
    twq_size3 groups;   /* for an indirect launch, the most that it can have until grids.h has fetched them */
    bool lists_reaches;
    const char *label;
    uint64_t *binding_bytes; /* by slot */
    reach_list reaches;

    twq_buffer *state; /* a reference */
    twq_range mapped;  /* a reference: the output, and then the image of the state's start */
    const uint32_t *output;
    const uint32_t *tallies; /* NULL until the steps are complete */
    arena memory;
} launch_record;

/* Turns the one step of a launch into those that its monitor needs. `mark` is NULL on a device that is not
 * checked. The caller releases the record, after a failure too. */
twq_status monitored_prepare(operation *work, command_mark *mark, launch_record **record);

/* prints.c and findings.c deliver the two kinds of result of a launch that has finished. */
void deliver_prints(const launch_record *record);
void deliver_findings(const launch_record *record);

#endif
