#include "commands/bench/job.h"

#include <inttypes.h>
#include <math.h>

void job_launch(bench *b, const job *work, twq_queue *queue) {
    const twq_launch_desc desc = {
        .struct_size = sizeof desc,
        .bindings = work->bindings,
        .binding_count = work->binding_count,
        .params = work->param_count ? work->params : NULL,
        .params_size = work->param_count * sizeof(param),
        .label = work->label,
        .images = work->image_count ? work->images : NULL,
        .image_count = work->image_count,
    };
    bench_try(b, twq_launch(queue, work->kernel, work->groups, &desc));
}

void job_enqueue(bench *b, const job *work, twq_queue *queue) {
    if (bench_is_ok(b)) {
        job_function *enqueue = work->enqueue ? work->enqueue : job_launch;
        enqueue(b, work, queue);
    }
}

void job_poison(bench *b, const job *work, twq_queue *queue) {
    const uint32_t poison[] = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};
    twq_image_info image = {.struct_size = sizeof image};
    if (!work->output_region.image) {
        bench_try(b, twq_fill(queue, work->output, poison, 1));
    } else if (bench_try(b, twq_image_get_info(work->output_region.image, &image))) {
        bench_try(b, twq_image_clear(queue, work->output_region, poison, twq_format_size(image.format)));
    }
}

void *job_read(bench *b, const job *work, twq_queue *queue, uint64_t offset, uint64_t size) {
    void *data = bench_allocate(b, size, 1);
    if (bench_is_ok(b)) {
        bench_try(b, twq_read(queue, data, work->output.buffer, work->output.offset + offset, size));
    }
    return data;
}

bool job_expect(bench *b, const job *work, uint64_t element, double value, double expected,
                double tolerance) {
    if (!(fabs(value - expected) <= tolerance)) {
        bench_fail(b, "%s: element %" PRIu64 " is %.9g, but should be %.9g", work->label, element, value,
                   expected);
    }
    return bench_is_ok(b);
}

twq_graph *job_record(bench *b, const job *jobs, size_t count) {
    twq_queue *recorder;
    twq_graph *graph = bench_graph(b, &recorder);
    for (size_t i = 0; i < count; i++) {
        job_enqueue(b, &jobs[i], recorder);
    }
    if (bench_is_ok(b)) {
        bench_try(b, twq_graph_seal(graph));
    }
    return bench_is_ok(b) ? graph : NULL;
}
