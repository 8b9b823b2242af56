/* debugPrintfEXT, on an ordinary device. */
#include <stdlib.h>

#include "conformance/debug/listener.h"

#define PRINTING "#extension GL_EXT_debug_printf : require\n"
#define PRINT_TEST(name) LISTENER_TEST(print, name, 0)

static const char *run_and_take(listener *l, twq_kernel *kernel, uint32_t groups) {
    launch_on(l->f.queue, kernel, groups, NULL, 0);
    OK(twq_queue_finish(l->f.queue));
    return take_messages(&l->prints);
}

PRINT_TEST(formats) {
    twq_kernel *kernel = make_shader(
        l, PRINTING
        "void main() { int one = int(gl_NumWorkGroups.x);\n"
        "debugPrintfEXT(\"%d %i %u %x %#X %o|%5d|%-5d|%05d|%+d\", -one, 2, 3u, 255, 255u, 8, 1, 2, 3, 4);\n"
        "debugPrintfEXT(\"%f %.2f %e %g %8.3f\\n\", 1.5 * one, 2.126, 1e10, 0.25, -1.0);\n"
        "debugPrintfEXT(\"%v2f; %1.1v3f; %v4u; %d\", vec2(one, 2), vec3(3, 4, 5), uvec4(6, 7, 8, 9), "
        "ivec2(-1, -2));\n"
        "debugPrintfEXT(\"%d %d 100%% %d %f %x\", one == 1, one == 2, 2.5, 3, 1.0);\n"
        "debugPrintfEXT(\"\"); debugPrintfEXT(\"two\\nlines \\\"quoted\\\"\"); }");
    cr_expect_str_eq(run_and_take(l, kernel, 1), "-1 2 3 ff 0XFF 10|    1|2    |00003|+4\n"
                                                 "1.500000 2.13 1.000000e+10 0.25   -1.000\n"
                                                 "1.000000, 2.000000; 3.0, 4.0, 5.0; 6, 7, 8, 9; -1, -2\n"
                                                 "1 0 100% 2.5 3.000000 3f800000\n"
                                                 "\n"
                                                 "two\nlines \"quoted\"\n");
}

PRINT_TEST(wide_and_narrow_types) {
    NEED(&l->f, TWQ_FEATURE_INT64 | TWQ_FEATURE_FLOAT64 | TWQ_FEATURE_INT8 | TWQ_FEATURE_INT16 |
                    TWQ_FEATURE_FLOAT16);
    twq_kernel *kernel = make_shader(
        l, PRINTING "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
                    "void main() { int one = int(gl_NumWorkGroups.x); uint64_t big = uint64_t(one) << 40;\n"
                    "debugPrintfEXT(\"%lu %ul %lx %ld %v2lu %.17g\", big, big, big, -int64_t(big), "
                    "u64vec2(big, 1), double(one) / 3);\n"
                    "debugPrintfEXT(\"%d %u %v2d %v2g\", int8_t(-one), uint16_t(-one), i16vec2(-one, 2), "
                    "f16vec2(one, 0.5)); }");
    cr_expect_str_eq(
        run_and_take(l, kernel, 1),
        "1099511627776 1099511627776 10000000000 -1099511627776 1099511627776, 1 0.33333333333333331\n"
        "-1 65535 -1, 2 1, 0.5\n");
}

PRINT_TEST(faulty_formats_are_refused) {
    static const char *const cases[][2] = {
        {"\"%s\", 1", "s.comp:3: printf cannot print \"%s\""},
        {"\"%n\", 1", "cannot print \"%n\""},
        {"\"%*d\", 1, 2", "cannot print \"%*\""},
        {"\"%99999d\", 1", "cannot print \"%99999d\""},
        {"\"50%\"", "write %% for a percent sign"},
        {"\"%d %d\", 1", "2 conversions in \"%d %d\", but 1 argument"},
        {"\"none\", 1", "0 conversions in \"none\", but 1 argument"},
        {"\"%f\", mat2(1)", "only scalars and vectors"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char source[256];
        snprintf(source, sizeof source, "#version 450\n" PRINTING "void main() { debugPrintfEXT(%s); }",
                 cases[i][0]);
        twq_kernel *kernel = NULL;
        FAILS(twq_kernel_create(l->f.device, TWQ_DESC(twq_kernel_desc, .glsl = source, .path = "s.comp"),
                                &kernel),
              TWQ_ERROR_COMPILE, cases[i][1]);
    }
}

/* Each invocation's prints come in order. When they overflow, the note accounts for every one that is
 * missing. */
PRINT_TEST(order_and_overflow) {
    enum { SIZE = 64, STEPS = 5, MOST_GROUPS = 400 };
    twq_kernel *kernel =
        make_shader(l, PRINTING "layout(local_size_x = 64) in;\n"
                                "void main() { for (int i = 0; i < 5; i++) { debugPrintfEXT(\"%u %d\", "
                                "gl_GlobalInvocationID.x, i); } }");
    for (uint32_t groups = 4; groups <= MOST_GROUPS; groups *= 100) {
        static unsigned long next_step[SIZE * MOST_GROUPS];
        memset(next_step, 0, sizeof next_step);
        char *line = (char *)run_and_take(l, kernel, groups);
        size_t printed = 0;
        for (; *line >= '0' && *line <= '9'; line++, printed++) {
            unsigned long invocation = strtoul(line, &line, 10);
            cr_assert(invocation < SIZE * groups && strtoul(line, &line, 10) == next_step[invocation]++);
        }
        char note[256] = "";
        if (groups == MOST_GROUPS) {
            cr_expect_eq(printed, (1 << 20) / 12);
            snprintf(
                note, sizeof note,
                "twinq: launch \"run\" printed %zu messages and dropped %zu, which did not fit in 1 MiB\n",
                printed, SIZE * STEPS * groups - printed);
        } else {
            cr_expect_eq(printed, SIZE * STEPS * groups);
        }
        cr_expect_str_eq(line, note);
    }
}

/* There are more launches than the queue has room for at once. */
PRINT_TEST(launches_and_replays_print_in_order) {
    enum { REPLAYS = 20 };
    twq_kernel *kernel = make_shader(l, PRINTING "layout(binding = 0) buffer B { int n; };\n"
                                                 "void main() { debugPrintfEXT(\"%d\", n++); }");
    twq_kernel_info info = {.struct_size = sizeof info};
    OK(twq_kernel_get_info(kernel, &info));
    cr_expect_eq(info.binding_count, 1);
    twq_range counter = twq_whole(make_zeros(l, sizeof(int32_t)));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(l->f.device, NULL, &graph, &recorder));
    LAUNCH(recorder, kernel, 0, counter);
    LAUNCH(recorder, kernel, 1, counter);
    OK(twq_graph_seal(graph));
    OK(twq_graph_update_launch(graph, 0, (twq_size3){1, 1, 1}, NULL, 0));
    char expected[512] = "";
    for (int i = 0; i < REPLAYS; i++) {
        LAUNCH(l->f.queue, kernel, 1, counter);
        OK(twq_replay(l->f.queue, graph));
        sprintf(expected + strlen(expected), "%d\n%d\n%d\n", 3 * i, 3 * i + 1, 3 * i + 2);
    }
    twq_graph_destroy(graph);
    OK(twq_queue_finish(l->f.queue));
    cr_expect_str_eq(take_messages(&l->prints), expected);
}

LISTENER_TEST(print, beside_reports, TWQ_DEVICE_CHECKED) {
    twq_kernel *kernel = make_shader(l, PRINTING "layout(binding = 0) buffer B { int n[]; };\n"
                                                 "void main() { debugPrintfEXT(\"%d\", n[1]); }");
    LAUNCH(l->f.queue, kernel, 1, twq_whole(make_zeros(l, sizeof(int32_t))));
    expect_reports(l, "an argument", "s.comp:4: read of n[1], which has 1 element, *\n");
    cr_expect_str_eq(take_messages(&l->prints), "0\n");
}
