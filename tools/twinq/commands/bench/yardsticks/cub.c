#include "commands/bench/yardsticks/cub.h"

#include "commands/bench/yardsticks/cuda_driver.h"

#if TWINQ_WITH_CUB

enum { VERSION_MAJOR = 100000, VERSION_MINOR = 100 };

bool cub_open(bench *b) {
    if (cuda_driver_open(b) && !cub_runs_here()) {
        bench_skip(b, "this build has no CUB for this GPU and its driver");
    }
    return bench_is_ok(b);
}

static void *pointer_to(bench *b, twq_range range) {
    return range.buffer ? cuda_address(b, range) : NULL;
}

/* Returns the workspace's size, which is all that a call without one does. */
static size_t call_cub(bench *b, const primitive_run *run) {
    const primitive_arrays *arrays = run->arrays;
    cub_arguments arguments = {.in = pointer_to(b, arrays->in),
                               .second_in = pointer_to(b, arrays->second_in),
                               .out = pointer_to(b, arrays->out),
                               .second_out = pointer_to(b, arrays->second_out),
                               .count = (int)arrays->count,
                               .workspace = pointer_to(b, run->workspace),
                               .workspace_bytes = run->workspace.size,
                               .stream = b->cuda_driver->stream};
    const char *error = bench_is_ok(b) ? cub_enqueue(run->primitive->yardstick, &arguments) : NULL;
    if (error) {
        bench_fail(b, "CUB gave %s", error);
    }
    return arguments.workspace_bytes;
}

static void enqueue_cub(bench *b, const job *work, twq_queue *queue) {
    (void)queue; /* the call goes to the CUDA stream behind this queue */
    call_cub(b, work->state);
}

job cub_job(bench *b, const primitive *kind, const primitive_arrays *arrays, const char **detail) {
    primitive_run run = {.primitive = kind, .arrays = arrays};
    run.workspace = primitive_array(b, arrays, call_cub(b, &run));
    job work = primitive_job(b, run);
    work.label = "CUB";
    work.enqueue = enqueue_cub;
    *detail = bench_text(b, "CUB %d.%d", cub_version() / VERSION_MAJOR,
                         cub_version() % VERSION_MAJOR / VERSION_MINOR);
    return work;
}

#else

bool cub_open(bench *b) {
    bench_skip(b, "this build has no CUB");
    return false;
}

job cub_job(bench *b, const primitive *kind, const primitive_arrays *arrays, const char **detail) {
    (void)kind;
    (void)arrays;
    *detail = NULL;
    cub_open(b);
    return (job){0};
}

#endif
