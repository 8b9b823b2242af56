/* The queues scenario runs eight kernels of one workgroup each on 1, 2, 4 and 8 queues, and as a graph. Runs
 * follow each other without a wait, so short kernels show how fast the host can feed the queues. */
#include "commands/bench/scenarios.h"
#include "commands/bench/work/chain.h"

#include <math.h>

enum { KERNELS = BENCH_QUEUES, INVOCATIONS = 128, WIDE_INVOCATIONS = 1000, WIDE_GROUPS = 10 };
enum { ALONE, ONE_QUEUE, TWO_QUEUES, FOUR_QUEUES, EIGHT_QUEUES, GRAPH, VARIANT_COUNT };

static const double LENGTHS[] = {20e-6, 160e-6, 1e-3, 8e-3};
static const double QUICK_LENGTHS[] = {160e-6, 4e-3};
static const double FAMILY_LENGTH = 2e-3;
static const char *const NAMES[VARIANT_COUNT] = {"each alone", "1 queue",  "2 queues",
                                                 "4 queues",   "8 queues", "graph"};

typedef struct finding {
    double length;
    overlap on_queues, in_graph;
} finding;

/* The fixed costs that the prediction needs, in seconds. */
typedef struct costs {
    double launch; /* one launch of an almost empty kernel, when launches are spread over the queues */
    double replay; /* one replay of the graph, if its kernels overlap fully */
} costs;

static variant graph_of(bench *b, const job *jobs, size_t count) {
    return (variant){.jobs = jobs, .job_count = count, .graph = job_record(b, jobs, count)};
}

/* Replays follow each other without a wait, so part of their cost hides behind the kernels. The cost
 * of a replay is therefore taken from a graph of one real kernel, plus what the other kernels add
 * when they are empty. */
static costs measure_costs(bench *b, chain *kernel, const job *one) {
    job empty[KERNELS];
    for (size_t i = 0; i < KERNELS; i++) {
        empty[i] = chain_job(b, kernel, "empty", 1, 0);
    }
    enum { SPREAD, ONE_EMPTY, ALL_EMPTY, ONE_FULL };
    variant variants[] = {
        [SPREAD] = {.jobs = empty, .job_count = KERNELS, .queue_count = BENCH_QUEUES, .flushes = true},
        [ONE_EMPTY] = graph_of(b, empty, 1),
        [ALL_EMPTY] = graph_of(b, empty, KERNELS),
        [ONE_FULL] = graph_of(b, one, 1),
    };
    if (bench_is_ok(b)) {
        bench_measure(b, variants, COUNT_OF(variants));
    }
    /* These variants are not reported, so the case takes over their failures. */
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        if (variants[i].problem.text) {
            bench_fail(b, "measuring the cost of a launch: %s", variants[i].problem.text);
        }
    }
    double further = fmax(0, variants[ALL_EMPTY].seconds - variants[ONE_EMPTY].seconds);
    return (costs){variants[SPREAD].seconds / KERNELS, variants[ONE_FULL].seconds + further};
}

static prediction predict_variant(bench *b, const variant *v, predict_job model, costs cost) {
    size_t count = v->graph ? KERNELS : v->queue_count;
    model.launch_seconds = v->graph ? 0 : cost.launch;
    predict_job models[KERNELS];
    for (size_t i = 0; i < count; i++) {
        models[i] = model;
    }
    if (!v->graph) {
        return predict_overlap(&b->info, predict_parallel_queues(&b->info, v->queues, count), models, count);
    }
    /* A GPU overlaps a graph's launches even on one queue, but the replay has its own cost. */
    prediction result = predict_overlap(&b->info, bench_on_cpu(b) ? 1 : count, models, count);
    result.speedup = fmin(result.speedup, KERNELS * model.seconds / cost.replay);
    return result;
}

static void describe_variants(bench *b, const job *jobs, twq_queue *const *queues, variant *variants) {
    for (size_t i = 0; i < VARIANT_COUNT; i++) {
        variants[i] = (variant){.name = NAMES[i],
                                .jobs = jobs,
                                .job_count = i == ALONE ? 1 : KERNELS,
                                .queues = queues,
                                .queue_count = i == ALONE || i == GRAPH ? 1 : 1U << (i - ONE_QUEUE),
                                .flushes = true,
                                .ratio_to = i > ONE_QUEUE ? NAMES[ONE_QUEUE] : NULL,
                                .is_reference = true};
    }
    variants[GRAPH].graph = job_record(b, jobs, KERNELS);
}

static finding run_length(bench *b, chain *kernel, double length, twq_queue *const *queues) {
    job jobs[KERNELS];
    for (size_t i = 0; i < KERNELS; i++) {
        jobs[i] = chain_job(b, kernel, bench_text(b, "kernel %zu", i), 1, length);
    }
    variant variants[VARIANT_COUNT];
    describe_variants(b, jobs, queues, variants);
    predict_job model = chain_model(b, &jobs[0]);
    costs cost = measure_costs(b, kernel, &jobs[0]);
    finding found = {.length = length};
    if (!bench_is_ok(b)) {
        return found;
    }
    for (size_t i = TWO_QUEUES; i < VARIANT_COUNT && queues == b->queues; i++) {
        variants[i].sweep = (sweep_point){NAMES[i], "length of a kernel, µs", length * 1e6};
    }
    bench_compare(b, variants, VARIANT_COUNT, UNIT_MILLISECONDS);
    model.seconds = variants[ALONE].seconds;
    overlap gains[VARIANT_COUNT];
    for (size_t i = TWO_QUEUES; i < VARIANT_COUNT; i++) {
        gains[i] = overlap_report(b, variants, KERNELS, true, &variants[ONE_QUEUE], &variants[i],
                                  predict_variant(b, &variants[i], model, cost));
    }
    overlap_timeline(b, &variants[EIGHT_QUEUES]);
    found.on_queues = gains[EIGHT_QUEUES];
    found.in_graph = gains[GRAPH];
    return found;
}

static overlap run_graphics_family(bench *b) {
    bench_use_priority(b);
    chain *kernel = chain_create(b, (chain_desc){.invocations = INVOCATIONS});
    twq_queue *queues[KERNELS] = {0};
    if (b->info.backend != TWQ_BACKEND_VULKAN) {
        bench_skip(b, "only Vulkan has queue families");
    }
    for (size_t i = 0; i < KERNELS; i++) {
        queues[i] = bench_queue(b, TWQ_DESC(twq_queue_desc, .flags = TWQ_QUEUE_GRAPHICS_FAMILY));
    }
    if (bench_queue_family(b, queues[0]) == bench_queue_family(b, b->queues[0])) {
        bench_skip(b, "the device has no separate compute and graphics families");
    }
    return run_length(b, kernel, FAMILY_LENGTH, queues).on_queues;
}

static void give_verdict(bench *b, const finding *shortest, const finding *longest, const overlap *graphics) {
    short_text family = graphics->measured
                            ? format_short(" (%.1f times in the graphics family)", graphics->gained.speedup)
                            : format_short("%s", "");
    const char *shorter =
        shortest->length == longest->length
            ? ""
            : bench_text(b, "; at %s the queues give %.1f times", seconds_text(shortest->length).text,
                         shortest->on_queues.gained.speedup);
    bench_verdict(
        b,
        "Eight kernels of %s run %.1f times as fast on eight queues as on one%s, and %.1f times in a "
        "graph: %s%s.",
        seconds_text(longest->length).text, longest->on_queues.gained.speedup, family.text,
        longest->in_graph.gained.speedup, longest->on_queues.predicted.reason, shorter);
}

void scenario_queues(bench *b) {
    bool quick = b->options->quick;
    const double *lengths = quick ? QUICK_LENGTHS : LENGTHS;
    chain *kernel = chain_create(b, (chain_desc){.invocations = INVOCATIONS});
    finding shortest = {0};
    finding longest = {0};
    for (size_t i = 0; i < (quick ? COUNT_OF(QUICK_LENGTHS) : COUNT_OF(LENGTHS)); i++) {
        if (bench_case(b, "8 kernels of %s", seconds_text(lengths[i]).text)) {
            longest = run_length(b, kernel, lengths[i], b->queues);
            shortest = shortest.on_queues.measured ? shortest : longest;
        }
    }
    overlap graphics = {0};
    if (!quick && bench_case(b, "8 of %s, graphics family", seconds_text(FAMILY_LENGTH).text)) {
        graphics = run_graphics_family(b);
    }
    if (!quick && bench_case(b, "2 x %d groups of %d threads", WIDE_GROUPS, WIDE_INVOCATIONS)) {
        job jobs[2];
        chain_pair(b, chain_create(b, (chain_desc){.invocations = WIDE_INVOCATIONS}), WIDE_GROUPS,
                   (overlap_desc){.has_timeline = true}, jobs);
    }
    if (longest.on_queues.measured && longest.in_graph.measured) {
        give_verdict(b, &shortest, &longest, &graphics);
    }
}
