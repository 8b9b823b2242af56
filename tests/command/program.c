#include "command/program.h"

#include "common/input.h"
#include "common/memory.h"
#include "common/text.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNAL_STATUS = 128 };

const char saxpy_shader[] = "#version 450\n"
                            "layout(local_size_x = 64, local_size_x_id = 0) in;\n"
                            "layout(binding = 0) readonly buffer X { float x[]; } xs;\n"
                            "layout(binding = 1) buffer Y { float y[]; } ys;\n"
                            "layout(push_constant) uniform P { uint n; float a; };\n"
                            "void main() {\n"
                            "    uint i = gl_GlobalInvocationID.x;\n"
                            "    if (i < n) ys.y[i] += a * xs.x[i];\n"
                            "}\n";

static char **kept_texts;
static size_t kept_text_count;
static json_t *kept_values;

static char *keep(char *text) {
    APPEND(kept_texts, kept_text_count, text);
    return text;
}

const char *build_folder(void) {
    char own_path[PATH_MAX];
    cr_assert_not_null(realpath("/proc/self/exe", own_path));
    return keep(format_text("%s", dirname(dirname(own_path))));
}

void enter_scratch_folder(void) {
    setenv("PATH", keep(format_text("%s:%s", build_folder(), getenv("PATH"))), true);
    folder_enter();
    setenv("TWINQ_CACHE_DIR", "cache", true);
    unsetenv("TWINQ_DEVICE");
    unsetenv("TWINQ_TUNING");
    kept_values = json_array();
    folder_write("saxpy.comp", saxpy_shader);
}

void leave_scratch_folder(void) {
    folder_leave();
    json_decref(kept_values);
    for (size_t i = 0; i < kept_text_count; i++) {
        free(kept_texts[i]);
    }
    free((void *)kept_texts);
}

pid_t shell_start(const char *script) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "stdout", O_WRONLY | O_CREAT | O_TRUNC, S_IRWXU);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "stderr", O_WRONLY | O_CREAT | O_TRUNC, S_IRWXU);
    /* Tests that run in the background inherit an ignored Ctrl-C. */
    signal(SIGINT, SIG_DFL);
    pid_t process = 0;
    cr_assert_eq(posix_spawn(&process, "/bin/sh", &files, NULL, (char *[]){"sh", "-ec", (char *)script, NULL},
                             environ),
                 0);
    posix_spawn_file_actions_destroy(&files);
    return process;
}

shell_result shell_wait(pid_t process) {
    int status = 0;
    cr_assert_eq(waitpid(process, &status, 0), process);
    return (shell_result){WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS + WTERMSIG(status),
                          get_file("stdout", NULL), get_file("stderr", NULL)};
}

shell_result shell(const char *script) {
    return shell_wait(shell_start(script));
}

const char *succeeds(const char *script) {
    shell_result end = shell(script);
    cr_assert_eq(end.status, 0, "%s: status %d\n%s%s", script, end.status, end.out, end.err);
    return end.out;
}

json_t *succeeds_with_json(const char *script) {
    succeeds(script);
    return get_json("stdout");
}

void refuses(const char *script, int status, const char *words) {
    shell_result end = shell(script);
    /* A driver may have printed lines of its own first. */
    const char *message = strstr(end.err, "twinq: ");
    cr_expect(end.status == status && message && strstr(message, words) &&
                  strcspn(message, "\n") + 1 == strlen(message),
              "%s: expected status %d and one line with \"%s\", but got %d and:\n%s", script, status, words,
              end.status, end.err);
}

const char *get_file(const char *path, size_t *size) {
    char *data = NULL;
    size_t ignored = 0;
    cr_assert_eq(input_read(path, &data, size ? size : &ignored), 0);
    return keep(data);
}

json_t *get_json(const char *path) {
    json_error_t error;
    json_t *value = json_load_file(path, 0, &error);
    cr_assert_not_null(value, "%s: %s", path, error.text);
    json_array_append_new(kept_values, value);
    return value;
}

json_t *at(const json_t *root, const char *path) {
    json_t *value = NULL;
    for (char *rest = keep(format_text("%s", path)); rest; root = value) {
        const char *step = strsep(&rest, ".");
        value =
            json_is_array(root) ? json_array_get(root, strtoul(step, NULL, 10)) : json_object_get(root, step);
        cr_assert_not_null(value, "the JSON has no %s", path);
    }
    return value;
}

const char *string_at(const json_t *root, const char *path) {
    cr_assert(json_is_string(at(root, path)), "%s is not a string", path);
    return json_string_value(at(root, path));
}

double value_at(const json_t *root, const char *path) {
    cr_assert(json_is_number(at(root, path)), "%s is not a number", path);
    return json_number_value(at(root, path));
}

void need_device(const char *selector) {
    if (shell(keep(format_text("twinq devices --device %s", selector))).status != 0) {
        cr_skip_test("no device matches %s", selector);
    }
}
