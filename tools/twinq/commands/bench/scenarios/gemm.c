/* The gemm scenario times twq_gemm beside cuBLAS. The standard cases come in groups, and each group is
 * summarized by the geometric mean of its ratios to cuBLAS. This file decides which cases run, and the folder
 * gemm/ has the rest. */
#include "commands/bench/gemm/groups.h"
#include "commands/bench/gemm/tally.h"
#include "commands/bench/results.h"
#include "commands/bench/scenarios.h"
#include "common/elements.h"

#include <inttypes.h>
#include <math.h>

enum {
    MANY_PRODUCTS = 64, /* in a batched or a grouped case */
    LEAST_STANDARD_CUBE = 1024,
    GROUPED_LEAST = 100,
    GROUPED_MOST = 800,
    /* A standard case is skipped if it has more than this many times the work of the device's fitted cube. */
    AFFORDABLE_CUBES = 64,
};

/* The state of the scenario on one device. */
typedef struct progress {
    double most_operations; /* a case with more is skipped */
    gemm_tally seen;
    double *group_ratios; /* of the current group */
    size_t group_ratio_count;
    bool has_timed_creation;
} progress;

/* One combination of a group's values. */
typedef struct combination {
    twq_type type, weights;
    twq_shape shape;
    unsigned layout, epilogue;
} combination;

static size_t product_count(const gemm_group *cases) {
    return cases->method == PRODUCTS_ONE_BY_ONE ? 1 : MANY_PRODUCTS;
}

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

static twq_units units_for(const bench *b, const gemm_group *cases, const combination *one) {
    if (cases->ordinary) {
        return TWQ_UNITS_ORDINARY;
    }
    bool may_demand = cases->prefers_matrix_units && one->type != TWQ_TYPE_F32 && one->type != TWQ_TYPE_F64 &&
                      !one->weights;
    for (size_t i = 0; i < b->info.matrix_shape_count && may_demand; i++) {
        if (b->info.matrix_shapes[i].input_type == one->type) {
            return TWQ_UNITS_MATRIX;
        }
    }
    return TWQ_UNITS_ANY;
}

/* Returns a name such as "f16 4096x3072x768 nt bias+gelu". Release it with free. */
static char *name_case(const gemm_group *cases, const combination *one) {
    twq_shape shape = one->shape;
    short_text sizes = cases->method == PRODUCTS_GROUPED
                           ? format_short("%d-%d", GROUPED_LEAST, GROUPED_MOST)
                           : format_short("%" PRIu64 "x%" PRIu64 "x%" PRIu64, shape.m, shape.n, shape.k);
    char *name = format_text("%s %s %s", twq_type_name(one->type), sizes.text, layout_name(one->layout));
    if (one->weights) {
        append_text(&name, " weights %s", twq_type_name(one->weights));
    }
    if (product_count(cases) > 1) {
        append_text(&name, " %s %zu", cases->name, product_count(cases));
    }
    if (one->epilogue) {
        append_text(&name, " %s", epilogue_name(one->epilogue).text);
    }
    append_text(&name, "%s%s", cases->portable ? " portable" : "", cases->ordinary ? " ordinary" : "");
    return name;
}

/* Flags such as --type can make a case of one group the same as that of another. It then runs only in the
 * first. Returns whether the case has begun. */
static bool begin_case(bench *b, const gemm_group *cases, const combination *one) {
    char *name = name_case(cases, one);
    bool has_begun = bench_case(b, "%s", name);
    free(name);
    return has_begun;
}

static void run_case(bench *b, progress *run, const gemm_group *cases, const combination *one) {
    if ((one->weights && !takes_weights(one->type, one->layout)) || !begin_case(b, cases, one)) {
        return;
    }
    size_t count = product_count(cases);
    double operations =
        2 * (double)count * (double)one->shape.m * (double)one->shape.n * (double)one->shape.k;
    if (operations * fmax(1, cases->slowness) > run->most_operations) {
        bench_skip(b, "too slow on this device to run unasked; name the shape with --shape");
        bench_report_problem(b, "twinq", bench_take_problem(b));
        return;
    }
    bool is_gated = one->epilogue == EPILOGUE_GATED;
    unsigned built_in = is_gated ? 0 : one->epilogue;
    products_desc desc = {.type = one->type,
                          .layout = one->layout,
                          .weights = one->weights,
                          .addends = built_in % ADDEND_SETS,
                          .activation = built_in / ADDEND_SETS,
                          .shapes = shapes_of_case(b, one->shape, cases->method, count),
                          .count = count,
                          .units = units_for(b, cases, one),
                          .flags = cases->portable ? TWQ_GEMM_PORTABLE : 0,
                          .rotates = true};
    gemm_case wanted = {desc, cases->method, is_gated, is_gated && count == 1 && !run->has_timed_creation};
    run->has_timed_creation |= wanted.times_creation;
    gemm_outcome outcome = gemm_measure_case(b, &wanted);
    gemm_tally_add(b, &run->seen, &wanted, &outcome);
    /* A ratio to a bias is not averaged with ratios to cuBLAS. */
    if (outcome.ratio > 0 && is_gated == (cases->epilogues == 1U << EPILOGUE_GATED)) {
        APPEND(run->group_ratios, run->group_ratio_count, outcome.ratio);
    }
}

/* Runs the cases that have the type, the shape and the layout of `one`. */
static void run_weights_and_epilogues(bench *b, progress *run, const gemm_group *cases, combination one) {
    for (one.weights = TWQ_TYPE_NONE; cases->weights >> one.weights; one.weights++) {
        for (one.epilogue = 0; cases->epilogues >> one.epilogue; one.epilogue++) {
            if ((cases->weights >> one.weights & 1) && (cases->epilogues >> one.epilogue & 1)) {
                run_case(b, run, cases, &one);
            }
        }
    }
}

/* Returns the set that the flags ask for, or else the group's own. An empty one has just member 0. */
static unsigned chosen_set(unsigned asked, unsigned own) {
    unsigned set = asked ? asked : own;
    return set ? set : 1;
}

static void run_group(bench *b, progress *run, gemm_group cases) {
    const gemm_options *options = &b->options->gemm;
    cases.types = chosen_set(options->types, cases.types);
    cases.layouts = chosen_set(options->layouts, cases.layouts);
    cases.weights = chosen_set(options->weights, cases.weights);
    cases.epilogues = chosen_set(options->epilogues, cases.epilogues);
    cases.portable = cases.portable || options->portable;
    cases.ordinary = cases.ordinary || options->ordinary;
    run->group_ratio_count = 0;
    for (twq_type type = 0; cases.types >> type; type++) {
        for (size_t i = 0; i < cases.shape_count * LAYOUT_COUNT; i++) {
            combination one = {
                .type = type, .shape = cases.shapes[i / LAYOUT_COUNT], .layout = i % LAYOUT_COUNT};
            if ((cases.types >> type & 1) && (cases.layouts >> one.layout & 1)) {
                run_weights_and_epilogues(b, run, &cases, one);
            }
        }
    }
    if (cases.name) {
        bench_report_summary(b, cases.name, run->group_ratios, run->group_ratio_count);
    }
}

static void run_fitted_groups(bench *b, progress *run) {
    uint64_t size = products_fitted_size(b);
    twq_shape cube = twq_mnk(size, size, size);
    run->most_operations = AFFORDABLE_CUBES * 2 * pow((double)size, 3);
    /* Most standard shapes are too much for a slow device, so it gets a cube of its own. */
    if (b->options->quick || size < LEAST_STANDARD_CUBE) {
        run_group(b, run, gemm_group_of_fitted_cube(&cube));
    }
    for (size_t i = 0; i < GEMM_STANDARD_GROUP_COUNT && !b->options->quick; i++) {
        run_group(b, run, GEMM_STANDARD_GROUPS[i]);
    }
}

void scenario_gemm(bench *b) {
    const gemm_options *options = &b->options->gemm;
    progress run = {.most_operations = INFINITY};
    if (options->shape_count) {
        run_group(b, &run, gemm_group_of_shapes(options->shapes, options->shape_count));
    } else {
        run_fitted_groups(b, &run);
    }
    gemm_tally_report(b, &run.seen);
    free(run.seen.ratios);
    free(run.group_ratios);
}
