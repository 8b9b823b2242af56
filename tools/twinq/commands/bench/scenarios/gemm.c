/* The gemm scenario times twq_gemm beside cuBLAS. The standard cases come in groups, and each group is
 * summarized by the geometric mean of its ratios to cuBLAS. */
#include "commands/bench/requirements.h"
#include "commands/bench/results.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/yardsticks/cublas.h"
#include "common/elements.h"

#include <inttypes.h>
#include <math.h>

enum {
    F16 = 1 << TWQ_TYPE_F16,
    BF16 = 1 << TWQ_TYPE_BF16,
    F32 = 1 << TWQ_TYPE_F32,
    NN = 1 << 0,
    NT = 1 << TRANSPOSED_B,
    MANY_PRODUCTS = 64,
    LEAST_STANDARD_CUBE = 1024,
    GROUPED_LEAST = 100,
    GROUPED_MOST = 800,
    /* A standard case is skipped if it has more than this many times the work of the device's fitted cube. */
    AFFORDABLE_CUBES = 64,
};

/* A group has a case for each combination of its shapes, types and layouts. */
typedef struct group {
    const char *name;
    const twq_shape *shapes;
    size_t shape_count;
    unsigned types, layouts;
    products_method method; /* a batched or grouped case has MANY_PRODUCTS products */
    bool portable;
    bool ordinary;
    bool prefers_matrix_units; /* use them even where they are slower, as on a CPU */
} group;

static const twq_shape LARGE[] = {
    {2048, 2048, 2048}, {4096, 4096, 4096}, {8192, 8192, 8192}, {512, 14336, 4096}};
static const twq_shape CUBE[] = {{4096, 4096, 4096}};
static const twq_shape TYPICAL[] = {
    {500, 500, 500}}; /* one product of a batch, or about the mean of a group */
static const twq_shape UNALIGNED[] = {{4097, 4095, 4093}, {4100, 4100, 4100}};
static const twq_shape SMALL[] = {
    {500, 500, 500}, {1024, 1024, 1024}, {800, 400, 800}, {16, 14336, 4096}, {256, 256, 65536}};

#define SHAPES(array) .shapes = (array), .shape_count = COUNT_OF(array)

static const group STANDARD_GROUPS[] = {
    {.name = "large", SHAPES(LARGE), .types = F16 | BF16, .layouts = NN | NT},
    {.name = "portable path", SHAPES(CUBE), .types = F16, .layouts = NT, .portable = true},
    {.name = "unaligned", SHAPES(UNALIGNED), .types = F16, .layouts = NT},
    {.name = "small and skinny", SHAPES(SMALL), .types = F16, .layouts = NT},
    {.name = "batched", SHAPES(TYPICAL), .types = F16, .layouts = NT, .method = PRODUCTS_BATCHED},
    {.name = "grouped", SHAPES(TYPICAL), .types = F16, .layouts = NT, .method = PRODUCTS_GROUPED},
    {.name = "fp32", SHAPES(CUBE), .types = F32, .layouts = NT},
};

/* What the cases so far have shown. */
typedef struct tally {
    double most_operations; /* a case with more is skipped */
    double *ratios;
    size_t ratio_count;
    double best_rate;
    short_text best_case;
    bool best_on_matrix_units;
} tally;

static const twq_shape *shapes_of_case(bench *b, twq_shape shape, products_method method, size_t count) {
    twq_shape *shapes = bench_allocate(b, count, sizeof *shapes);
    uint64_t random = 1;
    for (size_t i = 0; i < count; i++) {
        uint64_t sizes[3];
        for (size_t j = 0; j < COUNT_OF(sizes); j++) {
            sizes[j] = GROUPED_LEAST + random_bits(&random) % (GROUPED_MOST - GROUPED_LEAST + 1);
        }
        shapes[i] = method == PRODUCTS_GROUPED ? twq_mnk(sizes[0], sizes[1], sizes[2]) : shape;
    }
    return shapes;
}

static const job *keep(bench *b, job work) {
    job *kept = bench_allocate(b, 1, sizeof *kept);
    *kept = work;
    return kept;
}

static variant cublas_variant(bench *b, products *set, products_method method) {
    variant yardstick = {
        .name = "cublas", .queues = &b->cuda_queue, .amount = set->operations, .is_reference = true};
    if (cublas_open(b)) {
        products *operands = b->cuda_device == b->device ? set : products_create_for_yardstick(b, &set->desc);
        yardstick.jobs = keep(b, cublas_job(b, operands, method));
    }
    yardstick.problem = bench_take_problem(b);
    return yardstick;
}

/* The queue keeps its scratch memory from call to call, so only a larger need has to be allocated. */
static void require_scratch(bench *b, uint64_t bytes) {
    twq_queue_info queue = {.struct_size = sizeof queue};
    bench_try(b, twq_queue_get_info(b->queues[0], &queue));
    bench_require(b, (requirements){.free_bytes = bytes > queue.scratch_bytes ? bytes : 0});
}

/* `kernel` forces a choice by its name, or is NULL for the library's own choice. */
static variant twinq_variant(bench *b, products *set, products_method method, const char *kernel,
                             uint64_t scratch_bytes) {
    require_scratch(b, scratch_bytes);
    variant own = {.name = kernel ? kernel : "twinq",
                   .jobs = keep(b, products_job(b, set, method, kernel)),
                   .amount = set->operations,
                   .ratio_to = "cublas"};
    own.problem = bench_take_problem(b);
    return own;
}

/* For a grouped case, cuBLAS is represented by the faster of its grouped call and a loop of single calls. */
static void keep_better_yardstick(variant *grouped, const variant *loop) {
    grouped->detail = "one grouped call";
    if (was_measured(loop) && (!was_measured(grouped) || loop->seconds < grouped->seconds)) {
        *grouped = *loop;
        grouped->detail = "a loop";
    }
}

static void note_result(bench *b, tally *seen, const variant *twinq, const variant *yardstick,
                        twq_units units) {
    if (was_measured(twinq) && was_measured(yardstick)) {
        APPEND(seen->ratios, seen->ratio_count, yardstick->seconds / twinq->seconds);
    }
    /* The verdict names the fastest case on the matrix units, if there is one. */
    bool on_matrix_units = units == TWQ_UNITS_MATRIX;
    bool is_best = on_matrix_units == seen->best_on_matrix_units
                       ? variant_value(twinq, UNIT_TFLOPS) > seen->best_rate
                       : on_matrix_units;
    if (was_measured(twinq) && units && is_best) {
        seen->best_rate = variant_value(twinq, UNIT_TFLOPS);
        seen->best_case = format_short("%s", b->case_name);
        seen->best_on_matrix_units = on_matrix_units;
    }
}

static void measure_case(bench *b, tally *seen, const products_desc *desc, products_method method) {
    products *set = products_create(b, desc);
    bool is_grouped = method == PRODUCTS_GROUPED;
    twq_gemm_choice choice = {0};
    if (!is_grouped) {
        products_get_choice(b, set, method, 0, &choice, NULL);
    }
    if (!bench_is_ok(b)) {
        bench_report_problem(b, "twinq", bench_take_problem(b));
        return;
    }
    size_t forced = b->options->every_kernel ? choice.choice_count : 0;
    variant *variants = bench_allocate(b, forced + 3, sizeof *variants);
    variants[0] = twinq_variant(b, set, method, NULL, choice.scratch_bytes);
    const char *origin = choice.tuning == TWQ_TUNING_APPLIED ? ", tuned" : "";
    variants[0].detail = is_grouped ? NULL : bench_text(b, "%s%s", choice.name, origin);
    variants[1] = cublas_variant(b, set, method);
    size_t count = 2;
    twq_gemm_choice other;
    for (size_t i = 0; i < forced && products_get_choice(b, set, method, i, &other, NULL); i++) {
        variants[count++] =
            twinq_variant(b, set, method, bench_text(b, "%s", other.name), other.scratch_bytes);
    }
    if (is_grouped) {
        variants[count] = cublas_variant(b, set, PRODUCTS_ONE_BY_ONE);
        bench_measure(b, variants, count + 1);
        keep_better_yardstick(&variants[1], &variants[count]);
    } else {
        bench_measure(b, variants, count);
    }
    bench_report(b, variants, count, UNIT_TFLOPS);
    note_result(b, seen, &variants[0], &variants[1], choice.units);
}

static twq_units units_for(const bench *b, const group *cases, twq_type type) {
    if (cases->ordinary) {
        return TWQ_UNITS_ORDINARY;
    }
    for (size_t i = 0; i < b->info.matrix_shape_count && cases->prefers_matrix_units; i++) {
        if (b->info.matrix_shapes[i].input_type == type && type != TWQ_TYPE_F32) {
            return TWQ_UNITS_MATRIX;
        }
    }
    return TWQ_UNITS_ANY;
}

static void run_case(bench *b, tally *seen, const group *cases, twq_shape shape, twq_type type,
                     unsigned layout) {
    size_t count = cases->method == PRODUCTS_ONE_BY_ONE ? 1 : MANY_PRODUCTS;
    short_text sizes = cases->method == PRODUCTS_GROUPED
                           ? format_short("%d-%d", GROUPED_LEAST, GROUPED_MOST)
                           : format_short("%" PRIu64 "x%" PRIu64 "x%" PRIu64, shape.m, shape.n, shape.k);
    short_text many = count > 1 ? format_short(" %s %zu", cases->name, count) : format_short("%s", "");
    if (!bench_case(b, "%s %s %s%s%s%s", twq_type_name(type), sizes.text, layout_name(layout), many.text,
                    cases->portable ? " portable" : "", cases->ordinary ? " ordinary" : "")) {
        return;
    }
    if (2 * (double)count * (double)shape.m * (double)shape.n * (double)shape.k > seen->most_operations) {
        bench_skip(b, "too slow on this device to run unasked; name the shape with --shape");
        bench_report_problem(b, "twinq", bench_take_problem(b));
        return;
    }
    products_desc desc = {.type = type,
                          .layout = layout,
                          .shapes = shapes_of_case(b, shape, cases->method, count),
                          .count = count,
                          .units = units_for(b, cases, type),
                          .flags = cases->portable ? TWQ_GEMM_PORTABLE : 0,
                          .rotates = true};
    measure_case(b, seen, &desc, cases->method);
}

static void run_group(bench *b, tally *seen, group cases) {
    const bench_options *options = b->options;
    cases.types = options->types ? options->types : cases.types;
    cases.layouts = options->layouts ? options->layouts : cases.layouts;
    cases.portable = cases.portable || options->portable;
    cases.ordinary = cases.ordinary || options->ordinary;
    size_t first = seen->ratio_count;
    for (twq_type type = 0; cases.types >> type; type++) {
        for (size_t i = 0; i < cases.shape_count * LAYOUT_COUNT; i++) {
            unsigned layout = i % LAYOUT_COUNT;
            if ((cases.types >> type & 1) && (cases.layouts >> layout & 1)) {
                run_case(b, seen, &cases, cases.shapes[i / LAYOUT_COUNT], type, layout);
            }
        }
    }
    if (cases.name && seen->ratio_count > first) {
        bench_report_summary(b, cases.name, seen->ratios + first, seen->ratio_count - first);
    }
}

/* With --portable or --type, the groups that differ from "large" only in that respect would repeat
 * one of its cases. */
static bool repeats_large_case(const bench_options *options, const group *cases) {
    bool same_path = !cases->portable || options->portable;
    bool same_type = options->types || (cases->types & STANDARD_GROUPS[0].types);
    return cases->shapes == CUBE && same_path && same_type;
}

static void run_fitted_groups(bench *b, tally *seen) {
    uint64_t size = products_fitted_size(b);
    twq_shape cube = twq_mnk(size, size, size);
    seen->most_operations = AFFORDABLE_CUBES * 2 * pow((double)size, 3);
    /* Most standard shapes are too much for a slow device, so it gets a cube of its own. */
    if (b->options->quick || size < LEAST_STANDARD_CUBE) {
        run_group(b, seen,
                  (group){.shapes = &cube,
                          .shape_count = 1,
                          .types = F16 | F32,
                          .layouts = NT,
                          .prefers_matrix_units = true});
    }
    for (size_t i = 0; i < COUNT_OF(STANDARD_GROUPS) && !b->options->quick; i++) {
        if (!repeats_large_case(b->options, &STANDARD_GROUPS[i])) {
            run_group(b, seen, STANDARD_GROUPS[i]);
        }
    }
}

static void give_verdict(bench *b, const tally *seen) {
    double mean = bench_report_summary(b, "all cases", seen->ratios, seen->ratio_count);
    short_text beside = isnan(mean) ? format_short("%s", "")
                                    : format_short(", and averages %.2f times cuBLAS over %zu case%s", mean,
                                                   seen->ratio_count, seen->ratio_count == 1 ? "" : "s");
    if (seen->best_rate > 0) {
        bench_verdict(b, "twq_gemm reaches %s TFLOP/s at %s, through %s%s.",
                      number_text(seen->best_rate).text, seen->best_case.text,
                      seen->best_on_matrix_units ? "matrix instructions" : "ordinary arithmetic",
                      beside.text);
    }
}

void scenario_gemm(bench *b) {
    tally seen = {.most_operations = INFINITY};
    if (b->options->shape_count) {
        run_group(b, &seen,
                  (group){.shapes = b->options->shapes,
                          .shape_count = b->options->shape_count,
                          .types = F16,
                          .layouts = NN | NT});
    } else {
        run_fitted_groups(b, &seen);
    }
    give_verdict(b, &seen);
    free(seen.ratios);
}
