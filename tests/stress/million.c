/* A million launches with changing bindings and no wait give the right totals, in flat memory. */
#include <stdio.h>
#include <stdlib.h>

#include "common.h"

enum { LAUNCHES = 1000000, PARTS = 10, PART_LAUNCHES = LAUNCHES / PARTS, SAMPLE_LAUNCHES = 10000 };
enum { BUFFERS = 7, CELLS = 5, CELL_BYTES = 256 };

/* The pools grow in a few steps, whenever the device lags further than before. A leak grows in every part,
 * and 8 bytes of each launch are enough to show. */
#define FLAT_MIB 0.75
#define MOST_GROWTH_MIB 48.0

static void expect_flat(const char *device, const double peaks[PARTS]) {
    int rises = 0;
    for (size_t part = 1; part < PARTS; part++) {
        rises += peaks[part] - peaks[part - 1] > FLAT_MIB;
    }
    printf("%s: the heap peaked at %.1f MiB after %d launches and at %.1f MiB after all, in %d rises\n",
           device, peaks[0], PART_LAUNCHES, peaks[PARTS - 1], rises);
    EXPECT(rises <= PARTS / 2);
    EXPECT(peaks[PARTS - 1] - peaks[0] < MOST_GROWTH_MIB);
}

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
    double peak = 0;
    double peaks[PARTS]; /* up to the end of each part */
    for (uint32_t i = 0; i < LAUNCHES; i++) {
        launch_adder(queue, adder, buffers[i % BUFFERS], (uint64_t)(i % CELLS) * CELL_BYTES, i);
        expected[i % BUFFERS][i % CELLS] += i;
        double heap = i % SAMPLE_LAUNCHES == 0 ? heap_mebibytes() : 0;
        peak = heap > peak ? heap : peak;
        peaks[i / PART_LAUNCHES] = peak;
    }
    for (size_t i = 0; i < (size_t)BUFFERS * CELLS; i++) {
        uint32_t total = 0;
        MUST(twq_read(queue, &total, buffers[i % BUFFERS], i % CELLS * CELL_BYTES, sizeof total));
        EXPECT(total == expected[i % BUFFERS][i % CELLS]);
    }
    expect_flat(info->id, peaks);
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
