/* twinq tune, as a user runs it. Which kernel wins is never asserted. */
#include "command/program.h"
#include "commands/bench/report/entries.h"
#include "commands/tune/shapes_file.h"
#include "common/text.h"

COMMAND_SUITE(tune);

static void expect_saved(const json_t *result, const char *file) {
    char *entry = format_text("\ngemm %s = %s  # ", text_at(result, "case"), string_at(result, "winner"));
    EXPECT_IN(file, entry);
    free(entry);
}

static void expect_sound_result(const json_t *result, const char *file) {
    expect_saved(result, file);
    cr_expect_gt(json_array_size(at(result, "candidates")), 1);
    cr_expect_not_null(entry_where(at(result, "candidates"), "kernel", text_at(result, "winner")));
    FOR_EACH_ENTRY(runner, at(result, "candidates")) {
        cr_expect_gt(value_at(runner, "seconds"), 0);
    }
}

/* All the problems are f32 in one layout and alignment, so that few kernels must be compiled. */
Test(tune, winners_are_saved_kept_and_used) {
    json_t *first = succeeds_with_json("twinq tune -o t --shape 20x12x8 --type f32 --layout nt --json -");
    cr_expect_eq(json_array_size(at(first, "results")), json_array_size(at(first, "devices")));
    cr_expect_str_eq(string_at(first, "results.0.case"), "f32 20x12x8 nt");

    folder_write("shapes", "5x3x7 batched 3 residual+gelu align 16 no-scratch\n");
    json_t *second = succeeds_with_json("TWINQ_TUNING=t twinq tune gemm -o t --shapes shapes --type f32 "
                                        "--layout nt --json -");
    cr_expect_str_eq(string_at(second, "results.0.case"),
                     "f32 5x3x7 nt batched 3 residual+gelu align 16 no-scratch");
    const json_t *runs[] = {first, second};
    for (size_t i = 0; i < COUNT(runs); i++) {
        FOR_EACH_ENTRY(result, at(runs[i], "results")) {
            expect_sound_result(result, get_file("t", NULL));
        }
    }

    const char *device = string_at(first, "results.0.device");
    const char *other = string_at(first, "results.0.candidates.1.kernel");
    char *script = format_text("sed -i 's/8 nt = [^ ]*/8 nt = %s/' t; twinq bench gemm --quick --device %s "
                               "--shape 20x12x8 --type f32 --layout nt --tuning t --json -",
                               other, device);
    json_t *bench = succeeds_with_json(script);
    free(script);
    const char *kind = strncmp(other, "fma_", 4) == 0 ? "CUDA kernel" : "shader";
    cr_expect_str_eq(string_at(bench, "results.0.detail"), format_short("%s (%s), tuned", other, kind).text);
    cr_expect(json_is_true(at(bench, "results.0.verified")));
}

Test(tune, f64_and_quantized_weights_get_entries_of_their_own) {
    folder_write("shapes", "f64 20x12x8 nt ordinary\n20x12x64 weights i4 batched 2 bias ordinary\n20x12x64 "
                           "weights i4 ordinary\n");
    json_t *tuned = succeeds_with_json("twinq tune -o t --device vulkan:0 --shapes shapes --json -");
    cr_expect_eq(json_array_size(at(tuned, "results")), 3);
    FOR_EACH_ENTRY(result, at(tuned, "results")) {
        expect_saved(result, get_file("t", NULL));
    }
    json_t *bench =
        succeeds_with_json("twinq bench gemm --quick --device vulkan:0 --shape 20x12x64 --weights i4 "
                           "--ordinary --tuning t --json -");
    EXPECT_IN(string_at(bench, "results.0.detail"), ", tuned");
}

Test(tune, a_file_that_cannot_be_used_is_reported_and_left) {
    folder_write("t", "twinq tuning 1\ndevice vulkan Other\ndriver 1\n");
    refuses("twinq tune -o t --shape 8x8x8", 1, "t:3: the file is cut short");
    cr_expect_str_eq(get_file("t", NULL), "twinq tuning 1\ndevice vulkan Other\ndriver 1\n");
    refuses("twinq tune -o saxpy.comp --shape 8x8x8", 1, "this is no tuning file");
    cr_expect_str_eq(get_file("saxpy.comp", NULL), saxpy_shader);

    shell_result end = shell("echo end >>t; twinq bench gemm --shape 8x8x8 --tuning t");
    cr_expect_eq(end.status, 1);
    EXPECT_IN(end.out, "t was tuned for the device \"vulkan Other\"");
}

Test(tune, a_problem_that_is_too_large_fails_and_saves_nothing) {
    shell_result end = shell("twinq tune -o t --layout nn --shape 2147483647x2147483647x2147483647 "
                             "--shape 2000000x2000000x1 --json r.json");
    cr_expect_eq(end.status, 1);
    EXPECT_IN(end.out, "larger than any device's memory");
    EXPECT_IN(end.out, "f16 2000000x2000000x1 nn FAILED");
    cr_expect_not_null(string_at(get_json("r.json"), "results.1.failed"));
    succeeds("test ! -e t");
}

static void expect_cases(const char *contents, const selection *flags, const char *expected) {
    folder_write("shapes", contents);
    case_list cases = {0};
    cr_assert_eq(shapes_file_read("shapes", flags, &cases), 0);
    char *names = format_text("%s", "");
    for (size_t i = 0; i < cases.count; i++) {
        char *name = case_name(&cases.items[i]);
        append_text(&names, "%s; ", name);
        free(name);
    }
    cr_expect_str_eq(names, expected);
    free(names);
    free(cases.items);
}

Test(tune, a_line_of_shapes_takes_what_it_lacks_from_the_flags) {
    expect_cases("\xef\xbb\xbf# mine\r\n\r\n 1X2x3\t# twice\r\n1x2x3 nt\rgemm i8 4x5x6 TT bias out i8 matrix",
                 &(selection){0}, "f16 1x2x3 nn; f16 1x2x3 nt; i8 4x5x6 tt bias out i8 matrix; ");
    expect_cases("1x2x32 weights i4 weights none\nbf16 1x2x64 bias WEIGHTS I8 batched 2\nf64 1x2x3 nn",
                 &(selection){0},
                 "f16 1x2x32 nn; f16 1x2x32 nt; f16 1x2x32 nt weights i4; bf16 1x2x64 nt weights i8 batched "
                 "2 bias; f64 1x2x3 nn; ");
    selection flags = {0};
    cr_assert_eq(
        selection_take(&flags, OPTION_TYPE, "", "f32") | selection_take(&flags, OPTION_LAYOUT, "", "tn") |
            selection_take(&flags, OPTION_BATCH, "", "2") | selection_take(&flags, OPTION_TF32, "", NULL) |
            selection_take(&flags, OPTION_EPILOGUE, "", "bias+gelu"),
        0);
    expect_cases("1x2x3\nnone 1x2x3 bf16 batched 1 portable\n", &flags,
                 "f32 1x2x3 tn batched 2 bias+gelu tf32; bf16 1x2x3 tn portable; ");
    selection_free(&flags);
}

Test(tune, bad_usage_is_named) {
    static const char *const cases[][2] = {
        {"twinq tune --shape 8x8x8", "-o FILE"},
        {"twinq tune -o t", "--shape MxNxK"},
        {"twinq tune sort -o t", "only gemm"},
        {"twinq tune -o t --shape 8x8", "MxNxK"},
        {"twinq tune -o t --shape 8x8x8 --type u8", "f16, bf16, f32, f64 or i8"},
        {"twinq tune -o t --shape 8x8x8 --epilogue gelu+bias", "such as bias+gelu"},
        {"twinq tune -o t --shape 8x8x8 --weights i4", "multiple of 32, not 8"},
        {"twinq tune -o t --shape 8x8x32 --weights i8 --type i8", "f16 or bf16, not i8"},
        {"twinq tune -o t --shape 8x8x8 --out-type i4", "only for a GEMM's weights"},
        {"echo 8x8x32 tn weights i4 >s; twinq tune -o t --shapes s",
         "s:1: quantized weights need the layout nt"},
        {"twinq tune -o t --shape 8x8x8 --epilogue gated", "not an epilogue"},
        {"twinq tune -o t --shape 8x8x8 --batch 0", "--batch"},
        {"twinq tune -o t --shape 8x8x8 --out-type i32", "not i32"},
        {"twinq tune -o t --shape 8x8x8 --align 12", "1, 2, 4, 8 or 16"},
        {"twinq tune -o t --shape 8x8x8 --align 1", "at least 2 bytes"},
        {"twinq tune -o t --shape 8x8x8 --matrix --ordinary", "rule each other out"},
        {"twinq tune -o - --shape 8x8x8", "regular file"},
        {"twinq tune -o /dev/null --shape 8x8x8", "regular file"},
        {"twinq tune -o t --json t --shape 8x8x8", "already the result"},
        {"echo 8x8x8 >s; twinq tune -o s --shapes s", "already an input"},
        {"printf '8x8x8\\r\\n8,8,8' >s; twinq tune -o t --shapes s", "s:2 needs MxNxK"},
        {"echo f16 nt >s; twinq tune -o t --shapes s", "s:1: the line has no shape"},
        {"echo 8x8x8 fp16 >s; twinq tune -o t --shapes s", "s:1: \"fp16\" is not a type"},
        {"echo 8x8x8 batched >s; twinq tune -o t --shapes s", "needs a value"},
        {"printf '8\\0x\\0' >s; twinq tune -o t --shapes s", "UTF-8"},
        {"seq -f %gx8x8 5001 >s; twinq tune -o t --shapes s", "at most 10000 problems"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        refuses(cases[i][0], 2, cases[i][1]);
    }
    refuses("truncate -s 10G s; twinq tune -o t --shapes s", 1, "limit of 1 MiB");
    succeeds("test ! -e t");
}
