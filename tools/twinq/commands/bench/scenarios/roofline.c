/* The roofline scenario runs a streaming kernel with more and more FMAs per element, and compares it with the
 * bandwidth and the arithmetic rate that the device's clocks allow in theory. */
#include "commands/bench/results.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/work/stream.h"

#include <math.h>

enum { STREAM_MIB = 128, CPU_STREAM_MIB = 2, BYTES_PER_ELEMENT = 8 /* read and written */ };

static const uint32_t FMAS[] = {1, 4, 16, 64, 256, 1024};
static const uint32_t QUICK_FMAS[] = {1, 64, 1024};

/* Rates in bytes and in operations per second, or 0 if unknown. */
typedef struct roof {
    double bandwidth, arithmetic;
} roof;

static double known(twq_figure figure) {
    return figure.origin ? (double)figure.value : 0;
}

/* Only CUDA reports the clocks. Its SMs have 128 fp32 lanes from compute capability 8.6 on, and 64 before. */
static roof theoretical_roof(const bench *b) {
    const twq_device_info *gpu = &b->cuda_info;
    double lanes = gpu->compute_capability >= 86 ? 128 : 64;
    return (roof){2 * known(gpu->memory_clock_hz) * known(gpu->memory_bus_bits) / 8,
                  2 * lanes * known(gpu->sm_count) * known(gpu->clock_hz)};
}

static void run_intensity(bench *b, const job *work, roof theory, roof *reached) {
    double elements = (double)work->output.size / sizeof(float);
    double bytes = BYTES_PER_ELEMENT * elements;
    double operations = 2 * elements * work->params[0].integer;
    variant rate = {.name = "arithmetic",
                    .jobs = work,
                    .amount = operations,
                    .sweep = {"roofline", "operations per byte", operations / bytes}};
    if (theory.bandwidth > 0 && theory.arithmetic > 0) {
        rate.predicted_seconds = fmax(bytes / theory.bandwidth, operations / theory.arithmetic);
    }
    bench_compare(b, &rate, 1, UNIT_TFLOPS);
    if (was_measured(&rate)) {
        variant traffic = rate;
        traffic.name = "bandwidth";
        traffic.amount = bytes;
        traffic.sweep.name = "bandwidth";
        bench_report(b, &traffic, 1, UNIT_GBPS);
        reached->bandwidth = fmax(reached->bandwidth, bytes / rate.seconds);
        reached->arithmetic = fmax(reached->arithmetic, operations / rate.seconds);
    }
}

static short_text share_of_theory(double reached, double theory) {
    return theory > 0 ? format_short(" (%.0f%% of theory)", 100 * reached / theory) : format_short("%s", "");
}

void scenario_roofline(bench *b) {
    bool quick = b->options->quick;
    uint64_t size = bench_fitted_bytes(b, (bench_on_cpu(b) ? CPU_STREAM_MIB : STREAM_MIB) * MIB);
    data source = data_random(b, TWQ_TYPE_F32, 1);
    twq_buffer *from = data_buffer(b, &source, size / sizeof(float));
    twq_buffer *to = bench_buffer(b, size);
    roof theory = theoretical_roof(b);
    roof reached = {0};
    for (size_t i = 0; i < (quick ? COUNT_OF(QUICK_FMAS) : COUNT_OF(FMAS)); i++) {
        uint32_t fmas = quick ? QUICK_FMAS[i] : FMAS[i];
        if (bench_case(b, "%g operations per byte", 2.0 * fmas / BYTES_PER_ELEMENT)) {
            job work = stream_job(b, &source, to, from, fmas);
            run_intensity(b, &work, theory, &reached);
        }
    }
    if (reached.bandwidth > 0) {
        bench_verdict(b,
                      "The kernel reaches %s GB/s%s and %s TFLOP/s%s, so it is bound by memory below %s "
                      "operations per byte.",
                      number_text(reached.bandwidth * 1e-9).text,
                      share_of_theory(reached.bandwidth, theory.bandwidth).text,
                      number_text(reached.arithmetic * 1e-12).text,
                      share_of_theory(reached.arithmetic, theory.arithmetic).text,
                      number_text(reached.arithmetic / reached.bandwidth).text);
    }
}
