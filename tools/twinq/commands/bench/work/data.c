#include "commands/bench/work/data.h"

#include "base/numbers.h"
#include "common/elements.h"

enum { CHECKED_SEGMENTS = 32, SEGMENT_ELEMENTS = 2048 };

data data_own(bench *b, data made) {
    bench_own(b, (void *)made.block, free);
    bench_own(b, (void *)made.values, free);
    return made;
}

data data_random(bench *b, twq_type type, uint64_t seed) {
    return data_own(b, data_create(type, seed));
}

void data_fill(bench *b, const data *source, twq_queue *queue, twq_buffer *buffer) {
    if (bench_is_ok(b)) {
        bench_try(b, data_repeat(source, queue, buffer));
    }
}

twq_buffer *data_buffer(bench *b, const data *source, uint64_t count) {
    twq_buffer *buffer = bench_buffer(b, count * twq_type_size(source->type));
    data_fill(b, source, b->queues[0], buffer);
    return buffer;
}

void data_check(bench *b, const job *work, twq_queue *queue, const data *source, double added,
                double tolerance) {
    size_t element_size = twq_type_size(source->type);
    uint64_t count = work->output.size / element_size;
    uint64_t length = min_u64(count, SEGMENT_ELEMENTS);
    uint64_t last_segment = min_u64(CHECKED_SEGMENTS - 1, count / SEGMENT_ELEMENTS);
    for (uint64_t segment = 0; segment <= last_segment; segment++) {
        uint64_t first = segment ? (count - length) * segment / last_segment : 0;
        const void *elements = job_read(b, work, queue, first * element_size, length * element_size);
        for (uint64_t i = 0; i < length; i++) {
            job_expect(b, work, first + i, element_get(source->type, elements, i),
                       data_at(source, first + i) + added, tolerance);
        }
    }
}

static void enqueue_copy(bench *b, const job *work, twq_queue *queue) {
    bench_try(b, twq_copy(queue, work->output, work->bindings[0]));
}

static void check_copy(bench *b, const job *work, twq_queue *queue) {
    data_check(b, work, queue, work->state, 0, 0);
}

job data_copy_job(bench *b, const char *label, const data *source, twq_buffer *to, twq_buffer *from) {
    data *kept = bench_allocate(b, 1, sizeof *kept);
    *kept = *source;
    return (job){.label = label,
                 .enqueue = enqueue_copy,
                 .check = check_copy,
                 .output = twq_whole(to),
                 .state = kept,
                 .bindings = {twq_whole(from)}};
}
