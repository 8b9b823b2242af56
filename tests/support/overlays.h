/* Helpers for tests of several buffers that lie over one memory. */
#ifndef TWINQ_TESTS_OVERLAYS_H
#define TWINQ_TESTS_OVERLAYS_H

#include "support/fixture.h"

/* A buffer, and where it begins in the memory that it shares with others. */
typedef struct overlay {
    twq_buffer *buffer;
    uint64_t start;
} overlay;

/* Records random commands on the buffers into graphs. Checks what is refused, the number of dependencies and
 * the results against a model of the one memory. The starts and sizes are multiples of 256. */
void check_overlays(fixture *f, const overlay *overlays, size_t count);

/* Destroys the buffers. */
void close_overlays(fixture *f, const overlay *overlays, size_t count);

/* The buffer's CUDA pointer or its VkBuffer, and a new buffer over such a name. */
char *native_name(const fixture *f, twq_buffer *buffer);
twq_status wrap_name(const fixture *f, char *name, uint64_t size, twq_buffer **buffer);

/* Whether the buffer that had this name, label and size has not been freed yet. */
bool is_allocated(const fixture *f, char *name, const char *label, uint64_t size);

twq_buffer *wrap_host_memory(const fixture *f, void *memory, uint64_t size);

/* A kernel that stores 7 in a word, whose address it finds in its binding at the index that is its param. */
twq_kernel *make_indirect_store(fixture *f);
void launch_indirect_store(twq_queue *queue, twq_kernel *store, twq_buffer *table, uint32_t index);

/* Seals the graph and describes it. */
twq_graph_info seal_graph(twq_graph *graph);

#endif
