/* A result file is replaced whole or not at all. */
#include "command/program.h"

#include <signal.h>
#include <unistd.h>

COMMAND_SUITE(files);

static void expect_untouched(void) {
    cr_expect_str_eq(get_file("results/old", NULL), "good\n");
    cr_expect_str_eq(succeeds("ls -A results"), "old\n");
}

/* A limit on the size of files fails a write half way, as a full disk does. */
Test(files, full_disk) {
    succeeds("mkdir results; echo good >results/old");
    refuses("ulimit -f 1; twinq inspect saxpy.comp --emit cuda --json results/old >/dev/null", 1,
            "results/old: File too large");
    refuses("ulimit -f 1; twinq compile saxpy.comp -o results/new", 1, "results/new: File too large");
    expect_untouched();
    refuses("twinq compile saxpy.comp -o /dev/full", 1, "No space left");
    refuses("twinq bench --list --json - >/dev/full", 1, "No space left");
}

Test(files, control_c) {
    succeeds("mkdir results; echo good >results/old");
    pid_t process =
        shell_start("exec twinq bench --device vulkan:0 --json results/old --html results/page.html");
    /* The cache gets its first entry once the work is under way. */
    for (int attempt = 0; attempt < 3000 && access("cache", F_OK) != 0; attempt++) {
        usleep(10000);
    }
    cr_expect_eq(access("cache", F_OK), 0, "the work has not begun, so the signal would prove nothing");
    kill(process, SIGINT);
    cr_expect_eq(shell_wait(process).status, 128 + SIGINT);
    expect_untouched();
}

Test(files, failure_keeps_the_old_result) {
    succeeds("mkdir results; echo good >results/old; echo 'not GLSL' >bad.comp");
    cr_expect_eq(shell("twinq compile bad.comp -o results/old --depfile results/rule").status, 1);
    expect_untouched();
}

Test(files, links_modes_and_pipes_survive) {
    succeeds("echo old >real; chmod 640 real; ln -s real link; twinq bench --list --json link; test -L link");
    cr_expect_eq(value_at(get_json("real"), "schema"), 1);
    cr_expect_str_eq(succeeds("stat -c %a real"), "640\n");
    cr_expect_str_eq(succeeds("umask 022; twinq bench --list --json new >/dev/null; stat -c %a new"),
                     "644\n");
    succeeds(
        "mkfifo pipe; cat pipe >piped & twinq bench --list --json pipe; wait; test -p pipe; cmp piped new");
}

Test(files, names_stay_text_in_json) {
    folder_write("\"größe\\.comp", saxpy_shader);
    folder_write("latin-\xe9.comp", saxpy_shader);
    json_t *document = succeeds_with_json("twinq inspect '\"größe\\.comp' --emit cuda --json -");
    cr_expect_str_eq(string_at(document, "kernels.0.path"), "\"größe\\.comp");
    document = succeeds_with_json("twinq inspect latin-*.comp --emit cuda --json -");
    cr_expect_str_eq(string_at(document, "kernels.0.path"), "latin-?.comp");
    EXPECT_IN(string_at(document, "kernels.0.cuda"), "__global__");
}

Test(files, links_to_new_files_and_hard_links_survive) {
    succeeds("ln -s made dangling; twinq bench --list --json dangling; test -L dangling");
    succeeds("echo old >first; ln first second; twinq bench --list --json first; cmp second made");
    refuses("mkfifo pipe; twinq bench --list --json pipe", 1, "pipe: no program is reading");
}

Test(files, a_result_never_replaces_an_input_or_another_result) {
#define RUN "twinq run main.comp --buffer 0=in/x.bin --push @in/params.bin "
    static const char *const scripts[] = {
        "twinq compile main.comp -o in/lib.glsl",
        "twinq compile main.comp -o new --depfile hard",
        "twinq compile main.comp -o new --json soft",
        "twinq inspect main.comp --json in/../in/lib.glsl",
        "twinq inspect main.comp --emit cuda --json - >>hard",
        RUN "--save 0=soft",
        RUN "--save 0=in/x.bin",
        RUN "--json in/params.bin",
        "TWINQ_TRACE=in/x.bin " RUN,
        "TWINQ_TRACE=in/lib.glsl " RUN,
        "twinq bench --baseline in/old.json --json in/old.json",
        "twinq bench --baseline in/old.json --html ./in/old.json",
        "twinq bench --baseline in/old.json --trace in//old.json",
        "twinq compile main.comp -o new --depfile to-new",
        "TWINQ_TRACE=new twinq bench --json new",
        RUN "--save 0=new --json ./new",
    };
    folder_write("main.comp", "#version 450\n#include \"in/lib.glsl\"\nvoid main() {}\n");
    folder_write("in/old.json", "{\"schema\": 1, \"results\": [{\"scenario\": \"\", \"case\": \"\", "
                                "\"variant\": \"\", \"device\": \"\", \"skipped\": \"\"}]}");
    succeeds("echo // >in/lib.glsl; echo x >in/x.bin; echo p >in/params.bin; echo // >in/lib.cuh; touch a.cu;"
             "cp -r in copies; ln in/lib.glsl hard; ln -s in/lib.glsl soft; ln -s new to-new");
    for (size_t i = 0; i < COUNT(scripts); i++) {
        refuses(scripts[i], 2, "is already");
    }
    refuses("twinq inspect a.cu --entry k --block 1 --json in/lib.cuh", 2, "may be included by a.cu");
    succeeds("diff -r in copies; test ! -e new");
    succeeds("twinq compile main.comp -o /dev/null --depfile /dev/null");
}

#define TRACED_RUN \
    "twinq run saxpy.comp --device vulkan:0 --buffer 0=zeros:16 --buffer 1=zeros:16 --push n=4 --push a=1"

Test(files, a_trace_goes_to_standard_output) {
    succeeds("twinq bench copy --quick --device vulkan:0 --trace /dev/stdout | cat >piped.json");
    cr_expect_gt(json_array_size(at(get_json("piped.json"), "traceEvents")), 0);
}

/* The first program loads the library and then blocks on its input, while the second runs
 * from start to end. */
Test(files, programs_that_run_at_once_keep_their_traces_apart) {
    succeeds("export TWINQ_TRACE=trace.json; mkfifo gate; " TRACED_RUN " --push @gate >/dev/null & "
             "{ " TRACED_RUN " --repeat 1 2>notice; printf 12345678 >&3; } 3>gate; wait $!;"
             "mv trace.[0-9]*.json second.json");
    EXPECT_IN(get_file("notice", NULL), "trace.json belongs to another process");
    size_t first_count = json_array_size(at(get_json("trace.json"), "traceEvents"));
    cr_expect_gt(first_count, 0);
    cr_expect_gt(json_array_size(at(get_json("second.json"), "traceEvents")), first_count);
}
