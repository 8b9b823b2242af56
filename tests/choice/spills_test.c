/* A kernel that the driver says spills loses its rank. fixed_set.h has the estimates. */
#include "choice/stand_in.h"

TestSuite(spills, .fini = stand_in_close);

#define SPILLING(...) (&(stand_in_desc){.reports_spills = true, .rules = {__VA_ARGS__}})

static const char *run_group(const stand_in *on) {
    twq_gemm_desc second = on->desc;
    second.out.range =
        twq_part(second.out.range.buffer, second.out.range.size / 2, second.out.range.size / 2);
    twq_gemm_problem products[] = {on->problem, {on->problem.shape, 1, 0, &second}};
    OK(twq_gemm_grouped(on->queue, products, COUNT(products)));
    return stand_in_launched();
}

Test(spills, the_winner_and_the_kernels_compiled_to_find_it) {
    const struct {
        const stand_in_desc *device;
        const char *winner, *compiled, *choices;
    } cases[] = {
        {SPILLING({"large", 9}), "huge", "huge ", "huge large small plain other "},
        {SPILLING({"huge", 1}), "large", "huge large ", "large huge small plain other "},
        {SPILLING({"huge", 1}, {"large", 1}), "small", "huge large small ", "small huge large plain other "},
        /* A few spills do not lose to a kernel that is ten times slower, and that one is never compiled. */
        {SPILLING({"huge", 9}, {"large", 9}, {"small", 9}), "huge", "huge large small ",
         "huge large small plain other "},
        /* Among kernels that all spill, far fewer spills win. */
        {SPILLING({"huge", 2000}, {"large", 50}, {"small", 50}), "large", "huge large small ",
         "large huge small plain other "},
        {SPILLING({"huge", 2000}, {"large", 2000}, {"small", 2000}), "plain", "huge large small plain ",
         "plain huge large small other "},
        /* The estimates of another kernel set cannot be compared. */
        {SPILLING({"huge", 2000}, {"large", 2000}, {"small", 2000}, {"plain", 2000}), "huge",
         "huge large small plain ", "huge large small plain other "},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        stand_in *on = stand_in_open(cases[i].device);
        cr_expect_str_eq(stand_in_run(on), cases[i].winner, "case %zu", i);
        cr_expect_str_eq(stand_in_compiled(), cases[i].compiled, "case %zu", i);

        on = stand_in_open(cases[i].device);
        cr_expect_str_eq(run_group(on), cases[i].winner, "case %zu", i);
        cr_expect_str_eq(stand_in_compiled(), cases[i].compiled, "case %zu", i);

        on = stand_in_open(cases[i].device);
        twq_gemm_choice first = stand_in_choice(on, 0);
        cr_expect_str_eq(first.name, cases[i].winner, "case %zu", i);
        cr_expect_str_eq(stand_in_compiled(), cases[i].compiled, "case %zu", i);
        cr_expect_str_eq(stand_in_choices(on), cases[i].choices, "case %zu", i);
        cr_expect_str_eq(stand_in_run(on), cases[i].winner, "case %zu, with every kernel compiled", i);
    }
}

/* With 700 spills, the 10 us of "huge" count as just the 100 us of "plain". */
Test(spills, the_penalty_is_the_documented_one) {
    cr_expect_str_eq(stand_in_run(stand_in_open(SPILLING({"huge", 699}, {"large", 9000}, {"small", 9000}))),
                     "huge");
    cr_expect_str_eq(stand_in_run(stand_in_open(SPILLING({"huge", 701}, {"large", 9000}, {"small", 9000}))),
                     "plain");
}

Test(spills, a_device_that_reports_none_goes_by_the_estimates) {
    stand_in *on = stand_in_open(&(stand_in_desc){.rules = {{"huge", 2000}}});
    twq_gemm_choice second = stand_in_choice(on, 1);
    cr_expect_str_eq(second.name, "large");
    cr_expect_str_eq(stand_in_compiled(), "large ");
    cr_expect_str_eq(stand_in_run(on), "huge");
    cr_expect_str_eq(run_group(on), "huge");
}

Test(spills, a_forced_kernel_runs_although_it_spills) {
    stand_in *on = stand_in_open(SPILLING({"huge", 2000}));
    on->desc.kernel = "huge";
    cr_expect_str_eq(stand_in_run(on), "huge");
    cr_expect_str_eq(run_group(on), "huge");
    cr_expect_str_eq(stand_in_choices(on), "huge ");
    cr_expect_eq(stand_in_choice(on, 0).spills.value, 2000);
    cr_expect_str_eq(stand_in_compiled(), "huge ");
}

Test(spills, a_demand_for_units_still_holds) {
    stand_in *on = stand_in_open(SPILLING({"huge", 2000}, {"large", 2000}, {"small", 2000}));
    on->desc.units = TWQ_UNITS_MATRIX;
    cr_expect_str_eq(stand_in_run(on), "huge");
}

Test(spills, a_graph_and_its_updates_avoid_them) {
    stand_in *on = stand_in_open(SPILLING({"huge", 1}, {"large", 1}));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(on->device, NULL, &graph, &recorder));
    OK(twq_gemm(recorder, twq_mnk(8, 512, 512), 1, 0, &on->desc));
    OK(twq_graph_seal(graph));
    cr_expect_str_eq(stand_in_compiled(), "small ");
    OK(twq_graph_update_gemm(graph, 0, on->problem.shape, 1, 0));
    OK(twq_replay(on->queue, graph));
    cr_expect_str_eq(stand_in_launched(), "small");
    cr_expect_str_eq(stand_in_compiled(), "small huge large ");
    twq_graph_destroy(graph);
}

Test(spills, a_candidate_that_does_not_compile_fails_the_call) {
    stand_in *on =
        stand_in_open(&(stand_in_desc){.reports_spills = true, .rules = {{"huge", 1}}, .refused = "large"});
    FAILS(twq_gemm(on->queue, on->problem.shape, 1, 0, &on->desc), TWQ_ERROR_COMPILE, "refuses");
}

Test(spills, the_real_shaders_are_ranked_in_the_same_way) {
    stand_in_desc device = {.reports_spills = true, .real_shaders = true};
    stand_in *on = stand_in_open(&device);
    twq_gemm_choice usual = stand_in_choice(on, 0);
    cr_assert_eq(usual.launch_count, 1);
    cr_assert(strstr(run_group(on), usual.name), "%s", stand_in_launched());

    /* A group is judged by the grouped form of its kernel, and compiles no other. */
    const char *grouped = run_group(stand_in_open(&device));
    cr_expect_eq(strlen(stand_in_compiled()), strlen(grouped) + 1, "%s", stand_in_compiled());

    device.rules[0] = (spill_rule){usual.name, 2000};
    on = stand_in_open(&device);
    twq_gemm_choice instead = stand_in_choice(on, 0);
    cr_expect_str_neq(instead.name, usual.name);
    cr_expect_eq(instead.spills.value, 0);
    cr_expect(strstr(stand_in_run(on), instead.name), "%s", stand_in_launched());
    cr_expect_null(strstr(run_group(on), usual.name), "%s", stand_in_launched());
}
