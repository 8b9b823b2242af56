/* twinq bench as a user runs it. Speeds are never asserted. */
#include "command/program.h"
#include "common/json.h"
#include "common/text.h"

#include <math.h>

COMMAND_SUITE(bench);

static const double ROUNDED = 1e-3; /* by writing the JSON */

static bool is_for(const json_t *entry, const json_t *scenario, const json_t *device) {
    return strcmp(string_at(entry, "scenario"), string_at(scenario, "name")) == 0 &&
           strcmp(string_at(entry, "device"), string_at(device, "id")) == 0;
}

/* Each result is a checked, positive figure or has a reason, and no two have the same names. */
static void expect_sound_results(const json_t *document) {
    json_t *names = json_object();
    size_t index;
    json_t *result;
    json_array_foreach(at(document, "results"), index, result) {
        char *name = format_text("%s/%s/%s/%s", string_at(result, "scenario"), string_at(result, "case"),
                                 string_at(result, "device"), string_at(result, "variant"));
        cr_expect_null(json_object_get(names, name), "%s is there twice", name);
        json_object_set_new(names, name, json_null());
        if (json_object_get(result, "skipped")) {
            cr_expect(string_at(result, "skipped")[0] && !json_object_get(result, "value"), "%s", name);
        } else {
            cr_expect(json_is_true(at(result, "verified")), "%s: %s", name, text_at(result, "failed"));
            cr_expect(value_at(result, "value") > 0 && value_at(result, "spread") >= 0, "%s", name);
            cr_expect_gt(strlen(string_at(result, "unit")), 0);
        }
        free(name);
    }
    json_decref(names);
}

static void expect_an_answer(const json_t *document, const json_t *scenario, const json_t *device) {
    size_t figures = 0;
    size_t skips = 0;
    size_t verdicts = 0;
    size_t index;
    json_t *entry;
    json_array_foreach(at(document, "results"), index, entry) {
        *(json_object_get(entry, "skipped") ? &skips : &figures) += is_for(entry, scenario, device);
    }
    json_array_foreach(at(document, "verdicts"), index, entry) {
        verdicts += is_for(entry, scenario, device);
    }
    cr_expect(figures > 0 ? verdicts > 0 : skips > 0, "%s on %s: %zu figures, %zu skips, %zu verdicts",
              string_at(scenario, "name"), string_at(device, "id"), figures, skips, verdicts);
}

Test(bench, quick_answers_every_scenario_on_every_device) {
    const char *table = succeeds("twinq bench --quick --json run.json");
    json_t *document = get_json("run.json");
    cr_expect_eq(value_at(document, "schema"), 1);
    json_t *listed = at(succeeds_with_json("twinq bench --list --json -"), "scenarios");
    cr_expect_eq(json_array_size(at(document, "scenarios")), json_array_size(listed));
    expect_sound_results(document);
    size_t index;
    json_t *device;
    json_array_foreach(at(document, "devices"), index, device) {
        size_t position;
        json_t *scenario;
        json_array_foreach(at(document, "scenarios"), position, scenario) {
            expect_an_answer(document, scenario, device);
            EXPECT_IN(table, string_at(scenario, "question"));
        }
        if (strcmp(string_at(device, "type"), "cpu") == 0) {
            EXPECT_IN(table, "is a CPU, not a GPU");
        }
    }
    json_t *overlap;
    json_array_foreach(at(document, "overlaps"), index, overlap) {
        double speedup = value_at(overlap, "in_turn_seconds") / value_at(overlap, "together_seconds");
        cr_expect_float_eq(value_at(overlap, "speedup"), speedup, ROUNDED);
        cr_expect_float_eq(value_at(overlap, "saved"), 1 - 1 / speedup, ROUNDED);
        cr_expect(isfinite(value_at(overlap, "hidden")) && string_at(overlap, "reason")[0]);
    }
    cr_expect_gt(index, 0);
}

Test(bench, gemm_takes_any_shape_type_and_layout) {
    json_t *document =
        succeeds_with_json("twinq bench gemm --quick --shape 17x33x65 --shape 17x33x65 --type i8 "
                           "--type bf16 --layout tn --trace trace.json --json -");
    expect_sound_results(document);
    cr_expect_eq(json_array_size(at(document, "results")), 4 * json_array_size(at(document, "devices")));
    cr_expect_str_eq(string_at(document, "results.0.case"), "i8 17x33x65 tn");
    cr_expect_str_eq(string_at(document, "results.0.variant"), "twinq");
    cr_expect_str_eq(string_at(document, "results.1.variant"), "cublas");
    cr_expect_str_eq(string_at(document, "results.2.case"), "bf16 17x33x65 tn");
    cr_expect_str_eq(string_at(document, "results.2.unit"), "TFLOP/s");
    cr_expect_gt(json_array_size(at(get_json("trace.json"), "traceEvents")), 0);
}

Test(bench, a_shape_past_the_memory_is_skipped) {
    json_t *document = succeeds_with_json("twinq bench gemm --shape 2000000x2000000x1 --layout nn "
                                          "--shape 2147483647x2147483647x2147483647 --json -");
    cr_expect_gt(strlen(string_at(document, "results.0.skipped")), 0);
    cr_expect_gt(strlen(string_at(document, "results.1.skipped")), 0);
}

Test(bench, bad_usage_is_named) {
    static const char *const cases[][2] = {
        {"twinq bench gem", "\"gem\" is not a scenario"},
        {"twinq bench gemm --shape 64x64", "MxNxK"},
        {"twinq bench gemm --shape 1x2x3x4", "MxNxK"},
        {"twinq bench gemm --shape 0x64x64", "--shape"},
        {"twinq bench gemm --shape 64x-1x64", "--shape"},
        {"twinq bench gemm --type f64", "f16, bf16, f32 or i8"},
        {"twinq bench gemm --layout nx", "nn, nt, tn or tt"},
        {"twinq bench copy --shape 8x8x8", "scenario gemm"},
        {"twinq bench copy --case nothing --device vulkan:0", "matches no case"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        refuses(cases[i][0], 2, cases[i][1]);
    }
}
