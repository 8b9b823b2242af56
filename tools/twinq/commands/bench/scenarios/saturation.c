/* The saturation scenario measures the overlap of two equal kernels as their grids grow, and then that of two
 * sparse products that each fill the device. */
#include "commands/bench/requirements.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/work/chain.h"

#include <math.h>

DECLARE_SHADER(bench_sparse);

enum {
    INVOCATIONS = 128,
    /* The smaller product has the longer rows, so that both take about as long. */
    SMALL_GROUPS = 2277,
    SMALL_ROW_ENTRIES = 20,
    LARGE_GROUPS = 46555,
    LARGE_ROW_ENTRIES = 1,
    BAND = 4096,
    CHECKED_ROWS = 256,
};

/* Workgroups per SM; 0 stands for a single workgroup. */
static const double GRIDS[] = {0, 0.5, 1, 2, 3, 4, 8, 16, 64, 256};
static const double QUICK_GRIDS[] = {0, 1, 8};
static const double NO_GAIN = 1.15;

typedef struct sparse_data {
    data values, columns, vector;
} sparse_data;

static void check_row(bench *b, const job *work, uint64_t row, double value) {
    const sparse_data *inputs = work->state;
    uint64_t rows = work->output.size / sizeof(float);
    uint32_t entries = work->params[0].integer;
    double sum = 0;
    for (uint64_t entry = row; entry < entries * rows; entry += rows) {
        uint64_t column = row + (uint64_t)data_at(&inputs->columns, entry) % BAND;
        sum += data_at(&inputs->values, entry) * data_at(&inputs->vector, column);
    }
    job_expect(b, work, row, value, sum, entries * 0x1p-20);
}

static void check_sparse(bench *b, const job *work, twq_queue *queue) {
    uint64_t last = work->output.size / sizeof(float) - CHECKED_ROWS;
    const uint64_t firsts[] = {0, last / 3, last / 2, last};
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        const float *values =
            job_read(b, work, queue, firsts[i] * sizeof(float), CHECKED_ROWS * sizeof(float));
        for (size_t j = 0; j < CHECKED_ROWS; j++) {
            check_row(b, work, firsts[i] + j, values[j]);
        }
    }
}

static job sparse_job(bench *b, sparse_data *inputs, const char *label, uint32_t groups, uint32_t entries) {
    /* The full size needs buffers of 380 MB. */
    bool has_room = bench_fitted_bytes(b, GIB / 2) == GIB / 2;
    uint32_t invocations = has_room ? 256 : 16;
    entries *= has_room ? 8 : 1;
    bench_require(b, (requirements){.invocations = invocations});
    uint64_t rows = (uint64_t)groups * invocations;
    twq_range results = twq_whole(bench_buffer(b, rows * sizeof(float)));
    return (job){.label = label,
                 .check = check_sparse,
                 .output = results,
                 .state = inputs,
                 .kernel = bench_kernel(b, SHADER(bench_sparse), &invocations, 1),
                 .groups = twq_groups(groups, 1, 1),
                 .bindings = {results, twq_whole(data_buffer(b, &inputs->values, rows * entries)),
                              twq_whole(data_buffer(b, &inputs->columns, rows * entries)),
                              twq_whole(data_buffer(b, &inputs->vector, rows + BAND))},
                 .binding_count = 4,
                 .params = {{.integer = entries}, {.integer = BAND - 1}},
                 .param_count = 2};
}

static overlap run_sparse_pair(bench *b) {
    sparse_data inputs = {data_random(b, TWQ_TYPE_F32, 1), data_random(b, TWQ_TYPE_U32, 2),
                          data_random(b, TWQ_TYPE_F32, 3)};
    job jobs[] = {sparse_job(b, &inputs, "A", SMALL_GROUPS, SMALL_ROW_ENTRIES),
                  sparse_job(b, &inputs, "B", LARGE_GROUPS, LARGE_ROW_ENTRIES)};
    predict_job models[] = {overlap_model(b, &jobs[0]), overlap_model(b, &jobs[1])};
    return bench_overlap(b,
                         &(overlap_desc){.jobs = jobs, .count = 2, .models = models, .has_timeline = true});
}

typedef struct sweep {
    overlap first;
    overlap end; /* the smallest grid such that neither it nor any larger one gains */
    uint32_t first_groups, end_groups;
} sweep;

static void run_grid(bench *b, chain *kernel, double per_sm, sweep *seen) {
    short_text name = per_sm > 0 ? format_short("%g per SM", per_sm) : format_short("1");
    if (!bench_case(b, "groups: %s", name.text)) {
        return;
    }
    uint32_t groups = (uint32_t)fmax(1, per_sm * bench_sm_count(b));
    job jobs[2];
    overlap_desc desc = {.sweep = {"two equal grids", "workgroups in each grid", groups}};
    overlap pair = chain_pair(b, kernel, groups, desc, jobs);
    if (pair.measured && !seen->first.measured) {
        seen->first = pair;
        seen->first_groups = groups;
    }
    if (pair.measured && pair.gained.speedup >= NO_GAIN) {
        seen->end = (overlap){0};
    } else if (!seen->end.measured) {
        seen->end = pair;
        seen->end_groups = groups;
    }
}

static void give_verdict(bench *b, const chain *kernel, const sweep *seen, const overlap *sparse) {
    const char *ending =
        sparse->measured ? bench_text(b, "; the two sparse products gain %.2f times", sparse->gained.speedup)
                         : "";
    if (!seen->end.measured) {
        bench_verdict(b, "Two kernels together still gain at the largest grid tried%s.", ending);
    } else if (seen->end_groups == seen->first_groups) {
        bench_verdict(b, "Two kernels gain nothing together from %u workgroup%s each on: %s%s.",
                      seen->end_groups, seen->end_groups == 1 ? "" : "s", seen->end.predicted.reason, ending);
    } else {
        bench_verdict(
            b,
            "Two kernels together are %.1f times as fast at %u workgroup%s each, and the gain ends at "
            "%u, which is %.0f%% of what the device holds: %s%s.",
            seen->first.gained.speedup, seen->first_groups, seen->first_groups == 1 ? "" : "s",
            seen->end_groups, 100.0 * seen->end_groups / kernel->wave_groups, seen->end.predicted.reason,
            ending);
    }
}

void scenario_saturation(bench *b) {
    bool quick = b->options->quick;
    chain *kernel = chain_create(b, (chain_desc){.invocations = INVOCATIONS});
    sweep seen = {0};
    for (size_t i = 0; i < (quick ? COUNT_OF(QUICK_GRIDS) : COUNT_OF(GRIDS)); i++) {
        run_grid(b, kernel, quick ? QUICK_GRIDS[i] : GRIDS[i], &seen);
    }
    overlap sparse = {0};
    if (!quick && bench_case(b, "sparse, %d + %d groups", SMALL_GROUPS, LARGE_GROUPS)) {
        sparse = run_sparse_pair(b);
    }
    if (seen.first.measured) {
        give_verdict(b, kernel, &seen, &sparse);
    }
}
