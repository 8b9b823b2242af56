/* The harness must not pass a wrong output, nor call a failure a skip. */
#include "command/program.h"
#include "commands/bench/results.h"
#include "commands/bench/work/products.h"

static void write_nothing(bench *b, const job *work, twq_queue *queue) {
    (void)b, (void)work, (void)queue;
}

static void lack_a_feature(bench *b, const job *work, twq_queue *queue) {
    (void)work, (void)queue;
    bench_skip(b, "no such unit");
}

static const twq_gemm_problem *whole;

/* Leaves out the last of the products that each element sums. */
static void multiply_short(bench *b, const job *work, twq_queue *queue) {
    (void)work;
    twq_gemm_desc desc = *whole->desc;
    desc.a.leading_dimension = whole->shape.k;
    bench_try(b, twq_gemm(queue, twq_mnk(whole->shape.m, whole->shape.n, whole->shape.k - 1), 1, 0, &desc));
}

static void faulty_scenario(bench *b) {
    static const twq_shape shape = {33, 17, 65};
    if (!bench_case(b, "faults")) {
        return;
    }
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
    const bench_options options = {.quick = true};
    bench b = {.options = &options, .document = json_object(), .context = f->context};
    results_begin(b.document, options.quick);
    bench_open(&b, &f->info);
    bench_run_scenario(&b, "faulty", faulty_scenario);
    bench_close(&b);

    cr_expect(b.failed);
    cr_expect(json_is_true(at(b.document, "results.0.verified")));
    cr_expect_gt(value_at(b.document, "results.0.value"), 0);
    EXPECT_IN(string_at(b.document, "results.1.failed"), "nan");
    cr_expect_str_eq(string_at(b.document, "results.2.skipped"), "no such unit");
    EXPECT_IN(string_at(b.document, "results.3.failed"), "should be");
    for (size_t i = 1; i < 4; i++) {
        const json_t *result = json_array_get(at(b.document, "results"), i);
        cr_expect(!json_object_get(result, "value") && !json_is_true(json_object_get(result, "verified")));
    }
    json_decref(b.document);
}
