/* The gate, through which the GPU skips the passes of a repeating graph once a word says stop.
 *
 * In a gated pass, every step is an indirect dispatch, and takes its grid from a table. The pass begins with
 * a guard (indirect.h) that copies the steps' own grids into that table, or writes empty ones. A skipped pass
 * writes nothing of the program's, so the word goes on saying stop.
 *
 * Transfer commands cannot be skipped, so copies and fills become launches of shaders/words.comp. */
#ifndef TWINQ_VULKAN_GATE_H
#define TWINQ_VULKAN_GATE_H

#include "backends/vulkan/indirect.h"

/* The grids of this many nodes fit in one vkCmdUpdateBuffer. */
enum { VULKAN_MAX_GATED_NODES = 4096 };

/* It must start out zeroed. */
typedef struct vulkan_gate {
    /* There is a grid for each node, and then one whose x says whether the pass runs. */
    size_t grid_count;
    twq_size3 *grids;       /* where the host gathers them */
    backend_buffer *tables; /* two slots: all the grids, and those of the current pass */
} vulkan_gate;

/* Whether a step can be skipped. A cubin's launch, a transfer of an image and one of odd bytes cannot. */
bool vulkan_gate_takes(const step *work);

/* Whether a step that the gate takes has a binding with bytes that are not the step's to use. It does not
 * access them, but a validation layer would report a hazard with a step that does. */
bool vulkan_gate_widens(const step *work);

/* After a failure, this may be called again. */
twq_status vulkan_gate_prepare(vulkan_gate *gate, backend_device *device, size_t node_count);
void vulkan_gate_free(vulkan_gate *gate);

/* Records the transfer of the nodes' present grids to the device, with a barrier before and after it that
 * orders all earlier work before the first pass. */
void vulkan_record_gate_grids(vulkan_recording *recording, vulkan_gate *gate, const graph_node *nodes);

/* Records the guard with which a pass begins. */
twq_status vulkan_record_gate(vulkan_recording *recording, const vulkan_gate *gate,
                              vulkan_condition condition);

/* The condition for guards within a pass. The program's word will not do, because the pass may change it. */
vulkan_condition vulkan_gate_condition(const vulkan_gate *gate);

/* Records a node's step, which is not an indirect launch, so that it runs only if the pass does. */
twq_status vulkan_record_gated(vulkan_recording *recording, const vulkan_gate *gate, size_t node,
                               const step *work);

#endif
