/* The kernels scenario times twelve ordinary shaders, which CUDA runs translated and Vulkan runs as they are.
 * It then times the creation of a kernel from GLSL. */
#include "commands/bench/kernels/workloads.h"
#include "commands/bench/requirements.h"
#include "commands/bench/results.h"
#include "commands/bench/scenarios.h"
#include "measure/clock.h"

#include <math.h>
#include <time.h>

DECLARE_SHADER(kernels_softmax_text);

enum { FULL_MIB = 256, QUICK_MIB = 64, SMALL_MIB = 1 };

/* GEMM's shader multiplies cooperative matrices of f16, and reaches its operands through addresses. */
#define GEMM_SHADER_FEATURES                                                           \
    (TWQ_FEATURE_COOPERATIVE_MATRIX | TWQ_FEATURE_MEMORY_MODEL | TWQ_FEATURE_FLOAT16 | \
     TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE8 | TWQ_FEATURE_STORAGE16)

static const requirements PLAIN = {.invocations = WORKGROUP};
static const requirements SUBGROUP_SUMS = {.features = TWQ_FEATURE_SUBGROUP_ARITHMETIC,
                                           .invocations = WORKGROUP};
static const requirements SPARSE = {
    .features = TWQ_FEATURE_SUBGROUP_SHUFFLE, .invocations = WORKGROUP, .bindings = 5};
static const requirements MATRICES = {.features = GEMM_SHADER_FEATURES};

static const struct {
    const char *name;
    workload (*make)(bench *b, uint64_t bytes);
    unit in;
    const requirements *needed;
} KERNELS[] = {
    {"saxpy", saxpy_workload, UNIT_GBPS, &PLAIN},
    {"reduction", reduction_workload, UNIT_GBPS, &SUBGROUP_SUMS},
    {"scan", scan_workload, UNIT_GBPS, &SUBGROUP_SUMS},
    {"histogram", histogram_workload, UNIT_GBPS, &PLAIN},
    {"transpose", transpose_workload, UNIT_GBPS, &PLAIN},
    {"stencil", stencil_workload, UNIT_GBPS, &PLAIN},
    {"softmax", softmax_workload, UNIT_GBPS, &SUBGROUP_SUMS},
    {"n-body", nbody_workload, UNIT_TFLOPS, &PLAIN},
    {"sparse mat-vec", sparse_workload, UNIT_GBPS, &SPARSE},
    {"KHR GEMM", gemm_shader_workload, UNIT_TFLOPS, &MATRICES},
    {"blur", blur_workload, UNIT_GBPS, &PLAIN},
    {"resize", resize_workload, UNIT_GBPS, &PLAIN},
};

/* Creates the softmax kernel, and runs it so that the harness can check it.
 * Returns the time of the creation. */
static double time_creation(bench *b, const variant *v, const char *define, bool *was_cached) {
    job work = *v->jobs;
    double start = host_seconds();
    twq_status status =
        twq_kernel_create(b->device,
                          TWQ_DESC(twq_kernel_desc, .glsl = (const char *)kernels_softmax_text,
                                   .label = "softmax", .defines = &define, .define_count = 1),
                          &work.kernel);
    double seconds = host_seconds() - start;
    twq_kernel_info info = {.struct_size = sizeof info};
    if (bench_try(b, status) && bench_try(b, twq_kernel_get_info(work.kernel, &info))) {
        job_enqueue(b, &work, b->queues[0]);
        variant_finish(b, v);
    }
    *was_cached = info.cached;
    twq_kernel_destroy(work.kernel);
    return seconds;
}

/* The source has a different constant each time, so it misses the drivers' own caches as well as twinq's. */
static double time_cold_creation(bench *b, const variant *v) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    bool was_cached = false;
    return time_creation(b, v, format_short("LOWEST=-1.%09lde30", now.tv_nsec).text, &was_cached);
}

static double time_cached_creation(bench *b, const variant *v) {
    bool was_cached = false;
    for (int attempt = 0; attempt < 2; attempt++) {
        double seconds = time_creation(b, v, "LOWEST=-1e30", &was_cached);
        if (was_cached) {
            return seconds;
        }
    }
    bench_skip(b, "the kernel cache cannot be written; see TWINQ_CACHE_DIR");
    return NAN;
}

static void measure_creation(bench *b) {
    if (!bench_case(b, "creating softmax from GLSL")) {
        return;
    }
    bench_require(b, SUBGROUP_SUMS);
    workload softmax = softmax_workload(b, SMALL_MIB * MIB);
    variant variants[] = {
        {.name = "cold", .jobs = &softmax.work, .time_run = time_cold_creation},
        {.name = "cached", .jobs = &softmax.work, .time_run = time_cached_creation},
    };
    bench_compare(b, variants, COUNT_OF(variants), UNIT_MILLISECONDS);
    if (was_measured(&variants[0]) && was_measured(&variants[1])) {
        bench_verdict(b, "A typical shader is ready in %s cold, and in %s from the cache.",
                      seconds_text(variants[0].seconds).text, seconds_text(variants[1].seconds).text);
    }
}

/* Returns the id of the same GPU through the other API, if that is in this run. */
static const char *twin_id(const bench *b) {
    size_t index;
    json_t *device;
    json_array_foreach(json_object_get(b->document, "devices"), index, device) {
        if (text_is(device, "uuid", b->info.uuid) && !text_is(device, "id", b->info.id)) {
            return text_at(device, "id");
        }
    }
    return NULL;
}

static json_t *find_result(const bench *b, const char *device, const char *kernel) {
    size_t index;
    json_t *result;
    json_array_foreach(json_object_get(b->document, "results"), index, result) {
        if (text_is(result, "scenario", b->scenario) && text_is(result, "case", kernel) &&
            text_is(result, "device", device)) {
            return result;
        }
    }
    return NULL;
}

/* Compares the bench's results with those of the Vulkan device. It finds none until both devices have run. */
static void compare_with_vulkan(bench *b, const char *vulkan) {
    double ratios[COUNT_OF(KERNELS)];
    size_t count = 0;
    double lowest = INFINITY;
    const char *slowest = NULL;
    for (size_t i = 0; i < COUNT_OF(KERNELS); i++) {
        json_t *translated = find_result(b, b->info.id, KERNELS[i].name);
        double ratio =
            number_at(translated, "value") / number_at(find_result(b, vulkan, KERNELS[i].name), "value");
        if (isfinite(ratio)) {
            results_set_number(translated, "ratio", ratio);
            json_object_set_new(translated, "ratio_to", json_string(vulkan));
            ratios[count++] = ratio;
            slowest = ratio < lowest ? KERNELS[i].name : slowest;
            lowest = fmin(lowest, ratio);
        }
    }
    if (count > 0) {
        double mean = bench_report_summary(b, "CUDA over Vulkan", ratios, count);
        bench_verdict(b,
                      "Translated to CUDA, the shaders run %.2f times as fast as on %s (the geometric "
                      "mean of %zu); the lowest is %s, at %.2f.",
                      mean, vulkan, count, slowest, lowest);
    }
}

/* The comparison is always reported under the CUDA device's id, whichever device ran last. */
static void compare_with_twin(bench *b, const char *twin) {
    const char *own = b->info.id;
    bool on_cuda = b->info.backend == TWQ_BACKEND_CUDA;
    b->info.id = on_cuda ? own : twin;
    compare_with_vulkan(b, on_cuda ? twin : own);
    b->info.id = own;
}

void scenario_kernels(bench *b) {
    if (!(b->info.features & TWQ_FEATURE_SHADERS)) {
        bench_skip(b, "the device cannot compile shaders; twinq devices says why");
        return;
    }
    uint64_t gpu_mib = b->options->quick ? QUICK_MIB : FULL_MIB;
    uint64_t bytes = bench_fitted_bytes(b, (bench_on_cpu(b) ? SMALL_MIB : gpu_mib) * MIB);
    for (size_t i = 0; i < COUNT_OF(KERNELS); i++) {
        if (bench_case(b, "%s", KERNELS[i].name)) {
            workload load = bench_require(b, *KERNELS[i].needed) ? KERNELS[i].make(b, bytes) : (workload){0};
            variant only = {.name = "shader", .jobs = &load.work, .amount = load.amount};
            bench_compare(b, &only, 1, KERNELS[i].in);
        }
    }
    if (twin_id(b)) {
        compare_with_twin(b, twin_id(b));
    }
    measure_creation(b);
}
