/* twinq run and compile, on arrays of buffers that the shader gives no size. */
#include "command/program.h"

COMMAND_SUITE(run_arrays);

static void write_shader(const char *more) {
    char glsl[512];
    snprintf(glsl, sizeof glsl,
             "#version 450\n#extension GL_EXT_nonuniform_qualifier : require\n"
             "layout(binding = 0) buffer Cell { uint y; } cells[];\n"
             "layout(binding = 1) buffer Last { uint y; } %s.y = 9; cells[gl_WorkGroupID.x].y = "
             "gl_WorkGroupID.x + 5; }\n",
             more);
    folder_write("cells.comp", glsl);
}

static void expect_words(const char *run, const char *expected) {
    char script[512];
    snprintf(script, sizeof script, "twinq run %s >/dev/null && cat a b | od -An -tu4 | xargs", run);
    cr_expect_str_eq(succeeds(script), expected, "%s", run);
}

#define THREE " --groups 3 --buffer 0=zeros:4 --buffer 1=zeros:4 --buffer 2=zeros:4 "

Test(run_arrays, one_array_takes_the_extra_numbers) {
    write_shader("last; void main() { last");
    expect_words("cells.comp" THREE "--buffer 3=zeros:4 --save 2=a --save 3=b", "7 9\n");
    expect_words("cells.comp" THREE "--buffer last=zeros:4 --save 'cells[1]=a' --save last=b", "6 9\n");

    succeeds("twinq compile cells.comp --array-length 0=3 -o cells.twq");
    expect_words("cells.twq" THREE "--buffer 3=zeros:4 --save 2=a --save 3=b", "7 9\n");
    refuses("twinq run cells.twq" THREE "--buffer 3=zeros:4 --buffer 4=zeros:4", 1, "compiled for 3");
    refuses("twinq inspect cells.comp --array-length cells", 2, "[SET:]BINDING=COUNT");
    EXPECT_IN(succeeds("twinq inspect cells.comp --array-length 0:0=4"), "slot 4  last");
}

Test(run_arrays, several_arrays_are_given_by_name) {
    write_shader("lasts[]; void main() { lasts[gl_WorkGroupID.x]");
    expect_words("cells.comp" THREE "--buffer 'lasts[0]=zeros:4' --buffer 'lasts[1]=zeros:4' "
                 "--save 2=a --save 'lasts[1]=b'",
                 "7 9\n");
    refuses("twinq run cells.comp" THREE, 2, "has no slot \"2\"");
    refuses("twinq run cells.comp --array-length 0=1 --buffer 'cells[1]=zeros:4'", 2,
            "has no slot \"cells[1]\"");
}
