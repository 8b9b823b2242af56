#include "commands/bench/work/stream.h"

DECLARE_SHADER(bench_stream);

enum { GROUP_BYTES = 4096 };

static void check_sums(bench *b, const job *work, twq_queue *queue) {
    double added = work->params[0].integer;
    data_check(b, work, queue, work->state, added, added * 0x1p-21);
}

job stream_job(bench *b, data *source, twq_buffer *to, twq_buffer *from, uint32_t fmas_per_element) {
    return (job){.label = "stream",
                 .check = check_sums,
                 .output = twq_whole(to),
                 .state = source,
                 .kernel = bench_kernel(b, SHADER(bench_stream), NULL, 0),
                 .groups = twq_groups((uint32_t)(twq_whole(to).size / GROUP_BYTES), 1, 1),
                 .bindings = {twq_whole(to), twq_whole(from)},
                 .binding_count = 2,
                 .params = {{.integer = fmas_per_element}, {.real = 1}},
                 .param_count = 2};
}
