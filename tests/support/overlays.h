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

/* Destroys the buffers, and waits for the fixture's queue. */
void close_overlays(fixture *f, const overlay *overlays, size_t count);

/* A buffer's vendor handle is its CUDA pointer or its VkBuffer. It is a `char *` here, so that a test can add
 * an offset on CUDA. wrap_handle makes a new buffer over such a handle. */
char *vendor_handle(const fixture *f, twq_buffer *buffer);
twq_status wrap_handle(const fixture *f, char *handle, uint64_t size, twq_buffer **buffer);

/* Whether the memory of the buffer that had this handle, label and size is still allocated. */
bool is_allocated(const fixture *f, char *handle, const char *label, uint64_t size);

/* Creates a buffer over the program's own memory. The caller destroys it. */
twq_buffer *wrap_host_memory(const fixture *f, void *memory, uint64_t size);

/* A kernel that takes the address at `index` in a table of addresses, and stores 7 there. */
twq_kernel *make_indirect_store(fixture *f);
void launch_indirect_store(twq_queue *queue, twq_kernel *store, twq_buffer *table, uint32_t index);

/* Seals the graph and describes it. */
twq_graph_info seal_graph(twq_graph *graph);

#endif
