/* The primitives scenario times reduce, scan, select and sort beside CUB. A rate counts the inputs and the
 * outputs once each, however often the algorithm moves them. Every run uses the same arrays, so small ones
 * stay in the L2 cache, for twinq and CUB alike. This file decides which cases run, and the folder
 * primitives/ has their work.
 *
 * A --case that spells out a whole name with another count, such as "sort u32 3000000", adds that case. The
 * count may be followed by "skewed" for a sort, and then by "choices" to time each of twinq's choices. */
#include "base/numbers.h"
#include "commands/bench/requirements.h"
#include "commands/bench/results.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/yardsticks/cub.h"
#include "measure/statistics.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_VARIANTS = 16,
    CPU_COUNT = 1 << 14,
    QUICK_COUNT = 1 << 20,
    MAX_COUNT = INT32_MAX, /* CUB is instantiated for counts of type int */
    MAX_STANDARD_COUNTS = 4,
};

typedef struct primitive_case {
    const primitive *kind;
    uint64_t count;
    bool is_skewed;
    bool lists_choices;
} primitive_case;

/* A primitive's standard counts, as powers of two in falling order. The summary covers the first two. */
static const struct {
    const primitive *kind;
    unsigned powers[MAX_STANDARD_COUNTS];
    bool can_be_skewed;
} STANDARD[] = {
    {&REDUCE_F32, {28, 24, 20}, false},        {&SCAN_U32, {28, 24, 20}, false},
    {&SELECT_U32, {28, 24, 20}, false},        {&SORT_U32, {24, 20, 16, 12}, true},
    {&SORT_U32_PAIRS, {24, 20, 16, 12}, true},
};
enum { SUMMARIZED_COUNTS = 2 };

/* The state of the scenario on one device. */
typedef struct progress {
    size_t measured; /* how many of them gave a figure for twinq */
    double *ratios;  /* to CUB, of those that have one */
    size_t ratio_count;
} progress;

/* The variants of one case, each with its job. */
typedef struct lineup {
    variant variants[MAX_VARIANTS];
    job jobs[MAX_VARIANTS];
    size_t count;
} lineup;

static short_text name_case(const primitive_case *one) {
    return format_short("%s %" PRIu64 "%s%s", one->kind->name, one->count, one->is_skewed ? " skewed" : "",
                        one->lists_choices ? " choices" : "");
}

static const primitive_arrays *arrays_on(bench *b, const primitive_case *one, twq_device *device,
                                         twq_queue *queue) {
    primitive_arrays *arrays = bench_allocate(b, 1, sizeof *arrays);
    *arrays = (primitive_arrays){
        .count = one->count, .is_skewed = one->is_skewed, .device = device, .queue = queue};
    one->kind->prepare(b, arrays);
    return arrays;
}

static variant *add_variant(lineup *all, const char *name, job work, double bytes) {
    size_t index = all->count++;
    all->jobs[index] = work;
    all->variants[index] = (variant){.name = name, .jobs = &all->jobs[index], .amount = bytes};
    return &all->variants[index];
}

static twq_choice describe_choice(bench *b, const primitive_run *run, size_t index) {
    twq_choice choice = {.struct_size = sizeof choice};
    if (bench_is_ok(b)) {
        bench_try(b, run->primitive->call(run, NULL, index, &choice));
    }
    return choice;
}

/* Adds a variant that calls twinq, and returns the choice that it runs. */
static twq_choice add_twinq(bench *b, lineup *all, const char *name, primitive_run run) {
    twq_choice choice = describe_choice(b, &run, 0);
    variant *added = add_variant(all, name, primitive_job(b, run), run.arrays->bytes);
    added->ratio_to = "cub";
    added->detail = bench_text(b, "%s", choice.name);
    return choice;
}

static void add_twinq_variants(bench *b, lineup *all, const primitive_case *one, primitive_run run) {
    twq_choice best = add_twinq(b, all, "twinq", run);
    for (size_t i = 1; one->lists_choices && i < best.choice_count && all->count < MAX_VARIANTS - 2; i++) {
        primitive_run forced = run;
        forced.kernel = bench_text(b, "%s", describe_choice(b, &run, i).name);
        add_twinq(b, all, forced.kernel, forced);
    }
    if (b->info.backend == TWQ_BACKEND_VULKAN && best.kernel_set == TWQ_KERNEL_SET_CUDA) {
        run.kernel_set = TWQ_KERNEL_SET_SHADERS;
        add_twinq(b, all, "shaders", run);
    }
}

/* A problem that only CUB has goes to its variant. */
static const variant *add_cub(bench *b, lineup *all, const primitive_case *one,
                              const primitive_arrays *arrays) {
    job work = {0};
    const char *detail = NULL;
    bool was_ok = bench_is_ok(b);
    if (was_ok && cub_open(b)) {
        if (b->cuda_device != b->device) {
            arrays = arrays_on(b, one, b->cuda_device, b->cuda_queue);
        }
        work = cub_job(b, one->kind, arrays, &detail);
    }
    variant *added = add_variant(all, "cub", work, arrays->bytes);
    added->queues = &b->cuda_queue;
    added->is_reference = true;
    added->detail = detail;
    if (was_ok) {
        added->problem = bench_take_problem(b);
    }
    return added;
}

/* Returns twinq's speed over CUB's, or 0 if either has none. */
static double run_case(bench *b, progress *run, primitive_case one) {
    if (!bench_case(b, "%s", name_case(&one).text)) {
        return 0;
    }
    bench_require(b, (requirements){.features = TWQ_FEATURE_SHADERS,
                                    .buffer_bytes = (double)one.count * PRIMITIVE_ELEMENT_BYTES});
    const primitive_arrays *arrays = arrays_on(b, &one, b->device, b->queues[0]);
    lineup *all = bench_allocate(b, 1, sizeof *all);
    add_twinq_variants(b, all, &one, (primitive_run){.primitive = one.kind, .arrays = arrays});
    const variant *cub = add_cub(b, all, &one, arrays);
    bench_compare(b, all->variants, all->count, UNIT_GBPS);

    const variant *twinq = &all->variants[0];
    run->measured += was_measured(twinq);
    if (!was_measured(twinq) || !was_measured(cub)) {
        return 0;
    }
    APPEND(run->ratios, run->ratio_count, cub->seconds / twinq->seconds);
    return cub->seconds / twinq->seconds;
}

/* Lowers a count until it suits the device, and the length of the run. */
static uint64_t fitted_count(const bench *b, unsigned power) {
    uint64_t most = bench_on_cpu(b) ? CPU_COUNT : b->options->quick ? QUICK_COUNT : MAX_COUNT;
    uint64_t bytes = min_u64(UINT64_C(1) << power, most) * PRIMITIVE_ELEMENT_BYTES;
    /* Half as much leaves room for a sort's second array, and for the tables beside its copy. */
    return bench_fitted_bytes(b, 2 * bytes) / 2 / PRIMITIVE_ELEMENT_BYTES;
}

static void run_standard(bench *b, progress *run, size_t index) {
    const primitive *kind = STANDARD[index].kind;
    const unsigned *powers = STANDARD[index].powers;
    double ratios[SUMMARIZED_COUNTS];
    size_t ratio_count = 0;
    for (size_t i = 0; i < (b->options->quick ? 1 : MAX_STANDARD_COUNTS) && powers[i]; i++) {
        double ratio = run_case(b, run, (primitive_case){.kind = kind, .count = fitted_count(b, powers[i])});
        if (ratio > 0 && i < SUMMARIZED_COUNTS) {
            ratios[ratio_count++] = ratio;
        }
    }
    if (STANDARD[index].can_be_skewed && !b->options->quick) {
        run_case(b, run,
                 (primitive_case){.kind = kind, .count = fitted_count(b, *powers), .is_skewed = true});
    }
    bench_report_summary(b, kind->name, ratios, ratio_count);
}

/* Runs the case of this primitive whose whole name is `filter`, if there is one. */
static void run_named(bench *b, progress *run, size_t index, const char *filter) {
    const primitive *kind = STANDARD[index].kind;
    size_t length = strlen(kind->name);
    if (strncmp(filter, kind->name, length) != 0) {
        return;
    }
    primitive_case one = {.kind = kind,
                          .count = strtoull(filter + length, NULL, 10),
                          .is_skewed = STANDARD[index].can_be_skewed && strstr(filter, "skewed"),
                          .lists_choices = strstr(filter, "choices") != NULL};
    if (one.count > 0 && one.count <= MAX_COUNT && strcmp(name_case(&one).text, filter) == 0) {
        run_case(b, run, one);
    }
}

void scenario_primitives(bench *b) {
    progress run = {0};
    for (size_t i = 0; i < COUNT_OF(STANDARD); i++) {
        run_standard(b, &run, i);
        for (size_t filter = 0; filter < b->options->case_filter_count; filter++) {
            run_named(b, &run, i, b->options->case_filters[filter]);
        }
    }
    if (run.ratio_count > 0) {
        bench_verdict(b, "twinq has %.2f times the speed of CUB, as the geometric mean of %s.",
                      geometric_mean(run.ratios, run.ratio_count), count_text(run.ratio_count, "case").text);
    } else if (run.measured > 0) {
        bench_verdict(b, "twinq ran %s, with no CUB to compare with.", count_text(run.measured, "case").text);
    }
    free(run.ratios);
}
