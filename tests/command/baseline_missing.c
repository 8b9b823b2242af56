/* A result that the baseline has and a run lacks is a loss, unless the run's arguments left it out. */
#include "command/program.h"

#include "commands/bench/report/baseline.h"

#include <criterion/redirect.h>

COMMAND_SUITE(missing);

#define COPY "twinq bench copy --quick "

Test(missing, a_vanished_device_fails_the_run) {
    json_t *old = succeeds_with_json(COPY "--device vulkan:0 --json -");
    json_object_set_new(at(old, "results.0"), "value", json_real(1e-6));
    json_t *lost = json_deep_copy(at(old, "results.0"));
    json_object_set_new(lost, "device", json_string("vulkan:9"));
    json_array_append_new(at(old, "results"), lost);
    json_array_append_new(at(old, "devices"),
                          json_pack("{s:s, s:s}", "id", "vulkan:9", "name", "<Lost> GPU"));
    cr_assert_eq(json_dump_file(old, "old.json", 0), 0);

    refuses(COPY "--device vulkan --baseline old.json --json new.json --html page.html", 1,
            "the device vulkan:9 (<Lost> GPU) is gone");
    cr_expect_str_eq(string_at(get_json("new.json"), "baseline.missing.0.device"), "vulkan:9");
    EXPECT_IN(get_file("page.html", NULL), "(&#60;Lost&#62; GPU) is gone");
    EXPECT_IN(succeeds("TWINQ_DEVICE=vulkan:0 " COPY "--baseline old.json"), "did not ask for 1 result");
}

static json_t *new_result(const char *scenario, const char *case_name, const char *variant,
                          const char *device) {
    return json_pack("{s:s, s:s, s:s, s:s, s:f, s:s, s:s}", "scenario", scenario, "case", case_name,
                     "variant", variant, "device", device, "value", 1.0, "unit", "x", "better", "higher");
}

/* A run of the scenarios copy and gemm on vulkan:0, in which only the copy of 1 GiB has a result. */
static json_t *new_run(void) {
    return json_pack("{s:[{s:s}], s:[{s:s}, {s:s}], s:[o], s:{}}", "devices", "id", "vulkan:0", "scenarios",
                     "name", "copy", "name", "gemm", "results",
                     new_result("copy", "1 GiB", "twinq", "vulkan:0"), "gemm_options");
}

/* Compares `now` with such a run that also had `lost`, and releases both. `words` is NULL for no loss. */
static void expect_loss(json_t *now, json_t *lost, run_scope scope, const char *words) {
    json_t *before = new_run();
    json_array_append_new(at(before, "devices"), json_pack("{s:s, s:s, s:s}", "id", "cuda:0", "name",
                                                           "NVIDIA H100", "uuid", "12ab-34"));
    const char *list = json_object_get(lost, "speedup") ? "overlaps" : "results";
    json_object_update_missing_new(before, json_pack("{s:[]}", list));
    json_array_append_new(at(before, list), lost);
    baseline_compare(before, "before", now, &scope);
    cr_expect_eq(value_at(now, "baseline.losses"), words ? 1 : 0, "%s",
                 words ? words : string_at(lost, "case"));
    if (words) {
        EXPECT_IN(string_at(now, "baseline.missing.0.reason"), words);
    }
    json_decref(before);
    json_decref(now);
}

Test(missing, a_device_counts_if_a_selector_would_match_it) {
    static const char *const wanting[] = {"all", "", "CUDA", "h100", "cuda:H100", "GPU-12AB-34"};
    static const char *const not_wanting[] = {"vulkan", "vulkan:h100", "cuda:1", "llvmpipe"};
    cr_redirect_stdout();
    for (size_t i = 0; i < COUNT(wanting); i++) {
        expect_loss(new_run(), new_result("copy", "1 GiB", "twinq", "cuda:0"),
                    (run_scope){.selectors = &wanting[i], .selector_count = 1},
                    "cuda:0 (NVIDIA H100) is gone");
    }
    expect_loss(new_run(), new_result("copy", "1 GiB", "twinq", "cuda:0"),
                (run_scope){.selectors = not_wanting, .selector_count = COUNT(not_wanting)}, NULL);
}

Test(missing, scenarios_cases_and_variants_count_unless_left_out) {
    cr_redirect_stdout();
    const run_scope all = {0};
    expect_loss(new_run(), new_result("other", "a", "twinq", "vulkan:0"), all, "the scenario other is gone");
    expect_loss(new_run(), new_result("other", "a", "twinq", "vulkan:0"),
                (run_scope){.names_scenarios = true}, NULL);
    expect_loss(new_run(), new_result("copy", "1 GiB", "graph", "vulkan:0"), all, "1 GiB, graph on vulkan:0");
    expect_loss(new_run(), new_result("gemm", "b", "twinq", "vulkan:0"), all, "gemm, b, twinq");
    expect_loss(new_run(), new_result("copy", "c", "twinq", "vulkan:0"),
                (run_scope){.case_filters = (const char *[]){"GiB"}, .case_filter_count = 1}, NULL);

    json_t *overlap = new_result("copy", "d", "together", "vulkan:0");
    json_object_set_new(overlap, "speedup", json_real(2));
    expect_loss(new_run(), overlap, all, "d, together");
    json_t *yardstick = new_result("gemm", "e", "cublas", "vulkan:0");
    json_object_del(yardstick, "better");
    expect_loss(new_run(), yardstick, all, NULL);

    json_t *quick = new_run();
    json_object_set_new(quick, "quick", json_true());
    expect_loss(quick, new_result("copy", "f", "twinq", "vulkan:0"), all, NULL);
    json_t *portable = new_run();
    json_object_set_new(at(portable, "gemm_options"), "portable", json_true());
    expect_loss(portable, new_result("gemm", "g", "twinq", "vulkan:0"), all, NULL);
}

Test(missing, a_whole_scenario_or_case_that_did_not_run_counts) {
    static const char *const problems[][3] = {
        {"all", "skipped", "gemm, every case on vulkan:0 was skipped: why"},
        {"a", "failed", "gemm, a on vulkan:0 failed: why"}};
    cr_redirect_stdout();
    for (size_t i = 0; i < COUNT(problems); i++) {
        json_t *now = new_run();
        json_t *problem = new_result("gemm", problems[i][0], "all", "vulkan:0");
        json_object_del(problem, "value");
        json_object_set_new(problem, problems[i][1], json_string("why"));
        json_array_append_new(at(now, "results"), problem);
        json_object_set_new(now, "quick", json_true());
        expect_loss(now, new_result("gemm", "a", "twinq", "vulkan:0"), (run_scope){0}, problems[i][2]);
    }
}

Test(missing, gemms_keep_the_baseline_s_size_on_the_same_hardware) {
    json_t *before =
        json_pack("{s:[{s:s, s:s, s:i}]}", "devices", "id", "cuda:0", "name", "A", "fitted_gemm_size", 2048);
    cr_expect_eq(baseline_fitted_gemm_size(before, &(twq_device_info){.id = "cuda:0", .name = "A"}), 2048);
    cr_expect_eq(baseline_fitted_gemm_size(before, &(twq_device_info){.id = "cuda:0", .name = "B"}), 0);
    json_decref(before);
}
