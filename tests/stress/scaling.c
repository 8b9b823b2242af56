/* Measures the time and the heap memory that a usual number of objects takes, and ten times that number. It
 * is a benchmark, and checks nothing. */
#include <stdio.h>
#include <stdlib.h>

#include "common.h"

enum { CELL_BYTES = 256, CELLS = 64 };

typedef struct bench {
    twq_device *device;
    twq_queue *queue;
    twq_kernel *adder;
    twq_buffer *cells;
} bench;

/* A workload makes `count` objects or commands, and returns the heap's size while they all exist. */
typedef double workload(const bench *on, size_t count);

static double make_buffers(const bench *on, size_t count) {
    twq_buffer **buffers = calloc(count, sizeof(twq_buffer *));
    for (size_t i = 0; i < count; i++) {
        buffers[i] = create_buffer(on->device, CELL_BYTES, TWQ_MEMORY_DEVICE);
    }
    double heap = heap_mebibytes();
    for (size_t i = 0; i < count; i++) {
        twq_buffer_destroy(buffers[i]);
    }
    free(buffers);
    return heap;
}

static double make_kernels(const bench *on, size_t count) {
    twq_kernel **kernels = calloc(count, sizeof(twq_kernel *));
    for (size_t i = 0; i < count; i++) {
        kernels[i] = create_adder(on->device, (uint32_t)(count + i));
    }
    double heap = heap_mebibytes();
    for (size_t i = 0; i < count; i++) {
        twq_kernel_destroy(kernels[i]);
    }
    free(kernels);
    return heap;
}

static double enqueue_launches(const bench *on, size_t count) {
    for (size_t i = 0; i < count; i++) {
        launch_adder(on->queue, on->adder, on->cells, i % CELLS * CELL_BYTES, 1);
    }
    double heap = heap_mebibytes();
    MUST(twq_queue_finish(on->queue));
    return heap;
}

static double seal_graph(const bench *on, size_t count) {
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    MUST(twq_graph_create(on->device, NULL, &graph, &recorder));
    for (size_t i = 0; i < count; i++) {
        launch_adder(recorder, on->adder, on->cells, i % CELLS * CELL_BYTES, 1);
    }
    MUST(twq_graph_seal(graph));
    double heap = heap_mebibytes();
    twq_graph_destroy(graph);
    return heap;
}

static void run(twq_context *context, twq_device *device, const twq_device_info *info) {
    (void)context;
    static const struct {
        const char *name;
        workload *make;
        size_t usual;
    } workloads[] = {
        {"buffers", make_buffers, 5000},
        {"kernels", make_kernels, 10},
        {"launches", enqueue_launches, 10000},
        {"graph commands", seal_graph, 10000},
    };
    bench on = {device, NULL, create_adder(device, 0),
                create_buffer(device, (uint64_t)CELLS * CELL_BYTES, TWQ_MEMORY_DEVICE)};
    MUST(twq_queue_create(device, NULL, &on.queue));
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        for (size_t count = workloads[i].usual; count <= 10 * workloads[i].usual; count *= 10) {
            double heap = heap_mebibytes();
            double start = seconds_now();
            heap = workloads[i].make(&on, count) - heap;
            printf("%-9s %7zu %-15s %8.3f s %8.1f MiB\n", info->id, count, workloads[i].name,
                   seconds_now() - start, heap);
        }
    }
    twq_queue_destroy(on.queue);
    twq_kernel_destroy(on.adder);
    twq_buffer_destroy(on.cells);
}

int main(void) {
    return on_each_backend(TWQ_CONTEXT_NO_CACHE, run);
}
