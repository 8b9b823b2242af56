/* The small-gemm scenario runs many products that are each too small to fill the device, in five ways: one by
 * one, on eight queues, as a graph, as a batch and as a group. */
#include "commands/bench/overlap.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/work/products.h"

#include <inttypes.h>

enum { PRODUCTS = 64, LEAST_FITTED_SIZE = 1024, SLOW_DEVICE_DIVISOR = 10 };
enum { ALONE, ONE_BY_ONE, QUEUES, GRAPH, BATCHED, GROUPED, VARIANT_COUNT };

static const twq_shape SHAPES[] = {{500, 500, 500}, {800, 400, 800}};

typedef struct finding {
    short_text sizes;
    const char *best;
    double best_speedup, queues_speedup;
} finding;

static prediction predict_queues(bench *b, predict_job model, const variant *variants) {
    variant burst = variants[ONE_BY_ONE];
    burst.job_count = BENCH_QUEUES;
    model.seconds = variants[ALONE].seconds;
    model.launch_seconds = bench_enqueue_seconds(b, &burst) / BENCH_QUEUES;
    predict_job models[BENCH_QUEUES];
    for (size_t i = 0; i < BENCH_QUEUES; i++) {
        models[i] = model;
    }
    return predict_overlap(&b->info, overlap_parallel_queues(b, BENCH_QUEUES), models, BENCH_QUEUES);
}

static void find_best(const variant *variants, finding *found) {
    for (size_t i = ONE_BY_ONE; i < VARIANT_COUNT; i++) {
        double speedup = was_measured(&variants[i]) ? variants[ONE_BY_ONE].seconds / variants[i].seconds : 0;
        if (speedup > found->best_speedup) {
            found->best = variants[i].name;
            found->best_speedup = speedup;
        }
    }
}

static void run_shape(bench *b, twq_shape shape, finding *found) {
    twq_shape shapes[PRODUCTS];
    for (size_t i = 0; i < PRODUCTS; i++) {
        shapes[i] = shape;
    }
    products *set = products_create(
        b,
        &(products_desc){.type = TWQ_TYPE_F16, .layout = TRANSPOSED_B, .shapes = shapes, .count = PRODUCTS});
    job singles[PRODUCTS];
    for (size_t i = 0; i < PRODUCTS; i++) {
        singles[i] = products_single_job(b, set, i);
    }
    job batched = products_job(b, set, PRODUCTS_BATCHED, NULL);
    job grouped = products_job(b, set, PRODUCTS_GROUPED, NULL);
    predict_job model = products_model(b, set);
    variant variants[VARIANT_COUNT] = {
        [ALONE] = {.name = "each alone", .jobs = singles},
        [ONE_BY_ONE] = {.name = "one by one", .jobs = singles, .job_count = PRODUCTS},
        [QUEUES] = {.name = "8 queues", .jobs = singles, .job_count = PRODUCTS, .queue_count = BENCH_QUEUES},
        [GRAPH] = {.name = "graph",
                   .jobs = singles,
                   .job_count = PRODUCTS,
                   .graph = job_record(b, singles, PRODUCTS)},
        [BATCHED] = {.name = "batched", .jobs = &batched},
        [GROUPED] = {.name = "grouped", .jobs = &grouped},
    };
    variants[ALONE].detail = products_default_choice_text(b, set, PRODUCTS_ONE_BY_ONE);
    variants[BATCHED].detail = products_default_choice_text(b, set, PRODUCTS_BATCHED);
    if (!bench_is_ok(b)) {
        return;
    }
    for (size_t i = QUEUES; i < VARIANT_COUNT; i++) {
        variants[i].ratio_to = variants[ONE_BY_ONE].name;
    }
    bench_compare(b, variants, VARIANT_COUNT, UNIT_MICROSECONDS);
    overlap on_queues = overlap_report(b, variants, PRODUCTS, true, &variants[ONE_BY_ONE], &variants[QUEUES],
                                       predict_queues(b, model, variants));
    if (on_queues.measured) {
        found->queues_speedup = on_queues.gained.speedup;
        find_best(variants, found);
    }
}

void scenario_small_gemm(bench *b) {
    uint64_t divisor = products_fitted_size(b) < LEAST_FITTED_SIZE ? SLOW_DEVICE_DIVISOR : 1;
    finding first = {0};
    for (size_t i = 0; i < (b->options->quick ? 1 : COUNT_OF(SHAPES)); i++) {
        twq_shape shape = twq_mnk(SHAPES[i].m / divisor, SHAPES[i].n / divisor, SHAPES[i].k / divisor);
        finding found = {.sizes =
                             format_short("%" PRIu64 "x%" PRIu64 "x%" PRIu64, shape.m, shape.n, shape.k)};
        if (bench_case(b, "%d of f16 %s nt", PRODUCTS, found.sizes.text)) {
            run_shape(b, shape, &found);
            first = first.best ? first : found;
        }
    }
    if (first.best) {
        bench_verdict(b,
                      "For %d products of %s the best way is \"%s\", %.1f times as fast as one by one, where "
                      "eight queues give %.1f times.",
                      PRODUCTS, first.sizes.text, first.best, first.best_speedup, first.queues_speedup);
    }
}
