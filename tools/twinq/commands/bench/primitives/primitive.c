#include "commands/bench/primitives/primitive.h"

#include "base/numbers.h"

enum { OUTPUT_ALIGNMENT = 256 };

twq_range primitive_array(bench *b, const primitive_arrays *arrays, uint64_t size) {
    return twq_part(bench_buffer_on(b, arrays->device, size, TWQ_MEMORY_DEVICE), 0, size);
}

void primitive_create_outputs(bench *b, primitive_arrays *arrays, uint64_t size, uint64_t second_size) {
    uint64_t second_offset = round_up(size, OUTPUT_ALIGNMENT);
    twq_buffer *buffer = primitive_array(b, arrays, second_offset + second_size).buffer;
    arrays->out = twq_part(buffer, 0, size);
    if (second_size > 0) {
        arrays->second_out = twq_part(buffer, second_offset, second_size);
    }
}

static void enqueue_call(bench *b, const job *work, twq_queue *queue) {
    const primitive_run *run = work->state;
    bench_try(b, run->primitive->call(run, queue, 0, NULL));
}

job primitive_job(bench *b, primitive_run run) {
    primitive_run *kept = bench_allocate(b, 1, sizeof *kept);
    *kept = run;
    return (job){.label = run.primitive->verb,
                 .enqueue = enqueue_call,
                 .check = run.primitive->check,
                 .output = twq_whole(run.arrays->out.buffer),
                 .state = kept};
}
