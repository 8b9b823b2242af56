/* Finding the commands of a graph that may write the grid of one of its indirect launches. Between two such
 * commands no grid changes, so a backend can read the grids of several launches at once. */
#include "runtime/graph/graph.h"

typedef struct grid_list {
    memory_extent *extents; /* all have the same size, so their ends are sorted as their starts are */
    size_t count;
    bool may_alias; /* one of them may share memory in a way that extents do not show */
} grid_list;

static int compare_starts(const void *first, const void *second) {
    return extents_compare_starts(first, second);
}

static int compare_overlap(const void *first, const void *second) {
    return extents_compare(first, second);
}

static bool writes_grid(const range_use *use, const grid_list *grids) {
    if (!(use->access & TWQ_ACCESS_WRITE) || use->range.size == 0) {
        return false;
    }
    memory_extent written = range_extent(use->range);
    return (grids->may_alias && buffer_root(use->range.buffer)->may_alias) ||
           bsearch(&written, grids->extents, grids->count, sizeof written, compare_overlap);
}

twq_status graph_find_grid_writers(const graph_order *order, arena *memory) {
    grid_list grids = {.extents = ARENA_NEW(memory, memory_extent, order->count)};
    if (!grids.extents) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < order->count; i++) {
        twq_range grid = order->commands[i].command->definition->work.indirect;
        if (grid.buffer) {
            grids.extents[grids.count++] = range_extent(grid);
            grids.may_alias |= buffer_root(grid.buffer)->may_alias;
        }
    }
    qsort(grids.extents, grids.count, sizeof *grids.extents, compare_starts);
    for (size_t i = 0; i < order->count && grids.count > 0; i++) {
        const operation *work = &order->commands[i].command->definition->work;
        /* A kernel that follows addresses may reach a grid whose buffer becomes addressable only later. */
        bool writes = work->epoch != NULL;
        for (size_t j = 0; j < work->uses.count && !writes; j++) {
            writes = writes_grid(&work->uses.items[j], &grids);
        }
        order->commands[i].writes_grids = writes;
    }
    return TWQ_OK;
}
