/* twinq bench --quick must measure and verify everything that a device is able to run. The
 * table here says what that is, from the device's description alone, so a scenario that skips
 * its work without cause fails. */
#include "command/bench_results.h"
#include "command/program.h"
#include "commands/bench/report/entries.h"
#include "common/text.h"

#include <math.h>

COMMAND_SUITE(scenarios);

/* Each condition takes a device's entry in `twinq devices --json`. */
typedef bool condition(const json_t *device);

static bool has_feature(const json_t *device, const char *name) {
    FOR_EACH_ENTRY(feature, at(device, "features")) {
        if (strcmp(json_string_value(feature), name) == 0) {
            return true;
        }
    }
    return false;
}

static bool always(const json_t *device) {
    (void)device;
    return true;
}

static bool runs_shaders(const json_t *device) {
    return has_feature(device, "shaders");
}

static bool is_cuda(const json_t *device) {
    return !json_is_null(at(device, "compute_capability"));
}

static bool is_seen_by_cuda(const json_t *device) {
    return is_cuda(device) || !json_is_null(at(device, "same_gpu_as"));
}

static bool runs_256_invocations(const json_t *device) {
    return runs_shaders(device) && value_at(device, "limits.max_invocations") >= 256;
}

static bool sums_in_subgroups(const json_t *device) {
    return runs_256_invocations(device) && has_feature(device, "subgroup_arithmetic");
}

static bool runs_sparse_shader(const json_t *device) {
    return runs_256_invocations(device) && has_feature(device, "subgroup_shuffle") &&
           value_at(device, "limits.max_bindings") >= 5;
}

static bool has_32_kib_shared(const json_t *device) {
    return runs_shaders(device) && value_at(device, "limits.max_shared_bytes") >= 32 * 1024;
}

static bool has_f16_matrices(const json_t *device) {
    FOR_EACH_ENTRY(shape, at(device, "matrix_shapes")) {
        if (text_is(shape, "input_type", "f16") && text_is(shape, "sum_type", "f32")) {
            return has_feature(device, "cooperative_matrix");
        }
    }
    return false;
}

static bool runs_matrix_shaders(const json_t *device) {
    return runs_shaders(device) && has_f16_matrices(device);
}

static bool runs_16_matrix_subgroups(const json_t *device) {
    return runs_matrix_shaders(device) &&
           value_at(device, "limits.max_invocations") >= 16 * value_at(device, "subgroup_size");
}

static bool reports_occupancy(const json_t *device) {
    return runs_shaders(device) && is_cuda(device);
}

static bool runs_probes(const json_t *device) {
    return runs_shaders(device) && has_feature(device, "clock") && has_feature(device, "sm_ids") &&
           !json_is_null(at(device, "sm_threads.value"));
}

static bool has_priorities(const json_t *device) {
    return runs_shaders(device) && has_feature(device, "queue_priority");
}

static bool has_partitions(const json_t *device) {
    return runs_shaders(device) && has_feature(device, "partitions") &&
           value_at(device, "sm_count.value") > 8;
}

enum { MAX_VARIANTS = 9 };

/* On a device that meets the condition, each variant has a verified figure in `case_count` of the scenario's
 * cases whose names begin with `case_prefix`. */
typedef struct expectation {
    const char *scenario;
    const char *case_prefix;
    size_t case_count;
    condition *applies;
    const char *variants[MAX_VARIANTS];
} expectation;

/* cuBLAS and CUB are not listed, because they need not be installed. */
static const expectation EXPECTED[] = {
    {"gemm", "f16", 1, always, {"twinq"}},
    {"gemm", "f32", 1, always, {"twinq"}},
    {"primitives", "", 5, runs_shaders, {"twinq"}},
    {"attention", "", 2, always, {"twinq"}},
    {"convolution", "", 2, always, {"twinq"}},
    {"copy", "", 1, always, {"twinq"}},
    {"copy", "", 1, is_seen_by_cuda, {"cuMemcpyAsync"}},
    {"kernels", "saxpy", 1, runs_256_invocations, {"shader"}},
    {"kernels", "reduction", 1, sums_in_subgroups, {"shader"}},
    {"kernels", "scan", 1, sums_in_subgroups, {"shader"}},
    {"kernels", "histogram", 1, runs_256_invocations, {"shader"}},
    {"kernels", "transpose", 1, runs_256_invocations, {"shader"}},
    {"kernels", "stencil", 1, runs_256_invocations, {"shader"}},
    {"kernels", "softmax", 1, sums_in_subgroups, {"shader"}},
    {"kernels", "n-body", 1, runs_256_invocations, {"shader"}},
    {"kernels", "sparse mat-vec", 1, runs_sparse_shader, {"shader"}},
    {"kernels", "KHR GEMM", 1, runs_matrix_shaders, {"shader"}},
    {"kernels", "blur", 1, runs_256_invocations, {"shader"}},
    {"kernels", "resize", 1, runs_256_invocations, {"shader"}},
    {"kernels", "creating softmax", 1, sums_in_subgroups, {"cold", "cached"}},
    {"launch", "", 1, runs_shaders, {"plain", "graph", "kernel's work", "raw", "raw graph"}},
    {"launch", "", 1, runs_shaders, {"host's work", "gaps", "record and seal"}},
    {"steering", "", 2, runs_shaders, {"direct, graph", "indirect, graph", "direct", "indirect"}},
    {"steering", "", 1, runs_shaders, {"host decides", "device decides"}},
    {"steering", "200", 1, runs_shaders, {"indirect, graph, one grid"}},
    {"steering",
     "update",
     1,
     runs_shaders,
     {"host, replay", "host, update and replay", "whole, update and replay"}},
    {"queues", "", 2, runs_shaders, {"each alone", "1 queue", "2 queues", "4 queues", "8 queues", "graph"}},
    {"saturation", "", 3, runs_shaders, {"each alone", "in turn", "together"}},
    {"resources", "0 KiB", 1, runs_shaders, {"each alone", "in turn", "together"}},
    {"resources", "32 KiB", 1, has_32_kib_shared, {"each alone", "in turn", "together"}},
    {"resources", "", 2, reports_occupancy, {"most occupancy"}},
    {"resources", "", 2, runs_probes, {"achieved occupancy"}},
    {"mixed", "", 1, has_f16_matrices, {"tensor alone", "ordinary alone", "in turn", "together"}},
    {"hybrid", "", 3, runs_16_matrix_subgroups, {"tensor alone", "partner alone", "in turn", "together"}},
    {"small-gemm", "", 1, always, {"each alone", "one by one", "8 queues", "graph", "batched", "grouped"}},
    {"latency", "", 1, runs_shaders, {"idle device", "plain"}},
    {"latency", "", 1, has_priorities, {"priority"}},
    {"latency", "", 1, has_partitions, {"partition", "big alone", "big, other SMs"}},
    {"transfer", "", 1, runs_shaders, {"upload alone", "compute alone", "download alone", "in turn"}},
    {"transfer", "", 1, runs_shaders, {"together", "device", "host", "upload by copy"}},
    {"roofline", "", 3, runs_shaders, {"arithmetic", "bandwidth"}},
};

static bool is_of(const json_t *entry, const char *scenario, const json_t *device) {
    return text_is(entry, "scenario", scenario) && text_is(entry, "device", string_at(device, "id"));
}

static size_t count_verified(const json_t *run, const json_t *device, const expectation *expected,
                             const char *variant) {
    size_t count = 0;
    FOR_EACH_ENTRY(result, at(run, "results")) {
        bool matches =
            is_of(result, expected->scenario, device) && text_is(result, "variant", variant) &&
            strncmp(text_at(result, "case"), expected->case_prefix, strlen(expected->case_prefix)) == 0;
        if (matches && json_is_true(json_object_get(result, "verified")) && number_at(result, "value") > 0) {
            count++;
        }
    }
    return count;
}

static bool has_entry(const json_t *run, const char *list, const char *scenario, const json_t *device) {
    FOR_EACH_ENTRY(entry, at(run, list)) {
        if (is_of(entry, scenario, device)) {
            return true;
        }
    }
    return false;
}

/* Returns a line for each thing that the run lacks of these scenarios on this device, or NULL if it is
 * complete. Release it with free. */
static char *list_shortfalls(const json_t *run, const json_t *scenarios, const json_t *device) {
    char *lines = NULL;
    for (const expectation *expected = EXPECTED; expected < EXPECTED + COUNT(EXPECTED); expected++) {
        if (!entry_where(scenarios, "name", expected->scenario)) {
            continue;
        }
        if (!has_entry(run, "results", expected->scenario, device)) {
            append_text(&lines, "%s has neither a figure nor a reason\n", expected->scenario);
        }
        if (!expected->applies(device)) {
            continue;
        }
        for (const char *const *variant = expected->variants; *variant; variant++) {
            size_t count = count_verified(run, device, expected, *variant);
            if (count != expected->case_count) {
                append_text(&lines, "%s, %s*, %s: %zu verified figures, not %zu\n", expected->scenario,
                            expected->case_prefix, *variant, count, expected->case_count);
            }
        }
        /* The verdict of "kernels" rests on one case, which a device may skip. */
        bool needs_verdict = strcmp(expected->scenario, "kernels") != 0 || sums_in_subgroups(device);
        if (needs_verdict && !has_entry(run, "verdicts", expected->scenario, device)) {
            append_text(&lines, "%s has no verdict\n", expected->scenario);
        }
    }
    return lines;
}

static bool is_in_table(const char *scenario) {
    for (size_t i = 0; i < COUNT(EXPECTED); i++) {
        if (strcmp(EXPECTED[i].scenario, scenario) == 0) {
            return true;
        }
    }
    return false;
}

static void expect_consistent_overlaps(const json_t *run) {
    const double rounding = 1e-3; /* of the numbers in the JSON file */
    cr_expect_gt(json_array_size(at(run, "overlaps")), 0);
    FOR_EACH_ENTRY(overlap, at(run, "overlaps")) {
        double speedup = value_at(overlap, "in_turn_seconds") / value_at(overlap, "together_seconds");
        cr_expect_float_eq(value_at(overlap, "speedup"), speedup, rounding);
        cr_expect_float_eq(value_at(overlap, "saved"), 1 - 1 / speedup, rounding);
        cr_expect(isfinite(value_at(overlap, "hidden")));
        cr_expect_str_not_empty(string_at(overlap, "reason"));
    }
}

static json_t *describe_devices(void) {
    json_t *devices = at(succeeds_with_json("twinq devices --json -"), "devices");
    cr_assert_gt(json_array_size(devices), 0);
    return devices;
}

/* Runs the named scenarios, or all of them for "", on every device. Checks the run against the table, and
 * returns its document. */
static json_t *expect_complete_run(const char *names) {
    char *script = format_text("twinq bench %s --list --json list.json >/dev/null; "
                               "twinq bench %s --quick --json run.json",
                               names, names);
    const char *table = succeeds(script);
    free(script);
    json_t *run = get_json("run.json");
    cr_expect_eq(value_at(run, "schema"), 1);
    expect_sound_results(run);
    expect_consistent_overlaps(run);
    json_t *listed = at(get_json("list.json"), "scenarios");
    cr_assert_gt(json_array_size(listed), 0);
    FOR_EACH_ENTRY(scenario, listed) {
        cr_expect(is_in_table(string_at(scenario, "name")), "EXPECTED lacks %s", string_at(scenario, "name"));
        EXPECT_IN(table, string_at(scenario, "question"));
    }
    json_t *devices = describe_devices();
    FOR_EACH_ENTRY(device, devices) {
        char *shortfalls = list_shortfalls(run, listed, device);
        cr_expect_null(shortfalls, "on %s:\n%s%s", string_at(device, "id"), shortfalls, table);
        free(shortfalls);
        if (text_is(device, "type", "cpu")) {
            EXPECT_IN(table, "is a CPU, not a GPU");
        }
    }
    return run;
}

Test(scenarios, quick_measures_all_that_each_device_allows) {
    json_t *run = expect_complete_run("");

    /* The check itself must notice when a scenario is skipped. */
    FOR_EACH_ENTRY(result, at(run, "results")) {
        if (text_is(result, "scenario", "small-gemm")) {
            json_object_del(result, "value");
            json_object_del(result, "verified");
            json_object_set_new(result, "skipped", json_string("no reason"));
        }
    }
    char *shortfalls = list_shortfalls(run, at(run, "scenarios"), json_array_get(describe_devices(), 0));
    cr_assert_not_null(shortfalls);
    EXPECT_IN(shortfalls, "batched: 0 verified figures, not 1");
    free(shortfalls);
}

/* The test layer gives lavapipe the lowest limits of Vulkan 1.2 and no optional feature. A scenario that does
 * not declare what it needs fails there. */
static void pretend_bare_device(void) {
    json_t *devices = describe_devices();
    FOR_EACH_ENTRY(device, devices) {
        if (!strstr(string_at(device, "name"), "llvmpipe")) {
            cr_skip_test("the test layer is for lavapipe alone, and there are other devices");
        }
    }
    char *layers = format_text("%s/tests/layers", build_folder());
    setenv("VK_LAYER_PATH", layers, true);
    free(layers);
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_TWINQ_test", true);
    setenv("TWINQ_BARE_DEVICE", "1", true);
    cr_assert_eq(value_at(describe_devices(), "0.limits.max_invocations"), 128, "the layer is not in place");
}

/* The bare device poses as a GPU, and so gets work that takes lavapipe minutes. Only the scenarios that ask
 * for more than it has are run. */
Test(scenarios, a_bare_device_skips_what_it_lacks_and_measures_the_rest) {
    pretend_bare_device();
    expect_complete_run("kernels resources mixed hybrid");
}

Test(scenarios, a_bare_device_skips_the_larger_cases_of_a_full_run) {
    static const char *const cases[][2] = {
        {"twinq bench queues --case '1000 threads' --json -", "needs 1000 invocations"},
        {"twinq bench resources --case '48 KiB' --json -", "needs 49152 bytes of shared memory"},
        {"twinq bench gemm --shape 8192x8192x1 --type f32 --layout nn --json -", "is past a limit"},
    };
    pretend_bare_device();
    for (size_t i = 0; i < COUNT(cases); i++) {
        EXPECT_IN(string_at(succeeds_with_json(cases[i][0]), "results.0.skipped"), cases[i][1]);
    }
}
