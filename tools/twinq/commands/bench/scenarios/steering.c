/* The steering scenario times what it costs to let the GPU decide: indirect launches beside direct ones, a
 * graph that repeats on the device beside one that the host checks, and the updates that a host would make
 * instead. */
#include "base/numbers.h"
#include "commands/bench/results.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/work/stream.h"
#include "measure/clock.h"

#include <math.h>

DECLARE_SHADER(bench_steer);

enum { CHAIN_LAUNCHES = 200, GRAPH_COMMANDS = 100, UPDATED_LAUNCHES = 14, PASSES = 100, PASS_LAUNCHES = 4 };

/* What steer.comp binds. The harness fills `count` with 0xff, so it starts at -1. */
typedef struct steered {
    uint32_t count;
    twq_size3 grid;
} steered;

typedef struct chain {
    uint32_t launches;
    bool is_indirect;
    twq_range grid;
    twq_graph *graph; /* for a job that replays or updates one by itself */
    uint32_t total;   /* what one run adds to the count */
} chain;

static void launch_indirect(bench *b, const job *work, twq_range grid, twq_queue *queue) {
    bench_try(b, twq_launch_indirect(queue, work->kernel, grid,
                                     TWQ_DESC(twq_launch_desc, .bindings = work->bindings,
                                              .binding_count = work->binding_count, .params = work->params,
                                              .params_size = work->param_count * sizeof(param),
                                              .label = work->label)));
}

static void enqueue_chain(bench *b, const job *work, twq_queue *queue) {
    const chain *links = work->state;
    for (uint32_t left = links->launches; left > 0 && bench_is_ok(b); left--) {
        if (links->is_indirect) {
            launch_indirect(b, work, links->grid, queue);
        } else {
            job_launch(b, work, queue);
        }
    }
}

static void check_count(bench *b, const job *work, twq_queue *queue) {
    const chain *links = work->state;
    const uint32_t *count = job_read(b, work, queue, 0, sizeof *count);
    job_expect(b, work, 0, *count, links->total - 1, 0);
}

/* Each launch adds 1 to the count, and writes the grid of the next. */
static job chain_job(bench *b, uint32_t launches, bool is_indirect) {
    twq_buffer *state = bench_buffer(b, sizeof(steered));
    bench_try(b, twq_write(b->queues[0], state, 0, &(steered){0, {1, 1, 1}}, sizeof(steered)));
    chain *links = bench_allocate(b, 1, sizeof *links);
    *links = (chain){launches, is_indirect, twq_part(state, offsetof(steered, grid), sizeof(twq_size3)),
                     .total = launches};
    return (job){.label = "steer",
                 .enqueue = enqueue_chain,
                 .check = check_count,
                 .output = twq_part(state, 0, sizeof(uint32_t)),
                 .state = links,
                 .kernel = bench_kernel(b, SHADER(bench_steer), NULL, 0),
                 .groups = twq_groups(1, 1, 1),
                 .bindings = {twq_whole(state)},
                 .binding_count = 1,
                 .params = {{.integer = 1}},
                 .param_count = 1};
}

static twq_range grid_on_device(bench *b, twq_size3 groups) {
    twq_buffer *grid = bench_buffer(b, sizeof groups);
    bench_try(b, twq_write(b->queues[0], grid, 0, &groups, sizeof groups));
    return twq_whole(grid);
}

/* Returns the microseconds that an indirect launch adds in a graph, or NaN. */
static double run_small(bench *b) {
    if (!bench_case(b, "%d small launches", CHAIN_LAUNCHES)) {
        return NAN;
    }
    job direct = chain_job(b, CHAIN_LAUNCHES, false);
    job indirect = chain_job(b, CHAIN_LAUNCHES, true);
    job one_grid = chain_job(b, CHAIN_LAUNCHES, true);
    ((chain *)one_grid.state)->grid = grid_on_device(b, one_grid.groups);
    variant variants[] = {
        {.name = "direct, graph", .jobs = &direct, .graph = job_record(b, &direct, 1)},
        {.name = "indirect, graph",
         .jobs = &indirect,
         .graph = job_record(b, &indirect, 1),
         .ratio_to = "direct, graph"},
        {.name = "indirect, graph, one grid",
         .jobs = &one_grid,
         .graph = job_record(b, &one_grid, 1),
         .ratio_to = "direct, graph"},
        {.name = "direct", .jobs = &direct},
        {.name = "indirect", .jobs = &indirect, .ratio_to = "direct"},
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        variants[i].amount = CHAIN_LAUNCHES;
    }
    bench_compare(b, variants, COUNT_OF(variants), UNIT_MICROSECONDS);
    if (!was_measured(&variants[0]) || !was_measured(&variants[1])) {
        return NAN;
    }
    return variant_value(&variants[1], UNIT_MICROSECONDS) - variant_value(&variants[0], UNIT_MICROSECONDS);
}

/* The grid follows the job's own bindings. */
static void enqueue_large(bench *b, const job *work, twq_queue *queue) {
    launch_indirect(b, work, work->bindings[work->binding_count], queue);
}

static void run_large(bench *b) {
    if (!bench_case(b, "a large launch")) {
        return;
    }
    uint64_t size = bench_fitted_bytes(b, bench_on_cpu(b) ? 4 * MIB : 256 * MIB);
    data source = data_random(b, TWQ_TYPE_F32, 1);
    twq_buffer *from = data_buffer(b, &source, size / sizeof(float));
    job direct = stream_job(b, &source, bench_buffer(b, size), from, 1);
    job indirect = direct;
    indirect.bindings[indirect.binding_count] = grid_on_device(b, direct.groups);
    indirect.enqueue = enqueue_large;
    double bytes = 2 * (double)size;
    variant variants[] = {
        {.name = "direct, graph", .jobs = &direct, .graph = job_record(b, &direct, 1), .amount = bytes},
        {.name = "indirect, graph",
         .jobs = &indirect,
         .graph = job_record(b, &indirect, 1),
         .amount = bytes,
         .ratio_to = "direct, graph"},
        {.name = "direct", .jobs = &direct, .amount = bytes},
        {.name = "indirect", .jobs = &indirect, .amount = bytes, .ratio_to = "direct"},
    };
    bench_compare(b, variants, COUNT_OF(variants), UNIT_GBPS);
}

/* The grid's x is never 0, so this word never says stop, and both ways run every pass. */
static twq_range stop_word(const chain *links) {
    return twq_part(links->grid.buffer, links->grid.offset, sizeof(uint32_t));
}

static void repeat_on_device(bench *b, const job *work, twq_queue *queue) {
    const chain *links = work->state;
    bench_try(b, twq_replay_until(queue, links->graph, stop_word(links), TWQ_STOP_IF_ZERO, PASSES));
}

static void repeat_on_host(bench *b, const job *work, twq_queue *queue) {
    const chain *links = work->state;
    twq_range place = stop_word(links);
    uint32_t word = 1;
    for (uint32_t pass = 0; pass < PASSES && word != 0 && bench_try(b, twq_replay(queue, links->graph));
         pass++) {
        bench_try(b, twq_read(queue, &word, place.buffer, place.offset, sizeof word));
    }
}

static void run_repeat(bench *b) {
    if (!bench_case(b, "%d passes of %d launches", PASSES, PASS_LAUNCHES)) {
        return;
    }
    job on_device = chain_job(b, PASS_LAUNCHES, false);
    chain *links = on_device.state;
    links->graph = job_record(b, &on_device, 1);
    links->total *= PASSES;
    job on_host = on_device;
    on_device.enqueue = repeat_on_device;
    on_host.enqueue = repeat_on_host;
    variant variants[] = {
        {.name = "host decides", .jobs = &on_host, .amount = PASSES, .waits = true},
        {.name = "device decides",
         .jobs = &on_device,
         .amount = PASSES,
         .waits = true,
         .ratio_to = "host decides"},
    };
    bench_compare(b, variants, COUNT_OF(variants), UNIT_MICROSECONDS);
}

/* The updated launches are spread through the graph, as a decoder's are through its layers. Each run gives
 * them another amount to add, so that a lost update fails the check. */
static void update_and_replay(bench *b, const job *work, twq_queue *queue) {
    chain *links = work->state;
    uint32_t amount = 2 + links->total % 5;
    for (size_t i = 0; i < UPDATED_LAUNCHES && bench_is_ok(b); i++) {
        bench_try(b, twq_graph_update_launch(links->graph, i * (GRAPH_COMMANDS / UPDATED_LAUNCHES) + 3,
                                             twq_groups(amount, 1, 1), &amount, sizeof amount));
    }
    links->total = GRAPH_COMMANDS + UPDATED_LAUNCHES * (amount - 1);
    bench_try(b, twq_replay(queue, links->graph));
}

static double time_host(bench *b, const variant *v) {
    double start = host_seconds();
    variant_enqueue(b, v);
    double seconds = host_seconds() - start;
    variant_finish(b, v);
    return seconds;
}

/* Returns the host's microseconds for the updates and the replay, or NaN. */
static double run_updates(bench *b) {
    if (!bench_case(b, "update %d of %d launches", UPDATED_LAUNCHES, GRAPH_COMMANDS)) {
        return NAN;
    }
    job plain = chain_job(b, GRAPH_COMMANDS, false);
    job updated = chain_job(b, GRAPH_COMMANDS, false);
    twq_graph *graph = job_record(b, &plain, 1);
    ((chain *)updated.state)->graph = job_record(b, &updated, 1);
    updated.enqueue = update_and_replay;
    variant variants[] = {
        {.name = "host, replay", .jobs = &plain, .graph = graph, .time_run = time_host, .amount = 1},
        {.name = "host, update and replay", .jobs = &updated, .time_run = time_host, .amount = 1},
        {.name = "whole, replay", .jobs = &plain, .graph = graph, .waits = true, .amount = 1},
        {.name = "whole, update and replay",
         .jobs = &updated,
         .waits = true,
         .amount = 1,
         .ratio_to = "whole, replay"},
    };
    bench_compare(b, variants, COUNT_OF(variants), UNIT_MICROSECONDS);
    return was_measured(&variants[1]) ? variant_value(&variants[1], UNIT_MICROSECONDS) : NAN;
}

void scenario_steering(bench *b) {
    double added = run_small(b);
    run_large(b);
    run_repeat(b);
    double updates = run_updates(b);
    if (!isnan(added) && !isnan(updates)) {
        bench_verdict(b,
                      "In a graph, an indirect launch whose grid has just been written takes %.1f µs more "
                      "than a direct one. Updating %d "
                      "launches and replaying takes the host %s.",
                      added, UPDATED_LAUNCHES, seconds_text(updates / 1e6).text);
    }
}
