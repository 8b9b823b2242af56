/* Tests programs that exit or fork while they hold twinq objects. Each test runs ending.c, whose opening
 * comment explains the words that it is given. */
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fixture.h"

TestSuite(ending, .timeout = 300);

enum { MAX_WORDS = 8 };

static pid_t start_program(const char *library, const char *selector, char *words, int output) {
    char folder[PATH_MAX];
    char *program = NULL;
    cr_assert_not_null(realpath("/proc/self/exe", folder));
    *strrchr(folder, '/') = '\0';
    cr_assert_gt(asprintf(&program, "%s/ending_with_%s", folder, library), 0);
    char *arguments[MAX_WORDS] = {program, (char *)selector};
    for (size_t i = 2; words; i++) {
        cr_assert_lt(i, MAX_WORDS - 1);
        arguments[i] = strsep(&words, " ");
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t child = 0;
    cr_assert_eq(posix_spawn(&child, program, &actions, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    free(program);
    return child;
}

/* Runs the program, which must print `expected` and exit with 0. Its output goes to a file, so it is buffered
 * and appears only if the exit flushes it. */
static void expect_ending(fixture *f, const char *library, const char *words, const char *expected) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    setenv("MESA_SHADER_CACHE_DISABLE", "true", 1); /* so that lavapipe is still compiling at the exit */
    char text[256];
    snprintf(text, sizeof text, "%s", words);
    FILE *output = tmpfile();
    int outcome = -1;
    waitpid(start_program(library, f->info.id, text, fileno(output)), &outcome, 0);
    rewind(output);
    text[fread(text, 1, sizeof text - 1, output)] = '\0';
    fclose(output);
    cr_expect_eq(outcome, 0, "%s with \"%s\" ended with the wait status %#x", library, words, outcome);
    cr_expect_str_eq(text, expected, "%s with \"%s\" printed \"%s\"", library, words, text);
}

DEVICE_TEST(ending, an_exit_handler_destroys_objects_and_finds_their_work_done) {
    static const char *const endings[] = {
        "early finish", "early flush", "early", "late", "early worker", "early finish thread_exits",
    };
    for (size_t i = 0; i < COUNT(endings); i++) {
        expect_ending(f, "twinq", endings[i], "total 7\n");
    }
    expect_ending(f, "twinq_static", "early", "total 7\n");
}

DEVICE_TEST(ending, main_may_return_with_work_pending) {
    expect_ending(f, "twinq", "flush", "");
    expect_ending(f, "twinq", "early busy", "total 7\n");
}

DEVICE_TEST(ending, calls_from_an_exit_handler_work_or_give_a_status) {
    expect_ending(f, "twinq", "late use",
                  f->info.type == TWQ_DEVICE_CPU
                      ? "launch TWQ_ERROR_UNSUPPORTED\nread TWQ_OK 7\nopen TWQ_OK\ntotal 7\n"
                      : "launch TWQ_OK\nread TWQ_OK 8\nopen TWQ_OK\ntotal 8\n");
    expect_ending(
        f, "twinq", "early use",
        "launch TWQ_ERROR_DEVICE_LOST\nread TWQ_ERROR_DEVICE_LOST 0\nopen TWQ_ERROR_DEVICE_LOST\ntotal 7\n");
}

DEVICE_TEST(ending, a_child_that_exits_leaves_its_parent_unharmed) {
    static const char printed[] = "child's handler\ninherited handler\ntotal 7\n";
    expect_ending(f, "twinq", "early fork finish", printed);
    expect_ending(f, "twinq_static", "early fork finish", printed);
}

DEVICE_TEST(ending, hundreds_of_contexts_open_one_after_another) {
    unsetenv("VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING");
    expect_ending(f, "twinq", "early reopen finish", "total 7\n");
}
