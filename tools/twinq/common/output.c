#include "common/output.h"

#include "common/errors.h"
#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The real standard output, once a result has claimed it. */
static int claimed_output = -1;

/* The inputs and claimed files, resolved. */
static char **taken_paths;
static size_t taken_count;

/* The unfinished file, which a signal must not leave behind. */
static char temporary_path[PATH_MAX];
static volatile sig_atomic_t temporary_exists;

static void remove_temporary(void) {
    if (temporary_exists) {
        unlink(temporary_path);
        temporary_exists = 0;
    }
}

static void die_cleanly(int number) {
    remove_temporary();
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_signals(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (signal(endings[i], die_cleanly) == SIG_IGN) {
            signal(endings[i], SIG_IGN);
        }
    }
}

static bool is_standard_output(const char *path) {
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

/* A device or a pipe cannot be replaced, only written to. */
static bool is_special(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* One name for a file, even if it is yet to be made. Of a symbolic link, that of the file behind it. */
static char *resolve(const char *path) {
    char real[PATH_MAX];
    if (realpath(path, real)) {
        return format_text("%s", real);
    }
    char *folder = format_text("%.*s.", folder_length(path), path);
    char *resolved = realpath(folder, real) ? format_text("%s/%s", real, path + folder_length(path))
                                            : format_text("%s", path);
    free(folder);
    return resolved;
}

static int open_temporary(const char *target) {
    if (snprintf(temporary_path, sizeof temporary_path, "%.*s.twinq-XXXXXX", folder_length(target), target) >=
        PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    catch_signals();
    temporary_exists = 1;
    int file = mkostemp(temporary_path, O_CLOEXEC);
    temporary_exists = file >= 0;
    return file;
}

static mode_t mode_for(const char *target) {
    struct stat status;
    if (stat(target, &status) == 0) {
        return status.st_mode & ACCESSPERMS;
    }
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

/* This function and the next three return an errno value. */
static int write_all(int file, const char *data, size_t size) {
    while (size > 0) {
        ssize_t written = write(file, data, size);
        if (written < 0) {
            return errno;
        }
        data += written;
        size -= (size_t)written;
    }
    return 0;
}

static int write_special(const char *path, const void *data, size_t size) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0) {
        return errno;
    }
    int error = write_all(file, data, size);
    close(file);
    return error;
}

static int replace(const char *path, const void *data, size_t size) {
    char *target = resolve(path);
    int file = open_temporary(target);
    int error = file < 0 ? errno : write_all(file, data, size);
    if (!error) {
        fchmod(file, mode_for(target)); /* a file system without modes may refuse */
        error = fsync(file) != 0 || rename(temporary_path, target) != 0 ? errno : 0;
    }
    if (file >= 0) {
        close(file);
    }
    remove_temporary();
    free(target);
    return error;
}

static int probe(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode)) {
            return EISDIR;
        }
        if (access(path, W_OK) != 0) {
            return errno;
        }
        if (!S_ISREG(status.st_mode)) {
            return 0;
        }
    } else if (errno != ENOENT) {
        return errno;
    }
    char *target = resolve(path);
    int file = open_temporary(target);
    int error = file < 0 ? errno : 0;
    if (file >= 0) {
        close(file);
    }
    remove_temporary();
    free(target);
    return error;
}

static int report(const char *path, int error) {
    if (!error) {
        return 0;
    }
    return fail("cannot write %s: %s", is_standard_output(path) ? "standard output" : path, strerror(error));
}

void output_protect(const char *path) {
    APPEND(taken_paths, taken_count, resolve(path));
}

static int claim_file(const char *flag, const char *path) {
    output_protect(path);
    for (size_t i = 0; i + 1 < taken_count; i++) {
        if (strcmp(taken_paths[i], taken_paths[taken_count - 1]) == 0 && !is_special(path)) {
            return usage_error("%s: %s is already an input or a result of this command", flag, path);
        }
    }
    return report(path, probe(path));
}

int output_claim(const char *flag, const char *path) {
    if (path[0] == '\0' || strncmp(path, "--", 2) == 0) {
        return usage_error("%s needs a file name, or - for standard output", flag);
    }
    if (!is_standard_output(path)) {
        return claim_file(flag, path);
    }
    if (claimed_output >= 0) {
        return usage_error("%s: only one result can go to standard output", flag);
    }
    claimed_output = dup(STDOUT_FILENO);
    return report(path, claimed_output < 0 || !freopen("/dev/null", "w", stdout) ? errno : 0);
}

int output_write(const char *path, const void *data, size_t size) {
    if (is_standard_output(path)) {
        return report(path, write_all(claimed_output, data, size));
    }
    return report(path, is_special(path) ? write_special(path, data, size) : replace(path, data, size));
}

int output_flush(void) {
    if (fflush(stdout) != 0) {
        return report("-", errno);
    }
    return report("-", ferror(stdout) ? EIO : 0);
}
