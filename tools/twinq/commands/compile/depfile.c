#include "commands/compile/depfile.h"

#include "base/os/command/absolute_path.h"
#include "base/os/command/libc.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void print_escaped(FILE *rule, const char *path) {
    size_t backslashes = 0; /* how many come directly before this character */
    for (; *path; path++) {
        if (*path == '$') {
            fputc('$', rule);
        } else if (strchr(" \t#:|", *path)) {
            /* This character needs a backslash. Any before it are doubled, or they would escape that one. */
            for (size_t i = 0; i <= backslashes; i++) {
                fputc('\\', rule);
            }
        }
        /* A rule has no way to write these characters, so they become a wildcard. Make then finds the file,
         * and Ninja always rebuilds. */
        fputc(strchr(";\r\n", *path) ? '?' : *path, rule);
        backslashes = *path == '\\' ? backslashes + 1 : 0;
    }
}

static int print_prerequisite(FILE *rule, const char *path) {
    char *absolute = absolute_path(path);
    if (!absolute) {
        return fail("--depfile: cannot find %s: %s", path, strerror(errno));
    }
    fputs(" \\\n  ", rule);
    print_escaped(rule, absolute);
    free(absolute);
    return 0;
}

static int print_rule(FILE *rule, const char *product, const kernel_spec *shader) {
    print_escaped(rule, product);
    fputc(':', rule);
    bool is_piped = shader->copy_path.text[0];
    if (!is_piped) {
        RETURN_IF_FAILED(print_prerequisite(rule, shader->path));
    }
    for (size_t i = 0; i < shader->include_count; i++) {
        RETURN_IF_FAILED(print_prerequisite(rule, shader->includes[i]));
    }
    fputc('\n', rule);
    return 0;
}

int depfile_write(const char *path, const char *product, const kernel_spec *shader) {
    char *text = NULL;
    size_t size = 0;
    FILE *rule = or_out_of_memory(open_memstream(&text, &size));
    int status = print_rule(rule, product, shader);
    if (fclose(rule) != 0) {
        status = fail("out of host memory");
    }
    if (!status) {
        status = output_write(path, text, size);
    }
    free(text);
    return status;
}
