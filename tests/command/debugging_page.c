/* Runs every example of docs/debugging.md on each device.
 *
 * A glsl block is saved under the name in its first line's comment. A console block is a command and lines
 * that its output must hold, in which "..." stands for any text. A c block must be a part of
 * examples/debugging.c. */
#include <fnmatch.h>
#include <stdlib.h>

#include "command/program.h"

extern const char debugging_page[], debugging_example[];

COMMAND_SUITE(debugging_page);

static void save_shader(const char *block) {
    const char *comment = strstr(block, "// ") + strlen("// ");
    char *name = strndup(comment, strcspn(comment, "\n"));
    folder_write(name, block);
    free(name);
}

static void expect_line(const char *output, const char *line) {
    char pattern[1024] = "*";
    size_t length = 1;
    for (const char *at = line; *at; at++) {
        if (strncmp(at, "...", 3) == 0) {
            pattern[length++] = '*';
            at += at[3] == ' ' ? 3 : 2;
        } else {
            pattern[length++] = '\\';
            pattern[length++] = *at;
        }
    }
    pattern[length] = '*';
    cr_expect_eq(fnmatch(pattern, output, 0), 0, "no \"%s\" in:\n%s", line, output);
}

static void run_command(char *block, const char *device) {
    char *rest = NULL;
    const char *command = strtok_r(block, "\n", &rest) + strlen("$ ");
    if (strstr(command, "compute-sanitizer") &&
        (!strstr(device, "cuda") || shell("command -v compute-sanitizer").status != 0)) {
        return;
    }
    char script[1024];
    snprintf(script, sizeof script, "ln -sfn '%s' build; TWINQ_DEVICE=%s %s 2>&1", build_folder(), device,
             command);
    shell_result end = shell(script);
    cr_expect_eq(end.status, strstr(command, "--checked") ? 1 : 0, "%s:\n%s", command, end.out);
    for (const char *line; (line = strtok_r(NULL, "\n", &rest));) {
        expect_line(end.out, line);
    }
}

static void find_in_example(char *block) {
    char *rest = NULL;
    for (const char *line = strtok_r(block, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        EXPECT_IN(debugging_example, line);
    }
}

static void run_page(const char *device) {
    need_device(device);
    size_t count = 0;
    for (const char *at = strstr(debugging_page, "```"); at; at = strstr(at, "```"), count++) {
        const char *kind = at + 3;
        const char *start = strchr(kind, '\n') + 1;
        at = strstr(start, "```");
        char *block = strndup(start, (size_t)(at - start));
        at += 3;
        if (strncmp(kind, "glsl\n", 5) == 0) {
            save_shader(block);
        } else if (strncmp(kind, "console\n", 8) == 0) {
            run_command(block, device);
        } else {
            find_in_example(block);
        }
        free(block);
    }
    cr_expect_gt(count, 10);
}

Test(debugging_page, examples_cuda) {
    run_page("cuda:0");
}

Test(debugging_page, examples_vulkan) {
    run_page("vulkan:0");
}

Test(debugging_page, the_variable_checks_any_program) {
    need_device("vulkan");
    folder_write("a.comp",
                 "#version 450\nlayout(binding = 0) buffer B { uint b[]; };\nvoid main() { b[1] = 0; }\n");
    shell_result end = shell("TWINQ_CHECKED=1 twinq run a.comp --device vulkan:0 --buffer 0=zeros:u32:1");
    EXPECT_IN(end.err, "a.comp:3: write of b[1], which has 1 element");
    cr_expect_str_empty(
        shell("TWINQ_CHECKED=0 twinq run a.comp --device vulkan:0 --buffer 0=zeros:u32:1").err);
}
