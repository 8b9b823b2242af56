/* Wrong flags, numbers and files, which are all refused before any device is opened. */
#include "command/program.h"

#include "common/text.h"

COMMAND_SUITE(usage);

typedef struct refusal {
    const char *arguments;
    const char *words;
} refusal;

static void refuses_all(const refusal *refusals, size_t count, int status) {
    for (size_t i = 0; i < count; i++) {
        char *script = format_text("twinq %s", refusals[i].arguments);
        refuses(script, status, refusals[i].words);
        free(script);
    }
}

Test(usage, help_and_version) {
    static const char *const commands[] = {"devices", "bench", "tune", "inspect", "run", "compile"};
    const char *overview = succeeds("twinq --help");
    for (size_t i = 0; i < COUNT(commands); i++) {
        EXPECT_IN(overview, commands[i]);
        const char *help = succeeds(format_short("twinq %s --help", commands[i]).text);
        EXPECT_IN(help, format_short("Usage: twinq %s", commands[i]).text);
        EXPECT_IN(help, "--device SELECTOR");
        EXPECT_IN(help, "--json FILE");
        cr_expect_str_eq(succeeds(format_short("twinq help %s", commands[i]).text), help);
    }
    cr_expect_str_eq(succeeds("twinq --version"), format_short("twinq %s\n", twq_version()).text);
}

Test(usage, wrong_flags) {
    static const refusal refusals[] = {
        {"", "name a command"},
        {"device", "\"device\" is not a command"},
        {"--device cuda devices", "must follow a command"},
        {"devices --frobnicate", "no option --frobnicate"},
        {"devices -x", "no option -x"},
        {"devices cuda", "takes no argument"},
        {"devices --device", "--device needs a value"},
        {"devices --device ''", "needs a selector"},
        {"devices --json ''", "needs a file name"},
        {"devices 'two\nlines'", "two lines"},
        {"bench --quick=yes", "--quick takes no value"},
        {"bench --json --quick", "--json needs a file name"},
        {"bench --json - --html -", "only one result"},
        {"bench --json a --html ./a", "already"},
        {"inspect", "needs a shader"},
        {"inspect saxpy.comp saxpy.comp saxpy.comp", "third kernel"},
        {"inspect saxpy.comp --groups 2 saxpy.comp", "--groups after each"},
        {"inspect saxpy.comp --emit ptx", "--emit takes cuda"},
        {"inspect saxpy.comp --block 32", "is a shader"},
        {"inspect saxpy.comp -D =1", "NAME=VALUE"},
        {"inspect native.cu --entry k", "--block"},
        {"inspect native.cu --block 32", "--entry"},
        {"inspect native.cu --entry k --block 32 --const 0=1", "for shaders"},
        {"inspect native.cu --entry k --block 32 --no-bounds-checks", "for shaders"},
        {"inspect native.cu --emit cuda", "GLSL or SPIR-V"},
        {"inspect saxpy.comp --json saxpy.comp", "already an input"},
        {"run saxpy.comp --buffer 0", "SLOT=FILE"},
        {"run saxpy.comp --push a", "NAME=VALUE"},
        {"run saxpy.comp --save =x", "SLOT=FILE"},
        {"compile saxpy.comp", "-o FILE"},
        {"compile saxpy.comp -o ./saxpy.comp", "already an input"},
    };
    folder_write("native.cu", "");
    refuses_all(refusals, COUNT(refusals), 2);
    cr_expect_str_eq(get_file("saxpy.comp", NULL), saxpy_shader);
}

Test(usage, wrong_numbers) {
    static const refusal refusals[] = {
        {"run saxpy.comp --groups -1", "\"-1\""},
        {"run saxpy.comp --groups 4294967296", "4294967295"},
        {"run saxpy.comp --groups 1,2,3,4", "X[,Y[,Z]]"},
        {"run saxpy.comp --groups 1,", "X[,Y[,Z]]"},
        {"run saxpy.comp --groups 4x4", "X[,Y[,Z]]"},
        {"run saxpy.comp --groups 1.5", "whole"},
        {"run saxpy.comp --groups ''", "--groups"},
        {"run saxpy.comp --block 0", "from 1"},
        {"run saxpy.comp --shared 5G", "at most"},
        {"run saxpy.comp --const 3", "ID=VALUE"},
        {"run saxpy.comp --const size=3", "\"size\""},
        {"run saxpy.comp --const 0=", "--const"},
        {"run saxpy.comp --const 0=12abc", "\"12abc\""},
        {"run saxpy.comp --const 0=99999999999999999999", "whole number"},
        {"run saxpy.comp --rtol -1", "0 or more"},
        {"run saxpy.comp --atol nan", "finite"},
        {"run saxpy.comp --atol 0,5", "\"0,5\""},
        {"run saxpy.comp --repeat 0", "from 1"},
        {"run saxpy.comp --buffer 0=zeros:-4", "\"-4\""},
        {"run saxpy.comp --buffer 0=zeros:4kB", "48K"},
        {"run saxpy.comp --buffer 0=random:16", "random:TYPE:COUNT"},
        {"run saxpy.comp --buffer 0=random:float:16", "f32"},
        {"run saxpy.comp --buffer 0=random:f64:4611686018427387904", "at most"},
        {"compile saxpy.comp -o x --arch 9.0", "--arch"},
        {"compile saxpy.comp -o x --variant 0=1,", "--variant"},
    };
    refuses_all(refusals, COUNT(refusals), 2);
}

Test(usage, wrong_files) {
    static const refusal refusals[] = {
        {"inspect missing.comp", "missing.comp: No such file"},
        {"run missing.spv", "missing.spv: No such file"},
        {"inspect . --emit cuda", "directory"},
        {"bench --json no/folder.json", "no/folder.json: No such file"},
        {"bench --html .", "Is a directory"},
        {"bench --baseline missing.json", "missing.json: No such file"},
        {"run saxpy.comp --save 1=saxpy.comp/y.bin", "Not a directory"},
        {"--help >/dev/full", "standard output: No space"},
    };
    refuses_all(refusals, COUNT(refusals), 1);
}
