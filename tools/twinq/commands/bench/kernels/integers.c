/* The workloads reduction, scan and histogram. They work on integers, so that the checks are exact. */
#include "commands/bench/kernels/workloads.h"

DECLARE_SHADER(kernels_reduction);
DECLARE_SHADER(kernels_scan);
DECLARE_SHADER(kernels_histogram);

enum { MOST_SEGMENTS = 4096, LEAST_TILES = 8, BINS = 256, SCAN_CHECKS = 61, SCAN_CHECK_ELEMENTS = 2048 };

/* An input of random words, divided into one segment for each workgroup. */
typedef struct segments {
    const data *words;
    uint64_t count;
    twq_range range;
    uint32_t groups;
    uint32_t vectors; /* the length of one segment, in 16-byte vectors */
    job first_pass;   /* sums each segment */
} segments;

static segments *make_segments(bench *b, uint64_t bytes) {
    segments *input = bench_allocate(b, 1, sizeof *input);
    input->words = workload_input(b, TWQ_TYPE_U32, 1);
    input->count = bytes / sizeof(uint32_t);
    input->range = twq_whole(data_buffer(b, input->words, input->count));
    uint64_t groups = bytes / VECTOR_BYTES / WORKGROUP / LEAST_TILES;
    input->groups = groups < MOST_SEGMENTS ? (uint32_t)groups : MOST_SEGMENTS;
    input->vectors = (uint32_t)(bytes / VECTOR_BYTES / input->groups);
    return input;
}

static segments *make_summed_segments(bench *b, uint64_t bytes) {
    segments *input = make_segments(b, bytes);
    input->first_pass = (job){
        .label = "sum of each segment",
        .kernel = bench_kernel(b, SHADER(kernels_reduction), NULL, 0),
        .groups = twq_groups(input->groups, 1, 1),
        .bindings = {input->range, twq_whole(bench_buffer(b, input->groups * sizeof(uint32_t)))},
        .binding_count = 2,
        .params = {{.integer = input->vectors}},
        .param_count = 1,
    };
    return input;
}

static void enqueue_both_passes(bench *b, const job *work, twq_queue *queue) {
    const segments *input = work->state;
    job_launch(b, &input->first_pass, queue);
    job_launch(b, work, queue);
}

/* Returns how often the word at this place in the repeated block occurs among the input's first `count`. */
static uint32_t occurrences(const data *words, size_t place, uint64_t count) {
    return (uint32_t)(count / words->period + (place < count % words->period));
}

static uint32_t sum_of_first(const data *words, uint64_t count) {
    uint32_t sum = 0;
    for (size_t i = 0; i < words->period; i++) {
        sum += (uint32_t)words->values[i] * occurrences(words, i, count);
    }
    return sum;
}

static void check_reduction(bench *b, const job *work, twq_queue *queue) {
    const segments *input = work->state;
    const uint32_t *sum = job_read(b, work, queue, 0, sizeof *sum);
    job_expect(b, work, 0, *sum, sum_of_first(input->words, input->count), 0);
}

workload reduction_workload(bench *b, uint64_t bytes) {
    segments *input = make_summed_segments(b, bytes);
    job total = input->first_pass;
    total.label = "reduction";
    total.enqueue = enqueue_both_passes;
    total.check = check_reduction;
    total.state = input;
    total.output = twq_whole(bench_buffer(b, sizeof(uint32_t)));
    total.groups = twq_groups(1, 1, 1);
    total.bindings[0] = input->first_pass.bindings[1];
    total.bindings[1] = total.output;
    total.params[0].integer = (uint32_t)(total.bindings[0].size / VECTOR_BYTES);
    return (workload){total, (double)bytes};
}

static void check_scan(bench *b, const job *work, twq_queue *queue) {
    const segments *input = work->state;
    for (uint64_t part = 0; part < SCAN_CHECKS; part++) {
        uint64_t first = (input->count - SCAN_CHECK_ELEMENTS) * part / (SCAN_CHECKS - 1);
        const uint32_t *sums =
            job_read(b, work, queue, first * sizeof *sums, SCAN_CHECK_ELEMENTS * sizeof *sums);
        uint32_t expected = sum_of_first(input->words, first);
        for (uint64_t i = 0; i < SCAN_CHECK_ELEMENTS; i++) {
            expected += (uint32_t)data_at(input->words, first + i);
            job_expect(b, work, first + i, sums[i], expected, 0);
        }
    }
}

workload scan_workload(bench *b, uint64_t bytes) {
    segments *input = make_summed_segments(b, bytes);
    twq_range output = twq_whole(bench_buffer(b, bytes));
    job scan = {
        .label = "scan",
        .enqueue = enqueue_both_passes,
        .check = check_scan,
        .output = output,
        .state = input,
        .kernel = bench_kernel(b, SHADER(kernels_scan), NULL, 0),
        .groups = input->first_pass.groups,
        .bindings = {input->range, input->first_pass.bindings[1], output},
        .binding_count = 3,
        .params = {{.integer = input->vectors}},
        .param_count = 1,
    };
    return (workload){scan, 2 * (double)bytes};
}

static void enqueue_histogram(bench *b, const job *work, twq_queue *queue) {
    const uint32_t zero = 0;
    bench_try(b, twq_fill(queue, work->output, &zero, sizeof zero));
    job_launch(b, work, queue);
}

static void check_histogram(bench *b, const job *work, twq_queue *queue) {
    const segments *input = work->state;
    const uint8_t *block = input->words->block;
    uint32_t expected[BINS] = {0};
    for (size_t i = 0; i < input->words->period * sizeof(uint32_t); i++) {
        expected[block[i]] += occurrences(input->words, i / sizeof(uint32_t), input->count);
    }
    const uint32_t *counts = job_read(b, work, queue, 0, sizeof expected);
    for (size_t bin = 0; bin < BINS; bin++) {
        job_expect(b, work, bin, counts[bin], expected[bin], 0);
    }
}

workload histogram_workload(bench *b, uint64_t bytes) {
    segments *input = make_segments(b, bytes);
    twq_range output = twq_whole(bench_buffer(b, BINS * sizeof(uint32_t)));
    job histogram = {
        .label = "histogram",
        .enqueue = enqueue_histogram,
        .check = check_histogram,
        .output = output,
        .state = input,
        .kernel = bench_kernel(b, SHADER(kernels_histogram), NULL, 0),
        .groups = twq_groups(input->groups, 1, 1),
        .bindings = {input->range, output},
        .binding_count = 2,
        .params = {{.integer = input->vectors}},
        .param_count = 1,
    };
    return (workload){histogram, (double)bytes};
}
