/* The latency scenario launches a tiny kernel just after one that fills the device many times over. It
 * measures the time from the tiny kernel's launch to its end: on a plain queue, on a high-priority queue, and
 * on a partition of the SMs. */
#include "commands/bench/requirements.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/work/chain.h"
#include "measure/clock.h"

enum { INVOCATIONS = 128, WAVES = 8, PARTITION_SMS = 8 };
enum { BIG, SMALL };
enum { IDLE, PLAIN, PRIORITY, PARTITION, VARIANT_COUNT };

static const double BIG_SECONDS = 8e-3;
static const double HEAD_START_SECONDS = 0.25e-3;

static double time_small_kernel(bench *b, const variant *v) {
    job_enqueue(b, &v->jobs[BIG], v->queues[BIG]);
    bench_try(b, twq_queue_flush(v->queues[BIG]));
    double start = host_seconds() + HEAD_START_SECONDS;
    while (host_seconds() < start) {
    }
    job_enqueue(b, &v->jobs[SMALL], v->queues[SMALL]);
    bench_try(b, twq_queue_finish(v->queues[SMALL]));
    double waited = host_seconds() - start;
    variant_finish(b, v);
    return waited;
}

/* A problem that the case has met since the previous variant belongs to this one. */
static variant behind_big(bench *b, const char *name, const job *jobs, twq_queue *const *queues) {
    return (variant){.name = name,
                     .jobs = jobs,
                     .job_count = 2,
                     .queues = queues,
                     .queue_count = 2,
                     .time_run = time_small_kernel,
                     .problem = bench_take_problem(b)};
}

/* Where a Vulkan driver's priorities have no effect, a high-priority queue is one of the graphics family. */
static bool is_of_other_family(bench *b, twq_queue *urgent) {
    return urgent && bench_queue_family(b, urgent) != bench_queue_family(b, b->queues[0]);
}

/* On a plain queue the small kernel waits until the big one's last wave has started. With priority it waits
 * only until some workgroup ends, and on a partition it does not wait at all. On a queue of another family it
 * waits for a time slice, whose length the driver does not tell. */
static void predict_waits(const bench *b, variant *variants, double big_seconds, bool switches_family) {
    double idle = variants[IDLE].seconds;
    double wave = big_seconds / WAVES;
    double last_start = overlap_parallel_queues(b, 2) > 1 ? big_seconds - wave : big_seconds;
    variants[PLAIN].predicted_seconds = idle + last_start - HEAD_START_SECONDS;
    variants[PRIORITY].predicted_seconds = switches_family ? 0 : idle + wave - HEAD_START_SECONDS;
    variants[PARTITION].predicted_seconds = idle;
}

/* Times the big kernel on the SMs that the partition leaves it. Returns the extra time, as a share. */
static double report_cost(bench *b, const job *big, twq_queue *const *rest) {
    variant variants[] = {
        {.name = "big alone", .jobs = big, .is_reference = true},
        {.name = "big, other SMs",
         .jobs = big,
         .queues = rest,
         .ratio_to = "big alone",
         .is_reference = true},
    };
    bench_compare(b, variants, COUNT_OF(variants), UNIT_MICROSECONDS);
    return was_measured(&variants[0]) && was_measured(&variants[1])
               ? variants[1].seconds / variants[0].seconds - 1
               : 0;
}

static void give_verdict(bench *b, const variant *variants, double cost, bool switches_family) {
    double plain = variants[PLAIN].seconds;
    const char *priority =
        was_measured(&variants[PRIORITY])
            ? bench_text(b, "%s with priority%s", seconds_text(variants[PRIORITY].seconds).text,
                         switches_family ? ", which here is a queue of the graphics family" : "")
            : "priority is not offered";
    const char *partition =
        was_measured(&variants[PARTITION])
            ? bench_text(b,
                         "%s on a partition, which is %.0f times shorter and slows the big kernel by %.0f%%",
                         seconds_text(variants[PARTITION].seconds).text, plain / variants[PARTITION].seconds,
                         100 * cost)
            : "partitions are not offered";
    bench_verdict(b, "The small kernel is done after %s on a plain queue; %s; %s.", seconds_text(plain).text,
                  priority, partition);
}

void scenario_latency(bench *b) {
    if (!bench_case(b, "behind a kernel of %s", seconds_text(BIG_SECONDS).text)) {
        return;
    }
    bench_use_priority(b);
    chain *kernel = chain_create(b, (chain_desc){.invocations = INVOCATIONS});
    job jobs[] = {[BIG] = chain_job(b, kernel, "big", WAVES * kernel->wave_groups, BIG_SECONDS),
                  [SMALL] = chain_job(b, kernel, "small", 1, 0)};
    double big_seconds = bench_rough_seconds(b, &jobs[BIG]);
    if (!bench_is_ok(b)) {
        return;
    }
    variant variants[VARIANT_COUNT] = {[IDLE] = {.name = "idle device", .jobs = &jobs[SMALL], .waits = true}};
    variants[PLAIN] = behind_big(b, "plain", jobs, b->queues);
    variants[PLAIN].is_reference = true;
    bench_require(b, (requirements){.features = TWQ_FEATURE_QUEUE_PRIORITY});
    const twq_queue_desc *urgent = TWQ_DESC(twq_queue_desc, .label = "urgent", .priority = TWQ_PRIORITY_HIGH);
    twq_queue *ranked[] = {[BIG] = b->queues[0], [SMALL] = bench_queue(b, urgent)};
    bool switches_family = is_of_other_family(b, ranked[SMALL]);
    variants[PRIORITY] = behind_big(b, "priority", jobs, ranked);
    variants[PRIORITY].detail = switches_family ? "a queue of the graphics family" : NULL;
    bench_require(b, (requirements){.features = TWQ_FEATURE_PARTITIONS});
    if (bench_sm_count(b) <= PARTITION_SMS) {
        bench_skip(b, "a partition of %d SMs would leave none for the big kernel", PARTITION_SMS);
    }
    twq_queue *partitions[2];
    partitions[SMALL] =
        bench_queue(b, TWQ_DESC(twq_queue_desc, .label = "partition", .sm_count = PARTITION_SMS));
    partitions[BIG] =
        bench_queue(b, TWQ_DESC(twq_queue_desc, .label = "other SMs", .flags = TWQ_QUEUE_REMAINING_SMS));
    variants[PARTITION] = behind_big(b, "partition", jobs, partitions);
    variants[PRIORITY].ratio_to = "plain";
    variants[PARTITION].ratio_to = "plain";

    bench_measure(b, variants, VARIANT_COUNT);
    predict_waits(b, variants, big_seconds, switches_family);
    bench_report(b, variants, VARIANT_COUNT, UNIT_MICROSECONDS);
    for (size_t i = PLAIN; i < VARIANT_COUNT; i++) {
        overlap_timeline(b, &variants[i]);
    }
    double cost = was_measured(&variants[PARTITION]) ? report_cost(b, &jobs[BIG], partitions) : 0;
    if (was_measured(&variants[PLAIN])) {
        give_verdict(b, variants, cost, switches_family);
    }
}
