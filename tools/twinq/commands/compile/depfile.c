#include "commands/compile/depfile.h"

#include "common/errors.h"
#include "common/memory.h"
#include "common/output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* The length of the path up to its last "./" or "../" part, or 0. */
static int length_through_dots(const char *path) {
    size_t length = 0;
    for (const char *part = path, *slash; (slash = strchr(part, '/')); part = slash + 1) {
        if (slash > part && part + strspn(part, ".") == slash && slash - part <= 2) {
            length = (size_t)(slash + 1 - path);
        }
    }
    return (int)length;
}

/* The build tool may run in another folder, so the path is made absolute. Its symbolic links are kept, as one
 * may later lead elsewhere. Those before a ".." are followed, as Ninja and CMake would shorten "link/.." to
 * nothing. NULL with errno set on failure. */
static char *absolute_path(const char *path) {
    int length = length_through_dots(path);
    if (length == 0 && path[0] == '/') {
        return format_text("%s", path);
    }
    char *start = format_text("%.*s.", length, path);
    char *folder = realpath(start, NULL);
    char *absolute = folder ? format_text("%s/%s", folder[1] ? folder : "", path + length) : NULL;
    free(folder);
    free(start);
    return absolute;
}

static void print_escaped(FILE *rule, const char *path) {
    size_t backslashes = 0; /* in a row, just before this character */
    for (; *path; path++) {
        if (*path == '$') {
            fputc('$', rule);
        } else if (strchr(" \t#:|", *path)) {
            /* Those backslashes are doubled, so that they do not escape the one that is added. */
            for (size_t i = 0; i <= backslashes; i++) {
                fputc('\\', rule);
            }
        }
        /* A rule cannot spell these. Make matches them with a wildcard, and Ninja then always rebuilds. */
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
    RETURN_IF_FAILED(is_piped ? 0 : print_prerequisite(rule, shader->path));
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
    status = status ? status : output_write(path, text, size);
    free(text);
    return status;
}
