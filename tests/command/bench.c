/* The flags of twinq bench, as a user gives them. Speeds are never asserted. */
#include "command/bench_results.h"
#include "command/program.h"
#include "commands/bench/report/entries.h"
#include "common/text.h"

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

/* Expects the variant twinq of these cases, in this order, each verified and with its kernel set named. */
static void expect_cases(const json_t *document, const char *expected) {
    expect_sound_results(document);
    char *names = format_text("%s", "");
    FOR_EACH_ENTRY(result, at(document, "results")) {
        if (text_is(result, "variant", "twinq")) {
            cr_expect(json_is_true(json_object_get(result, "verified")), "%s: %s", text_at(result, "case"),
                      text_at(result, "skipped"));
            const char *detail = text_at(result, "detail");
            cr_expect(strstr(detail, " (shader)") || strstr(detail, " (CUDA kernel)"), "%s", detail);
            append_text(&names, "%s; ", text_at(result, "case"));
        }
    }
    cr_expect_str_eq(names, expected);
    free(names);
}

Test(bench, gemm_takes_epilogues) {
    json_t *document =
        succeeds_with_json("twinq bench gemm --quick --device vulkan:0 --shape 17x40x64 --layout nt "
                           "--epilogue bias+gelu --epilogue residual --epilogue none --json -");
    expect_cases(document, "f16 17x40x64 nt; f16 17x40x64 nt residual; f16 17x40x64 nt bias+gelu; ");
    cr_expect_str_eq(string_at(document, "gemm_options.epilogues.2"), "bias+gelu");
    EXPECT_IN(string_at(document, "verdicts.0.text"),
              strstr(string_at(document, "results.0.detail"), "shader") ? "in its shaders"
                                                                        : "in its CUDA kernels");
}

Test(bench, a_gated_case_is_compared_with_a_bias) {
    json_t *document =
        succeeds_with_json("twinq bench gemm --quick --device vulkan:0 --shape 17x40x64 --layout nt "
                           "--epilogue gated --json -");
    expect_cases(document, "f16 17x40x64 nt gated; ");
    static const char *const variants[][2] = {
        {"first use", "ms"}, {"cached", "ms"}, {"twinq", "TFLOP/s"}, {"bias", "TFLOP/s"}};
    cr_assert_eq(json_array_size(at(document, "results")), COUNT(variants));
    for (size_t i = 0; i < COUNT(variants); i++) {
        const json_t *result = json_array_get(at(document, "results"), i);
        cr_expect_str_eq(text_at(result, "variant"), variants[i][0]);
        cr_expect_str_eq(text_at(result, "unit"), variants[i][1], "%s", text_at(result, "skipped"));
    }
    cr_expect_str_eq(string_at(document, "results.2.ratio_to"), "bias");
}

/* --baseline takes a result for missing only if both runs have equal options. */
Test(bench, options_that_were_not_given_are_not_recorded) {
    const json_t *options = at(succeeds_with_json("twinq bench --list --json -"), "gemm_options");
    cr_expect_null(json_object_get(options, "epilogues"));
    cr_expect_null(json_object_get(options, "weights"));
}

/* The two shapes have groups of 128 and of 32 weights. */
Test(bench, gemm_takes_f64_and_quantized_weights) {
    expect_cases(
        succeeds_with_json("twinq bench gemm --quick --device vulkan:0 --shape 1x40x256 --shape 17x9x96 "
                           "--weights i4 --weights i8 --json -"),
        "f16 1x40x256 nt weights i8; f16 1x40x256 nt weights i4; f16 17x9x96 nt weights i8; f16 17x9x96 nt "
        "weights i4; ");
    expect_cases(
        succeeds_with_json(
            "twinq bench gemm --quick --device vulkan:0 --shape 17x9x96 --type f64 --layout nt --json -"),
        "f64 17x9x96 nt; ");
}

Test(bench, the_standard_cases_keep_their_names_and_never_repeat) {
    need_device("llvmpipe");
    static const char *const cases[][2] = {
        {"--case x768",
         "f16 4096x3072x768 nt bias; f16 4096x3072x768 nt bias+gelu; f16 4096x2304x768 nt bias; "
         "f16 4096x2304x768 nt bias+gelu; f16 4096x768x3072 nt residual; f16 1x3072x768 nt; "},
        {"--case '4096x4096x4096 nt' --type f32 --epilogue none",
         "f32 4096x4096x4096 nt; f32 4096x4096x4096 nt portable; "},
        {"--case weights --case i8 --case f64",
         "i8 4096x4096x4096 nt; f64 4096x4096x4096 nt; "
         "f16 1x14336x4096 nt weights i4; f16 512x14336x4096 nt weights i4; "},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char *script = format_text("twinq bench gemm --device llvmpipe %s --json -", cases[i][0]);
        char *names = format_text("%s", "");
        const json_t *results = at(succeeds_with_json(script), "results");
        FOR_EACH_ENTRY(result, results) {
            if (text_is(result, "variant", "twinq")) {
                append_text(&names, "%s; ", text_at(result, "case"));
            }
        }
        cr_expect_str_eq(names, cases[i][1]);
        free(names);
        free(script);
    }
}

Test(bench, a_whole_name_adds_its_case_once) {
    static const char *const cases[][2] = {
        {"primitives", "sort u32 1001 skewed"},
        {"attention", "bf16 2x4x2x5x70x24 causal window 33"},
        {"convolution", "f16 2x9x7x6 4x2x3 stride 2 groups 2"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *name = cases[i][1];
        char *script =
            format_text("twinq bench %s --quick --case '%s' --case '%s' --json -", cases[i][0], name, name);
        const json_t *document = succeeds_with_json(script);
        expect_sound_results(document);
        size_t verified = 0;
        FOR_EACH_ENTRY(result, at(document, "results")) {
            verified += text_is(result, "case", name) && text_is(result, "variant", "twinq") &&
                        json_is_true(json_object_get(result, "verified"));
        }
        cr_expect_eq(verified, json_array_size(at(document, "devices")), "%s", name);
        free(script);
    }
}

Test(bench, a_shape_past_the_memory_is_skipped) {
    json_t *document = succeeds_with_json("twinq bench gemm --shape 2000000x2000000x1 --layout nn "
                                          "--shape 2147483647x2147483647x2147483647 --json -");
    /* Some drivers set no limit on a buffer's size, and then the allocation itself fails. */
    const char *reason = string_at(document, "results.0.skipped");
    cr_expect(strstr(reason, "need a buffer of") || strstr(reason, "too little memory"), "%s", reason);
    EXPECT_IN(string_at(document, "results.1.skipped"), "larger than any device's memory");
}

Test(bench, a_named_case_past_the_largest_buffer_is_skipped) {
    need_device("llvmpipe");
    const json_t *document = succeeds_with_json(
        "twinq bench primitives attention convolution --device llvmpipe --case 'scan u32 2000000000' "
        "--case 'f16 65536x65536x1x65536x8x32768' --case 'f32 99999x99999x99999x99999 8x3x3' --json -");
    cr_expect_geq(json_array_size(at(document, "results")), 3);
    FOR_EACH_ENTRY(result, at(document, "results")) {
        EXPECT_IN(text_at(result, "skipped"), "needs a buffer of");
    }
}

Test(bench, bad_usage_is_named) {
    static const char *const cases[][2] = {
        {"twinq bench gem", "\"gem\" is not a scenario"},
        {"twinq bench gemm --shape 64x64", "MxNxK"},
        {"twinq bench gemm --shape 1x2x3x4", "MxNxK"},
        {"twinq bench gemm --shape 0x64x64", "--shape"},
        {"twinq bench gemm --shape 64x-1x64", "--shape"},
        {"twinq bench gemm --type u8", "f16, bf16, f32, f64 or i8"},
        {"twinq bench gemm --type i4", "only for a GEMM's weights"},
        {"twinq bench gemm --epilogue gelu+bias", "such as bias+gelu"},
        {"twinq bench gemm --weights f16", "i4, i8 or none"},
        {"twinq bench gemm --weights i4 --type f32", "f16 or bf16, not f32"},
        {"twinq bench gemm --weights i4 --layout nn", "layout nt, not nn"},
        {"twinq bench gemm --weights i8 --shape 8x8x48", "multiple of 32, not 48"},
        {"twinq bench gemm --layout nx", "nn, nt, tn or tt"},
        {"twinq bench copy --shape 8x8x8", "scenario gemm"},
        {"twinq bench copy --case nothing --device vulkan:0", "matches no case"},
        {"twinq bench attention convolution --device vulkan:0 --case 'f16 1x1x1x9x8x8 causal' "
         "--case 'f16 1x1x0x8x8x8' --case 'f16 1x8x8x8 8x3x3 stride 0' --case 'u8 1x8x8x8 8x3x3' "
         "--case 'f16 1x8x8x99999999999 8x3x3'",
         "matches no case"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        refuses(cases[i][0], 2, cases[i][1]);
    }
}
