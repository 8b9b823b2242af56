/* A million launches with changing bindings and no wait give the right totals, in flat memory. */
#include <stdio.h>
#include <stdlib.h>

#include "common.h"

enum { LAUNCHES = 1000000, WARM_LAUNCHES = LAUNCHES / 5, BUFFERS = 7, CELLS = 5, CELL_BYTES = 256 };

/* Keeping even 16 bytes of each launch would pass this. */
#define MOST_GROWTH_MIB 12.0

static void run(twq_context *context, twq_device *device, const twq_device_info *info) {
    (void)context;
    twq_queue *queue = NULL;
    MUST(twq_queue_create(device, NULL, &queue));
    twq_kernel *adder = create_adder(device, 0);
    twq_buffer *buffers[BUFFERS];
    uint32_t expected[BUFFERS][CELLS] = {0};
    for (size_t i = 0; i < BUFFERS; i++) {
        buffers[i] = create_buffer(device, (uint64_t)CELLS * CELL_BYTES, TWQ_MEMORY_DEVICE);
        MUST(twq_fill(queue, twq_whole(buffers[i]), "", 1));
    }
    double peaks[2] = {0}; /* while the pools fill, and after */
    for (uint32_t i = 0; i < LAUNCHES; i++) {
        launch_adder(queue, adder, buffers[i % BUFFERS], (uint64_t)(i % CELLS) * CELL_BYTES, i);
        expected[i % BUFFERS][i % CELLS] += i;
        double heap = i % 10000 == 0 ? heap_mebibytes() : 0;
        peaks[i > WARM_LAUNCHES] = heap > peaks[i > WARM_LAUNCHES] ? heap : peaks[i > WARM_LAUNCHES];
    }
    for (size_t i = 0; i < (size_t)BUFFERS * CELLS; i++) {
        uint32_t total = 0;
        MUST(twq_read(queue, &total, buffers[i % BUFFERS], i % CELLS * CELL_BYTES, sizeof total));
        EXPECT(total == expected[i % BUFFERS][i % CELLS]);
    }
    printf("%s: the heap peaked at %.1f MiB in the first %d launches, and at %.1f MiB in the rest\n",
           info->id, peaks[0], WARM_LAUNCHES, peaks[1]);
    EXPECT(peaks[1] - peaks[0] < MOST_GROWTH_MIB);
    for (size_t i = 0; i < BUFFERS; i++) {
        twq_buffer_destroy(buffers[i]);
    }
    twq_kernel_destroy(adder);
    twq_queue_destroy(queue);
}

int main(void) {
    setenv("LP_NUM_THREADS", "0", 1); /* lavapipe would spend minutes waking its threads */
    return on_each_backend(0, run);
}
