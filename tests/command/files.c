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
