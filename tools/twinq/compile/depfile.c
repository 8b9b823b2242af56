#include "compile/depfile.h"

#include "common/errors.h"
#include "common/input.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct file_list {
    char **paths; /* absolute, as the build tool may run in another folder */
    size_t count;
} file_list;

static void add_if_present(file_list *files, const char *path) {
    struct stat status;
    char resolved[PATH_MAX];
    if (!realpath(path, resolved) || stat(resolved, &status) != 0 || !S_ISREG(status.st_mode)) {
        return;
    }
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(files->paths[i], resolved) == 0) {
            return;
        }
    }
    APPEND(files->paths, files->count, format_text("%s", resolved));
}

static void add_from_folder(file_list *files, const char *folder, size_t folder_length, const char *name) {
    char *path = format_text("%.*s/%s", (int)folder_length, folder, name);
    add_if_present(files, name[0] == '/' ? name : path);
    free(path);
}

/* The name in an #include line, cut out in place; NULL for any other line. */
static const char *included_name(char *line) {
    int start = 0;
    int end = 0;
    char quote[2];
    const char *text = skip_byte_order_mark(line);
    if (sscanf(text, " # include %1[\"<]%n%*[^\">]%n", quote, &start, &end) != 1 || end == 0) {
        return NULL;
    }
    line[text - line + end] = '\0';
    return text + start;
}

static int add_includes(file_list *files, const char *path, const kernel_spec *shader) {
    char *text = NULL;
    size_t size = 0;
    int status = input_read(path, &text, &size);
    for (char *rest = text; !status && rest;) {
        const char *name = included_name(strsep(&rest, "\r\n"));
        if (!name) {
            continue;
        }
        add_from_folder(files, path, (size_t)(strrchr(path, '/') - path), name);
        for (size_t i = 0; i < shader->include_directory_count; i++) {
            add_from_folder(files, shader->include_directories[i], strlen(shader->include_directories[i]),
                            name);
        }
    }
    free(text);
    return status;
}

static void print_escaped(FILE *rule, const char *path) {
    for (; *path; path++) {
        if (strchr(" #$", *path)) {
            fputc(*path == '$' ? '$' : '\\', rule);
        }
        fputc(*path, rule);
    }
}

static int write_rule(const char *path, const char *product, const file_list *files) {
    char *text = NULL;
    size_t size = 0;
    FILE *rule = or_out_of_memory(open_memstream(&text, &size));
    print_escaped(rule, product);
    fputc(':', rule);
    for (size_t i = 0; i < files->count; i++) {
        fputs(" \\\n  ", rule);
        print_escaped(rule, files->paths[i]);
    }
    fputc('\n', rule);
    int status = fclose(rule) == 0 ? output_write(path, text, size) : fail("out of host memory");
    free(text);
    return status;
}

int depfile_write(const char *path, const char *product, const kernel_spec *shader) {
    file_list files = {0};
    add_if_present(&files, shader->path);
    int status = 0;
    for (size_t i = 0; !status && i < files.count; i++) {
        status = add_includes(&files, files.paths[i], shader);
    }
    status = status ? status : write_rule(path, product, &files);
    for (size_t i = 0; i < files.count; i++) {
        free(files.paths[i]);
    }
    free((void *)files.paths);
    return status;
}
