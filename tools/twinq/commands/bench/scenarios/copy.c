/* The copy scenario times twq_copy beside cuMemcpyAsync, the driver call behind cudaMemcpyAsync. The rate
 * counts both the bytes read and the bytes written. */
#include "commands/bench/results.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/work/data.h"
#include "commands/bench/yardsticks/cuda_driver.h"

static void enqueue_driver_copy(bench *b, const job *work, twq_queue *queue) {
    const cuda_driver *driver = b->cuda_driver;
    (void)queue; /* the call goes to the CUDA stream behind this queue */
    cuda_driver_try(b, driver,
                    driver->copy(cuda_address(b, work->output), cuda_address(b, work->bindings[0]),
                                 work->output.size, driver->stream));
}

static job copy_job(bench *b, twq_device *device, twq_queue *queue, uint64_t size) {
    data source = data_random(b, TWQ_TYPE_U32, 1);
    twq_buffer *from = bench_buffer_on(b, device, size, TWQ_MEMORY_DEVICE);
    data_fill(b, &source, queue, from);
    return data_copy_job(b, "copy", &source, bench_buffer_on(b, device, size, TWQ_MEMORY_DEVICE), from);
}

void scenario_copy(bench *b) {
    uint64_t size = bench_fitted_bytes(b, GIB);
    if (!bench_case(b, "%s", bytes_text(size).text)) {
        return;
    }
    job jobs[2] = {0};
    double bytes = 2 * (double)size;
    variant variants[] = {
        {.name = "twinq", .jobs = &jobs[0], .amount = bytes, .ratio_to = "cuMemcpyAsync"},
        {.name = "cuMemcpyAsync",
         .jobs = &jobs[1],
         .queues = &b->cuda_queue,
         .amount = bytes,
         .is_reference = true},
    };
    if (cuda_driver_open(b)) {
        jobs[1] = copy_job(b, b->cuda_device, b->cuda_queue, size);
        jobs[1].enqueue = enqueue_driver_copy;
    }
    variants[1].problem = bench_take_problem(b);
    jobs[0] = copy_job(b, b->device, b->queues[0], size);
    bench_compare(b, variants, COUNT_OF(variants), UNIT_GBPS);
    if (was_measured(&variants[0])) {
        short_text beside = was_measured(&variants[1])
                                ? format_short(", %.2f times the CUDA driver's own copy",
                                               variants[1].seconds / variants[0].seconds)
                                : format_short("%s", "");
        bench_verdict(b, "A copy of %s moves %s GB/s, read plus written%s.", bytes_text(size).text,
                      number_text(variant_value(&variants[0], UNIT_GBPS)).text, beside.text);
    }
}
