/* The transfer scenario measures whether an upload, a kernel and a download of about equal length overlap. It
 * then times a kernel that reads host memory in place. */
#include "commands/bench/scenarios.h"
#include "commands/bench/work/chain.h"
#include "commands/bench/work/stream.h"

#include <math.h>

enum { TRANSFER_MIB = 64, INVOCATIONS = 128, GROUPS_PER_SM = 4 };
enum { UPLOAD, COMPUTE, DOWNLOAD, JOB_COUNT };

static prediction predict_engines(bench *b, const overlap_desc *desc, const double *alone) {
    if (overlap_parallel_queues(b, desc->count) < desc->count) {
        return (prediction){.known = true,
                            .speedup = 1,
                            .cause = "one-queue",
                            .reason = "the device runs these queues in turn"};
    }
    double sum = alone[UPLOAD] + alone[COMPUTE] + alone[DOWNLOAD];
    double longest = fmax(alone[COMPUTE], fmax(alone[UPLOAD], alone[DOWNLOAD]));
    return (prediction){.known = true,
                        .can_share = true,
                        .speedup = sum / longest,
                        .cause = "separate-engines",
                        .reason = "each direction of the bus works apart from the other and from the SMs"};
}

static twq_buffer *host_buffer(bench *b, uint64_t size, twq_memory memory) {
    return bench_buffer_on(b, b->device, size, memory);
}

static overlap run_pipeline(bench *b, const data *source, twq_buffer *on_host, twq_buffer *on_device) {
    uint64_t size = twq_whole(on_host).size;
    job jobs[JOB_COUNT] = {
        [UPLOAD] = data_copy_job(b, "upload", source, bench_buffer(b, size), on_host),
        [DOWNLOAD] =
            data_copy_job(b, "download", source, host_buffer(b, size, TWQ_MEMORY_READBACK), on_device),
    };
    chain *kernel = chain_create(b, (chain_desc){.invocations = INVOCATIONS});
    jobs[COMPUTE] = chain_job(b, kernel, "compute", GROUPS_PER_SM * bench_sm_count(b),
                              bench_rough_seconds(b, &jobs[UPLOAD]));
    return bench_overlap(
        b,
        &(overlap_desc){.jobs = jobs, .count = JOB_COUNT, .predict = predict_engines, .has_timeline = true});
}

/* Returns how many times longer the kernel takes on host memory, or 0 if that was not measured. */
static double run_direct_reads(bench *b, data *source, twq_buffer *on_host, twq_buffer *on_device) {
    uint64_t size = twq_whole(on_host).size;
    twq_buffer *results = bench_buffer(b, size);
    job jobs[] = {stream_job(b, source, results, on_device, 0), stream_job(b, source, results, on_host, 0),
                  data_copy_job(b, "upload", source, results, on_host)};
    double bytes = (double)size;
    variant variants[] = {
        {.name = "device", .jobs = &jobs[0], .amount = bytes},
        {.name = "host", .jobs = &jobs[1], .amount = bytes, .ratio_to = "device"},
        {.name = "upload by copy", .jobs = &jobs[2], .amount = bytes},
    };
    bench_measure(b, variants, COUNT_OF(variants));
    /* The kernel cannot read host memory faster than the bus carries a copy. */
    variants[1].predicted_seconds = fmax(variants[0].seconds, variants[2].seconds);
    bench_report(b, variants, COUNT_OF(variants), UNIT_GBPS);
    return was_measured(&variants[0]) && was_measured(&variants[1])
               ? variants[1].seconds / variants[0].seconds
               : 0;
}

void scenario_transfer(bench *b) {
    uint64_t size = bench_fitted_bytes(b, TRANSFER_MIB * MIB);
    data source = data_random(b, TWQ_TYPE_F32, 1);
    twq_buffer *on_device = data_buffer(b, &source, size / sizeof(float));
    twq_buffer *on_host = host_buffer(b, size, TWQ_MEMORY_UPLOAD);
    bench_try(b, twq_copy(b->queues[0], twq_whole(on_host), twq_whole(on_device)));
    overlap pipeline = {0};
    double slowdown = 0;
    if (bench_case(b, "%s up, compute, down", bytes_text(size).text)) {
        pipeline = run_pipeline(b, &source, on_host, on_device);
    }
    if (bench_case(b, "a kernel reads %s from", bytes_text(size).text)) {
        slowdown = run_direct_reads(b, &source, on_host, on_device);
    }
    if (pipeline.measured && slowdown > 0) {
        bench_verdict(b,
                      "Upload, compute and download on three queues are %.1f times as fast as in turn, and a "
                      "kernel that reads host memory takes %.1f times as long as on device memory.",
                      pipeline.gained.speedup, slowdown);
    }
}
