/* The attention scenario times twq_attention on the shapes of language models: long prompts, and decoding one
 * token. A rate counts four operations for each element of a query and each key that it sees, so a causal
 * mask halves the work. A --case that spells out the whole name of another shape adds that case. */
#include "base/numbers.h"
#include "commands/bench/case_name.h"
#include "commands/bench/requirements.h"
#include "commands/bench/results.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/work/data.h"
#include "common/elements.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { ELEMENT_BYTES = 2, CHECKED_ROWS = 12, MAX_DEPTH = 256 };
/* A case with less work than this takes about as long as enqueuing it does. So it is timed as a program would
 * run it, in a graph, which here holds it this many times in a row. */
#define SHORT_OPERATIONS 1e10
enum { GRAPH_REPEATS = 8 };

enum { Q, K, V, INPUTS };

typedef struct attention_case {
    twq_type type;
    twq_attention_shape shape;
    bool causal;
    uint64_t window;
} attention_case;

static const attention_case FULL_CASES[] = {
    {TWQ_TYPE_F16, {4, 32, 32, 4096, 4096, 128}, false, 0},
    {TWQ_TYPE_F16, {4, 32, 32, 4096, 4096, 128}, true, 0},
    {TWQ_TYPE_F16, {1, 32, 8, 8192, 8192, 128}, true, 0},
    {TWQ_TYPE_F16, {1, 12, 12, 1024, 1024, 64}, true, 0},
    {TWQ_TYPE_F16, {1, 32, 8, 1, 32768, 128}, false, 0},
    {TWQ_TYPE_F16, {32, 32, 8, 1, 4096, 128}, false, 0},
    {TWQ_TYPE_BF16, {4, 32, 32, 4096, 4096, 128}, true, 0},
    {TWQ_TYPE_F16, {2, 16, 8, 4096, 4096, 256}, true, 0},
    {TWQ_TYPE_F16, {1, 32, 8, 8192, 8192, 128}, true, 1024},
};

/* For --quick on a GPU. */
static const attention_case QUICK_CASES[] = {
    {TWQ_TYPE_F16, {1, 32, 8, 2048, 2048, 128}, true, 0},
    {TWQ_TYPE_F16, {1, 32, 8, 1, 32768, 128}, false, 0},
};

static const attention_case CPU_CASES[] = {
    {TWQ_TYPE_F16, {1, 4, 1, 128, 128, 32}, true, 0},
    {TWQ_TYPE_F16, {1, 4, 1, 1, 1024, 32}, false, 0},
};

typedef struct attention_work {
    const attention_case *given;
    twq_attention_desc desc;
    data inputs[INPUTS];
} attention_work;

/* The keys that a query sees are those from `first` to just before `end`. A window comes with a causal mask.
 */
static void find_keys(const attention_case *given, uint64_t query, uint64_t *first, uint64_t *end) {
    const twq_attention_shape *shape = &given->shape;
    *end = given->causal ? shape->keys - shape->queries + query + 1 : shape->keys;
    *first = given->window > 0 && *end > given->window ? *end - given->window : 0;
}

/* The area that a causal mask leaves of a square of scores with this side. */
static double causal_area(const attention_case *given, uint64_t side) {
    double band = (double)(given->window > 0 ? min_u64(given->window, side) : side);
    return band * ((double)side - band / 2);
}

static double operations(const attention_case *given) {
    const twq_attention_shape *shape = &given->shape;
    double pairs = given->causal
                       ? causal_area(given, shape->keys) - causal_area(given, shape->keys - shape->queries)
                       : (double)(shape->queries * shape->keys);
    return 4 * pairs * (double)(shape->batch * shape->heads * shape->depth);
}

/* The inputs are at most 1 in size, so the scores are small enough for a softmax with no maximum. */
static void check_row(bench *b, const job *work, twq_queue *queue, uint64_t row) {
    const attention_work *state = work->state;
    const twq_attention_shape *shape = &state->given->shape;
    uint64_t depth = shape->depth;
    uint64_t key_head = row / shape->queries / (shape->heads / shape->key_heads);
    double query[MAX_DEPTH];
    for (uint64_t column = 0; column < depth; column++) {
        query[column] = data_at(&state->inputs[Q], row * depth + column) * state->desc.scale;
    }
    double sums[MAX_DEPTH] = {0};
    double squares[MAX_DEPTH] = {0};
    double total = 0;
    uint64_t key = 0;
    uint64_t end = 0;
    for (find_keys(state->given, row % shape->queries, &key, &end); key < end; key++) {
        uint64_t start = (key_head * shape->keys + key) * depth;
        double score = 0;
        for (uint64_t column = 0; column < depth; column++) {
            score += query[column] * data_at(&state->inputs[K], start + column);
        }
        double weight = exp(score);
        total += weight;
        for (uint64_t column = 0; column < depth; column++) {
            double term = weight * data_at(&state->inputs[V], start + column);
            sums[column] += term;
            squares[column] += term * term;
        }
    }
    /* The roundings of the weights are independent, so their errors add up like a random walk. The documented
     * bound would be wider than a typical result, which is the mean of thousands of random values. */
    double last_place = ldexp(1, -element_type_of(state->given->type)->fraction_bits);
    const void *got = job_read(b, work, queue, row * depth * ELEMENT_BYTES, depth * ELEMENT_BYTES);
    for (uint64_t column = 0; column < depth && bench_is_ok(b); column++) {
        double tolerance =
            last_place * (2 * fabs(sums[column]) + 4 * sqrt(squares[column])) / total + 0x1p-23;
        job_expect(b, work, row * depth + column, element_get(state->given->type, got, column),
                   sums[column] / total, tolerance);
    }
}

/* Checks the first row, the last, and some at random. */
static void check_attention(bench *b, const job *work, twq_queue *queue) {
    const attention_work *state = work->state;
    const twq_attention_shape *shape = &state->given->shape;
    uint64_t rows = shape->batch * shape->heads * shape->queries;
    uint64_t seed = rows;
    check_row(b, work, queue, 0);
    check_row(b, work, queue, rows - 1);
    for (int sample = 2; sample < CHECKED_ROWS; sample++) {
        check_row(b, work, queue, random_bits(&seed) % rows);
    }
}

static void enqueue_attention(bench *b, const job *work, twq_queue *queue) {
    const attention_work *state = work->state;
    bench_try(b, twq_attention(queue, state->given->shape, &state->desc));
}

static attention_work make_work(bench *b, const attention_case *given, const data inputs[INPUTS]) {
    const twq_attention_shape *shape = &given->shape;
    uint64_t query_elements = shape->batch * shape->heads * shape->queries * shape->depth;
    uint64_t key_elements = shape->batch * shape->key_heads * shape->keys * shape->depth;
    attention_work work = {
        .given = given,
        .desc =
            {.struct_size = sizeof work.desc,
             .type = given->type,
             .flags = given->causal ? TWQ_ATTENTION_CAUSAL : 0,
             .window = given->window,
             /* This gives the scores the spread that they have with normal inputs and the default scale. */
             .scale = 3 / sqrt((double)shape->depth)},
    };
    memcpy(work.inputs, inputs, sizeof work.inputs);
    work.desc.q.range = twq_whole(data_buffer(b, &inputs[Q], query_elements));
    work.desc.k.range = twq_whole(data_buffer(b, &inputs[K], key_elements));
    work.desc.v.range = twq_whole(data_buffer(b, &inputs[V], key_elements));
    work.desc.out.range = twq_whole(bench_buffer(b, query_elements * ELEMENT_BYTES));
    return work;
}

/* Returns the kernel set that the variant's choice belongs to. */
static twq_kernel_set make_variant(bench *b, const char *name, attention_work *state, job *work,
                                   variant *made) {
    *work = (job){.label = "attention",
                  .enqueue = enqueue_attention,
                  .check = check_attention,
                  .output = state->desc.out.range,
                  .state = state};
    *made = (variant){.name = name, .jobs = work, .amount = operations(state->given)};
    twq_choice choice = {.struct_size = sizeof choice};
    if (bench_is_ok(b) &&
        bench_try(b, twq_attention_get_choice(b->device, state->given->shape, &state->desc, 0, &choice))) {
        made->detail = bench_text(b, "%s", choice.name);
    }
    if (made->amount < SHORT_OPERATIONS && !bench_on_cpu(b)) {
        job repeated[GRAPH_REPEATS];
        for (size_t index = 0; index < GRAPH_REPEATS; index++) {
            repeated[index] = *work;
        }
        made->graph = job_record(b, repeated, GRAPH_REPEATS);
        made->amount *= GRAPH_REPEATS;
    }
    return choice.kernel_set;
}

/* Returns the TFLOP/s of the default variant, or 0 if it was not measured. */
static double run_case(bench *b, const attention_case *given) {
    const twq_attention_shape *shape = &given->shape;
    double rows =
        (double)shape->batch * (double)max_u64(shape->heads * shape->queries, shape->key_heads * shape->keys);
    bench_require(b, (requirements){.buffer_bytes = rows * (double)shape->depth * ELEMENT_BYTES});
    data inputs[INPUTS];
    for (size_t index = 0; index < INPUTS; index++) {
        inputs[index] = data_random(b, given->type, index + 1);
    }
    attention_work states[2] = {make_work(b, given, inputs)};
    job jobs[2];
    variant variants[2];
    size_t count = 1;
    if (make_variant(b, "twinq", &states[0], &jobs[0], &variants[0]) == TWQ_KERNEL_SET_CUDA &&
        b->info.backend == TWQ_BACKEND_VULKAN) {
        states[1] = states[0];
        states[1].desc.kernel_set = TWQ_KERNEL_SET_SHADERS;
        make_variant(b, "shaders", &states[1], &jobs[1], &variants[1]);
        variants[count++].ratio_to = variants[0].name;
    }
    bench_measure(b, variants, count);
    for (variant *v = variants; v < variants + count; v++) {
        if (shape->queries == 1 && was_measured(v)) {
            double bytes = (double)(states[0].desc.k.range.size + states[0].desc.v.range.size);
            v->detail =
                bench_text(b, "%s, %s GB/s", v->detail,
                           number_text(bytes * v->amount / operations(given) / v->seconds / 1e9).text);
        }
    }
    bench_report(b, variants, count, UNIT_TFLOPS);
    return was_measured(&variants[0]) ? variant_value(&variants[0], UNIT_TFLOPS) : 0;
}

static short_text name_case(const attention_case *given) {
    const twq_attention_shape *shape = &given->shape;
    short_text window = format_short(" window %" PRIu64, given->window);
    return format_short("%s %" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 "%s%s",
                        twq_type_name(given->type), shape->batch, shape->heads, shape->key_heads,
                        shape->queries, shape->keys, shape->depth, given->causal ? " causal" : "",
                        given->window > 0 ? window.text : "");
}

/* Returns whether the text is the whole name of a case. Under a causal mask, every query must see a key. */
static bool read_case(const char *name, attention_case *given) {
    uint64_t sizes[6];
    twq_type type = case_name_type(name);
    if ((type != TWQ_TYPE_F16 && type != TWQ_TYPE_BF16) || !case_name_sizes(name, sizes, COUNT_OF(sizes))) {
        return false;
    }
    *given = (attention_case){.type = type,
                              .shape = {sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5]},
                              .causal = strstr(name, " causal") != NULL,
                              .window = case_name_option(name, " causal window ", 0)};
    return (!given->causal || given->shape.queries <= given->shape.keys) &&
           strcmp(name_case(given).text, name) == 0;
}

typedef struct fastest_case {
    double rate;
    short_text name;
} fastest_case;

static void run_cases(bench *b, const attention_case *cases, size_t count, fastest_case *fastest) {
    for (const attention_case *given = cases; given < cases + count; given++) {
        short_text name = name_case(given);
        double rate = bench_case(b, "%s", name.text) ? run_case(b, given) : 0;
        if (rate > fastest->rate) {
            *fastest = (fastest_case){rate, name};
        }
    }
}

void scenario_attention(bench *b) {
    fastest_case fastest = {0};
    if (bench_on_cpu(b)) {
        run_cases(b, CPU_CASES, COUNT_OF(CPU_CASES), &fastest);
    } else if (b->options->quick) {
        run_cases(b, QUICK_CASES, COUNT_OF(QUICK_CASES), &fastest);
    } else {
        run_cases(b, FULL_CASES, COUNT_OF(FULL_CASES), &fastest);
    }
    for (size_t filter = 0; filter < b->options->case_filter_count; filter++) {
        attention_case named;
        if (read_case(b->options->case_filters[filter], &named)) {
            run_cases(b, &named, 1, &fastest);
        }
    }
    if (fastest.rate > 0) {
        bench_verdict(b, "Attention reaches %s TFLOP/s, at %s.", number_text(fastest.rate).text,
                      fastest.name.text);
    }
}
