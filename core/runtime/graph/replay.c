/* Replaying a sealed graph on a queue. */
#include "base/options.h"
#include "runtime/graph/graph.h"
#include "runtime/interop/ownership.h"
#include "runtime/kernel/kernel.h"
#include "runtime/trace/trace.h"
#include "shader/cuda_binary/cooperative.h"

/* When the graph was recorded, its cooperative launches were checked only against the whole device. */
static twq_status check_partition(const twq_queue *queue, const twq_graph *graph) {
    uint64_t sm_count = queue->report.sm_count.value;
    if (sm_count == queue->device->info.sm_count.value) {
        return TWQ_OK;
    }
    for (size_t i = 0; i < graph->commands.count; i++) {
        const operation *work = &graph->commands.items[i].definition->work;
        if (!work->kernel || !work->kernel->report.cooperative) {
            continue;
        }
        /* A launch has one step, or none if its grid is empty. */
        if (work->steps.count > 0) {
            TRY(cooperative_check_grid(work->steps.items[0].launch.groups,
                                       work->kernel->report.resident_groups.value, sm_count));
        }
    }
    return TWQ_OK;
}

static twq_status enqueue_replay(twq_queue *queue, twq_graph *graph) {
    twq_device *device = queue->device;
    TRY(graph->runs_in_order ? graph_run_in_order(queue, graph) : ownership_acquire_for_graph(queue, graph));
    TRY(queue_reserve(queue, graph->outdated.count + 3)); /* 3 for the graph, the epoch and the span */
    if (graph->epochs.count > 0) {
        /* A kernel may read addresses from a buffer, and those can be newer than the graph's own epochs. */
        address_epoch *epoch = NULL;
        TRY(address_epoch_begin(device, EPOCH_OF_QUEUE, &epoch));
        queue_keep(queue, epoch);
    }
    twq_status status = TWQ_OK;
    if (!graph->runs_in_order) {
        device_remember_kernel(device, graph->label);
        status = trace_replay(queue, graph);
    }
    for (size_t i = 0; i < graph->outdated.count; i++) {
        queue_keep(queue, graph->outdated.items[i]);
    }
    graph->outdated.count = 0;
    graph->replay_count++;
    queue_keep(queue, retain(graph));
    queue->open.command_count++;
    return device_track_loss(device, status);
}

/* The caller holds the graph's lock. Each replay closes its batch, which gives the event that the next one
 * waits for. So the replays of a graph never overlap, even on different queues. */
static twq_status replay(twq_queue *queue, twq_graph *graph) {
    TRY(graph_prepare(graph));
    if (graph->schedule.node_count == 0) {
        return TWQ_OK;
    }
    TRY(check_partition(queue, graph));
    if (graph->last_replay) {
        TRY(queue_wait_for(queue, graph->last_replay));
    }
    TRY(enqueue_replay(queue, graph));
    twq_event *end = NULL;
    TRY(queue_close_batch_with_retries(queue, &end));
    release(graph->last_replay);
    graph->last_replay = end;
    return TWQ_OK;
}

twq_status twq_replay(twq_queue *queue, twq_graph *graph) {
    REQUIRE(queue);
    REQUIRE(graph);
    TRY(queue_check(queue, "replay a graph"));
    if (graph->device != queue->device) {
        return FAIL(TWQ_ERROR_INVALID, "graph \"%s\" belongs to another device (%s) than the one in use (%s)",
                    graph->label, graph->device->info.id, queue->device->info.id);
    }
    TRY(graph_check_sealed(graph));
    mutex_lock(&graph->lock);
    twq_status status = replay(queue, graph);
    mutex_unlock(&graph->lock);
    return error_prefix(status, "replay of \"%s\"", graph->label);
}
