/* The flags of twinq bench, as a user gives them. Speeds are never asserted. */
#include "command/bench_results.h"
#include "command/program.h"
#include "commands/bench/report/entries.h"

COMMAND_SUITE(bench);

Test(bench, gemm_takes_any_shape_type_and_layout) {
    json_t *document =
        succeeds_with_json("twinq bench gemm --quick --shape 17x33x65 --shape 17x33x65 --type i8 "
                           "--type bf16 --layout tn --trace trace.json --json -");
    expect_sound_results(document);
    FOR_EACH_ENTRY(result, at(document, "results")) {
        if (text_is(result, "variant", "twinq")) {
            cr_expect(json_is_true(json_object_get(result, "verified")), "%s on %s: %s",
                      text_at(result, "case"), text_at(result, "device"), text_at(result, "skipped"));
        }
    }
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
    /* Some drivers set no limit on a buffer's size, and then the allocation itself fails. */
    const char *reason = string_at(document, "results.0.skipped");
    cr_expect(strstr(reason, "need a buffer of") || strstr(reason, "too little memory"), "%s", reason);
    EXPECT_IN(string_at(document, "results.1.skipped"), "larger than any device's memory");
}

Test(bench, bad_usage_is_named) {
    static const char *const cases[][2] = {
        {"twinq bench gem", "\"gem\" is not a scenario"},
        {"twinq bench gemm --shape 64x64", "MxNxK"},
        {"twinq bench gemm --shape 1x2x3x4", "MxNxK"},
        {"twinq bench gemm --shape 0x64x64", "--shape"},
        {"twinq bench gemm --shape 64x-1x64", "--shape"},
        {"twinq bench gemm --type u8", "f16, bf16, f32, f64 or i8"},
        {"twinq bench gemm --layout nx", "nn, nt, tn or tt"},
        {"twinq bench copy --shape 8x8x8", "scenario gemm"},
        {"twinq bench copy --case nothing --device vulkan:0", "matches no case"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        refuses(cases[i][0], 2, cases[i][1]);
    }
}
