/* Tests that two transfers go into separate command buffers if they reach one memory through two imports, and
 * only then. */
#include <stdlib.h>

#include "layer/pretend.h"
#include "support/overlays.h"

LAYER_SUITE(alias);

static void expect_command_buffers(fixture *f, twq_range first, twq_range second, size_t expected) {
    for (int recorded = 0; recorded < 2; recorded++) {
        twq_graph *graph = NULL;
        twq_queue *queue = f->queue;
        if (recorded) {
            OK(twq_graph_create(f->device, NULL, &graph, &queue));
        }
        seen.command_count = 0;
        OK(twq_fill(queue, first, "1", 1));
        OK(twq_fill(queue, second, "2", 1));
        if (recorded) {
            OK(twq_graph_seal(graph));
        } else {
            OK(twq_queue_finish(queue));
        }
        size_t ends = 0;
        for (size_t i = 0; i < seen.command_count; i++) {
            ends += seen.commands[i] == COMMAND_END;
        }
        cr_assert_eq(ends, expected, "%s", seen.commands);
        twq_graph_destroy(graph);
    }
}

static void fill_through_two_imports(fixture *f) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    size_t page = f->info.host_memory_alignment;
    char *memory = aligned_alloc(page, 2 * page);
    const overlay both[] = {{wrap_host_memory(f, memory, 2 * page), 0},
                            {wrap_host_memory(f, memory + page, page), page}};
    twq_range second_page = twq_part(both[0].buffer, page, page);
    expect_command_buffers(f, second_page, twq_whole(both[1].buffer), 2);
    expect_command_buffers(f, twq_part(both[0].buffer, 0, page), twq_whole(both[1].buffer), 1);
    expect_command_buffers(f, second_page, second_page, 1);
    close_overlays(f, both, COUNT(both));
    free(memory);
}

Test(alias, transfers_through_two_imports_are_submitted_apart) {
    pretend_run(fill_through_two_imports);
}
