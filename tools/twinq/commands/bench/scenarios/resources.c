/* The resources scenario runs two equal kernels that each put four small workgroups on every SM. That leaves
 * most of an SM's cycles idle, so the pair overlaps fully until its shared memory or registers leave no room
 * for the second kernel's workgroups. */
#include "commands/bench/scenarios.h"
#include "commands/bench/work/chain.h"

#include <math.h>

enum { GROUPS_PER_SM = 4, INVOCATIONS = 64, TIMELINE_SMS = 4 };

static const twq_features PROBE_FEATURES = TWQ_FEATURE_CLOCK | TWQ_FEATURE_SM_IDS;
/* The gain counts as lost below this share of the speed-up of the kernel that has no demands. */
static const double LOST_GAIN = 0.75;

/* The resources that the kernel occupies in one case. */
typedef struct demand {
    uint32_t shared_kib;
    uint32_t held_values; /* registers, per invocation */
    bool is_quick;        /* --quick runs this case too */
} demand;

static const demand DEMANDS[] = {
    {.shared_kib = 0, .is_quick = true},
    {.shared_kib = 4},
    {.shared_kib = 16},
    {.shared_kib = 32, .is_quick = true},
    {.shared_kib = 48},
    {.held_values = 64},
    {.held_values = 200},
};

typedef struct finding {
    overlap pair;
    short_text demand;
    uint64_t resident;
} finding;

/* Returns the seconds between two readings of the probe's clock, which wraps around. */
static double seconds_from(uint32_t origin, uint32_t time) {
    return (int32_t)(time - origin) * 1e-9;
}

/* Reports the share of all the SMs' threads that were in use, from the first start to the last end. */
static void report_probes(bench *b, const job *jobs, const chain_probe *const *probes) {
    uint32_t groups = jobs[0].groups.x;
    uint32_t origin = probes[0][0].start;
    double first = 0;
    double last = 0;
    double busy = 0;
    for (size_t i = 0; i < 2 * (size_t)groups; i++) {
        const chain_probe *probe = &probes[i / groups][i % groups];
        first = fmin(first, seconds_from(origin, probe->start));
        last = fmax(last, seconds_from(origin, probe->end));
        busy += seconds_from(probe->start, probe->end);
    }
    double threads = (double)b->info.sm_threads.value * bench_sm_count(b);
    bench_report_figure(b, "achieved occupancy", 100 * busy * INVOCATIONS / ((last - first) * threads),
                        UNIT_PERCENT);
    json_t *spans = bench_timeline(b, "by SM");
    for (uint32_t sm = 0; sm < TIMELINE_SMS; sm++) {
        for (size_t i = 0; i < 2 * (size_t)groups; i++) {
            const chain_probe *probe = &probes[i / groups][i % groups];
            if (probe->sm == sm) {
                timeline_add(spans, format_short("SM %u", sm).text, jobs[i / groups].label,
                             seconds_from(origin, probe->start) - first,
                             seconds_from(origin, probe->end) - first);
            }
        }
    }
}

/* Runs the pair together once more, with each workgroup noting its SM and its times. */
static void probe_pair(bench *b, const job *jobs) {
    if ((b->info.features & PROBE_FEATURES) != PROBE_FEATURES || !b->info.sm_threads.origin) {
        bench_skip(b, "shaders cannot read their SM and a clock on this device");
    }
    uint64_t size = jobs[0].groups.x * sizeof(chain_probe);
    twq_buffer *buffers[] = {bench_buffer(b, size), bench_buffer(b, size)};
    job probed[] = {chain_probed_job(b, &jobs[0], buffers[0]), chain_probed_job(b, &jobs[1], buffers[1])};
    variant together = {.jobs = probed, .job_count = 2, .queue_count = 2, .flushes = true};
    for (int run = 0; run < 2; run++) { /* the first run only loads the kernel */
        variant_enqueue(b, &together);
        variant_finish(b, &together);
    }
    const chain_probe *probes[2];
    for (size_t i = 0; i < 2; i++) {
        probed[i].check(b, &probed[i], b->queues[0]);
        probes[i] = job_read(b, &(job){.output = twq_whole(buffers[i])}, b->queues[0], 0, size);
    }
    if (bench_is_ok(b)) {
        report_probes(b, jobs, probes);
    } else {
        bench_report_problem(b, "achieved occupancy", bench_take_problem(b));
    }
}

static void report_occupancy(bench *b, const chain *kernel, const twq_occupancy *occupancy) {
    twq_kernel_info info = {.struct_size = sizeof info};
    if (!occupancy->resident_groups.origin || !bench_try(b, twq_kernel_get_info(kernel->kernel, &info))) {
        bench_skip(b, "the driver does not report occupancy");
        bench_report_problem(b, "most occupancy", bench_take_problem(b));
        return;
    }
    json_t *entry = bench_report_figure(b, "most occupancy", 100 * occupancy->occupancy, UNIT_PERCENT);
    json_object_set_new(
        entry, "detail",
        json_sprintf("%u group%s an SM, %u registers", (unsigned)occupancy->resident_groups.value,
                     occupancy->resident_groups.value == 1 ? "" : "s", (unsigned)info.registers.value));
}

static finding run_demand(bench *b, demand asked) {
    finding found = {.demand = asked.held_values ? format_short("%u values in registers", asked.held_values)
                                                 : format_short("%u KiB of shared memory", asked.shared_kib)};
    if ((b->options->quick && !asked.is_quick) || !bench_case(b, "%s", found.demand.text)) {
        return found;
    }
    chain *kernel = chain_create(b, (chain_desc){INVOCATIONS, asked.shared_kib * KIB, asked.held_values});
    overlap_desc desc = {0};
    if (!asked.held_values) {
        desc.sweep = (sweep_point){"shared memory", "KiB per workgroup", asked.shared_kib};
    }
    job jobs[2];
    found.pair = chain_pair(b, kernel, GROUPS_PER_SM * bench_sm_count(b), desc, jobs);
    if (found.pair.measured) {
        twq_occupancy occupancy = overlap_model(b, &jobs[0]).occupancy;
        found.resident = occupancy.resident_groups.value;
        report_occupancy(b, kernel, &occupancy);
        probe_pair(b, jobs);
    }
    return found;
}

static const char *describe_loss(bench *b, const finding *loss) {
    if (!loss->pair.measured) {
        return "";
    }
    short_text room = loss->resident ? format_short(" (an SM holds %u of the pair's %d workgroups)",
                                                    (unsigned)loss->resident, 2 * GROUPS_PER_SM)
                                     : format_short("%s", "");
    return bench_text(b, ", %.1f times with %s%s", loss->pair.gained.speedup, loss->demand.text, room.text);
}

void scenario_resources(bench *b) {
    finding plain = {0};
    /* The first case that loses the gain through shared memory, and the first through registers. */
    finding losses[2] = {0};
    for (size_t i = 0; i < COUNT_OF(DEMANDS); i++) {
        finding found = run_demand(b, DEMANDS[i]);
        finding *loss = &losses[DEMANDS[i].held_values > 0];
        if (!plain.pair.measured) {
            plain = found;
        } else if (!loss->pair.measured &&
                   found.pair.gained.speedup < LOST_GAIN * plain.pair.gained.speedup) {
            *loss = found;
        }
    }
    if (!plain.pair.measured) {
        return;
    }
    bool any_loss = losses[0].pair.measured || losses[1].pair.measured;
    bench_verdict(b, "Two kernels together are %.1f times as fast with %s%s%s%s%s.",
                  plain.pair.gained.speedup, plain.demand.text, describe_loss(b, &losses[0]),
                  describe_loss(b, &losses[1]),
                  any_loss ? "" : ", and no demand that was tried changes that: ",
                  any_loss ? "" : plain.pair.predicted.reason);
}
