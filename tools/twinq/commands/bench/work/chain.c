#include "commands/bench/work/chain.h"

#include "commands/bench/requirements.h"

#include <math.h>

DECLARE_SHADER(bench_chain);
DECLARE_SHADER(bench_chain_probe);

enum {
    MIN_STEP_LENGTH = 64,
    START_PERIOD = 1024,
    MAX_EXACT_COUNT = (1 << 24) - START_PERIOD, /* the most times that 1 can be added to a float exactly */
    ASSUMED_RESIDENT_GROUPS = 4,
    STEPS = 0, /* the index of the param that sets the job's length */
};

static const double CALIBRATED_SECONDS = 0.0005;
static const double SATURATED_SLOWDOWN = 1.2;
static const double PAIR_SECONDS = 0.0015; /* long enough that starting and waiting hardly count */

static uint32_t step_length(const chain *kernel) {
    return kernel->desc.held_values > 1 ? kernel->desc.held_values : MIN_STEP_LENGTH;
}

static twq_kernel *compile(bench *b, const chain *kernel, shader code) {
    const chain_desc *desc = &kernel->desc;
    bench_require(b, (requirements){.invocations = desc->invocations, .shared_bytes = desc->shared_bytes});
    uint32_t constants[] = {desc->invocations, desc->shared_bytes ? desc->shared_bytes / sizeof(float) : 1,
                            desc->held_values ? desc->held_values : 1, step_length(kernel)};
    return bench_kernel(b, code, constants, COUNT_OF(constants));
}

static void check_counts(bench *b, const job *work, twq_queue *queue) {
    const chain *kernel = work->state;
    data_check(b, work, queue, &kernel->starts, (double)work->params[STEPS].integer * step_length(kernel), 0);
}

static job job_of_steps(bench *b, chain *kernel, const char *label, uint32_t groups, uint32_t steps) {
    bench_require(b, (requirements){.groups = groups});
    twq_range results =
        twq_whole(bench_buffer(b, (uint64_t)groups * kernel->desc.invocations * sizeof(float)));
    return (job){.label = label,
                 .check = check_counts,
                 .output = results,
                 .state = kernel,
                 .kernel = kernel->kernel,
                 .groups = twq_groups(groups, 1, 1),
                 .bindings = {results, twq_whole(kernel->ones)},
                 .binding_count = 2,
                 .params = {{.integer = steps}, {.real = 1}},
                 .param_count = 2};
}

/* Measures the share of an SM's throughput that one workgroup uses. It adds workgroups to every SM until they
 * begin to slow each other down, which is when the SM is saturated. */
static double measure_load(bench *b, const job *one, double fixed_seconds, uint32_t resident) {
    chain *kernel = one->state;
    job grid = job_of_steps(b, kernel, one->label, kernel->wave_groups, one->params[STEPS].integer);
    double one_seconds = kernel->step_seconds * one->params[STEPS].integer;
    double load = 1;
    for (uint32_t per_sm = 2; per_sm <= resident && bench_is_ok(b); per_sm++) {
        grid.groups.x = per_sm * bench_sm_count(b);
        double slowdown = (bench_rough_seconds(b, &grid) - fixed_seconds) / one_seconds;
        if (slowdown > SATURATED_SLOWDOWN) {
            break;
        }
        load = fmax(1, slowdown) / per_sm;
    }
    return load;
}

static void measure_alone(bench *b, chain *kernel) {
    job one = job_of_steps(b, kernel, "calibration", 1, 0);
    double fixed_seconds = bench_rough_seconds(b, &one); /* the cost of starting and waiting */
    bench_calibrate(b, &one, STEPS, MAX_EXACT_COUNT / step_length(kernel), CALIBRATED_SECONDS);
    double whole = bench_rough_seconds(b, &one);
    kernel->step_seconds = fmax(whole - fixed_seconds, whole / 2) / one.params[STEPS].integer;
    twq_figure resident = overlap_model(b, &one).occupancy.resident_groups;
    uint32_t per_sm = resident.origin && resident.value ? (uint32_t)resident.value : ASSUMED_RESIDENT_GROUPS;
    kernel->wave_groups = per_sm * bench_sm_count(b);
    kernel->group_load = measure_load(b, &one, fixed_seconds, per_sm);
}

chain *chain_create(bench *b, chain_desc desc) {
    chain *kernel = bench_allocate(b, 1, sizeof *kernel);
    double *starts = bench_allocate(b, START_PERIOD, sizeof *starts);
    for (size_t i = 0; i < START_PERIOD; i++) {
        starts[i] = (double)i;
    }
    *kernel =
        (chain){.desc = desc, .starts = {.type = TWQ_TYPE_F32, .period = START_PERIOD, .values = starts}};
    kernel->kernel = compile(b, kernel, SHADER(bench_chain));
    kernel->ones = bench_buffer(b, (desc.invocations + desc.held_values) * sizeof(float));
    const float one = 1;
    if (bench_try(b, twq_fill(b->queues[0], twq_whole(kernel->ones), &one, sizeof one))) {
        measure_alone(b, kernel);
    }
    return kernel;
}

job chain_job(bench *b, chain *kernel, const char *label, uint32_t groups, double seconds) {
    double per_sm = ceil((double)groups / bench_sm_count(b));
    double waves = ceil((double)groups / fmax(1, kernel->wave_groups));
    double steps = seconds / (kernel->step_seconds * fmax(waves, per_sm * kernel->group_load));
    uint32_t most = MAX_EXACT_COUNT / step_length(kernel);
    return job_of_steps(b, kernel, label, groups, (uint32_t)fmax(1, fmin(most, round(steps))));
}

job chain_probed_job(bench *b, const job *work, twq_buffer *probes) {
    job probed = *work;
    probed.kernel = compile(b, work->state, SHADER(bench_chain_probe));
    probed.bindings[probed.binding_count++] = twq_whole(probes);
    return probed;
}

predict_job chain_model(bench *b, const job *work) {
    predict_job model = overlap_model(b, work);
    model.group_load = ((const chain *)work->state)->group_load;
    return model;
}

overlap chain_pair(bench *b, chain *kernel, uint32_t groups, overlap_desc desc, job jobs[2]) {
    jobs[0] = chain_job(b, kernel, "A", groups, PAIR_SECONDS);
    jobs[1] = chain_job(b, kernel, "B", groups, PAIR_SECONDS);
    predict_job models[] = {chain_model(b, &jobs[0]), chain_model(b, &jobs[1])};
    desc.jobs = jobs;
    desc.count = 2;
    desc.alike = true;
    desc.models = models;
    return bench_overlap(b, &desc);
}
