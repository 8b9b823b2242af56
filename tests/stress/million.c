/* Checks that a million launches with changing bindings and no wait give the right totals, and leak nothing.
 *
 * A driver's pools grow by megabytes whenever the device lags further than before, which would hide a small
 * leak. So there are two measurements:
 * - twinq's own allocations are counted apart from the driver's, and must stay under a small limit all
 * through the million. This finds a leak however it grows, into a doubling array too.
 * - The whole heap is then measured between further launches, with the queue drained, and must not grow
 *   steadily. This finds driver objects that twinq fails to release. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common.h"
#include "library_heap.h"

enum { BUFFERS = 7, CELLS = 5, CELL_BYTES = 256 };
enum { UNWAITED_LAUNCHES = 1000000, HEAP_SAMPLE_LAUNCHES = 10000 };
enum { DRAINED_PARTS = 15, PART_LAUNCHES = 10000, LAUNCHES_PER_DRAIN = 1000 };
enum { EXIT_SKIPPED = 77 };

/* The most that twinq may allocate during the million. A queue bounds its pending work, which then takes
 * under half of this, and a leak of 2 bytes a launch exceeds it. */
#define MOST_LIBRARY_BYTES 1500000

/* What the driver's pools may add to the heap after the first tenth of the million. */
#define MOST_POOL_MIB 48.0

/* The growth of the whole heap, for each launch, above which a part counts as growing. */
#define FLAT_BYTES_PER_LAUNCH 2.0

typedef struct launcher {
    twq_queue *queue;
    twq_kernel *adder;
    twq_buffer *buffers[BUFFERS];
    uint32_t launch_count;
    uint32_t totals[BUFFERS][CELLS]; /* what each cell holds once the launches have run */
} launcher;

/* Adds the launch's number to the next cell. The counts are coprime, so every cell takes its share. */
static void launch_next(launcher *work) {
    uint32_t number = work->launch_count++;
    uint32_t buffer = number % BUFFERS;
    uint32_t cell = number % CELLS;
    launch_adder(work->queue, work->adder, work->buffers[buffer], (uint64_t)cell * CELL_BYTES, number);
    work->totals[buffer][cell] += number;
}

static void check_totals(const launcher *work) {
    for (size_t buffer = 0; buffer < BUFFERS; buffer++) {
        for (size_t cell = 0; cell < CELLS; cell++) {
            uint32_t total = 0;
            MUST(twq_read(work->queue, &total, work->buffers[buffer], cell * CELL_BYTES, sizeof total));
            EXPECT(total == work->totals[buffer][cell]);
        }
    }
}

static void launch_without_waiting(launcher *work, const char *device) {
    int64_t library_before = library_heap_bytes();
    double library_growth = 0;
    double heap_peak = 0;
    double early_heap_peak = 0;
    for (uint32_t i = 0; i < UNWAITED_LAUNCHES; i++) {
        launch_next(work);
        library_growth = fmax(library_growth, (double)(library_heap_bytes() - library_before));
        if (i % HEAP_SAMPLE_LAUNCHES == 0) {
            heap_peak = fmax(heap_peak, heap_mebibytes());
        }
        if (i < UNWAITED_LAUNCHES / 10) {
            early_heap_peak = heap_peak;
        }
    }
    printf("%s: in %d launches, twinq took at most %.0f bytes more, and the heap's peak went from %.1f to "
           "%.1f MiB\n",
           device, UNWAITED_LAUNCHES, library_growth, early_heap_peak, heap_peak);
    EXPECT(library_growth > 0); /* otherwise its allocations are not being counted */
    EXPECT(library_growth <= MOST_LIBRARY_BYTES);
    EXPECT(heap_peak - early_heap_peak < MOST_POOL_MIB);
}

/* Returns the least size of the heap, in bytes, at the points where the queue is drained during one part. The
 * least leaves out what a driver has not yet got round to freeing. */
static double run_drained_part(launcher *work) {
    double least = INFINITY;
    for (int i = 1; i <= PART_LAUNCHES; i++) {
        launch_next(work);
        if (i % LAUNCHES_PER_DRAIN == 0) {
            MUST(twq_queue_finish(work->queue));
            least = fmin(least, heap_mebibytes() * (1 << 20));
        }
    }
    return least;
}

/* A leak grows in nearly every part, whereas a pool grows in a few, or goes up and down. */
static void launch_and_drain(launcher *work, const char *device) {
    int growing_parts = 0;
    double before = run_drained_part(work);
    printf("%s: the drained heap grew by", device);
    for (int part = 0; part < DRAINED_PARTS; part++) {
        double after = run_drained_part(work);
        double bytes_per_launch = (after - before) / PART_LAUNCHES;
        printf(" %.1f", bytes_per_launch);
        growing_parts += bytes_per_launch > FLAT_BYTES_PER_LAUNCH;
        before = after;
    }
    printf(" bytes a launch\n");
    EXPECT(growing_parts <= DRAINED_PARTS * 2 / 3);
}

static void run(twq_context *context, twq_device *device, const twq_device_info *info) {
    (void)context;
    launcher work = {.adder = create_adder(device, 0)};
    MUST(twq_queue_create(device, NULL, &work.queue));
    for (size_t i = 0; i < BUFFERS; i++) {
        work.buffers[i] = create_buffer(device, (uint64_t)CELLS * CELL_BYTES, TWQ_MEMORY_DEVICE);
        MUST(twq_fill(work.queue, twq_whole(work.buffers[i]), "", 1));
    }
    launch_without_waiting(&work, info->id);
    check_totals(&work);
    launch_and_drain(&work, info->id);
    check_totals(&work);
    for (size_t i = 0; i < BUFFERS; i++) {
        twq_buffer_destroy(work.buffers[i]);
    }
    twq_kernel_destroy(work.adder);
    twq_queue_destroy(work.queue);
}

int main(void) {
    if (!library_heap_start()) {
        puts("skipped: the heap cannot be measured under a sanitizer");
        return EXIT_SKIPPED;
    }
    setenv("LP_NUM_THREADS", "0", 1); /* lavapipe would spend minutes waking its threads */
    return on_each_backend(0, run);
}
