/* The benchmark's harness must not pass a wrong output, and must not report a failure as a skip. */
#include "command/program.h"
#include "commands/bench/requirements.h"
#include "commands/bench/results.h"
#include "commands/bench/work/products.h"

/* Runs a scenario on the fixture's device. Returns its document, and whether the command would fail. */
static json_t *run_scenario(const fixture *f, void (*scenario)(bench *), bool *failed) {
    const bench_options options = {.quick = true};
    bench b = {.options = &options, .document = json_object(), .context = f->context};
    results_begin(b.document, options.quick);
    bench_open(&b, &f->info);
    bench_run_scenario(&b, "test", scenario);
    bench_close(&b);
    *failed = b.failed;
    return b.document;
}

/* Expects the result to have no figure, and a reason with these words under `key`: "skipped" or "failed". */
static void expect_problem(const json_t *document, size_t index, const char *key, const char *words) {
    const json_t *result = json_array_get(json_object_get(document, "results"), index);
    cr_expect(strstr(text_at(result, key), words), "result %zu is not %s with \"%s\"; it says \"%s%s\"",
              index, key, words, text_at(result, "skipped"), text_at(result, "failed"));
    cr_expect_null(json_object_get(result, "value"));
    cr_expect_not(json_is_true(json_object_get(result, "verified")));
}

static void write_nothing(bench *b, const job *work, twq_queue *queue) {
    (void)b;
    (void)work;
    (void)queue;
}

static void lack_a_feature(bench *b, const job *work, twq_queue *queue) {
    (void)work;
    (void)queue;
    bench_skip(b, "no such unit");
}

static const twq_gemm_problem *whole;

/* Leaves the last term out of each element's sum. */
static void multiply_short(bench *b, const job *work, twq_queue *queue) {
    (void)work;
    twq_gemm_desc desc = *whole->desc;
    desc.a.leading_dimension = whole->shape.k;
    bench_try(b, twq_gemm(queue, twq_mnk(whole->shape.m, whole->shape.n, whole->shape.k - 1), 1, 0, &desc));
}

static void faulty_scenario(bench *b) {
    static const twq_shape shape = {33, 17, 65};
    cr_assert(bench_case(b, "faults"));
    products *set = products_create(b, &(products_desc){.type = TWQ_TYPE_F32, .shapes = &shape, .count = 1});
    job right = products_job(b, set, PRODUCTS_ONE_BY_ONE, NULL);
    job jobs[] = {right, right, right, right};
    whole = set->problems;
    jobs[1].enqueue = write_nothing;
    jobs[2].enqueue = lack_a_feature;
    jobs[3].enqueue = multiply_short;
    variant variants[] = {{.name = "right", .jobs = &jobs[0]},
                          {.name = "unwritten", .jobs = &jobs[1]},
                          {.name = "lacking", .jobs = &jobs[2]},
                          {.name = "short", .jobs = &jobs[3]}};
    bench_compare(b, variants, COUNT(variants), UNIT_MICROSECONDS);
}

DEVICE_TEST(harness, only_right_outputs_get_a_figure) {
    bool failed = false;
    json_t *document = run_scenario(f, faulty_scenario, &failed);
    cr_expect(failed);
    cr_expect(json_is_true(at(document, "results.0.verified")));
    cr_expect_gt(value_at(document, "results.0.value"), 0);
    expect_problem(document, 1, "failed", "nan");
    expect_problem(document, 2, "skipped", "no such unit");
    expect_problem(document, 3, "failed", "should be");
    json_decref(document);
}

static void exceed_a_limit(bench *b) {
    cr_assert(bench_case(b, "a dimension of 2^31"));
    twq_matrix matrix = {.range = twq_whole(bench_buffer(b, 16)), .type = TWQ_TYPE_F32};
    twq_status status = twq_gemm(b->queues[0], twq_mnk(UINT64_C(1) << 31, 1, 1), 1, 0,
                                 TWQ_DESC(twq_gemm_desc, .a = matrix, .b = matrix, .out = matrix));
    cr_assert_eq(status, TWQ_ERROR_LIMIT);
    bench_try(b, status);
}

static void force_an_unknown_kernel(bench *b) {
    static const twq_shape shape = {8, 8, 8};
    cr_assert(bench_case(b, "a kernel that does not exist"));
    products *set = products_create(b, &(products_desc){.type = TWQ_TYPE_F32, .shapes = &shape, .count = 1});
    job work = products_job(b, set, PRODUCTS_ONE_BY_ONE, "absent");
    bench_compare(b, &(variant){.name = "forced", .jobs = &work}, 1, UNIT_MICROSECONDS);
}

DEVICE_TEST(harness, an_undeclared_limit_or_lack_fails_the_run) {
    bool failed = false;
    json_t *document = run_scenario(f, exceed_a_limit, &failed);
    cr_expect(failed);
    expect_problem(document, 0, "failed", "2147483648");
    json_decref(document);

    document = run_scenario(f, force_an_unknown_kernel, &failed);
    cr_expect(failed);
    expect_problem(document, 0, "failed", "absent");
    json_decref(document);
}

static void declare_too_much(bench *b) {
    const twq_device_info *device = &b->info;
    const requirements cases[] = {
        {.features = TWQ_FEATURE_PARTITIONS | TWQ_FEATURE_COOPERATIVE_MATRIX2}, /* no backend has both */
        {.invocations = device->max_invocations + 1},
        {.shared_bytes = device->max_shared_bytes + 1},
        {.bindings = UINT32_MAX},
        {.free_bytes = UINT64_MAX},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        cr_assert(bench_case(b, "case %zu", i));
        cr_expect_not(bench_require(b, cases[i]), "case %zu", i);
    }
    cr_assert(bench_case(b, "at the limits"));
    cr_expect(bench_require(b, (requirements){.features = device->features,
                                              .shared_bytes = device->max_shared_bytes,
                                              .bindings = device->max_bindings,
                                              .groups = device->max_groups.x,
                                              .free_bytes = 1}));
}

DEVICE_TEST(harness, a_declared_requirement_skips_with_its_reason) {
    static const char *const reasons[] = {"the device lacks", "invocations", "shared memory", "bindings",
                                          "device memory"};
    bool failed = true;
    json_t *document = run_scenario(f, declare_too_much, &failed);
    cr_expect_not(failed);
    cr_expect_eq(json_array_size(json_object_get(document, "results")), COUNT(reasons));
    for (size_t i = 0; i < COUNT(reasons); i++) {
        expect_problem(document, i, "skipped", reasons[i]);
    }
    json_decref(document);
}
