/* The convolution scenario times twq_convolve on layers of common networks. Where the library chooses a CUDA
 * kernel under Vulkan, the variant "shaders" shows what it does without those. A --case that spells out the
 * whole name of another layer adds that case. */
#include "commands/bench/work/convolution.h"
#include "commands/bench/case_name.h"
#include "commands/bench/requirements.h"
#include "commands/bench/results.h"
#include "commands/bench/scenarios.h"

#include <inttypes.h>
#include <string.h>

static const convolution_case FULL_CASES[] = {
    {TWQ_TYPE_F16, {1, 512, 512, 64, 64, 7, 7}, 1, 1},
    {TWQ_TYPE_F16, {32, 56, 56, 128, 128, 3, 3}, 1, 1},
    {TWQ_TYPE_F16, {32, 14, 14, 512, 512, 3, 3}, 1, 1},
    {TWQ_TYPE_BF16, {32, 56, 56, 128, 128, 3, 3}, 1, 1},
    {TWQ_TYPE_F32, {32, 56, 56, 128, 128, 3, 3}, 1, 1},
    {TWQ_TYPE_F16, {1, 14, 14, 512, 512, 3, 3}, 1, 1},    /* too few pixels to fill a GPU */
    {TWQ_TYPE_F16, {32, 224, 224, 3, 64, 7, 7}, 2, 1},    /* a first layer */
    {TWQ_TYPE_F16, {32, 56, 56, 256, 256, 3, 3}, 1, 32},  /* narrow groups */
    {TWQ_TYPE_F16, {32, 112, 112, 96, 96, 3, 3}, 1, 96},  /* depthwise, and bound by memory */
    {TWQ_TYPE_F16, {32, 56, 56, 128, 128, 7, 7}, 1, 128}, /* depthwise, and bound by arithmetic */
};

/* For --quick on a GPU. */
static const convolution_case QUICK_CASES[] = {
    {TWQ_TYPE_F16, {8, 56, 56, 128, 128, 3, 3}, 1, 1},
    {TWQ_TYPE_F16, {8, 112, 112, 96, 96, 3, 3}, 1, 96},
};

static const convolution_case CPU_CASES[] = {
    {TWQ_TYPE_F16, {1, 16, 16, 32, 32, 3, 3}, 1, 1},
    {TWQ_TYPE_F16, {1, 16, 16, 32, 32, 3, 3}, 1, 32},
};

/* Returns a name such as "f16 32x224x224x3 64x7x7 stride 2". */
static short_text name_case(const convolution_case *given) {
    const twq_convolution_shape *shape = &given->shape;
    short_text stride = given->stride > 1 ? format_short(" stride %u", given->stride) : (short_text){0};
    short_text groups = given->groups > 1 ? format_short(" groups %" PRIu64, given->groups) : (short_text){0};
    return format_short(
        "%s %" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 " %" PRIu64 "x%" PRIu64 "x%" PRIu64 "%s%s",
        twq_type_name(given->type), shape->batch, shape->height, shape->width, shape->channels,
        shape->outputs, shape->filter_height, shape->filter_width, stride.text, groups.text);
}

/* Returns whether the text is the whole name of a case. */
static bool read_case(const char *name, convolution_case *given) {
    uint64_t sizes[7];
    twq_type type = case_name_type(name);
    if ((type != TWQ_TYPE_F16 && type != TWQ_TYPE_BF16 && type != TWQ_TYPE_F32) ||
        !case_name_sizes(name, sizes, COUNT_OF(sizes))) {
        return false;
    }
    *given =
        (convolution_case){.type = type,
                           .shape = {sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5], sizes[6]},
                           .stride = case_name_option(name, " stride ", 1),
                           .groups = case_name_option(name, " groups ", 1)};
    return strcmp(name_case(given).text, name) == 0;
}

/* Returns the variant of a job, and the set of the kernel that the library chooses for it. */
static variant variant_of(bench *b, const char *name, const job *work, double operations,
                          twq_kernel_set *chosen) {
    twq_choice choice;
    convolution_get_choice(b, work, &choice, NULL);
    *chosen = choice.kernel_set;
    const char *detail =
        bench_text(b, "%s (%s)", choice.name, *chosen == TWQ_KERNEL_SET_CUDA ? "CUDA kernel" : "shader");
    return (variant){.name = name, .jobs = work, .amount = operations, .detail = detail};
}

/* Returns the library's rate, or 0 if it was not measured. */
static double run_case(bench *b, const convolution_case *given) {
    /* Some cases have no CUDA kernel. */
    bench_require(b, (requirements){.features = TWQ_FEATURE_SHADERS});
    const convolution *operands = convolution_create(b, given);
    job jobs[] = {convolution_job(b, operands, TWQ_KERNEL_SET_NONE),
                  convolution_job(b, operands, TWQ_KERNEL_SET_SHADERS)};
    twq_kernel_set chosen;
    variant variants[COUNT_OF(jobs)] = {variant_of(b, "twinq", &jobs[0], operands->operations, &chosen)};
    size_t count = 1;
    if (chosen == TWQ_KERNEL_SET_CUDA && b->info.backend == TWQ_BACKEND_VULKAN) {
        variants[count++] = variant_of(b, "shaders", &jobs[1], operands->operations, &chosen);
    }
    bench_compare(b, variants, count, UNIT_TFLOPS);
    return was_measured(&variants[0]) ? variant_value(&variants[0], UNIT_TFLOPS) : 0;
}

typedef struct fastest_case {
    double rate;
    convolution_case given;
} fastest_case;

static void run_cases(bench *b, const convolution_case *cases, size_t count, fastest_case *fastest) {
    for (const convolution_case *given = cases; given < cases + count; given++) {
        double rate = bench_case(b, "%s", name_case(given).text) ? run_case(b, given) : 0;
        if (rate > fastest->rate) {
            *fastest = (fastest_case){rate, *given};
        }
    }
}

void scenario_convolution(bench *b) {
    fastest_case fastest = {0};
    if (bench_on_cpu(b)) {
        run_cases(b, CPU_CASES, COUNT_OF(CPU_CASES), &fastest);
    } else if (b->options->quick) {
        run_cases(b, QUICK_CASES, COUNT_OF(QUICK_CASES), &fastest);
    } else {
        run_cases(b, FULL_CASES, COUNT_OF(FULL_CASES), &fastest);
    }
    for (size_t filter = 0; filter < b->options->case_filter_count; filter++) {
        convolution_case named;
        if (read_case(b->options->case_filters[filter], &named)) {
            run_cases(b, &named, 1, &fastest);
        }
    }
    if (fastest.rate > 0) {
        const twq_convolution_shape *shape = &fastest.given.shape;
        bench_verdict(b,
                      "A convolution reaches %.3g TFLOP/s, with a %" PRIu64 "x%" PRIu64 " filter on %" PRIu64
                      " channels of %s.",
                      fastest.rate, shape->filter_height, shape->filter_width, shape->channels,
                      twq_type_name(fastest.given.type));
    }
}
