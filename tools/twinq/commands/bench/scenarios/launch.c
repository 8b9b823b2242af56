/* The launch scenario times a chain of tiny launches that each add 1 to a counter, both call by call and as a
 * graph, beside the same through the raw API. A single launch that does all the additions shows how little of
 * the time is the kernels' own work. */
#include "commands/bench/results.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/yardsticks/raw.h"
#include "measure/clock.h"

#include <math.h>

DECLARE_SHADER(bench_tick);

enum { PLAIN, GRAPH, FUSED, RAW_PLAIN, RAW_GRAPH, VARIANT_COUNT };
enum { LONG_CHAIN = 100000, SHORT_CHAIN = 10000, QUICK_CHAIN = 2000, CPU_DIVISOR = 10, BURST_LAUNCHES = 100 };

static const double HOST_BOUND_SHARE = 0.8;

/* Where the time goes, in seconds per launch. */
typedef struct breakdown {
    uint32_t count; /* the launches in the chain */
    double plain;   /* the whole time, call by call */
    double graph;   /* the whole time, in a graph */
    double host;    /* the host's time to enqueue a launch */
    double kernel;  /* the kernel's own work */
} breakdown;

static uint32_t launch_count(const job *work) {
    return *(const uint32_t *)work->state;
}

static void enqueue_chain(bench *b, const job *work, twq_queue *queue) {
    for (uint32_t left = launch_count(work); left > 0 && bench_is_ok(b); left--) {
        job_launch(b, work, queue);
    }
}

/* The harness fills the counter with 0xff, so it starts at -1. params[1] is not passed to the kernel, and
 * holds the total that the whole chain adds. */
static void check_counter(bench *b, const job *work, twq_queue *queue) {
    const uint32_t *counter = job_read(b, work, queue, 0, sizeof *counter);
    job_expect(b, work, 0, *counter, work->params[1].integer - 1, 0);
}

static job chain_of_ticks(bench *b, uint32_t launches, uint32_t ticks_each) {
    twq_range counter = twq_whole(bench_buffer(b, sizeof(uint32_t)));
    uint32_t *count = bench_allocate(b, 1, sizeof *count);
    *count = launches;
    const uint32_t zero = 0;
    bench_try(b, twq_fill(b->queues[0], counter, &zero, sizeof zero));
    return (job){.label = "tick",
                 .enqueue = enqueue_chain,
                 .check = check_counter,
                 .output = counter,
                 .state = count,
                 .kernel = bench_kernel(b, SHADER(bench_tick), NULL, 0),
                 .groups = twq_groups(1, 1, 1),
                 .bindings = {counter},
                 .binding_count = 1,
                 .params = {{.integer = ticks_each}, {.integer = launches * ticks_each}},
                 .param_count = 1};
}

static double host_seconds_per_launch(bench *b) {
    job burst = chain_of_ticks(b, BURST_LAUNCHES, 1);
    return bench_enqueue_seconds(b, &(variant){.jobs = &burst}) / BURST_LAUNCHES;
}

static void add_raw_variants(bench *b, uint32_t count, job *jobs, variant *variants) {
    jobs[RAW_PLAIN] = jobs[PLAIN];
    jobs[RAW_GRAPH] = jobs[PLAIN];
    if (b->info.backend == TWQ_BACKEND_CUDA) {
        raw_cuda_jobs(b, count, &jobs[RAW_PLAIN], &jobs[RAW_GRAPH]);
    } else {
        raw_vulkan_jobs(b, count, &jobs[RAW_PLAIN], &jobs[RAW_GRAPH]);
    }
    problem missing = bench_take_problem(b);
    for (size_t i = RAW_PLAIN; i <= RAW_GRAPH; i++) {
        variants[i].jobs = &jobs[i];
        variants[i].problem = missing;
        variants[i].is_reference = true;
    }
}

static void run_chain(bench *b, uint32_t count, bool beside_raw, breakdown *parts) {
    if (!bench_case(b, "%u launches", count)) {
        return;
    }
    job jobs[VARIANT_COUNT] = {[PLAIN] = chain_of_ticks(b, count, 1), [FUSED] = chain_of_ticks(b, 1, count)};
    double host = host_seconds_per_launch(b);
    double start = host_seconds();
    twq_graph *graph = job_record(b, &jobs[PLAIN], 1);
    double sealing = host_seconds() - start;
    if (!bench_is_ok(b)) {
        return;
    }
    variant variants[VARIANT_COUNT] = {
        [PLAIN] = {.name = "plain", .jobs = &jobs[PLAIN], .ratio_to = "raw"},
        [GRAPH] = {.name = "graph", .jobs = &jobs[PLAIN], .graph = graph, .ratio_to = "raw graph"},
        [FUSED] = {.name = "kernel's work", .jobs = &jobs[FUSED], .is_reference = true},
        [RAW_PLAIN] = {.name = "raw"},
        [RAW_GRAPH] = {.name = "raw graph"},
    };
    size_t variant_count = beside_raw ? VARIANT_COUNT : RAW_PLAIN;
    if (beside_raw) {
        add_raw_variants(b, count, jobs, variants);
    }
    for (size_t i = 0; i < variant_count; i++) {
        variants[i].amount = count;
        variants[i].waits = true;
    }
    bench_measure(b, variants, variant_count);
    /* The host and the device work at the same time, so the slower one sets the pace. The graph's time stands
     * for the device's. */
    variants[PLAIN].predicted_seconds = fmax(host * count, variants[GRAPH].seconds);
    bench_report(b, variants, variant_count, UNIT_MICROSECONDS);
    if (was_measured(&variants[PLAIN]) && was_measured(&variants[GRAPH]) && was_measured(&variants[FUSED])) {
        *parts = (breakdown){count, variants[PLAIN].seconds / count, variants[GRAPH].seconds / count, host,
                             variants[FUSED].seconds / count};
        bench_report_figure(b, "host's work", host * 1e6, UNIT_MICROSECONDS);
        bench_report_figure(b, "gaps", (parts->plain - parts->kernel) * 1e6, UNIT_MICROSECONDS);
        bench_report_figure(b, "record and seal", sealing * 1e3, UNIT_MILLISECONDS);
    }
}

void scenario_launch(bench *b) {
    uint32_t divisor = bench_on_cpu(b) ? CPU_DIVISOR : 1;
    breakdown parts = {0};
    run_chain(b, (b->options->quick ? QUICK_CHAIN : SHORT_CHAIN) / divisor, true, &parts);
    if (!b->options->quick) {
        run_chain(b, LONG_CHAIN / divisor, false, &parts);
    }
    if (parts.count) {
        bench_verdict(b,
                      "Of %s a launch the kernel works for %s and the rest is gaps, set by the %s (the host "
                      "needs %s); in a graph a launch takes %s.",
                      seconds_text(parts.plain).text, seconds_text(parts.kernel).text,
                      parts.host >= HOST_BOUND_SHARE * parts.plain ? "host" : "device",
                      seconds_text(parts.host).text, seconds_text(parts.graph).text);
    }
}
