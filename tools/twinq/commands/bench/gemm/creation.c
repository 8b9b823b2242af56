#include "commands/bench/gemm/creation.h"

#include "commands/bench/results.h"
#include "commands/bench/work/gated.h"
#include "measure/clock.h"

#include <time.h>

/* The state of a job that creates the epilogue anew each time, and then computes the products with it. */
typedef struct creation {
    products *set;
    products_method method;
    uint32_t salt;
    job product;
    bool was_cached; /* the latest time */
} creation;

/* Returns the time to create the epilogue and to compile the kernel that it is fused into. */
static double time_creation(bench *b, const variant *v) {
    creation *self = v->jobs->state;
    twq_gemm_choice choice;
    double start = host_seconds();
    twq_kernel *epilogue = gated_use(b, self->set, self->salt);
    products_get_choice(b, self->set, self->method, 0, &choice, NULL);
    double seconds = host_seconds() - start;
    twq_kernel_info info = {.struct_size = sizeof info};
    self->was_cached = bench_is_ok(b) && bench_try(b, twq_kernel_get_info(epilogue, &info)) && info.cached;
    job_enqueue(b, &self->product, b->queues[0]);
    variant_finish(b, v);
    return seconds;
}

static void check_creation(bench *b, const job *work, twq_queue *queue) {
    const creation *self = work->state;
    self->product.check(b, &self->product, queue);
}

/* A compilation takes seconds, so it is timed only once. Returns whether it gave the right result. */
static bool report_first_use(bench *b, variant *v) {
    double seconds = variant_verify(b, v);
    if (v->problem.text) {
        bench_report_problem(b, "first use", v->problem);
        return false;
    }
    bench_report_figure(b, "first use", seconds * 1e3, UNIT_MILLISECONDS);
    return true;
}

void gemm_measure_creation(bench *b, products *set, products_method method) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    creation self = {set, method, (uint32_t)now.tv_nsec + 1, products_job(b, set, method, NULL), false};
    job work = {.check = check_creation, .output = self.product.output, .state = &self};
    variant cached = {.name = "cached", .jobs = &work, .time_run = time_creation};
    if (!report_first_use(b, &cached)) {
        return;
    }
    time_creation(b, &cached);
    if (!self.was_cached) {
        bench_skip(b, "the kernel cache cannot be written; see TWINQ_CACHE_DIR");
    }
    bench_compare(b, &cached, 1, UNIT_MILLISECONDS);
}
