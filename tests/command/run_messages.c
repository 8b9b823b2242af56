/* What twinq run shows of a shader's prints and of a checked device's reports. */
#include "command/program.h"

COMMAND_SUITE(run_messages);

/* It prints one line, and its last invocation writes element 4. */
static const char shader[] = "#version 450\n"
                             "#extension GL_EXT_debug_printf : enable\n"
                             "layout(local_size_x = 5) in;\n"
                             "layout(binding = 0) buffer B { int b[]; };\n"
                             "void main() {\n"
                             "    uint i = gl_GlobalInvocationID.x;\n"
                             "    if (i == 0) debugPrintfEXT(\"value \\\"%d\\\"\", b[0] + 41);\n"
                             "    b[i] = 1;\n"
                             "}\n";

#define LINE "value \"41\"\n"
#define REPORT "a.comp:8: write of b[4]"

static size_t count_in(const char *text, const char *words) {
    size_t count = 0;
    for (const char *found = strstr(text, words); found; found = strstr(found + 1, words)) {
        count++;
    }
    return count;
}

Test(run_messages, each_device_speaks_once) {
    folder_write("a.comp", shader);
    shell_result end = shell("twinq run a.comp --buffer 0=zeros:16 --checked --repeat 2 --json run.json");
    const json_t *document = get_json("run.json");
    size_t devices = json_array_size(at(document, "devices"));
    cr_expect_eq(end.status, 1);
    cr_expect_eq(count_in(end.out, LINE), devices, "%s", end.out);
    cr_expect_eq(count_in(end.err, REPORT), devices, "%s", end.err);
    cr_expect(!strstr(end.out, REPORT) && !strstr(end.err, LINE));
    EXPECT_IN(string_at(document, "results.0.reports.0"), REPORT);
}

Test(run_messages, a_print_is_no_failure_and_leaves_the_json_whole) {
    folder_write("a.comp", shader);
    shell_result end =
        shell("twinq run a.comp --buffer 0=zeros:20 --checked --device vulkan:0 --json - >run.json");
    cr_expect_eq(end.status, 0);
    cr_expect_str_eq(end.err, LINE);
    cr_expect_str_eq(string_at(get_json("run.json"), "results.0.printed.0"), "value \"41\"");
}
