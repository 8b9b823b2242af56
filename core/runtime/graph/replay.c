/* Replaying a sealed graph on a queue, once or until a word of device memory says stop. */
#include "base/options.h"
#include "runtime/graph/graph.h"
#include "runtime/image/access.h"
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

/* The passes that a replay has still to enqueue. A plain replay has one, and no word. */
typedef struct repetition {
    twq_range word;
    bool stops_if_zero;
    uint32_t passes;
} repetition;

/* Has the backend run as many of the passes as it can without the host. */
static twq_status run_executable(twq_queue *queue, twq_graph *graph, const repetition *left,
                                 uint32_t *enqueued) {
    device_remember_kernel(queue->device, graph->label);
    if (left->passes == 1 || !queue->device->backend->graph_repeat) {
        return trace_replay(queue, graph);
    }
    queue_keep(queue, retain(left->word.buffer));
    repeat_request request = {range_for_backend(left->word), left->stops_if_zero, left->passes};
    return trace_repeat(queue, graph, &request, enqueued);
}

static twq_status enqueue_replay(twq_queue *queue, twq_graph *graph, repetition *left) {
    twq_device *device = queue->device;
    TRY(access_prepare_graph(queue, graph));
    TRY(graph->runs_in_order ? graph_run_in_order(queue, graph)
                             : ownership_acquire_for_graph(queue, graph, left->word));
    TRY(queue_reserve(queue, graph->outdated.count + 4)); /* the graph, the epoch, the span and the word */
    if (graph->epochs.count > 0) {
        /* A kernel may read addresses from a buffer, and those can be newer than the graph's own epochs. */
        address_epoch *epoch = NULL;
        TRY(address_epoch_begin(device, EPOCH_OF_QUEUE, &epoch));
        queue_keep(queue, epoch);
    }
    uint32_t enqueued = 1;
    twq_status status = TWQ_OK;
    if (!graph->runs_in_order) {
        status = access_begin(queue);
        status = access_end(queue, status == TWQ_OK ? run_executable(queue, graph, left, &enqueued) : status);
    }
    left->passes -= enqueued;
    for (size_t i = 0; i < graph->outdated.count; i++) {
        queue_keep(queue, graph->outdated.items[i]);
    }
    graph->outdated.count = 0;
    graph->replay_count++;
    queue_keep(queue, retain(graph));
    queue->open.command_count++;
    return device_track_loss(device, status);
}

/* Each replay closes its batch, which gives the event that the next one waits for. So the replays of a graph
 * never overlap, even on different queues. */
static twq_status replay_some(twq_queue *queue, twq_graph *graph, repetition *left) {
    if (graph->last_replay) {
        TRY(queue_wait_for(queue, graph->last_replay));
    }
    TRY(enqueue_replay(queue, graph, left));
    twq_event *end = NULL;
    TRY(queue_close_batch_with_retries(queue, &end));
    release(graph->last_replay);
    graph->last_replay = end;
    return TWQ_OK;
}

/* The caller holds the graph's lock. */
static twq_status replay_all(twq_queue *queue, twq_graph *graph, repetition left) {
    TRY(graph_prepare(graph));
    if (graph->schedule.node_count == 0 || left.passes == 0) {
        return TWQ_OK;
    }
    TRY(check_partition(queue, graph));
    TRY(replay_some(queue, graph, &left));
    while (left.passes > 0) {
        uint32_t word = 0;
        TRY(twq_read(queue, &word, left.word.buffer, left.word.offset, sizeof word));
        if ((word == 0) == left.stops_if_zero) {
            break;
        }
        TRY(replay_some(queue, graph, &left));
    }
    return TWQ_OK;
}

static twq_status check_replay(twq_queue *queue, const twq_graph *graph) {
    REQUIRE(queue);
    REQUIRE(graph);
    TRY(queue_check(queue, "replay a graph"));
    if (graph->device != queue->device) {
        return FAIL(TWQ_ERROR_INVALID, "graph \"%s\" belongs to another device (%s) than the one in use (%s)",
                    graph->label, graph->device->info.id, queue->device->info.id);
    }
    return graph_check_sealed(graph);
}

static twq_status replay(twq_queue *queue, twq_graph *graph, repetition passes) {
    mutex_lock(&graph->lock);
    twq_status status = replay_all(queue, graph, passes);
    mutex_unlock(&graph->lock);
    return error_prefix(status, "replay of \"%s\"", graph->label);
}

twq_status twq_replay(twq_queue *queue, twq_graph *graph) {
    TRY(check_replay(queue, graph));
    return replay(queue, graph, (repetition){.passes = 1});
}

twq_status twq_replay_until(twq_queue *queue, twq_graph *graph, twq_range word, twq_stop stop,
                            uint32_t max_passes) {
    TRY(check_replay(queue, graph));
    twq_status status = range_check_words(queue->device, word, 1, "the word");
    if (stop != TWQ_STOP_IF_ZERO && stop != TWQ_STOP_IF_NONZERO) {
        status =
            FAIL(TWQ_ERROR_INVALID, "stop is %u, but must be TWQ_STOP_IF_ZERO or TWQ_STOP_IF_NONZERO", stop);
    }
    TRY(error_prefix(status, "replay of \"%s\"", graph->label));
    return replay(queue, graph, (repetition){word, stop == TWQ_STOP_IF_ZERO, max_passes});
}
