/* Graphs on CUDA. A graph's plain form is built when it is created, and each other form (graph_form.h) for
 * the first replay that needs it. Where no form can run, a replay gives the steps to the queue one by one. */
#include "backends/cuda/graph_form.h"
#include "backends/cuda/labels.h"
#include "backends/cuda/pin.h"

static twq_status open_graph(backend_graph *graph) {
    for (size_t i = 0; i < graph->count; i++) {
        graph->needs_host |= cuda_grid_needs_host(graph->nodes[i].work);
        graph->copies_pinned_memory |= cuda_copies_pinned_memory(graph->nodes[i].work);
    }
    if (graph->needs_host) {
        return TWQ_OK;
    }
    graph->shaped = ARENA_NEW(&graph->memory, shaped_node, graph->count);
    graph->plans = ARENA_NEW(&graph->memory, setter_plan, graph->count);
    graph->dependencies = ARENA_NEW(&graph->memory, CUgraphNode, graph->count);
    if (!graph->shaped || !graph->plans || !graph->dependencies) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    cuda_graph_shape(graph->nodes, graph->count, graph->shaped);
    cuda_plan_setters(graph->nodes, graph->shaped, graph->count, graph->plans);
    graph->piece_count = graph->shaped[graph->count - 1].piece + 1;
    shared_lock_share(&cuda_pins_in_use);
    twq_status status = cuda_form_build(graph, FORM_PLAIN, NULL);
    shared_lock_leave(&cuda_pins_in_use);
    return status;
}

twq_status cuda_graph_create(backend_device *device, const graph_node *nodes, size_t count,
                             backend_graph **graph) {
    backend_graph *made = NEW(backend_graph);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *made = (backend_graph){.device = device, .nodes = nodes, .count = count};
    twq_status status = open_graph(made);
    if (status != TWQ_OK) {
        cuda_graph_destroy(made);
        return status;
    }
    *graph = made;
    return TWQ_OK;
}

void cuda_graph_destroy(backend_graph *graph) {
    for (form_kind kind = 0; kind < FORM_KINDS; kind++) {
        cuda_form_destroy(graph, kind);
    }
    if (graph->loop.counter) {
        cuda_buffer_destroy(graph->loop.counter);
    }
    arena_free(&graph->memory);
    free(graph);
}

void cuda_graph_name(backend_graph *graph, const char *label) {
    graph->label = label;
}

twq_status cuda_graph_update(backend_graph *graph, size_t node) {
    for (form_kind kind = 0; kind < FORM_KINDS; kind++) {
        TRY(cuda_form_update(graph, kind, node));
    }
    return TWQ_OK;
}

/* A form's nodes run in the context that they were created in, and so would not stay within a partition. */
static bool can_launch_form(const backend_queue *queue, const backend_graph *graph) {
    return !queue->partition && !graph->needs_host;
}

/* Here and below, `times` is NULL for a replay that is not timed. */
static twq_status launch_form(backend_queue *queue, backend_graph *graph, backend_event *const *times) {
    form_kind kind = times ? FORM_TIMED : FORM_PLAIN;
    TRY(cuda_form_build(graph, kind, times));
    TRY(times ? cuda_form_set_events(graph, times) : TWQ_OK);
    return cuda_form_launch(graph, kind, queue->stream);
}

static twq_status record_time(backend_queue *queue, backend_event *const *times, size_t index) {
    return times ? CUDA(queue->device, cuEventRecord, times[index]->handle, queue->stream) : TWQ_OK;
}

static twq_status enqueue_steps(backend_queue *queue, backend_graph *graph, backend_event *const *times) {
    for (size_t i = 0; i < graph->count; i++) {
        TRY(record_time(queue, times, 2 * i));
        TRY(cuda_queue_enqueue(queue, graph->nodes[i].work));
        TRY(record_time(queue, times, 2 * i + 1));
    }
    return TWQ_OK;
}

static twq_status replay(backend_queue *queue, backend_graph *graph, backend_event *const *times) {
    twq_status status = TWQ_OK;
    cuda_label_begin(graph->label);
    if (can_launch_form(queue, graph)) {
        shared_lock_share(&cuda_pins_in_use);
        status = launch_form(queue, graph, times);
        shared_lock_leave(&cuda_pins_in_use);
    } else {
        status = enqueue_steps(queue, graph, times);
    }
    cuda_label_end(graph->label);
    return status;
}

twq_status cuda_graph_replay(backend_queue *queue, backend_graph *graph) {
    return replay(queue, graph, NULL);
}

twq_status cuda_graph_replay_timed(backend_queue *queue, backend_graph *graph, backend_event **times) {
    for (size_t i = 0; i < 2 * graph->count; i++) {
        TRY(cuda_event_take(graph->device, true, &times[i]));
    }
    return replay(queue, graph, times);
}

/* A loop's body must be one CUDA graph. */
static bool can_loop(const backend_queue *queue, const backend_graph *graph) {
    return cuda_can_steer(graph->device) && can_launch_form(queue, graph) && graph->piece_count == 1 &&
           !graph->loop.is_refused;
}

/* The counter is cleared only once, because the decider leaves it at 0 when it stops. */
static twq_status create_counter(backend_queue *queue, graph_loop *loop) {
    buffer_request request = {.size = sizeof(uint32_t), .memory = TWQ_MEMORY_DEVICE};
    buffer_report report;
    backend_buffer *counter = NULL;
    TRY(cuda_buffer_create(queue->device, &request, &counter, &report));
    twq_status status =
        cuda_queue_enqueue(queue, &(step){.kind = STEP_FILL, .fill.range = {counter, 0, request.size}});
    if (status != TWQ_OK) {
        cuda_buffer_destroy(counter);
        return status;
    }
    loop->counter = counter;
    return TWQ_OK;
}

/* The driver may refuse a body that it accepts as a plain graph, such as one with a cooperative launch under
 * MPS. In that case this launches nothing, and succeeds. */
static twq_status launch_loop(backend_queue *queue, backend_graph *graph, const repeat_request *request) {
    twq_status status = cuda_form_build(graph, FORM_REPEATED, NULL);
    if (cuda_is_refusal(status)) {
        graph->loop.is_refused = true;
        return TWQ_OK;
    }
    TRY(status);
    TRY(cuda_form_set_passes(graph, request));
    return cuda_form_launch(graph, FORM_REPEATED, queue->stream);
}

static twq_status loop(backend_queue *queue, backend_graph *graph, const repeat_request *request) {
    TRY(graph->loop.counter ? TWQ_OK : create_counter(queue, &graph->loop));
    cuda_label_begin(graph->label);
    shared_lock_share(&cuda_pins_in_use);
    twq_status status = launch_loop(queue, graph, request);
    shared_lock_leave(&cuda_pins_in_use);
    cuda_label_end(graph->label);
    return status;
}

twq_status cuda_graph_repeat(backend_queue *queue, backend_graph *graph, const repeat_request *request,
                             uint32_t *enqueued) {
    if (can_loop(queue, graph)) {
        TRY(loop(queue, graph, request));
        if (!graph->loop.is_refused) {
            *enqueued = request->passes;
            return TWQ_OK;
        }
    }
    *enqueued = 1;
    return replay(queue, graph, NULL);
}
