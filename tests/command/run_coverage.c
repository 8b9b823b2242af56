/* The warning of twinq run about a grid that covers little of its buffers. */
#include "command/program.h"

COMMAND_SUITE(run_coverage);

#define LINE "local_size_x = 64"
#define TILE "local_size_x = 8, local_size_y = 8"

/* Runs a shader whose body has the buffers x and y, the count n, and its invocation's column i and row j.
 * Returns what the command said on standard error. */
static const char *run_body(const char *size, const char *body, const char *flags) {
    char text[1024];
    snprintf(text, sizeof text,
             "#version 450\nlayout(%s) in;\nlayout(binding = 0) readonly buffer X { float x[]; };\n"
             "layout(binding = 1) buffer Y { float y[]; };\nlayout(push_constant) uniform P { uint n; };\n"
             "void main() { uint i = gl_GlobalInvocationID.x, j = gl_GlobalInvocationID.y; %s }\n",
             size, body);
    folder_write("k.comp", text);
    snprintf(text, sizeof text, "twinq run k.comp --device vulkan:0 %s", flags);
    shell_result end = shell(text);
    cr_assert_eq(end.status, 0, "%s", end.err);
    return end.err;
}

#define SIZES(x, y, n) "--buffer 0=random:f32:" #x " --buffer 1=zeros:f32:" #y " --push n=" #n " "
#define COPY "if (i < n) y[i] = x[i];"
#define PIXEL "if (i < n) y[j * n + i] = x[j * n + i];"

static void expect_advice(const char *size, const char *body, const char *flags, const char *advice) {
    const char *said = run_body(size, body, flags);
    EXPECT_IN(said, advice);
}

static void expect_silence(const char *size, const char *body, const char *flags) {
    const char *said = run_body(size, body, flags);
    cr_expect_str_empty(said, "%s: %s", body, said);
}

Test(run_coverage, it_names_the_grid_that_would_cover_a_line) {
    expect_advice(LINE, COPY, SIZES(1000, 1000, 1000),
                  "only 64 of the 1000 elements of buffer 1 (Y); --groups 16 ");
    expect_advice(LINE, COPY, SIZES(1000, 1000, 1000) "--groups 3", "--groups 16 ");
    expect_advice(LINE, "for (uint k = 0; k < 4; k++) y[4 * i + k] = x[4 * i + k];", SIZES(1100, 1100, 0),
                  "--groups 5 ");
    expect_advice(LINE, "for (uint k = i % 64; k < 100; k += 64) y[i / 64 * 100 + k] = x[k];",
                  SIZES(700, 700, 0), "--groups 7 ");
    expect_advice(LINE, "y[i] *= 2;", SIZES(1000, 1000, 0), "changed nothing");
}

Test(run_coverage, it_names_the_grid_that_would_cover_an_image) {
    expect_advice(TILE, PIXEL, SIZES(6000, 6000, 100), "--groups 13,8 ");
    expect_advice(TILE, PIXEL, SIZES(6000, 6000, 100) "--groups 13", "--groups 13,8 ");
    expect_advice(TILE, PIXEL, SIZES(6000, 6000, 100) "--groups 1,7", "--groups 13,8 ");
    expect_silence(TILE, PIXEL, SIZES(6000, 6000, 100) "--groups 13,8");
}

Test(run_coverage, right_uses_of_a_small_grid_get_no_warning) {
    const char *stride = "for (; i < n; i += 64 * gl_NumWorkGroups.x) y[i] = x[i];";
    expect_silence(LINE, stride, SIZES(4096, 4096, 4096));
    expect_silence(LINE, stride, SIZES(4096, 4096, 512) "--groups 2");
    expect_silence(LINE, COPY, SIZES(4096, 4096, 64));
    const char *sum = "float s = 0; for (uint k = 0; k < n; k++) s += x[k]; y[gl_WorkGroupID.x] = s;";
    expect_silence(LINE, sum, SIZES(4096, 1, 4096));
    expect_silence(LINE, sum, SIZES(4096, 4096, 4096) "--groups 8");
    expect_silence(LINE, "if (i < n) y[i] = x[i];", SIZES(128, 4096, 999) "--groups 2");
    expect_silence(LINE, "y[i * n] = x[i];", SIZES(4096, 4096, 64));
}
