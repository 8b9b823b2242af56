#include "common/output.h"

#include "base/os/command/file_status.h"
#include "base/os/command/libc.h"
#include "base/os/command/signals.h"
#include "base/os/command/streams.h"
#include "base/os/environment.h"
#include "base/os/result_file.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* A file that the command reads or writes. */
typedef struct used_file {
    const char *flag; /* the option that asked for this result; NULL for an input */
    char *name;       /* as the user wrote it */
    result_file result;
    file_status status;
} used_file;

static used_file *files;
static size_t file_count;

/* Holds back Ctrl-C and similar signals during a write, so that they leave no temporary file behind. A stream
 * has no temporary file and may block, so it stays interruptible. */
static void delay_signals(const result_file *file) {
    if (!file->is_stream) {
        signals_delay();
    }
}

static void deliver_signals(const result_file *file) {
    if (!file->is_stream) {
        signals_deliver();
    }
}

static int report(const char *path, int error) {
    if (error == EPIPE) {
        signals_raise_broken_pipe(); /* a pipeline such as `twinq ... | head` ends quietly */
    }
    const char *name = strcmp(path, "-") == 0 ? "standard output" : path;
    return error ? fail("cannot write %s: %s", name, result_file_error(error)) : 0;
}

static bool is_standard_output(const used_file *file) {
    return file->flag && result_file_is_standard_output(&file->result);
}

/* A device, such as /dev/null or a terminal, holds nothing that could be lost, so it can be used twice. */
static bool is_same_file(const used_file *a, const used_file *b) {
    if (a->status.kind == FILE_MISSING || b->status.kind == FILE_MISSING) {
        return strcmp(a->result.path, b->result.path) == 0;
    }
    return a->status.volume == b->status.volume && a->status.number == b->status.number &&
           (a->status.kind == FILE_REGULAR || a->status.kind == FILE_PIPE);
}

static int check_apart(const used_file *result, const used_file *other) {
    if (is_standard_output(result) && is_standard_output(other)) {
        return usage_error("%s: only one result can go to standard output", result->flag);
    }
    if (!is_same_file(result, other)) {
        return 0;
    }
    if (other->flag) {
        return usage_error("%s: %s is already the result of %s", result->flag, result->name, other->flag);
    }
    if (strcmp(result->name, other->name) == 0) {
        return usage_error("%s: %s is already an input of this command", result->flag, result->name);
    }
    return usage_error("%s: %s is already an input of this command, as %s", result->flag, result->name,
                       other->name);
}

static int add_file(used_file added) {
    APPEND(files, file_count, added);
    for (const used_file *earlier = files; earlier < files + file_count - 1; earlier++) {
        if (added.flag) {
            RETURN_IF_FAILED(check_apart(&added, earlier));
        } else if (earlier->flag) {
            RETURN_IF_FAILED(check_apart(earlier, &added));
        }
    }
    return 0;
}

int output_protect(const char *path) {
    used_file input = {.status = file_status_of_path(path)};
    if (input.status.kind == FILE_MISSING) {
        return 0; /* reading it will report that */
    }
    input.name = format_text("%s", path);
    return add_file(input);
}

static int add_result(const char *flag, const char *name, const char *path) {
    used_file added = {.flag = flag};
    RETURN_IF_FAILED(report(name, result_file_locate(&added.result, path)));
    added.status = file_status_of_path(added.result.path);
    added.name = format_text("%s", name);
    return add_file(added);
}

int output_claim(const char *flag, const char *path) {
    if (path[0] == '\0' || strncmp(path, "--", 2) == 0) {
        return usage_error("%s needs a file name, or - for standard output", flag);
    }
    RETURN_IF_FAILED(add_result(flag, path, strcmp(path, "-") == 0 ? STANDARD_OUTPUT_PATH : path));
    used_file *claimed = &files[file_count - 1];
    delay_signals(&claimed->result);
    int error = result_file_open(&claimed->result);
    deliver_signals(&claimed->result);
    if (!error && is_standard_output(claimed)) {
        error = standard_output_discard();
    }
    return report(path, error);
}

int output_claim_environment_trace(void) {
    const char *path = environment_get_nonempty("TWINQ_TRACE");
    return path ? add_result("TWINQ_TRACE", path, path) : 0;
}

const char *output_replacing(const char *pattern) {
    for (const used_file *file = files; file < files + file_count; file++) {
        if (file->flag && file->status.kind == FILE_REGULAR &&
            fnmatch(pattern, file->result.path, FNM_EXTMATCH | FNM_CASEFOLD) == 0) {
            return file->name;
        }
    }
    return NULL;
}

bool output_has_standard_output(void) {
    for (const used_file *file = files; file < files + file_count; file++) {
        if (is_standard_output(file)) {
            return true;
        }
    }
    return false;
}

static const result_file *find_claimed(const char *path) {
    const used_file *file = files + file_count - 1;
    while (!file->flag || strcmp(file->name, path) != 0) {
        file--;
    }
    return &file->result;
}

int output_write(const char *path, const void *data, size_t size) {
    const result_file *file = find_claimed(path);
    delay_signals(file);
    int error = result_file_write(file, data, size);
    deliver_signals(file);
    return report(path, error);
}

int output_write_trace(const char *path, twq_context *context) {
    const result_file *file = find_claimed(path);
    stream_path open_stream = result_file_stream_path(file);
    delay_signals(file);
    twq_status status = twq_trace_end(context, file->is_stream ? open_stream.text : path);
    deliver_signals(file);
    return check(status);
}

int output_save_tuning(const char *path, twq_device *device, const twq_gemm_problem *problem,
                       const char *comment) {
    const result_file *file = find_claimed(path);
    delay_signals(file);
    twq_status status = twq_gemm_save_tuning(device, problem, path, comment);
    deliver_signals(file);
    return check(status);
}

int output_flush(void) {
    if (fflush(stdout) != 0) {
        return report("-", errno);
    }
    return report("-", ferror(stdout) ? EIO : 0);
}
