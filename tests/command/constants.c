/* --const and --variant check each value against the type that the shader declares. */
#include "command/program.h"

#include "common/text.h"

COMMAND_SUITE(constants);

static const char shader[] = "#version 450\n"
                             "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
                             "layout(constant_id = 1) const float K = 1;\n"
                             "layout(constant_id = 2) const uint U = 1;\n"
                             "layout(constant_id = 3) const int I = 1;\n"
                             "layout(constant_id = 4) const bool B = false;\n"
                             "#ifdef RARE\n"
                             "layout(constant_id = 5) const int64_t L = 1;\n"
                             "layout(constant_id = 6) const float16_t H = 1.0hf;\n"
                             "#endif\n"
                             "layout(binding = 0) buffer X { float x[]; };\n"
                             "void main() { x[0] = K; x[1] = U; x[2] = I; x[3] = float(B); }\n";

Test(constants, values_follow_the_declared_type) {
    folder_write("a.comp", shader);
#define RUN "twinq run a.comp --device vulkan:0 --buffer 0=zeros:16 --save 0=x.bin "
    succeeds(RUN "--const 1=10000000000000000000 --const 2=+5,3=-7 --const 4=True");
    cr_expect_arr_eq(get_file("x.bin", NULL), ((float[]){1e19F, 5, -7, 1}), 4 * sizeof(float));
    succeeds(RUN "--const 1=-0,4=1");
    cr_expect_arr_eq(get_file("x.bin", NULL), ((float[]){-0.0F, 1, 1, 1}), 4 * sizeof(float));
}

Test(constants, every_subcommand_refuses_what_does_not_fit) {
    static const char *const commands[] = {"run a.comp --const", "inspect a.comp --const",
                                           "compile a.comp -o a.twq --const",
                                           "compile a.comp -o a.twq --variant"};
    static const char *const values[][2] = {
        /* A value, and the words of its refusal. */
        {"1=1e39", "too large for f32"},  {"1=true", "not a number"},
        {"2=-1", "from 0 to 4294967295"}, {"3=1.5", "not a whole number"},
        {"4=2", "from 0 to 1"},           {"5=18446744073709551615", "to 9223372036854775807"},
        {"6=70000", "too large for f16"}, {"1=1,5", "ID=VALUE"},
    };
    folder_write("a.comp", shader);
    for (size_t i = 0; i < COUNT(values); i++) {
        char *script = format_text("twinq %s %s -D RARE", commands[i % COUNT(commands)], values[i][0]);
        refuses(script, 2, values[i][1]);
        free(script);
    }
}

Test(constants, an_unknown_id_gets_a_warning) {
    folder_write("a.comp", shader);
    refuses("twinq inspect a.comp --emit cuda --const 7=3", 0,
            "warning: --const: a.comp has no constant 7; it has 1 (K), 2 (U), 3 (I), 4 (B)");
    refuses("twinq compile a.comp -o a.twq --variant 1=2,7=3", 0, "--variant: a.comp has no constant 7");
    cr_expect_str_empty(shell("twinq inspect a.twq --emit cuda --const 1=2,7=3").err);
    cr_expect_str_empty(shell("twinq inspect a.comp --emit cuda -D RARE --const 5=1").err);
}

Test(constants, a_shader_from_a_pipe_is_read_once) {
    EXPECT_IN(succeeds("cat saxpy.comp | twinq inspect /dev/stdin --const 0=32 --emit cuda"), "__global__");
}
