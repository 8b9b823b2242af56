#include "base/os/result_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/path.h"

enum {
    MAX_LINKS = 40, /* in a chain; the kernel's own limit */
    READER_WAIT_MS = 2000,
    READER_POLL_MS = 10,
    MAX_TEMPORARY_STEM = 200, /* leaves room for a suffix within NAME_MAX */
};

static int error_if(bool failed) {
    return failed ? errno : 0;
}

/* Puts the first `length` bytes of `folder` and then `name` into a buffer of PATH_MAX bytes. */
static int join(char *path, const char *folder, int length, const char *name) {
    return snprintf(path, PATH_MAX, "%.*s%s", length, folder, name) < PATH_MAX ? 0 : ENAMETOOLONG;
}

/* Resolves all of a path but its last part. */
static int resolve_folder(const char *path, char *resolved) {
    char folder[PATH_MAX];
    char real[PATH_MAX + 1];
    int error = join(folder, path, path_folder_length(path), ".");
    error = error ? error : error_if(!realpath(folder, real));
    if (error) {
        return error;
    }
    int length = strcmp(real, "/") == 0 ? 0 : (int)strlen(real);
    real[length] = '/';
    return join(resolved, real, length + 1, path + path_folder_length(path));
}

static int own_descriptor(const char *path) {
    char folder[PATH_MAX];
    size_t length = (size_t)path_folder_length(path);
    bool is_own = realpath("/proc/self/fd", folder) && strlen(folder) + 1 == length &&
                  strncmp(path, folder, length - 1) == 0;
    return is_own ? (int)strtol(path + length, NULL, 10) : -1;
}

/* realpath would not do: it fails on a link to a file that is yet to be made, and it turns /dev/stdout into
 * the name of the file that the shell opened, which must not be replaced. */
int result_file_locate(result_file *file, const char *path) {
    *file = (result_file){.named_descriptor = -1, .stream = -1};
    char next[PATH_MAX];
    int error = path[0] ? resolve_folder(path, file->path) : ENOENT;
    for (int links = 0; !error && links < MAX_LINKS; links++) {
        struct stat status;
        if (lstat(file->path, &status) != 0) {
            return error_if(errno != ENOENT);
        }
        /* A link under /proc stands for an open file, which may have no name at all. */
        if (!S_ISLNK(status.st_mode) || strncmp(file->path, "/proc/", strlen("/proc/")) == 0) {
            file->is_stream = !S_ISREG(status.st_mode);
            file->named_descriptor = own_descriptor(file->path);
            return S_ISDIR(status.st_mode) ? EISDIR : 0;
        }
        char target[PATH_MAX] = "";
        error = error_if(readlink(file->path, target, sizeof target - 1) < 0);
        error = error ? error
                      : join(next, file->path, path_is_absolute(target) ? 0 : path_folder_length(file->path),
                             target);
        error = error ? error : resolve_folder(next, file->path);
    }
    return error ? error : ELOOP;
}

/* Makes an empty file beside `path`, and gives its name in a buffer of PATH_MAX bytes. */
static int create_temporary(const char *path, mode_t mode, char *temporary, int *descriptor) {
    static atomic_uint serial;
    int error = EEXIST;
    while (error == EEXIST) {
        char name[NAME_MAX + 1];
        snprintf(name, sizeof name, "%.*s.%ld-%u.tmp", MAX_TEMPORARY_STEM, path + path_folder_length(path),
                 (long)getpid(), atomic_fetch_add(&serial, 1));
        error = join(temporary, path, path_folder_length(path), name);
        if (!error) {
            *descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
            error = error_if(*descriptor < 0);
        }
    }
    return error;
}

static int check_replaceable(const char *path) {
    char temporary[PATH_MAX];
    int descriptor = -1;
    int error = error_if(access(path, W_OK) != 0 && errno != ENOENT);
    error = error ? error : create_temporary(path, 0, temporary, &descriptor);
    if (!error) {
        close(descriptor);
        unlink(temporary);
    }
    return error;
}

static int open_stream(result_file *file) {
    if (file->named_descriptor >= 0) {
        /* A copy shares the descriptor's position, so the result follows what was written before. */
        if ((fcntl(file->named_descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
            return EBADF;
        }
        file->stream = fcntl(file->named_descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        return error_if(file->stream < 0);
    }
    /* Without O_NONBLOCK, opening a named pipe waits for ever for a reader. With it, that gives ENXIO. */
    for (int waited_ms = 0;; waited_ms += READER_POLL_MS) {
        file->stream = open(file->path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (file->stream >= 0 || errno != ENXIO || waited_ms >= READER_WAIT_MS) {
            return error_if(file->stream < 0);
        }
        poll(NULL, 0, READER_POLL_MS);
    }
}

int result_file_open(result_file *file) {
    return file->is_stream ? open_stream(file) : check_replaceable(file->path);
}

static int write_all(int descriptor, const char *data, size_t size) {
    while (size > 0) {
        ssize_t written = write(descriptor, data, size);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

/* Closing can be the first to report a full disk, so its error counts unless there was an earlier one. */
static int close_after(int descriptor, int error) {
    int closing_error = error_if(close(descriptor) != 0);
    return error ? error : closing_error;
}

int file_replace(const char *path, const void *data, size_t size, bool durable) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    char temporary[PATH_MAX];
    int descriptor = -1;
    int error = create_temporary(path, exists ? S_IRUSR | S_IWUSR : DEFFILEMODE, temporary, &descriptor);
    if (error) {
        return error;
    }
    if (exists) {
        /* Only root can give a file away, and some file systems have no owners or modes. That is no failure.
         */
        (void)!fchown(descriptor, geteuid() == 0 ? old.st_uid : (uid_t)-1, old.st_gid);
        fchmod(descriptor, old.st_mode & ACCESSPERMS);
    }
    error = write_all(descriptor, data, size);
    error = close_after(descriptor, error ? error : error_if(durable && fsync(descriptor) != 0));
    error = error ? error : error_if(rename(temporary, path) != 0);
    if (error) {
        unlink(temporary);
    }
    return error;
}

/* Reserves the space first, so that a full disk leaves the old contents. */
static int overwrite(const char *path, off_t old_size, const void *data, size_t size) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        return errno;
    }
    int error = size > 0 ? posix_fallocate(descriptor, 0, (off_t)size) : 0;
    error = error ? error : write_all(descriptor, data, size);
    if (ftruncate(descriptor, error ? old_size : (off_t)size) != 0 && !error) {
        error = errno;
    }
    return close_after(descriptor, error);
}

static int write_contents(const result_file *file, const void *data, size_t size) {
    if (file->is_stream) {
        fflush(stdout); /* the stream may be standard output, whose last line must not be cut in two */
        return write_all(file->stream, data, size);
    }
    /* Renaming a new file into place would part it from its other hard links. */
    struct stat old;
    bool has_other_names = stat(file->path, &old) == 0 && old.st_nlink > 1;
    return has_other_names ? overwrite(file->path, old.st_size, data, size)
                           : file_replace(file->path, data, size, true);
}

int result_file_write(const result_file *file, const void *data, size_t size) {
    sigset_t signals;
    sigset_t old_mask;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &old_mask);
    int error = write_contents(file, data, size);
    if (error == EPIPE || error == EFBIG) {
        sigtimedwait(&signals, NULL,
                     &(struct timespec){0}); /* discards the signal that came with the error */
    }
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    return error;
}

void result_file_close(result_file *file) {
    if (file->stream >= 0) {
        close(file->stream);
        file->stream = -1;
    }
}

const char *result_file_error(int error) {
    return error == ENXIO ? "no program is reading from it" : strerror(error);
}
